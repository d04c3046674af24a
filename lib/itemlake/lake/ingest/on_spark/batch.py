"""One batch of records in Spark: read on the executors, with every record accounted for."""

from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce
from operator import or_

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from itemlake.lake.ingest import staging
from itemlake.lake.ingest.counts import Counts
from itemlake.lake.ingest.on_spark import merging
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import Kind
from itemlake.sources.checks.screening import CAUSES_SHOWN, ambiguity, describe
from itemlake.sources.facts import Facts
from itemlake.sources.files import File
from itemlake.sources.options import ReadOptions
from itemlake.tables import tables

_TASKS_PER_CORE = 4
_MOST_BROADCAST = 1_000_000


def read_batch(
    spark: SparkSession, store: Store, kind: Kind, files: Sequence[File], options: ReadOptions, facts: Facts
) -> "SparkBatch":
    """Adds what the files say besides their records to `facts`."""
    staged = _stage(spark, store, kind, files, options, facts)
    schema = from_arrow_schema(kind.schema).add("key_hash", "long")
    records = spark.read.schema(schema).parquet(*map(store.spark_uri, staged))
    prefixes = {}
    if kind.table.name == "responses":
        records = records.withColumn("source", sql.concat_ws(":", "source", "line"))
        prefixes = facts.numbering(store.frame("harness_runs")).trial_prefixes
    if prefixes:
        records = _with_later_runs_apart(records, prefixes)
    if facts.unreadable:
        records = records.where(~sql.col("file").isin([skip.file for skip in facts.unreadable]))

    batch = SparkBatch(kind, records)
    repeated = staging.repeated_hashes(store, staged)
    # A prefix changes a key after its hash was taken, so then any row may be a repeat.
    if prefixes or len(repeated) > _MOST_BROADCAST:
        batch.settle_repeats(doubtful=batch.accepted, single=batch.accepted.limit(0))
    elif len(repeated):
        hashes = sql.broadcast(spark.createDataFrame(pa.table({"key_hash": repeated})))
        batch.settle_repeats(
            doubtful=batch.accepted.join(hashes, "key_hash", "semi"),
            single=batch.accepted.join(hashes, "key_hash", "anti"),
        )
    return batch


def _stage(
    spark: SparkSession, store: Store, kind: Kind, files: Sequence[File], options: ReadOptions, facts: Facts
) -> list[str]:
    """Returns the names of the Parquet files that the executors wrote."""
    parts = [staging.Part(file.resolved(), number, str(file)) for file in files for number in file.parts()]
    n_tasks = min(len(parts), _TASKS_PER_CORE * spark.sparkContext.defaultParallelism)
    part_numbers = spark.range(len(parts), numPartitions=n_tasks)
    work = partial(staging.stage, store, kind, parts, options)
    returned = part_numbers.mapInArrow(work, from_arrow_schema(staging.RETURNED)).toArrow()
    rows = list(zip(*(column.to_pylist() for column in returned.columns), strict=True))
    facts.add((file, fact, record) for file, fact, record in rows if fact != staging.STAGED)
    return [file for file, fact, _ in rows if fact == staging.STAGED]


def _with_later_runs_apart(records: DataFrame, prefixes: dict[str, str]) -> DataFrame:
    later_runs = records.sparkSession.createDataFrame(
        pa.table({"run": list(prefixes), "prefix": list(prefixes.values())})
    )
    prefixed = records.join(sql.broadcast(later_runs), "run", "left")
    return prefixed.withColumn("trial", sql.concat_ws("", "prefix", "trial"))


