"""Writing a batch to Delta with Spark, by the rules in `lake/ingest/batch.py`."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import and_, or_

from pyarrow.dataset import field
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from itemlake.lake.ingest.counts import Counts
from itemlake.lake.spark import fenced, open_table, read_table
from itemlake.lake.store import Store
from itemlake.provenance import UNNAMED
from itemlake.sources.checks.rows import Kind
from itemlake.tables import tables


def merge(
    store: Store, kind: Kind, new: DataFrame, n_new: int, benchmarks: list[str], cache: Callable[[DataFrame], DataFrame]
) -> Counts:
    table = kind.table.name
    if not store.data_files(table)["partition.benchmark"].isin(benchmarks).any():
        append(store, table, new)
        return Counts(inserted=n_new)

    # Naming the benchmarks lets Delta pass over the files of the others.
    old = read_table(new.sparkSession, store, table).where(sql.col("benchmark").isin(benchmarks))
    matches = same_key(kind)
    if "setup" in kind.key and count_without_setup(store, benchmarks):
        new = _with_heirs_marked(kind, new, old)
        matches = _same(kind.key_but_setup) & _old("setup").eqNullSafe(sql.when(~_new("is_heir"), _new("setup")))
    matches &= _old("benchmark").isin(benchmarks)
    # MERGE rewrites every file that holds a matched key, so unchanged rows must not reach it.
    changes = cache(_changes(kind, new.alias("new").join(old.alias("old"), matches, "left")))
    n_changed, n_replaced = changes.agg(sql.count("*"), sql.count_if("replaces")).collect()[0]
    if n_replaced:
        _upsert(store, table, changes, matches)
    elif n_changed:
        append(store, table, changes.select(*kind.table.columns))
    return Counts(inserted=n_changed - n_replaced, replaced=n_replaced, unchanged=n_new - n_changed)


def same_key(kind: Kind) -> Column:
    """Between frames with the aliases `old` and `new`."""
    if "setup" in kind.key:
        return _same(kind.key_but_setup) & _old("setup").eqNullSafe(_new("setup"))
    return _same(kind.key)


def count_without_setup(store: Store, benchmarks: list[str], version: int | None = None) -> int:
    lacks_setup = field("benchmark").isin(benchmarks) & field("setup").is_null()
    return store.dataset("responses", version).count_rows(lacks_setup)


def _with_heirs_marked(kind: Kind, new: DataFrame, old: DataFrame) -> DataFrame:
    """`is_heir` marks the one new row that takes the place of each stored row without a setup."""
    key = kind.key_but_setup
    without_setup = old.where(sql.col("setup").isNull()).select(key)
    claimants = new.select(kind.key).join(without_setup, key, "semi").join(old.select(kind.key), kind.key, "anti")
    unnamed_first = sql.struct(sql.col("setup") != UNNAMED, "setup")
    heirs = claimants.groupBy(key).agg(sql.min_by("setup", unnamed_first).alias("heir"))
    return new.join(heirs, key, "left").withColumn("is_heir", sql.col("heir").eqNullSafe(sql.col("setup")))


def _changes(kind: Kind, pairs: DataFrame) -> DataFrame:
    """The rows to write, from each new row beside the stored one, if any. `replaces` marks those that had one."""
    same_outcome = _all(_old(name).eqNullSafe(_new(name)) for name in kind.compared)
    details = [name for name in kind.details if name != "source"]
    news_of_details = [_new(name).isNotNull() & ~_old(name).eqNullSafe(_new(name)) for name in details]
    columns = {name: _new(name) for name in kind.table.columns}
    for name in kind.details:
        columns[name] = sql.coalesce(_new(name), sql.when(same_outcome, _old(name)))
    columns["replaces"] = _old(kind.outcome).isNotNull()
    if "is_heir" in pairs.columns:
        columns["is_heir"] = _new("is_heir")
        news_of_details.append(_new("is_heir") & (_new("setup") != UNNAMED))
    changed = pairs.where(reduce(or_, news_of_details, ~same_outcome))
    return changed.select(*(column.alias(name) for name, column in columns.items()))


def append(store: Store, table: str, rows: DataFrame) -> None:
    store.prepare_for_records(table)
    writer = fenced(store, rows).write.format("delta").mode("append").partitionBy(*tables()[table].partition_by)
    with store.committing():
        writer.save(store.spark_uri(table))


def _upsert(store: Store, table: str, rows: DataFrame, matches: Column) -> None:
    store.prepare_for_records(table)
    target = open_table(rows.sparkSession, store, table).alias("old")
    statement = target.merge(fenced(store, rows).alias("new"), matches)
    values: dict[str, str | Column] = {name: _new(name) for name in tables()[table].columns}
    with store.committing():
        statement.whenMatchedUpdate(set=values).whenNotMatchedInsert(values=values).execute()


def _old(name: str) -> Column:
    return sql.col(f"old.{name}")


def _new(name: str) -> Column:
    return sql.col(f"new.{name}")


def _same(names: Iterable[str]) -> Column:
    return _all(_old(name) == _new(name) for name in names)


def _all(conditions: Iterable[Column]) -> Column:
    return reduce(and_, conditions)
