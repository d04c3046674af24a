"""Taking back one ingest, the mistake, and leaving what later ones did."""

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow.dataset import field as column

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.engines import writes_locally
from itemlake.lake.history import IngestRecord, abbreviates, all_ingests
from itemlake.lake.ingest.local import reverting as local
from itemlake.lake.results import ANY_STATUS, FitRecord, add_fits, all_fits, newest
from itemlake.lake.snapshots import roll_back, transaction
from itemlake.lake.store import Store
from itemlake.lake.writing import BOTH_LOCKS, writing
from itemlake.sources.checks.rows import KINDS
from itemlake.tables import tables

_HISTORIES = ("harness_runs", "harness_checks", "item_conflicts", "unscored", "run_estimates")
_METADATA = ("models", "items", "model_aliases", "metrics")

Key = tuple[str, ...]
# A row of metadata, by column. Users add columns of their own.
Row = Mapping[str, Any]


@dataclass
class UndoReport:
    ingest_id: str
    undoes: str
    removed: int = 0
    restored: int = 0
    withdrawn_fits: int = 0
    notes: list[str] = field(default_factory=list)


def undo(config: Config, prefix: str, say: Callable[[str], None] = lambda stage: None) -> UndoReport:
    Store.at(config.lake).require_existing()
    with writing(config, BOTH_LOCKS, say) as store:
        roll_back(store)
        history = all_ingests(store)
        mistake = _named(prefix, history)
        _require_kept(store, mistake)
        undone = {row.undoes for row in history}
        later = [row for row in history if row.time > mistake.time and row.ingest_id not in undone]
        undone_earlier = [row for row in reversed(history) if row.time < mistake.time and row.ingest_id in undone]

        with transaction(store) as pending:
            report = UndoReport(pending.ingest_id, mistake.ingest_id)
            if mistake.changed("reviews"):
                _take_back_reviews(store, [mistake, *undone_earlier], report)
            elif mistake.inserted or mistake.replaced:
                say("Taking back its records")
                _take_back_records(config, store, mistake, undone_earlier, report)
            _take_back_histories(store, mistake)
            for table in filter(mistake.changed, _METADATA):
                _take_back_metadata(store, table, mistake, later)
            # Before the commit: if that fails, withdrawing too much costs only a refit.
            report.withdrawn_fits = _withdraw_fits(store, mistake)
            benchmarks = json.dumps(mistake.benchmarks, ensure_ascii=False)
            pending.record = {"status": "undo", "undoes": mistake.ingest_id, "benchmarks": benchmarks}

    for row in later:
        if report.removed and row.unchanged and set(row.benchmarks) & set(mistake.benchmarks):
            report.notes.append(f"The later ingest {row.ingest_id[:8]} may have repeated some of these. Run it again.")
    return report


def _named(prefix: str, history: Sequence[IngestRecord]) -> IngestRecord:
    found = [row for row in history if abbreviates(prefix, row.ingest_id)]
    if len(found) != 1:
        raise BadInput(
            f"{len(found) or 'No'} ingests have an id that starts with {prefix!r}. The table `ingests` lists them."
        )
    (mistake,) = found
    if mistake.undoes:
        raise BadInput("That was itself an undo. To have the records again, ingest their files.")
    if any(row.undoes == mistake.ingest_id for row in history):
        raise BadInput("That ingest has already been taken back.")
    return mistake


def _require_kept(store: Store, ingest: IngestRecord) -> None:
    """What it overwrote is read from the versions before and after it, whose files must still be there."""
    overwritten = [*_METADATA, *KINDS, "reviews"] if ingest.replaced else _METADATA
    for table in filter(ingest.changed, overwritten):
        for versions in (ingest.versions_before, ingest.versions_after):
            if table in versions and not _has_all_files(store, table, versions[table]):
                raise BadInput("That ingest is too old to take back: `itemlake maintain` has removed what it replaced.")


def _has_all_files(store: Store, table: str, version: int) -> bool:
    system, root = store.files(table)
    paths = [f"{root}/{path}" for path in store.data_files(table, version)["path"]]
    return all(found.is_file for found in system.get_file_info(paths))


def _take_back_records(
    config: Config, store: Store, mistake: IngestRecord, undone_earlier: Sequence[IngestRecord], report: UndoReport
) -> None:
    revert = _reverter(config, store, mistake.benchmarks)
    for table in KINDS:
        n_own = _count_rows_of(store, table, mistake, mistake.benchmarks)
        if not n_own:
            continue
        n_before = store.dataset(table).count_rows()
        # What the mistake replaced may have come from an ingest that has itself been taken back since.
        for ingest in (mistake, *undone_earlier):
            if _count_rows_of(store, table, ingest, mistake.benchmarks):
                _require_kept(store, ingest)
                revert(store, table, ingest, mistake.benchmarks)
        n_removed = n_before - store.dataset(table).count_rows()
        report.removed += n_removed
        report.restored += n_own - n_removed


