"""Writing a batch to Delta.

A row whose key the lake has replaces the stored row if its outcome differs. If the outcome is the same, it can still
add or correct details, such as the chosen answer, and a detail that it leaves empty erases nothing.
"""

from collections.abc import Iterable
from functools import reduce
from operator import and_, or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from itemlake.lake.ingest.batch import Batch
from itemlake.lake.ingest.counts import Counts
from itemlake.lake.spark import fenced, open_table, read_table
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import Kind
from itemlake.tables import tables


def write_quarantine(store: Store, batch: Batch, ingest_id: str) -> None:
    rows = batch.bad.withColumn("ingest_id", sql.lit(ingest_id))
    _append(store, "quarantine", rows.select(*tables()["quarantine"].columns))


def merge(store: Store, batch: Batch, ingest_id: str) -> Counts:
    """Counts the rows inserted, replaced and unchanged. A batch with nothing new commits nothing."""
    kind = batch.kind
    table = kind.table.name
    new = batch.accepted.select(*kind.columns, sql.lit(ingest_id).alias("ingest_id"))
    if not store.data_files(table)["partition.benchmark"].isin(batch.benchmarks).any():
        _append(store, table, new)
        return Counts(inserted=batch.n_accepted)

    # Naming the benchmarks lets Delta pass over the files of the others.
    matches = same_key(kind) & _old("benchmark").isin(batch.benchmarks)
    old = read_table(new.sparkSession, store, table)
    # MERGE rewrites every file that holds a matched key, so unchanged rows must not reach it.
    changes = batch.cache(_changes(kind, new.alias("new").join(old.alias("old"), matches, "left")))
    n_changed, n_replaced = changes.agg(sql.count("*"), sql.count_if("replaces")).collect()[0]
    if n_replaced:
        _upsert(store, table, changes.drop("replaces"), matches)
    elif n_changed:
        _append(store, table, changes.drop("replaces"))
    return Counts(inserted=n_changed - n_replaced, replaced=n_replaced, unchanged=batch.n_accepted - n_changed)


def same_key(kind: Kind) -> Column:
    """Between frames with the aliases `old` and `new`."""
    return _all(_old(name) == _new(name) for name in kind.key)


def _changes(kind: Kind, pairs: DataFrame) -> DataFrame:
    """The rows to write, from each new row beside the stored one, if any. `replaces` marks those that had one."""
    same_outcome = _all(_old(name).eqNullSafe(_new(name)) for name in kind.compared)
    news_of_details = [_new(name).isNotNull() & ~_old(name).eqNullSafe(_new(name)) for name in kind.details]
    columns = {name: _new(name) for name in kind.table.columns}
    for name in kind.details:
        columns[name] = sql.coalesce(_new(name), sql.when(same_outcome, _old(name)))
    columns["replaces"] = _old(kind.outcome).isNotNull()
    changed = pairs.where(reduce(or_, news_of_details, ~same_outcome))
    return changed.select(*(column.alias(name) for name, column in columns.items()))


def _append(store: Store, table: str, rows: DataFrame) -> None:
    store.prepare_for_spark(table)
    writer = fenced(store, rows).write.format("delta").mode("append").partitionBy(*tables()[table].partition_by)
    with store.committing():
        writer.save(store.spark_uri(table))


def _upsert(store: Store, table: str, rows: DataFrame, matches: Column) -> None:
    store.prepare_for_spark(table)
    target = open_table(rows.sparkSession, store, table).alias("old")
    statement = target.merge(fenced(store, rows).alias("new"), matches)
    with store.committing():
        statement.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()


def _old(name: str) -> Column:
    return sql.col(f"old.{name}")


def _new(name: str) -> Column:
    return sql.col(f"new.{name}")


def _all(conditions: Iterable[Column]) -> Column:
    return reduce(and_, conditions)
