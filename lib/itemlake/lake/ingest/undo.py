"""Taking back one ingest, and leaving what later ones did."""

import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow.dataset

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.locks import exclusive
from itemlake.lake.results import PARTITION_KEY, all_fits, newest
from itemlake.lake.snapshots import find, roll_back, transaction
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import KINDS
from itemlake.tables import tables

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Ingest = dict[str, Any]
_HISTORIES = ("harness_runs", "harness_checks", "item_conflicts")
_METADATA = ("models", "items", "model_aliases", "metrics")


@dataclass
class UndoReport:
    ingest_id: str
    undoes: str
    removed: int = 0
    restored: int = 0
    withdrawn_fits: int = 0
    notes: list[str] = field(default_factory=list)


def undo(config: Config, prefix: str, say: Callable[[str], None] = lambda stage: None) -> UndoReport:
    (store := Store.at(config.lake)).require_existing()
    store.require_writable()
    with exclusive(store, "ingest") as store, exclusive(store, "run") as store:
        roll_back(store)
        history = store.dataset("ingests").to_table().sort_by("time").to_pylist()
        mistake, undone = _named(store, prefix, history), {row["undoes"] for row in history}
        later = [row for row in history if row["time"] > mistake["time"] and row["ingest_id"] not in undone]
        # What it replaced may have come from an ingest that has itself been taken back since.
        chain = [
            mistake,
            *(row for row in history[::-1] if row["time"] < mistake["time"] and row["ingest_id"] in undone),
        ]
        benchmarks = json.loads(mistake["benchmarks"])
        _require_kept(store, mistake)
        with transaction(store) as record:
            report = UndoReport(record["ingest_id"], mistake["ingest_id"])
            if mistake["inserted"] or mistake["replaced"]:
                say("Taking back its records")
                _take_back_records(config, store, chain, benchmarks, report)
            for table in _HISTORIES:
                if not (kept := (rows := store.frame(table))["ingest_id"] != mistake["ingest_id"]).all():
                    store.replace(table, rows[kept])
            _take_back_metadata(store, mistake, later)
            # Before the commit: if that fails, withdrawing too much costs only a refit.
            report.withdrawn_fits = _withdraw_fits(store, mistake, benchmarks)
            record |= {"status": "undo", "undoes": mistake["ingest_id"], "benchmarks": mistake["benchmarks"]}
    for row in later:
        if row["unchanged"] and report.removed and set(json.loads(row["benchmarks"])) & set(benchmarks):
            report.notes.append(
                f"The later ingest {row['ingest_id'][:8]} may have repeated some of these. Run it again."
            )
    return report


def _named(store: Store, prefix: str, history: Sequence[Ingest]) -> Ingest:
    found = find(store, "ingests", prefix.lower(), ["ingest_id"])
    if len(found) != 1:
        raise BadInput(
            f"{len(found) or 'No'} ingests have an id that starts with {prefix!r}. The table `ingests` lists them."
        )
    if found[0]["undoes"]:
        raise BadInput("That was itself an undo. To have the records again, ingest their files.")
    if any(row["undoes"] == found[0]["ingest_id"] for row in history):
        raise BadInput("That ingest has already been taken back.")
    return found[0]


def _versions(ingest: Ingest) -> tuple[dict[str, int], dict[str, int]]:
    return json.loads(ingest["versions_before"]), json.loads(ingest["versions"])


def _require_kept(store: Store, ingest: Ingest) -> None:
    before, after = _versions(ingest)
    changed = [
        name for name in (*_METADATA, *(KINDS if ingest["replaced"] else ())) if before.get(name) != after.get(name)
    ]
    for name, versions in [(name, side) for name in changed for side in (before, after) if name in side]:
        system, root = store.files(name)
        paths = [f"{root}/{path}" for path in store.data_files(name, versions[name])["path"]]
        if not all(found.is_file for found in system.get_file_info(paths)):
            raise BadInput("That ingest is too old to take back: `itemlake maintain` has removed what it replaced.")


def _take_back_records(
    config: Config, store: Store, chain: Sequence[Ingest], benchmarks: list[str], report: UndoReport
) -> None:
    from itemlake.lake.spark import spark_session

    spark = spark_session(config.spark, store)
    for table in KINDS:
        before = store.dataset(table).count_rows()
        own = _rows_of(store, table, chain[0], benchmarks)
        for ingest in chain if own else ():
            if _rows_of(store, table, ingest, benchmarks):
                _require_kept(store, ingest)
                _revert(spark, store, table, ingest, benchmarks)
        removed = before - store.dataset(table).count_rows()
        report.removed, report.restored = report.removed + removed, report.restored + own - removed


