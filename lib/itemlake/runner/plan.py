"""Which partitions there are, and what each one's result depends on."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from itemlake.analyses.base import Analysis
from itemlake.config import Config, Section, validated
from itemlake.errors import BadInput
from itemlake.lake.inventory import Holding, holdings
from itemlake.lake.store import Store
from itemlake.sources.model_names import merged_models


@dataclass(frozen=True)
class Partition:
    analysis: Analysis[Any]
    settings: Section
    # A benchmark, or a suite of the benchmarks in `members`.
    benchmark: str
    metric: str
    cohort: str
    # Each benchmark to read, with its metric.
    members: Mapping[str, str]
    rows: int
    versions: Mapping[str, int]
    fingerprint: str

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
    versions = store.pin()
    models, items, metrics = (store.pinned(name, versions).to_pandas() for name in ("models", "items", "metrics"))
    aliases = store.aliases(versions)
    models = merged_models(models, aliases).drop(columns="family_inferred")
    scopes = _scopes(holdings(store, versions), metrics, suites)
    names = list(dict.fromkeys(name for name, _ in scopes))
    for name in benchmarks:
        if name not in names:
            raise BadInput(f"The lake has no benchmark or suite called {name!r}. It has: {', '.join(names[:20])}.")
    scales = metrics.set_index(["benchmark", "metric"])[["minimum", "maximum", "higher_is_better"]]
    partitions = []
    for (name, metric), parts in scopes.items():
        if benchmarks and name not in benchmarks:
            continue
        members = {part.benchmark: part.metric for part in parts}
        data = [(part.benchmark, part.digest, scales.loc[part.benchmark, part.metric].tolist()) for part in parts]
        written = {model for part in parts for model in part.models}
        present = {aliases.get(model, model) for model in written}
        merges = {model: aliases[model] for model in written & aliases.keys()}
        model_digests = _column_digests(models[models["model"].isin(present)], ["model"])
        item_digests = _column_digests(
            items[items["benchmark"].isin(members)].drop(columns="content_hash"), ["benchmark", "item"]
        )
        rows = sum(part.rows for part in parts)
        for analysis, settings in analyses:
            for cohort in dict.fromkeys(analysis.cohorts(settings)):
                depends_on = [
                    (analysis.name, analysis.version, settings.model_dump(mode="json"), cohort, data, merges),
                    _used(model_digests, analysis.model_columns(settings, cohort)),
                    _used(item_digests, analysis.item_columns(settings, cohort)),
                ]
                fingerprint = hashlib.sha256(json.dumps(depends_on, sort_keys=True, default=str).encode()).hexdigest()
                partitions.append(
                    Partition(analysis, settings, name, metric, cohort, members, rows, versions, fingerprint)
                )
    return partitions


def _scopes(
    held: list[Holding], metrics: pd.DataFrame, suites: Mapping[str, Sequence[str]]
) -> dict[tuple[str, str], list[Holding]]:
    """Each metric of each benchmark alone, and each suite on its benchmarks' primary metrics."""
    scopes = {(one.benchmark, one.metric): [one] for one in held}
    primary = {row.benchmark: row.metric for row in metrics.itertuples() if row.primary}
    leading = {one.benchmark: one for one in held if primary.get(one.benchmark) == one.metric}
    for suite, members in suites.items():
        if suite in primary:
            raise BadInput(f"The suite {suite!r} has the name of a benchmark. Rename the suite.")
        absent = [member for member in members if member not in leading]
        if absent or len(set(members)) < 2:
            problem = f"names {absent[0]!r}, which the lake does not have" if absent else "needs two benchmarks or more"
            raise BadInput(f"The suite {suite!r} {problem}.")
        scopes[suite, "primary"] = [leading[member] for member in sorted(set(members))]
    return scopes


def _column_digests(frame: pd.DataFrame, key: list[str]) -> dict[str, int]:
    stated = {name: frame[[*key, name]].dropna() for name in frame.columns.difference(key)}
    return {
        name: int(pd.util.hash_pandas_object(rows.astype(str), index=False).sum())
        for name, rows in stated.items()
        if len(rows)
    }


def _used(digests: dict[str, int], columns: Sequence[str] | None) -> dict[str, int]:
    return {name: digest for name, digest in digests.items() if columns is None or name in columns}
