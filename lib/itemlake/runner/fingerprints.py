"""What a partition's result depends on, as one hash. A run refits a partition only when that has changed.

Stored fits hold these hashes, so a change to how they are made refits every lake.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemlake.analyses.base import Analysis
from itemlake.analyses.scopes import BATTLES, Source
from itemlake.config import Section
from itemlake.lake.inventory import Holding, holdings
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.sources.model_names import merged_models


@dataclass(frozen=True)
class _Digests:
    """Of the sources that are analysed together."""

    # For each source: its benchmark, the hash of its rows, and its scale.
    rows: list[tuple[str, str, list[Any] | None]]
    aliases: dict[str, str]
    # By attribute, so that an analysis depends only on those that it uses.
    models: dict[str, int]
    items: dict[str, int]


class PinnedLake:
    """What the lake held at the start of a run."""

    def __init__(self, store: Store) -> None:
        self.versions = pin(store)
        self._aliases = store.aliases(self.versions)
        models = store.pinned("models", self.versions).to_pandas()
        self._models = merged_models(models, self._aliases).drop(columns="family_inferred")
        self._items = store.pinned("items", self.versions).to_pandas().drop(columns="content_hash")
        metrics = store.pinned("metrics", self.versions).to_pandas().set_index(["benchmark", "metric"])
        self._scales = metrics[["minimum", "maximum", "higher_is_better"]]
        primary = set(metrics.index[metrics["primary"].eq(True)])

        self._held: dict[Source, Holding] = {}
        for holding in holdings(store, self.versions):
            is_primary = (holding.benchmark, holding.metric) in primary
            self._held[Source(holding.table, holding.benchmark, holding.metric or BATTLES, is_primary)] = holding
        self._digests: dict[tuple[Source, ...], _Digests] = {}

    @property
    def sources(self) -> list[Source]:
        return list(self._held)

    def count_rows(self, members: Sequence[Source]) -> int:
        return sum(self._held[source].rows for source in members)

    def fingerprint(self, analysis: Analysis[Any], settings: Section, cohort: str, members: Sequence[Source]) -> str:
        if tuple(members) not in self._digests:
            self._digests[tuple(members)] = self._digest(members)
        digests = self._digests[tuple(members)]
        own_settings = settings.model_dump(exclude=analysis.lists_cohorts)
        depends_on = [
            (analysis.name, analysis.version, own_settings, cohort, (digests.rows, digests.aliases)),
            _used(digests.models, analysis.model_columns(settings, cohort)),
            _used(digests.items, analysis.item_columns(settings, cohort)),
        ]
        return hashlib.sha256(json.dumps(depends_on, sort_keys=True, default=str).encode()).hexdigest()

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


def _column_digests(frame: pd.DataFrame, key: list[str]) -> dict[str, int]:
    """An empty column has none, so one that a release adds refits nothing."""
    digests = {}
    for name in frame.columns.difference(key):
        stated = frame[[*key, name]].dropna()
        if len(stated):
            digests[name] = int(pd.util.hash_pandas_object(stated.astype(str), index=False).sum())
    return digests


def _used(digests: dict[str, int], columns: Sequence[str] | None) -> dict[str, int]:
    return {name: digest for name, digest in digests.items() if columns is None or name in columns}
