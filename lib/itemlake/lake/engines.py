"""Which engine writes records: Spark, or delta-rs in this process. `ingest.engine: auto` chooses by size."""

from collections.abc import Collection

from pyarrow.dataset import field

from itemlake.config import Config
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import KINDS

# Up to these sizes a batch is written before a JVM would have started.
MOST_LOCAL_RECORDS = 300_000
MOST_LOCAL_BYTES = 256 * 2**20
# Of the benchmarks that a write touches. Replacing one row rewrites the file that holds it.
_MOST_STORED_ROWS = 5_000_000


def may_write_locally(config: Config) -> bool:
    """Whoever has named a cluster wants the work done there."""
    if config.ingest.engine != "auto":
        return config.ingest.engine == "local"
    return (config.spark.master or "").startswith("local")


def writes_locally(config: Config, store: Store, benchmarks: Collection[str]) -> bool:
    """For a change that is small itself, to these benchmarks."""
    if not may_write_locally(config):
        return False
    if config.ingest.engine == "local" or not benchmarks:
        return True
    is_touched = field("benchmark").isin(list(benchmarks))
    return sum(store.dataset(table).count_rows(is_touched) for table in KINDS) <= _MOST_STORED_ROWS
