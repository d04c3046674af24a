"""Which partitions there are, and what each one's result depends on."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from itemlake.analyses.base import Analysis
from itemlake.analyses.scopes import BATTLES, Source
from itemlake.config import Config, Section, validated
from itemlake.errors import BadInput
from itemlake.lake.inventory import holdings
from itemlake.lake.snapshots import pin
from itemlake.lake.store import Store
from itemlake.sources.model_names import merged_models

_BYTES_A_FIT, _BYTES_A_ROW = 2**28, 128


@dataclass(frozen=True)
class Partition:
    analysis: Analysis[Any]
    settings: Section
    # A benchmark, or a suite of the benchmarks in `members`.
    benchmark: str
    metric: str
    cohort: str
    members: Sequence[Source]
    rows: int
    versions: Mapping[str, int]
    fingerprint: str

    @property
    def data_version(self) -> int:
        return self.versions[self.members[0].table]

    @property
    def memory(self) -> int:
        """A generous estimate of a fit's bytes on its device."""
        return _BYTES_A_FIT + _BYTES_A_ROW * self.rows

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.analysis.name, self.benchmark, self.metric, self.cohort


def choose(
    known: Mapping[str, Analysis[Any]], names: Sequence[str], config: Config
) -> list[tuple[Analysis[Any], Section]]:
    for name in (*names, *config.analyses):
        if name not in known:
            raise BadInput(f"There is no analysis called {name!r}. Choose from {', '.join(known)}.")
    settings = {name: validated(one.settings, config.analyses.get(name, {}), f"{name}.") for name, one in known.items()}
    return [(one, settings[name]) for name, one in known.items() if not names or name in names]


def plan(
    store: Store,
    analyses: Sequence[tuple[Analysis[Any], Section]],
    suites: Mapping[str, Sequence[str]],
    benchmarks: Sequence[str],
) -> list[Partition]:
    versions = pin(store)
    models, items, metrics = (store.pinned(name, versions).to_pandas() for name in ("models", "items", "metrics"))
    aliases = store.aliases(versions)
    models = merged_models(models, aliases).drop(columns="family_inferred")
    primary = set(metrics.loc[metrics["primary"].eq(True), ["benchmark", "metric"]].itertuples(index=False, name=None))
    held = {
        Source(one.table, one.benchmark, one.metric or BATTLES, (one.benchmark, one.metric) in primary): one
        for one in holdings(store, versions)
    }
    scopes = [analysis.scopes(list(held), suites, settings) for analysis, settings in analyses]
    names = list(dict.fromkeys([*(one.benchmark for one in held), *suites, *(key[0] for one in scopes for key in one)]))
    for name in benchmarks:
        if name not in names:
            raise BadInput(f"The lake has no benchmark or suite called {name!r}. It has: {', '.join(names[:20])}.")
    scales = metrics.set_index(["benchmark", "metric"])[["minimum", "maximum", "higher_is_better"]]

    @cache
    def digests(members: tuple[Source, ...]) -> tuple[Any, dict[str, int], dict[str, int]]:
        """Of the rows, of each model attribute and of each item attribute."""
        data = [
            (
                one.benchmark,
                held[one].digest,
                None if one.is_battles else scales.loc[one.benchmark, one.metric].tolist(),
            )
            for one in members
        ]
        written = {model for one in members for model in held[one].models}
        present = models[models["model"].isin({aliases.get(model, model) for model in written})]
        described = items[items["benchmark"].isin({one.benchmark for one in members})].drop(columns="content_hash")
        merges = {model: aliases[model] for model in written & aliases.keys()}
        return (data, merges), _column_digests(present, ["model"]), _column_digests(described, ["benchmark", "item"])

    partitions = []
    for (analysis, settings), own in zip(analyses, scopes, strict=True):
        for (name, metric), members in own.items():
            if benchmarks and name not in benchmarks:
                continue
            data, model_digests, item_digests = digests(tuple(members))
            rows = sum(held[one].rows for one in members)
            for cohort in dict.fromkeys(analysis.cohorts(settings)):
                depends_on = [
                    (
                        analysis.name,
                        analysis.version,
                        settings.model_dump(exclude=analysis.lists_cohorts),
                        cohort,
                        data,
                    ),
                    _used(model_digests, analysis.model_columns(settings, cohort)),
                    _used(item_digests, analysis.item_columns(settings, cohort)),
                ]
                fingerprint = hashlib.sha256(json.dumps(depends_on, sort_keys=True, default=str).encode()).hexdigest()
                partitions.append(
                    Partition(analysis, settings, name, metric, cohort, members, rows, versions, fingerprint)
                )
    return partitions


def _column_digests(frame: pd.DataFrame, key: list[str]) -> dict[str, int]:
    stated = {name: frame[[*key, name]].dropna() for name in frame.columns.difference(key)}
    return {
        name: int(pd.util.hash_pandas_object(rows.astype(str), index=False).sum())
        for name, rows in stated.items()
        if len(rows)
    }


def _used(digests: dict[str, int], columns: Sequence[str] | None) -> dict[str, int]:
    return {name: digest for name, digest in digests.items() if columns is None or name in columns}
