"""Taking back an ingest's records with Spark."""

from pyspark.sql import SparkSession
from pyspark.sql.functions import col

from itemlake.lake.history import IngestRecord
from itemlake.lake.ingest.on_spark.merging import append, count_without_setup, same_key
from itemlake.lake.spark import fenced, open_table, read_table
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import KINDS


def revert(spark: SparkSession, store: Store, table: str, ingest: IngestRecord, benchmarks: list[str]) -> None:
    """Each row that the ingest wrote goes back to what it was before, or is deleted if it was new."""
    store.prepare_for_records(table)
    target = open_table(spark, store, table).alias("old")
    is_own = col("old.benchmark").isin(benchmarks) & (col("old.ingest_id") == ingest.ingest_id)
    if ingest.replaced and table in ingest.versions_before:
        earlier = read_table(spark, store, table, ingest.versions_before[table])
        source = fenced(store, earlier.where(col("benchmark").isin(benchmarks))).alias("new")
        with store.committing():
            target.merge(source, is_own & same_key(KINDS[table])).whenMatchedUpdateAll().execute()
        if table == "responses":
            _restore_rows_without_setup(spark, store, ingest, benchmarks)
    with store.committing():
        target.delete(is_own)


def _restore_rows_without_setup(spark: SparkSession, store: Store, ingest: IngestRecord, benchmarks: list[str]) -> None:
    """The first release's rows whose places the ingest's took, under another key."""
    version = ingest.versions_before["responses"]
    if count_without_setup(store, benchmarks, version) == count_without_setup(store, benchmarks):
        return
    key = KINDS["responses"].key_but_setup
    earlier = read_table(spark, store, "responses", version).where(col("benchmark").isin(benchmarks))
    present = read_table(spark, store, "responses").where(col("benchmark").isin(benchmarks))
    gone = earlier.where(col("setup").isNull()).join(present.where(col("setup").isNull()).select(key), key, "anti")
    own = present.where(col("ingest_id") == ingest.ingest_id).select(key)
    append(store, "responses", gone.join(own, key, "semi").select(*earlier.columns))