def _take_back_reviews(store: Store, mistakes: Sequence[IngestRecord], report: UndoReport) -> None:
    """`mistakes` are this one and then those undone before it, the latest first, since it may have replaced theirs."""
    key = list(tables()["reviews"].key)
    rows = _by_key(store.dataset("reviews").to_table(), key)
    own = [name for name, row in rows.items() if row["ingest_id"] == mistakes[0].ingest_id]
    for ingest in mistakes:
        wrong = [name for name in own if name in rows and rows[name]["ingest_id"] == ingest.ingest_id]
        before = _by_key(store.pinned("reviews", ingest.versions_before), key) if wrong and ingest.replaced else {}
        for name in wrong:
            del rows[name]
            rows.update({name: before[name]} if name in before else {})
    report.restored = sum(name in rows for name in own)
    report.removed = len(own) - report.restored
    store.replace("reviews", pd.DataFrame(list(rows.values()), columns=list(tables()["reviews"].columns)))


def _reverter(
    config: Config, store: Store, benchmarks: list[str]
) -> Callable[[Store, str, IngestRecord, list[str]], None]:
    if writes_locally(config, store, benchmarks):
        return local.revert
    from itemlake.lake.ingest.on_spark.reverting import revert
    from itemlake.lake.spark import spark_session

    return partial(revert, spark_session(config.spark, store))


def _count_rows_of(store: Store, table: str, ingest: IngestRecord, benchmarks: list[str]) -> int:
    is_own = column("benchmark").isin(benchmarks) & (column("ingest_id") == ingest.ingest_id)
    return store.dataset(table).count_rows(is_own)


def _take_back_histories(store: Store, mistake: IngestRecord) -> None:
    for table in _HISTORIES:
        rows = store.frame(table)
        is_own = rows["ingest_id"] == mistake.ingest_id
        if is_own.any():
            store.replace(table, rows[~is_own])


def _take_back_metadata(store: Store, table: str, mistake: IngestRecord, later: Sequence[IngestRecord]) -> None:
    """A cell goes back unless it has changed again. A row that it added goes unless later records rely on it."""
    key = list(tables()[table].key)
    present = store.dataset(table).to_table()
    before = _by_key(store.pinned(table, mistake.versions_before), key)
    after = _by_key(store.pinned(table, mistake.versions_after), key)
    relied_on = _relied_on(store, table, later) if mistake.read else set()

    kept: list[Row] = []
    for name, row in _by_key(present, key).items():
        was = before.get(name, {})
        became = after.get(name, {})
        untouched = [cell for cell, value in row.items() if value == became.get(cell)]
        if name in relied_on and (not was or table == "metrics"):
            kept.append(row)
        elif was or len(untouched) < len(row):
            kept.append({**row, **{cell: was.get(cell) for cell in untouched if cell not in key}})

    rows = pd.DataFrame(kept, columns=present.column_names, dtype=object)
    store.replace(table, _each_with_a_primary_metric(rows) if table == "metrics" else rows)


def _by_key(rows: pa.Table, key: list[str]) -> dict[Key, Row]:
    return {tuple(row[name] for name in key): row for row in rows.to_pylist()}


def _each_with_a_primary_metric(metrics: pd.DataFrame) -> pd.DataFrame:
    """A benchmark that lost its primary metric gets its first as that."""
    has_primary = metrics["benchmark"].isin(metrics["benchmark"][metrics["primary"].astype(bool)])
    is_first = ~metrics.duplicated("benchmark")
    return metrics.assign(primary=metrics["primary"].mask(is_first & ~has_primary, True))


# By table of metadata: the tables of records, and their columns, that name its rows.
_REFERENCES = {
    "models": [("responses", ["model"]), ("preferences", ["model_a"]), ("preferences", ["model_b"])],
    "items": [("responses", ["benchmark", "item"]), ("preferences", ["benchmark", "item"])],
    "metrics": [("responses", ["benchmark", "metric"])],
    "model_aliases": [],
}


def _relied_on(store: Store, metadata: str, later: Sequence[IngestRecord]) -> set[Key]:
    if not later:
        return set()
    is_later = column("ingest_id").isin([row.ingest_id for row in later])
    keys: set[Key] = set()
    for table, columns in _REFERENCES[metadata]:
        distinct = store.dataset(table).to_table(columns, filter=is_later).group_by(columns).aggregate([])
        keys.update(_by_key(distinct, columns))
    return keys


def _withdraw_fits(store: Store, mistake: IngestRecord) -> int:
    """Those made since, except of a benchmark that it left alone. Metadata may bear on any."""
    held = {name for table in KINDS for name in store.data_files(table)["partition.benchmark"]}
    untouched = held - set(mistake.benchmarks) if mistake.read else set()
    reason = f"Withdrawn, since the ingest {mistake.ingest_id[:8]} was taken back. The next run fits what remains."
    run_id = uuid.uuid4().hex
    now = datetime.now(UTC)
    withdrawals = [
        FitRecord(uuid.uuid4().hex, run_id, now, *fit.partition, status="skipped", n_rows=0, reason=reason)
        for fit in newest(all_fits(store), *ANY_STATUS).values()
        if fit.time > mistake.time and fit.benchmark not in untouched
    ]
    add_fits(store, withdrawals)
    return len(withdrawals)