def _rows_of(store: Store, table: str, ingest: Ingest, benchmarks: list[str]) -> int:
    column = pyarrow.dataset.field
    return store.dataset(table).count_rows(
        column("benchmark").isin(benchmarks) & (column("ingest_id") == ingest["ingest_id"])
    )


def _revert(spark: "SparkSession", store: Store, table: str, ingest: Ingest, benchmarks: list[str]) -> None:
    from delta.tables import DeltaTable
    from pyspark.sql.functions import col

    store.require_lease()
    target = DeltaTable.forPath(spark, store.spark_uri(table)).alias("now")
    within = col("now.benchmark").isin(benchmarks)
    is_own = within & (col("now.ingest_id") == ingest["ingest_id"])
    if ingest["replaced"] and (version := _versions(ingest)[0].get(table)) is not None:
        earlier = spark.read.format("delta").option("versionAsOf", version).load(store.spark_uri(table))
        same_key = reduce(and_, (col(f"now.{name}") == col(f"earlier.{name}") for name in KINDS[table].key))
        source = earlier.where(col("benchmark").isin(benchmarks)).alias("earlier")
        target.merge(source, is_own & same_key).whenMatchedUpdateAll().execute()
    target.delete(is_own)


def _take_back_metadata(store: Store, mistake: Ingest, later: Sequence[Ingest]) -> None:
    """A cell goes back unless it has changed again. A row that it added goes unless later records rely on it."""
    before, after = _versions(mistake)
    for table in (name for name in _METADATA if before.get(name) != after.get(name)):
        key = list(tables()[table].key)
        was, became, now = (
            {tuple(row[name] for name in key): row for row in rows.to_pylist()}
            for rows in (store.pinned(table, before), store.pinned(table, after), store.dataset(table).to_table())
        )
        needed = _relied_on(store, key, later) if mistake["read"] and table != "model_aliases" else set()
        kept = []
        for name, row in now.items():
            old, new = was.get(name, {}), became.get(name, {})
            if name in needed and (not old or table == "metrics"):
                kept.append(row)
            elif old or row != dict.fromkeys(row) | new:
                kept.append(
                    {
                        column: old.get(column) if value == new.get(column) and column not in key else value
                        for column, value in row.items()
                    }
                )
        rows = pd.DataFrame(kept, columns=store.dataset(table).schema.names, dtype=object)
        if table == "metrics":
            leaderless = ~rows["benchmark"].isin(rows["benchmark"][rows["primary"].astype(bool)])
            rows.loc[leaderless & ~rows.duplicated("benchmark"), "primary"] = True
        store.replace(table, rows)


def _relied_on(store: Store, key: list[str], later: Sequence[Ingest]) -> set[tuple[str, ...]]:
    needed: set[tuple[str, ...]] = set()
    is_later = pyarrow.dataset.field("ingest_id").isin([row["ingest_id"] for row in later] or [""])
    sides = [["model_a"], ["model_b"]] if key == ["model"] else [key] * ("metric" not in key)
    for table, columns in [("responses", key), *(("preferences", side) for side in sides)]:
        distinct = store.dataset(table).to_table(columns, filter=is_later).group_by(columns).aggregate([])
        needed |= {tuple(row.values()) for row in distinct.to_pylist()}
    return needed


def _withdraw_fits(store: Store, mistake: Ingest, benchmarks: list[str]) -> int:
    """Those made since, except of a benchmark that it left alone. Metadata may bear on any."""
    held = {name for table in KINDS for name in store.data_files(table)["partition.benchmark"]}
    untouched = held - set(benchmarks) if mistake["read"] else set()
    reason = f"Withdrawn, since the ingest {mistake['ingest_id'][:8]} was taken back. The next run fits what remains."
    shared = {"time": datetime.now(UTC), "status": "skipped", "reason": reason, "n_rows": 0, "run_id": uuid.uuid4().hex}
    rows = [
        {"fit_id": uuid.uuid4().hex, **{name: fit[name] for name in PARTITION_KEY}, **shared}
        for fit in newest(all_fits(store), "ok", "skipped", "failed").values()
        if fit["time"] > mistake["time"] and fit["benchmark"] not in untouched
    ]
    if rows:
        store.append("fits", rows)
    return len(rows)