class SparkBatch:
    """It caches some of what it works out, and `release` frees that."""

    def __init__(self, kind: Kind, records: DataFrame) -> None:
        self.kind = kind
        # Every record. A bad one has a `reason`.
        self.records = records
        # The rows to write: one for each key, once `settle_repeats` has seen to any repeats.
        self.accepted = records.where(self._is_scored())
        self.counts = Counts()
        self._accepted_by_benchmark: Counter[str] = Counter()
        self._cached: list[DataFrame] = []
        self._count()

    @property
    def n_accepted(self) -> int:
        return self._accepted_by_benchmark.total()

    @property
    def benchmarks(self) -> list[str]:
        return sorted(name for name, count in self._accepted_by_benchmark.items() if count)

    @property
    def bad(self) -> DataFrame:
        return self.records.where(sql.col("reason").isNotNull())

    def first_causes(self) -> list[str]:
        first = self.bad.select("file", "line", "reason").orderBy("file", "line").limit(CAUSES_SHOWN)
        return describe(first.toPandas())

    def write_quarantine(self, store: Store, ingest_id: str) -> None:
        rows = self.bad.withColumn("ingest_id", sql.lit(ingest_id))
        merging.append(store, "quarantine", rows.select(*tables()["quarantine"].columns))

    def merge(self, store: Store, ingest_id: str) -> Counts:
        new = self.accepted.select(*self.kind.columns, sql.lit(ingest_id).alias("ingest_id"))
        return merging.merge(store, self.kind, new, self.n_accepted, self.benchmarks, self.cache)

    def cache(self, frame: DataFrame) -> DataFrame:
        self._cached.append(frame.persist())
        return frame

    def release(self) -> None:
        for frame in self._cached:
            frame.unpersist()

    def settle_repeats(self, doubtful: DataFrame, single: DataFrame) -> None:
        """Copies that agree count once. A key whose copies disagree is contested, and all of them are bad.

        Only the `doubtful` rows can share a key, so only they are shuffled.
        """
        by_key = self.cache(self._one_row_a_key(doubtful))
        columns = [*self.kind.columns, "scaled_score"]
        agreed = by_key.where(~sql.col("contested"))
        self.accepted = single.select(columns).union(agreed.select(columns))

        groups = by_key.groupBy("benchmark", "contested").agg(sql.count("*"), sql.sum("copies")).collect()
        for benchmark, contested, n_keys, n_copies in groups:
            if contested:
                self.counts.quarantined += n_copies
                self._accepted_by_benchmark[benchmark] -= n_copies
            else:
                self.counts.duplicate += n_copies - n_keys
                self._accepted_by_benchmark[benchmark] -= n_copies - n_keys
        if any(group.contested for group in groups):
            self.records = self.cache(self._with_contested_marked(by_key.where("contested")))

    def _count(self) -> None:
        totals = [sql.count("*"), sql.count("reason"), sql.count_if(self._is_scored())]
        for benchmark, n_read, n_bad, n_scored in self.records.groupBy("benchmark").agg(*totals).collect():
            self.counts.read += n_read
            self.counts.quarantined += n_bad
            self.counts.missing += n_read - n_bad - n_scored
            self._accepted_by_benchmark[benchmark] = n_scored

    def _is_scored(self) -> Column:
        return sql.col("reason").isNull() & sql.col(self.kind.outcome).isNotNull()

    def _one_row_a_key(self, scored: DataFrame) -> DataFrame:
        contested = reduce(or_, map(_varies, self.kind.compared))
        values = [*self.kind.compared, *self.kind.details, "scaled_score"]
        return scored.groupBy(self.kind.key).agg(
            sql.count("*").alias("copies"),
            sql.coalesce(contested, sql.lit(False)).alias("contested"),
            # `min` passes over nulls, so a detail that only one copy states is kept.
            *(sql.min(name).alias(name) for name in values),
        )

    def _with_contested_marked(self, contested_keys: DataFrame) -> DataFrame:
        kind = self.kind
        marked = self.records.join(contested_keys.select(*kind.key, "contested"), kind.key, "left")
        is_contested = sql.col("contested") & self._is_scored()
        record = sql.to_json(sql.struct(*kind.columns))
        reason = sql.format_string(ambiguity(kind), kind.outcome, "item", kind.subject)
        return marked.withColumns(
            {
                "record": sql.when(is_contested, record).otherwise(sql.col("record")),
                "reason": sql.when(is_contested, reason).otherwise(sql.col("reason")),
            }
        )


def _varies(name: str) -> Column:
    """Within a group: the column has two values, or is empty in only some rows."""
    return (sql.min(name) != sql.max(name)) | ~sql.count(name).isin(0, sql.count("*"))
