"""What a batch changes in the small tables. It is all worked out, and can be refused, before any of it is written."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from itemlake.errors import BadInput
from itemlake.lake.ingest.counts import Counts
from itemlake.lake.ingest.stamps import FileRecord
from itemlake.lake.store import Store
from itemlake.sources import remarks
from itemlake.sources.catalogue import carried_metadata, item_conflicts, settled_metrics
from itemlake.sources.discovery import METADATA_TABLES, Discovery, Skip
from itemlake.sources.facts import Facts
from itemlake.sources.metadata import overlay, read_metadata
from itemlake.sources.model_names import inferred_family, likely_aliases, resolved_aliases
from itemlake.sources.options import ReadOptions
from itemlake.sources.tabular.wide import CARRIED
from itemlake.tables import tables


@dataclass(frozen=True)
class Metadata:
    """By table: what the tables of responses carry, and what files of metadata state, which overrides it."""

    carried: dict[str, list[pd.DataFrame]]
    stated: dict[str, list[pd.DataFrame]]

    @classmethod
    def read(cls, found: Discovery, options: ReadOptions) -> "Metadata":
        return cls(
            {table: carried_metadata(found, table, options) for table in CARRIED},
            {table: [read_metadata(file, table, options) for file in found.of(table)] for table in METADATA_TABLES},
        )


class Changes:
    """Each list of frames is laid over its table in order, so a later frame's cell overrides an earlier one's."""

    def __init__(
        self, store: Store, found: Discovery, metadata: Metadata, facts: Facts, benchmarks: Collection[str]
    ) -> None:
        self._store = store
        self._found = found
        self._facts = facts
        self.skipped: list[Skip] = [*found.skipped, *facts.unreadable]
        self._known_runs = store.frame("harness_runs")
        self._numbering = facts.numbering(self._known_runs)

        self._known_metrics = store.dataset("metrics").to_table().to_pylist()
        self._metrics = settled_metrics([dict(row) for row in self._known_metrics], facts.of("metric"))

        logged_items = [*metadata.carried["items"], pd.DataFrame(facts.of("item"), dtype=object)]
        self._conflicts = _conflicts(store, logged_items)
        benchmarks = benchmarks or {row["benchmark"] for row in self._metrics}
        self._items = [frame.drop(columns="file") for frame in logged_items if len(frame)]
        self._items += [_with_benchmark(frame, benchmarks) for frame in metadata.stated["items"]]

        self._new_aliases = metadata.stated["model_aliases"]
        aliases = overlay([store.frame("model_aliases"), *self._new_aliases], ["alias"])
        self._aliases = resolved_aliases(dict(zip(aliases["alias"], aliases["model"], strict=True)))

        self._model_names = {fact["model"] for fact in facts.of("model")}
        self._known_models = store.frame("models")
        described = [_family_as_stated(frame) for frame in (*metadata.carried["models"], *metadata.stated["models"])]
        self._inferred = _inferred_families(self._model_names, self._known_models, described)
        self._models = [self._inferred, *described] if len(self._inferred) else described

    def remarks(self) -> list[str]:
        facts = self._facts
        return [
            *remarks.what_was_found(self._found, facts),
            *remarks.what_was_skipped(self.skipped),
            *remarks.what_failed(self.skipped),
            *remarks.unused_columns(self._found),
            *remarks.readers_notes(facts),
            *remarks.gone_wrong(facts),
            *remarks.broken(facts),
            *remarks.several_setups(facts, self._known_runs),
            *remarks.agreements(facts),
            *remarks.disagreements(facts),
            *remarks.reused_ids(self._conflicts),
            *remarks.repeated_runs(self._numbering.trial_prefixes),
            *remarks.unknown_scales(self._metrics, facts),
            *remarks.inferred_families(self._inferred["family"].dropna().tolist()),
            *self._suggested_aliases(),
        ]

    def _suggested_aliases(self) -> Iterable[str]:
        """Only pairs with a model of this batch, so that no ingest repeats an earlier one's advice."""
        new = {self._aliases.get(name, name) for name in self._model_names}
        known = {self._aliases.get(name, name) for name in self._known_models["model"]}
        return remarks.suggested_aliases([pair for pair in likely_aliases(new | known) if new & set(pair)])

    def write(self, ingest_id: str, files: Sequence[FileRecord]) -> Counts:
        """Counts the models and items that were added or changed."""
        if self._metrics != self._known_metrics:
            self._store.replace("metrics", pd.DataFrame(self._metrics))
        histories = {
            "harness_runs": pd.DataFrame(self._numbering.new_runs),
            "unscored": self._new_unscored(),
            "harness_checks": pd.DataFrame(self._facts.of("check")),
            "run_estimates": self._new_estimates(),
            "item_conflicts": self._conflicts,
            "ingest_files": pd.DataFrame(map(vars, files)),
        }
        for table, rows in histories.items():
            if len(rows):
                self._store.append(table, rows.assign(ingest_id=ingest_id))
        counts = Counts(items=self._upsert("items", self._items), models=self._upsert("models", self._models))
        self._upsert("model_aliases", self._new_aliases)
        return counts

    def _new_unscored(self) -> pd.DataFrame:
        rows = self._facts.unscored(self._numbering)
        if rows.empty:
            return rows
        key = list(tables()["unscored"].key)
        known = set(self._store.frame("unscored")[key].itertuples(index=False, name=None))
        return rows[[names not in known for names in rows[key].itertuples(index=False, name=None)]]

    def _new_estimates(self) -> pd.DataFrame:
        key = ["benchmark", "metric", "model", "setup", "n_items", "estimate"]
        stated = {tuple(row[name] for name in key): row for row in self._facts.of("estimate")}
        known = set(self._store.frame("run_estimates")[key].itertuples(index=False, name=None)) if stated else set()
        return pd.DataFrame([row for names, row in stated.items() if names not in known])

    def _upsert(self, table: str, frames: list[pd.DataFrame]) -> int:
        if not frames:
            return 0
        return self._store.upsert(table, overlay(frames, list(tables()[table].key)))


def _conflicts(store: Store, logged_items: list[pd.DataFrame]) -> pd.DataFrame:
    """Ids that stand for different items. The lake's own, which may be many, are read only when there are others."""
    if not any(len(frame) for frame in logged_items):
        return item_conflicts(logged_items)
    return item_conflicts([store.frame("items"), *logged_items])


def _inferred_families(names: set[str], known: pd.DataFrame, described: list[pd.DataFrame]) -> pd.DataFrame:
    """A row for each model that is new to the lake or has no family, and is not given one here."""
    has_family: set[str] = set()
    for frame in (known, *described):
        if "family" in frame:
            has_family.update(frame["model"][frame["family"].notna()])
    known_names = set(known["model"])
    rows: list[tuple[str, str | None, bool | None]] = []
    for name in sorted(names - has_family):
        family = inferred_family(name)
        if family:
            rows.append((name, family, True))
        elif name not in known_names:
            rows.append((name, None, None))
    return pd.DataFrame(rows, columns=["model", "family", "family_inferred"])


def _family_as_stated(models: pd.DataFrame) -> pd.DataFrame:
    if "family" not in models or "family_inferred" in models:
        return models
    return models.assign(family_inferred=[None if pd.isna(family) else False for family in models["family"]])


def _with_benchmark(items: pd.DataFrame, benchmarks: Collection[str]) -> pd.DataFrame:
    if "benchmark" in items:
        return items
    if len(benchmarks) != 1:
        raise BadInput("The items do not say which benchmark they belong to. Add that column, or pass --benchmark.")
    return items.assign(benchmark=next(iter(benchmarks)))
