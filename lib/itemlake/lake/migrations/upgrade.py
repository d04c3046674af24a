"""Applying migrations, so that a kill at any point loses nothing and repeats nothing.

The new format is stated first, which keeps older writers out. Each table then changes in one Delta commit, which also
records the format that the table has reached. So a table is always wholly old or wholly new, and the next writer goes
on with those that are left.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa
from deltalake import CommitProperties, Transaction

from itemlake.config import SparkConfig
from itemlake.lake import migrations
from itemlake.lake.store import Store
from itemlake.tables import tables

# The name under which a table's Delta log keeps its format.
_APPLICATION = "itemlake-format"

Change = Callable[[pa.Table], pa.Table]


def formats_to_reach(store: Store) -> range:
    stated = migrations.stated_format(store)
    if stated is None:
        return range(0)
    return range(stated.migrating_from + 1, migrations.newest_format() + 1)


def upgrade(store: Store, spark: SparkConfig, say: Callable[[str], None]) -> None:
    """The caller holds both locks."""
    for format in formats_to_reach(store):
        migration = migrations.MIGRATIONS[format - migrations.FIRST_FORMAT - 1]
        say(f"Migrating to format {format}: {migration.about}")
        migrations.state_format(store, format, migrating_from=format - 1)
        for table, change in migration.changes.items():
            delta = store.open(table)
            if delta is None or (delta.transaction_version(_APPLICATION) or migrations.FIRST_FORMAT) >= format:
                continue
            if tables()[table].partition_by:
                _change_in_spark(store, spark, table, change, format)
            else:
                _change_here(store, table, change, format)
        migrations.state_format(store, format)


def _change_here(store: Store, table: str, change: Change, format: int) -> None:
    rows = store.dataset(table)
    schema = change(rows.schema.empty_table()).schema
    changed = pa.RecordBatchReader.from_batches(schema, _changed(change, rows.to_batches()))
    store.overwrite(table, changed, CommitProperties(app_transactions=[Transaction(_APPLICATION, format)]))


def _change_in_spark(store: Store, config: SparkConfig, table: str, change: Change, format: int) -> None:
    """These tables are large, and delta-rs would name folders after the benchmarks, which not every name survives."""
    from pyspark.sql.pandas.types import from_arrow_schema

    from itemlake.lake.spark import fenced, read_table, spark_session

    store.prepare_for_records(table)
    rows = read_table(spark_session(config, store), store, table)
    schema = change(store.dataset(table).schema.empty_table()).schema
    changed = rows.mapInArrow(partial(_changed, change), from_arrow_schema(schema))
    writer = fenced(store, changed).write.format("delta").mode("overwrite")
    with store.committing():
        writer.options(txnAppId=_APPLICATION, txnVersion=format).save(store.spark_uri(table))


def _changed(change: Change, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from change(pa.table(batch)).to_batches()
