"""What a lake knows of the runs behind one benchmark's rows: their setups, their times and what went wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

import pandas as pd

from itemlake.analyses.scopes import Source
from itemlake.config import ResponsesConfig
from itemlake.lake.history import all_ingests
from itemlake.lake.store import Store
from itemlake.measure.core.tidy import some_names, varies
from itemlake.provenance import INVALIDATED, UNNAMED, LeftOut, Provenance
from itemlake.sources.histories import declared_subsets, last_times, own_estimates, settings_by_setup
from itemlake.sources.model_names import with_aliases_applied
from itemlake.sources.unscored import is_among, with_errors


def with_provenance(
    store: Store,
    versions: Mapping[str, int],
    source: Source,
    aliases: Mapping[str, str],
    rows: pd.DataFrame,
    worst_score: float | None,
    rules: ResponsesConfig,
    only: Sequence[str],
) -> pd.DataFrame:
    """The rows of a metric with errors counted by the rules, for all models or `only` some."""
    lake = _Benchmark(store, versions, source, aliases)
    rows = _with_setups_named(rows)
    unscored = lake.rows("unscored")
    if only:
        unscored = unscored[unscored["model"].isin(only)]
    rows = _without_invalidated(lake, rows, unscored)
    rows, left_out = with_errors(rows, unscored, rules.errors, {(source.benchmark, source.metric): worst_score})

    notes = _of_absent_models(rows, left_out)
    provenance = Provenance(left_out=left_out, rule=rules.setups, prefer=rules.prefer, notes=notes)
    runs = lake.rows("harness_runs")
    provenance = replace(
        provenance, subsets=declared_subsets(runs), estimates=own_estimates(lake.rows("run_estimates"))
    )
    if varies(rows["setup"]) or varies(rows["condition"]):
        # A run that does not say when it ran is as late as its ingest.
        times = last_times(runs, lake.ingest_times(["model", "condition", "setup"]))
        provenance = replace(provenance, settings=settings_by_setup(runs), times=times)
    return provenance.onto(rows)


def _of_absent_models(rows: pd.DataFrame, left_out: Sequence[LeftOut]) -> list[str]:
    absent = sorted({row.model for row in left_out} - set(rows["model"].unique())) if left_out else []
    return [f"Left out, since all their responses went wrong: {some_names(absent)}."] if absent else []


class _Benchmark:
    """One metric of one benchmark in a pinned lake, with aliases applied."""

    def __init__(self, store: Store, versions: Mapping[str, int], source: Source, aliases: Mapping[str, str]) -> None:
        self._store = store
        self._versions = versions
        self._source = source
        self._aliases = aliases

    def rows(self, table: str) -> pd.DataFrame:
        rows = self._store.pinned(table, self._versions, {"benchmark": [self._source.benchmark]}).to_pandas()
        return with_aliases_applied(rows, self._aliases)

    def ingest_times(self, columns: list[str], where: Mapping[str, Sequence[str]] | None = None) -> pd.DataFrame:
        """The distinct values of these columns of `responses`, with the `time` of each ingest that wrote them."""
        own = {"benchmark": [self._source.benchmark], "metric": [self._source.metric], **(where or {})}
        names = ["benchmark", *columns, "ingest_id"]
        distinct = self._store.pinned("responses", self._versions, own, names).group_by(names).aggregate([])
        rows = distinct.to_pandas().fillna({"setup": UNNAMED})
        return self.timed(with_aliases_applied(rows, self._aliases))

    def timed(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(time=pd.to_datetime(rows["ingest_id"].map(self._time_of_ingest), utc=True))

    @cached_property
    def _time_of_ingest(self) -> dict[str, datetime]:
        return {ingest.ingest_id: ingest.time for ingest in all_ingests(self._store)}


def _with_setups_named(rows: pd.DataFrame) -> pd.DataFrame:
    """The first release stored none."""
    setups = rows["setup"]
    if not setups.hasnans:
        return rows
    return rows.assign(setup=setups.cat.set_categories(sorted({*setups.cat.categories, UNNAMED})).fillna(UNNAMED))


def _without_invalidated(lake: _Benchmark, rows: pd.DataFrame, unscored: pd.DataFrame) -> pd.DataFrame:
    """A sample may be invalidated after its score was ingested. One that was scored again after that counts."""
    invalidated = unscored[unscored["status"] == INVALIDATED].drop(columns="metric")
    if invalidated.empty:
        return rows
    key = ["item", "model", "condition", "setup", "trial"]
    written = lake.ingest_times(key, {"item": invalidated["item"].unique().tolist()})
    pairs = written.merge(lake.timed(invalidated), on=key, suffixes=(None, "_invalidated"))
    return rows[~is_among(rows, pairs[pairs["time"] < pairs["time_invalidated"]][key])].reset_index(drop=True)
