"""Fits and their result tables, read by id."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, NamedTuple

import pandas as pd
import pyarrow.dataset

from itemlake.lake.store import Store
from itemlake.tables import tables
from itemlake.wording import failure_notice

Status = Literal["ok", "skipped", "failed"]
# By fit, then by table.
Results = dict[str, dict[str, pd.DataFrame]]
ANY_STATUS: tuple[Status, ...] = ("ok", "skipped", "failed")
_MOST_NAMED = 5


class PartitionKey(NamedTuple):
    analysis: str
    benchmark: str
    metric: str
    cohort: str


@dataclass(frozen=True)
class FitRecord:
    """A row of `fits`, whose schema describes each field. The defaults are those of a withdrawal."""

    fit_id: str
    run_id: str
    time: datetime
    analysis: str
    benchmark: str
    metric: str
    cohort: str
    status: Status
    n_rows: int
    reason: str | None = None
    converged: bool | None = None
    data_table: str | None = None
    data_version: int | None = None
    fingerprint: str | None = None
    analysis_version: int | None = None
    package_version: str | None = None
    device: str | None = None
    seconds: float | None = None
    mlflow_run_id: str | None = None
    traceback: str | None = None
    # These five hold JSON.
    versions: str | None = None
    settings: str | None = None
    diagnostics: str | None = None
    curves: str | None = None
    outline: str | None = None
    edition: str | None = None

    @property
    def partition(self) -> PartitionKey:
        return PartitionKey(self.analysis, self.benchmark, self.metric, self.cohort)

    @property
    def is_withdrawal(self) -> bool:
        """Undoing an ingest adds such a row for each partition whose results rested on it."""
        return self.n_rows == 0

    @property
    def versions_read(self) -> dict[str, int]:
        return json.loads(self.versions or "{}")


FIT_COLUMNS = [field.name for field in fields(FitRecord)]


def settings_of(fit: FitRecord) -> dict[str, Any]:
    return json.loads(fit.settings or "{}")


def diagnostics_of(fit: FitRecord) -> dict[str, Any]:
    return json.loads(fit.diagnostics or "{}")


def all_fits(store: Store) -> list[FitRecord]:
    """The oldest first."""
    rows = store.dataset("fits").to_table(FIT_COLUMNS).to_pylist()
    return sorted((FitRecord(**row) for row in rows), key=lambda fit: fit.time)


def add_fits(store: Store, fits: Sequence[FitRecord]) -> None:
    if fits:
        store.append("fits", [vars(fit) for fit in fits])


def newest(fits: Iterable[FitRecord], *statuses: Status) -> dict[PartitionKey, FitRecord]:
    """Each partition's newest fit of these statuses, unless it has since been withdrawn."""
    last = {fit.partition: fit for fit in fits if fit.status in statuses or fit.is_withdrawal}
    return {key: fit for key, fit in last.items() if not fit.is_withdrawal}


def out_of_date(fits: Sequence[FitRecord]) -> dict[PartitionKey, FitRecord]:
    """The current fits whose partition has changed and then been skipped or failed, as `current_fits` marks them."""
    last = newest(fits, *ANY_STATUS)
    return {key: fit for key, fit in newest(fits, "ok").items() if last[key].fingerprint != fit.fingerprint}


def out_of_date_notice(fits: Iterable[FitRecord]) -> str:
    names = sorted({f"{fit.analysis} of {fit.benchmark}" for fit in fits})
    shown = names if len(names) <= _MOST_NAMED else [*names[:_MOST_NAMED], "and others"]
    return (
        f"Out of date: {', '.join(shown)}. The newest fit was skipped or failed, so these results rest on earlier "
        "data or settings. `fits` gives the reason."
    )


def results_of(store: Store, fits: Sequence[FitRecord], only: Collection[str] | None = None) -> Results:
    """Without the columns that name the fit. Empty tables are left out."""
    found: Results = defaultdict(dict)
    for name, table in tables().items():
        ids = [fit.fit_id for fit in fits if fit.analysis == table.analysis and fit.status == "ok"]
        if not ids or (only is not None and name not in only):
            continue
        rows = store.dataset(name).to_table(filter=pyarrow.dataset.field("fit_id").isin(ids))
        of_fit = ["metric"] if table.names_benchmarks else ["benchmark", "metric"]
        for fit_id, own in rows.drop_columns(of_fit).to_pandas().groupby("fit_id"):
            found[fit_id][name] = own.drop(columns="fit_id").reset_index(drop=True)
    return found


def failed_backtests(store: Store, benchmark: str, metric: str, analysis: str) -> list[str]:
    """A sentence for each claim of this analysis that failed in the benchmark's current backtest."""
    current = newest(all_fits(store), "ok").values()
    fits = [fit for fit in current if (fit.analysis, fit.benchmark, fit.metric) == ("backtest", benchmark, metric)]
    sentences = []
    for found in results_of(store, fits, ["backtests"]).values():
        records = found["backtests"]
        failed = records[(records["analysis"] == analysis) & records["holds"].eq(False)]
        sentences += [failure_notice(row.split, row.note) for row in failed.itertuples()]
    return sentences


def joined(results: Results, fits: Sequence[FitRecord]) -> dict[str, pd.DataFrame]:
    """The tables of several fits of one benchmark."""
    parts = defaultdict(list)
    for fit in fits:
        for name, rows in results[fit.fit_id].items():
            parts[name].append(rows)
    return {name: _stacked(frames) for name, frames in parts.items()}


def _stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    # A column that is empty in one frame must not decide its type in the whole.
    filled = [frame.dropna(axis=1, how="all") for frame in frames]
    return pd.concat(filled, ignore_index=True).reindex(columns=frames[0].columns)
