"""Fits and their result tables, read by id."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd
import pyarrow.dataset

from itemlake.lake.store import Store
from itemlake.tables import tables

Fit = dict[str, Any]
PARTITION_KEY = ("analysis", "benchmark", "metric", "cohort")


def all_fits(store: Store) -> list[Fit]:
    """The oldest first."""
    return sorted(store.dataset("fits").to_table().to_pylist(), key=lambda fit: fit["time"])


def partition_of(fit: Fit) -> tuple[str, ...]:
    return tuple(fit[name] for name in PARTITION_KEY)


def newest(fits: Sequence[Fit], *statuses: str) -> dict[tuple[str, ...], Fit]:
    """Each partition's newest fit of these statuses, unless it has since been withdrawn."""
    last = {partition_of(fit): fit for fit in fits if fit["status"] in statuses or is_withdrawal(fit)}
    return {key: fit for key, fit in last.items() if not is_withdrawal(fit)}


def is_withdrawal(fit: Fit) -> bool:
    """Undoing an ingest adds such a row for each partition whose results rested on it."""
    return fit["n_rows"] == 0


def diagnostics_of(fit: Fit) -> dict[str, Any]:
    return json.loads(fit["diagnostics"] or "{}")


def results_of(
    store: Store, fits: Sequence[Fit], only: Collection[str] | None = None
) -> dict[str, dict[str, pd.DataFrame]]:
    """By fit, then by table, without the columns that name the fit. Empty tables are left out."""
    found: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for name, table in tables().items():
        ids = [fit["fit_id"] for fit in fits if fit["analysis"] == table.analysis and fit["status"] == "ok"]
        if ids and (only is None or name in only):
            rows = store.dataset(name).to_table(filter=pyarrow.dataset.field("fit_id").isin(ids))
            for fit_id, own in rows.drop_columns(["benchmark", "metric"]).to_pandas().groupby("fit_id"):
                found[fit_id][name] = own.drop(columns="fit_id").reset_index(drop=True)
    return found


def joined(results: dict[str, dict[str, pd.DataFrame]], fits: Sequence[Fit]) -> dict[str, pd.DataFrame]:
    """The tables of several fits of one benchmark."""
    parts = defaultdict(list)
    for fit in fits:
        for name, rows in results[fit["fit_id"]].items():
            parts[name].append(rows)
    return {
        name: pd.concat([one.dropna(axis=1, how="all") for one in own], ignore_index=True).reindex(
            columns=own[0].columns
        )
        for name, own in parts.items()
    }
