"""What a partition's result depends on, as one hash. A run refits a partition only when that has changed.

Stored fits hold these hashes, so a change to how they are made refits every lake. An analysis that tolerates small
changes also stores an outline, which says how much has changed.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from itemlake.analyses.base import Analysis
from itemlake.analyses.scopes import ALL_BENCHMARKS, BATTLES, Contents, Source, Stock
from itemlake.checkpoints import with_runs_as_lineages
from itemlake.config import ResponsesConfig, Section
from itemlake.lake.inventory import Holding, holdings
from itemlake.lake.reviews import current_reviews
from itemlake.lake.sketches import share_changed, sketch_of
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.measure.core.editions import KEEP, ORIGINAL, Edition
from itemlake.measure.core.totals import MOST_ITEMS, has_the_shape_of_totals
from itemlake.runner.editions import edition_of, reviews_of
from itemlake.sources.model_names import merged_models
from itemlake.tables import tables


@dataclass(frozen=True)
class Outline:
    """A partition in enough detail to tell a small change from a large one."""

    # A hash of what may not change at all: the method, its settings, the scales and the aliases.
    method: str
    # Of each source's rows, and of each attribute of the models and items that the analysis uses.
    sketches: dict[str, str]

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def change_since(self, stored: str) -> float:
        """The largest share by which the rows, or any one attribute, differ from those of a stored outline."""
        earlier = Outline(**json.loads(stored))
        if earlier.method != self.method or earlier.sketches.keys() != self.sketches.keys():
            return 1.0
        return max(share_changed(earlier.sketches[name], sketch) for name, sketch in self.sketches.items())


@dataclass(frozen=True)
class _Column:
    digest: int
    sketch: str


@dataclass(frozen=True)
class _Digests:
    """Of the sources that are analysed together."""

    # For each source: its benchmark, the hash of its rows, and its scale.
    rows: list[tuple[str, str, list[Any] | None]]
    aliases: dict[str, str]
    # By attribute, so that an analysis depends only on those that it uses.
    models: dict[str, _Column]
    items: dict[str, _Column]


class PinnedLake:
    """What the lake held at the start of a run."""

    def __init__(self, store: Store, rules: ResponsesConfig) -> None:
        self._store = store
        self.versions = pin(store)
        self._rules = rules
        self._reviews = current_reviews(store, self.versions)
        self._unscored = _unscored_digests(store.pinned("unscored", self.versions).to_pandas())
        self._aliases = store.aliases(self.versions)
        models = store.pinned("models", self.versions).to_pandas()
        self._models = with_runs_as_lineages(merged_models(models, self._aliases)).drop(columns="family_inferred")
        self._items = store.pinned("items", self.versions).to_pandas().drop(columns="content_hash")
        metrics = store.pinned("metrics", self.versions).to_pandas().set_index(["benchmark", "metric"])
        self._scales = metrics[["minimum", "maximum", "higher_is_better"]]
        primary = set(metrics.index[metrics["primary"].eq(True)])

        self._held: dict[Source, Holding] = {}
        for holding in holdings(store, self.versions):
            is_primary = (holding.benchmark, holding.metric) in primary
            self._held[Source(holding.table, holding.benchmark, holding.metric or BATTLES, is_primary)] = holding
        self._digests: dict[tuple[Source, ...], _Digests] = {}
        self._contents: dict[Source, Contents] = {}

    @property
    def sources(self) -> list[Source]:
        return list(self._held)

    def count_rows(self, members: Sequence[Source]) -> int:
        return sum(self._held[source].rows for source in members)

    def count_models(self, members: Sequence[Source]) -> int:
        return len({self._aliases.get(model, model) for source in members for model in self._held[source].models})

    def stock(self, name: str, members: Sequence[Source]) -> Stock:
        digests = self._digests_of(members)
        contents = [self._contents_of(source) for source in members]
        is_edited = bool((self._reviews_of(members)["verdict"] != KEEP).any())
        return Stock(contents, frozenset(digests.models), frozenset(digests.items), name == ALL_BENCHMARKS, is_edited)

    def rules_of(self, analysis: Analysis[Any]) -> ResponsesConfig:
        return self._rules.model_copy(update={"edition": ORIGINAL}) if analysis.reads_original else self._rules

    def edition(self, analysis: Analysis[Any], members: Sequence[Source]) -> Edition:
        return edition_of(self._reviews, [source.benchmark for source in members], self.rules_of(analysis))

    def fingerprint(self, analysis: Analysis[Any], settings: Section, cohort: str, members: Sequence[Source]) -> str:
        digests = self._digests_of(members)
        models = _used(digests.models, analysis.model_columns_read(settings, cohort))
        items = _used(digests.items, analysis.item_columns(settings, cohort))
        return _hash(
            (*_method(analysis, settings, cohort), (digests.rows, digests.aliases)),
            {name: column.digest for name, column in models.items()},
            {name: column.digest for name, column in items.items()},
            *self._rules_for(analysis, members),
            *(self._unscored[source.benchmark] for source in members if self._has_unscored(source)),
            *(self._held[source].digest_of_amounts for source in members if analysis.reads_amounts(settings, cohort)),
        )

    def outline(self, analysis: Analysis[Any], settings: Section, cohort: str, members: Sequence[Source]) -> Outline:
        digests = self._digests_of(members)
        sketches = {f"rows of {source.benchmark}": self._held[source].sketch for source in members}
        for name, column in _used(digests.models, analysis.model_columns_read(settings, cohort)).items():
            sketches[f"{name} of models"] = column.sketch
        for name, column in _used(digests.items, analysis.item_columns(settings, cohort)).items():
            sketches[f"{name} of items"] = column.sketch
        scales = [self._scale(source) for source in members]
        return Outline(
            _hash(_method(analysis, settings, cohort), scales, digests.aliases, *self._rules_for(analysis, members)),
            sketches,
        )

    def _contents_of(self, source: Source) -> Contents:
        if source not in self._contents:
            held = self._held[source]
            models = frozenset(self._aliases.get(model, model) for model in held.models)
            self._contents[source] = Contents(source, models, self._looks_like_totals(held), held.models_with_amounts)
        return self._contents[source]

    def _looks_like_totals(self, held: Holding) -> bool:
        """Only a small source of fractions is read to find out."""
        if held.rows_neither_0_nor_1 < held.rows / 2 or held.rows > MOST_ITEMS * len(held.models):
            return False
        where = {"benchmark": [held.benchmark], "metric": [str(held.metric)]}
        rows = self._store.pinned(held.table, self.versions, where, ["item", "attempts"])
        n_items = len(rows["item"].unique())
        coverage = held.rows / (n_items * len(held.models))
        return rows["attempts"].null_count > 0 and coverage <= 1 and has_the_shape_of_totals(n_items, coverage)

    def _rules_for(self, analysis: Analysis[Any], members: Sequence[Source]) -> list[Any]:
        """Each counts only where it bears on the fit, so that a lake without it keeps its fingerprints."""
        rules = self._rules.model_dump(exclude_defaults=True, exclude={"edition"})
        found: list[Any] = [rules] if rules and not all(source.is_battles for source in members) else []
        if (edition := self.edition(analysis, members).name) != ORIGINAL:
            found.append(edition)
        if analysis.reads_reviews and len(reviews := self._reviews_of(members)):
            found.append(reviews[["item", "verdict", "key", "reviewer", "suspicion"]].to_json(orient="values"))
        return found

    def _reviews_of(self, members: Sequence[Source]) -> pd.DataFrame:
        return reviews_of(self._reviews, [source.benchmark for source in members])

    def _has_unscored(self, source: Source) -> bool:
        return source.benchmark in self._unscored and not source.is_battles

    def _digests_of(self, members: Sequence[Source]) -> _Digests:
        if tuple(members) not in self._digests:
            self._digests[tuple(members)] = self._digest(members)
        return self._digests[tuple(members)]

    def _digest(self, members: Sequence[Source]) -> _Digests:
        as_written = {model for source in members for model in self._held[source].models}
        as_meant = {self._aliases.get(model, model) for model in as_written}
        models = self._models[self._models["model"].isin(as_meant)]
        items = self._items[self._items["benchmark"].isin({source.benchmark for source in members})]
        return _Digests(
            rows=[(source.benchmark, self._held[source].digest, self._scale(source)) for source in members],
            aliases={model: self._aliases[model] for model in as_written & self._aliases.keys()},
            models=_column_digests(models, ["model"]),
            items=_column_digests(items, ["benchmark", "item"]),
        )

    def _scale(self, source: Source) -> list[Any] | None:
        return None if source.is_battles else self._scales.loc[source.benchmark, source.metric].tolist()


def _method(analysis: Analysis[Any], settings: Section, cohort: str) -> tuple[str, int, dict[str, Any], str]:
    return analysis.name, analysis.version, settings.model_dump(exclude=analysis.lists_cohorts), cohort


def _hash(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def _unscored_digests(rows: pd.DataFrame) -> dict[str, int]:
    """By benchmark."""
    hashes = pd.util.hash_pandas_object(rows[list(tables()["unscored"].key)].astype(str), index=False)
    return {benchmark: int(own.sum()) for benchmark, own in hashes.groupby(rows["benchmark"])}


def _column_digests(frame: pd.DataFrame, key: list[str]) -> dict[str, _Column]:
    """An empty column has none, so one that a release adds refits nothing."""
    digests = {}
    for name in frame.columns.difference(key):
        stated = frame[[*key, name]].dropna()
        if len(stated):
            hashes = pd.util.hash_pandas_object(stated.astype(str), index=False)
            digests[name] = _Column(int(hashes.sum()), sketch_of(hashes))
    return digests


def _used(digests: dict[str, _Column], columns: Sequence[str] | None) -> dict[str, _Column]:
    return {name: digest for name, digest in digests.items() if columns is None or name in columns}
