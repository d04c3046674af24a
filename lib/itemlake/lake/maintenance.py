"""Compacting the lake, and removing what nothing needs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from deltalake import DeltaTable
from pyarrow.dataset import field

from itemlake.config import Config
from itemlake.lake import record_files
from itemlake.lake.engines import writes_locally
from itemlake.lake.ingest import staging
from itemlake.lake.results import FitRecord, PartitionKey, all_fits
from itemlake.lake.snapshots import roll_back
from itemlake.lake.store import Store
from itemlake.lake.writing import BOTH_LOCKS, writing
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
    Store.at(config.lake).require_existing()
    with writing(config, BOTH_LOCKS, say) as store:
        report = MaintenanceReport(killed_ingests=int(roll_back(store)))
        store.remove_folder(staging.FOLDER)
        report.dropped_fits = _delete_fits(store, "fits", _beyond(all_fits(store), config.maintain.keep_fits))
        fits = all_fits(store)
        committed = {fit.fit_id for fit in fits}
        read_by_fits = _versions_read(fits)
        since = datetime.now(UTC) - timedelta(days=config.maintain.keep_days)
        for name, table in tables().items():
            if store.open(name) is None:
                continue
            say(f"Maintaining: {name}")
            if table.analysis:
                present = set(store.dataset(name).to_table(["fit_id"])["fit_id"].unique().to_pylist())
                report.dropped_result_rows += _delete_fits(store, name, present - committed)
            report.compacted_files += _compact(config, store, name)
            report.vacuumed_files += _vacuum(store, name, read_by_fits[name], since)
    return report


def _beyond(fits: Sequence[FitRecord], keep: int | None) -> set[str]:
    """The fits older than each partition's last `keep` good ones."""
    if keep is None:
        return set()
    newer_good_fits: Counter[PartitionKey] = Counter()
    dropped = set()
    for fit in reversed(fits):
        if newer_good_fits[fit.partition] >= keep:
            dropped.add(fit.fit_id)
        if fit.status == "ok":
            newer_good_fits[fit.partition] += 1
    return dropped


def _versions_read(fits: Sequence[FitRecord]) -> dict[str, set[int]]:
    versions = defaultdict(set)
    for fit in fits:
        for table, version in fit.versions_read.items():
            versions[table].add(version)
    return versions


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
    elif len(scattered := small[small.duplicated("partition.benchmark", keep=False)]):
        if writes_locally(config, store, set(scattered["partition.benchmark"])):
            record_files.compact(store, name, scattered["path"])
        else:
            _compact_in_spark(config, store, name)
    return len(files) - len(store.data_files(name))


def _compact_in_spark(config: Config, store: Store, name: str) -> None:
    from itemlake.lake.spark import open_table, spark_session

    spark = spark_session(config.spark, store)
    spark.conf.set("spark.databricks.delta.optimize.minFileSize", str(_SMALL_FILE_BYTES))
    with store.committing():
        open_table(spark, store, name).optimize().executeCompaction()


def _vacuum(store: Store, name: str, read_by_fits: set[int], since: datetime) -> int:
    """The locks are held, so a file that no kept version names is not about to be committed."""
    delta = DeltaTable(store.uri(name))
    old = [commit["version"] for commit in delta.history() if commit["timestamp"] < since.timestamp() * 1000]
    recent = range(max(old, default=0), delta.version() + 1)
    kept = sorted(read_by_fits.union(recent))
    # Listed first and removed under the lease, so that the list holds no file of a successor's.
    unneeded = delta.vacuum(0, dry_run=True, enforce_retention_duration=False, full=True, keep_versions=kept)
    store.remove_files(f"{name}/{path}" for path in unneeded)
    return len(unneeded)
