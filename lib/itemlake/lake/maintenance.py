"""Compacting the lake, and removing what nothing needs."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from deltalake import DeltaTable
from pyarrow.dataset import field

from itemlake.config import Config
from itemlake.lake.ingest import staging
from itemlake.lake.locks import exclusive
from itemlake.lake.results import Fit, all_fits, partition_of
from itemlake.lake.snapshots import roll_back
from itemlake.lake.store import Store
from itemlake.tables import tables

_SMALL_FILE_BYTES = 32 * 2**20


@dataclass
class MaintenanceReport:
    killed_ingests: int = 0
    dropped_fits: int = 0
    dropped_result_rows: int = 0
    compacted_files: int = 0
    vacuumed_files: int = 0


def maintain(config: Config, say: Callable[[str], None] = lambda stage: None) -> MaintenanceReport:
    (store := Store.at(config.lake)).require_existing()
    store.require_writable()
    with exclusive(store, "ingest") as store, exclusive(store, "run") as store:
        report = MaintenanceReport(killed_ingests=int(roll_back(store)))
        store.remove_folder(staging.FOLDER)
        report.dropped_fits = _delete_fits(store, "fits", _beyond(all_fits(store), config.maintain.keep_fits))
        fits, named = all_fits(store), defaultdict(set)
        for fit in fits:
            for table, version in json.loads(fit["versions"] or "{}").items():
                named[table].add(version)
        since = datetime.now(UTC) - timedelta(days=config.maintain.keep_days)
        for name, table in tables().items():
            if store.open(name) is None:
                continue
            say(f"Maintaining: {name}")
            if table.analysis:
                present = set(store.dataset(name).to_table(["fit_id"])["fit_id"].unique().to_pylist())
                report.dropped_result_rows += _delete_fits(store, name, present - {fit["fit_id"] for fit in fits})
            report.compacted_files += _compact(config, store, name)
            report.vacuumed_files += _vacuum(store, name, named[name], since)
    return report


def _beyond(fits: list[Fit], keep: int | None) -> set[str]:
    """The fits older than each partition's last `keep` good ones."""
    good: dict[tuple[str, ...], int] = defaultdict(int)
    dropped = set()
    for fit in reversed(fits):
        if keep is not None and good[partition_of(fit)] >= keep:
            dropped.add(fit["fit_id"])
        good[partition_of(fit)] += fit["status"] == "ok"
    return dropped


def _delete_fits(store: Store, name: str, ids: set[str]) -> int:
    if not ids:
        return 0
    gone = field("fit_id").isin(list(ids))
    count = store.dataset(name).count_rows(gone)
    store.rewrite(name, ~gone)
    return count


def _compact(config: Config, store: Store, name: str) -> int:
    """Returns how many files fewer there are."""
    files = store.data_files(name)
    small = files[files["size_bytes"] < _SMALL_FILE_BYTES]
    if not tables()[name].partition_by:
        if len(small) > max(1, len(files) - len(small)):
            store.rewrite(name)
    elif small.duplicated("partition.benchmark").any():
        # delta-rs would name folders after the benchmarks, which not every name survives.
        from delta.tables import DeltaTable as SparkTable

        from itemlake.lake.spark import spark_session

        spark = spark_session(config.spark, store)
        spark.conf.set("spark.databricks.delta.optimize.minFileSize", str(_SMALL_FILE_BYTES))
        SparkTable.forPath(spark, store.spark_uri(name)).optimize().executeCompaction()
    return len(files) - len(store.data_files(name))


def _vacuum(store: Store, name: str, named: set[int], since: datetime) -> int:
    """The locks are held, so a file that no kept version names is not about to be committed."""
    store.require_lease()
    delta = DeltaTable(store.uri(name))
    old = [one["version"] for one in delta.history() if one["timestamp"] < since.timestamp() * 1000]
    kept = sorted(named | set(range(max(old, default=0), delta.version() + 1)))
    return len(delta.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True, keep_versions=kept))
