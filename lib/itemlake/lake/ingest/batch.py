"""One batch of records in Spark: read on the executors, account for every record, merge into Delta."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import and_, or_

import pyarrow as pa
from delta.tables import DeltaTable
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from itemlake.lake.ingest import staging
from itemlake.lake.store import Store
from itemlake.sources.base import ReadOptions
from itemlake.sources.checks.rows import Kind
from itemlake.sources.checks.screening import CAUSES_SHOWN, ambiguity, describe
from itemlake.sources.facts import Facts
from itemlake.sources.files import File
from itemlake.tables import tables

_TASKS_PER_CORE = 4
_MOST_BROADCAST = 1_000_000


class Batch:
    """Adds what the files say to `facts`. It caches some of what it works out, and `release` frees that."""

    def __init__(
        self, spark: SparkSession, store: Store, kind: Kind, files: Sequence[File], options: ReadOptions, facts: Facts
    ) -> None:
        self._spark, self._store, self.kind = spark, store, kind
        self._cached: list[DataFrame] = []
        staged = self._stage(files, options, facts)
        schema = from_arrow_schema(kind.schema).add("key_hash", "long")
        self.records = spark.read.schema(schema).parquet(*map(store.spark_uri, staged))
        prefixes = facts.trial_prefixes(store.frame("harness_runs")) if "trial" in kind.columns else {}
        if prefixes:
            self.records = self._with_later_runs_apart(prefixes)
        if failed := [skip.file for skip in facts.unreadable]:
            self.records = self.records.where(~sql.col("file").isin(failed))
        counts = sql.count("*"), sql.count("reason"), sql.count_if(self._is_scored())
        groups = self.records.groupBy("benchmark").agg(*counts).collect()
        self.read, self.quarantined, self.keys = (sum(group[at] for group in groups) for at in (1, 2, 3))
        self.missing, self.duplicate = self.read - self.quarantined - self.keys, 0
        self._scored = {group[0]: group[3] for group in groups}
        self.accepted = self.records.where(self._is_scored())
        repeated = staging.repeated_hashes(store, staged)
        if prefixes or len(repeated) > _MOST_BROADCAST:
            self._settle_repeats(self.accepted, self.accepted.limit(0))
        elif len(repeated):
            hashes = sql.broadcast(spark.createDataFrame(pa.table({"key_hash": repeated})))
            self._settle_repeats(*(self.accepted.join(hashes, "key_hash", how) for how in ("semi", "anti")))
        self.benchmarks = sorted(name for name, count in self._scored.items() if count)

    def _stage(self, files: Sequence[File], options: ReadOptions, facts: Facts) -> list[str]:
        parts = [staging.Part(file.resolved(), number, str(file)) for file in files for number in file.parts()]
        tasks = min(len(parts), _TASKS_PER_CORE * self._spark.sparkContext.defaultParallelism)
        work = partial(staging.stage, self._store, self.kind, parts, options)
        numbers = self._spark.range(len(parts), numPartitions=tasks)
        returned = numbers.mapInArrow(work, from_arrow_schema(staging.RETURNED)).toArrow()
        rows = list(zip(*(column.to_pylist() for column in returned.columns), strict=True))
        facts.add(row for row in rows if row[1] != staging.STAGED)
        return [name for name, fact, _ in rows if fact == staging.STAGED]

    def _settle_repeats(self, doubtful: DataFrame, single: DataFrame) -> None:
        keyed = self._cache(self._one_row_a_key(doubtful))
        columns = [*self.kind.columns, "scaled_score"]
        self.accepted = single.select(columns).union(keyed.where(~sql.col("contested")).select(columns))
        groups = keyed.groupBy("benchmark", "contested").agg(sql.count("*"), sql.sum("copies")).collect()
        for benchmark, contested, keys, copies in groups:
            lost = copies if contested else copies - keys
            self._scored[benchmark] -= lost
            self.keys -= lost
            self.quarantined += lost * contested
            self.duplicate += lost * (not contested)
        if any(group.contested for group in groups):
            self.records = self._cache(self._with_ambiguous_marked(keyed.where("contested")))

    def _cache(self, frame: DataFrame) -> DataFrame:
        self._cached.append(frame.persist())
        return frame

    def release(self) -> None:
        for frame in self._cached:
            frame.unpersist()

    def _with_later_runs_apart(self, prefixes: dict[str, str]) -> DataFrame:
        later = self._spark.createDataFrame(pa.table({"run": list(prefixes), "prefix": list(prefixes.values())}))
        return self.records.join(sql.broadcast(later), "run", "left").withColumn(
            "trial", sql.concat_ws("", "prefix", "trial")
        )

    def _is_scored(self) -> Column:
        return sql.col("reason").isNull() & sql.col(self.kind.outcome).isNotNull()

    def _one_row_a_key(self, scored: DataFrame) -> DataFrame:
        varies = (
            (sql.min(name) != sql.max(name)) | ~sql.count(name).isin(0, sql.count("*")) for name in self.kind.compared
        )
        values = [name for name in (*self.kind.columns, "scaled_score") if name not in self.kind.key]
        return scored.groupBy(self.kind.key).agg(
            sql.count("*").alias("copies"),
            sql.coalesce(reduce(or_, varies), sql.lit(False)).alias("contested"),
            *(sql.min(name).alias(name) for name in values),
        )

    def _with_ambiguous_marked(self, contested: DataFrame) -> DataFrame:
        kind = self.kind
        marked = self.records.join(contested.select(*kind.key, "contested"), kind.key, "left")
        ambiguous = sql.col("contested") & self._is_scored()
        reason = sql.format_string(ambiguity(kind), kind.outcome, "item", kind.subject)
        return marked.withColumns(
            {
                "record": sql.when(ambiguous, sql.to_json(sql.struct(*kind.columns))).otherwise(sql.col("record")),
                "reason": sql.when(ambiguous, reason).otherwise(sql.col("reason")),
            }
        )

    def _bad(self) -> DataFrame:
        return self.records.where(sql.col("reason").isNotNull())

    def first_causes(self) -> list[str]:
        first = self._bad().select("file", "line", "reason").orderBy("file", "line").limit(CAUSES_SHOWN)
        return describe(first.toPandas())

    def write_quarantine(self, ingest_id: str) -> None:
        rows = self._bad().withColumn("ingest_id", sql.lit(ingest_id)).select(*tables()["quarantine"].columns)
        self._append(rows, "quarantine")

    def _append(self, rows: DataFrame, table: str) -> None:
        self._store.require_lease()
        rows.write.format("delta").mode("append").partitionBy(*tables()[table].partition_by).save(
            self._store.spark_uri(table)
        )

    def merge(self, ingest_id: str) -> tuple[int, int]:
        """Returns the rows inserted and replaced. A batch with nothing new commits nothing."""
        kind = self.kind
        rows = self.accepted.select(*kind.columns, sql.lit(ingest_id).alias("ingest_id"))
        if not self._store.data_files(kind.table.name)["partition.benchmark"].isin(self.benchmarks).any():
            self._append(rows, kind.table.name)
            return self.keys, 0
        target = DeltaTable.forPath(self._spark, self._store.spark_uri(kind.table.name))
        same_key = reduce(and_, (sql.col(f"old.{name}") == sql.col(f"new.{name}") for name in kind.key))
        same_key &= sql.col("old.benchmark").isin(self.benchmarks)
        differs = ~reduce(and_, (sql.col(f"old.{name}").eqNullSafe(sql.col(f"new.{name}")) for name in kind.compared))
        # MERGE rewrites every file that holds a matched key, so unchanged rows must not reach it.
        changes = self._cache(
            rows.alias("new")
            .join(target.toDF().alias("old"), same_key, "left")
            .where(differs)
            .select("new.*", sql.col(f"old.{kind.outcome}").isNotNull().alias("replaces"))
        )
        changed, replaced = changes.agg(sql.count("*"), sql.count_if("replaces")).collect()[0]
        if replaced:
            self._store.require_lease()
            merge = target.alias("old").merge(changes.drop("replaces").alias("new"), same_key)
            merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
        elif changed:
            self._append(changes.drop("replaces"), kind.table.name)
        return changed - replaced, replaced
