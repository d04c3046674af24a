"""One batch of records in Spark: read on the executors, account for every record, merge into Delta."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from operator import and_, or_
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from delta.tables import DeltaTable
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from itemlake.lake.store import Store
from itemlake.sources.base import ReadOptions
from itemlake.sources.checked import Kind
from itemlake.sources.facts import Facts
from itemlake.sources.files import File
from itemlake.sources.parts import PartReader
from itemlake.sources.screening import CAUSES_SHOWN, ambiguity, describe
from itemlake.tables import tables

_TASKS_PER_CORE = 4


class _Part(NamedTuple):
    file: File
    number: int | None
    shown_as: str


class Batch:
    """Adds what the files say to `facts`. It caches what it reads, and `release` frees that."""

    def __init__(
        self,
        spark: SparkSession,
        kind: Kind,
        files: Sequence[File],
        options: ReadOptions,
        facts: Facts,
        known_runs: pd.DataFrame,
    ) -> None:
        self._spark, self.kind = spark, kind
        self._cached: list[DataFrame] = []
        rows = self._cache(_read(spark, kind, files, options))
        stated = rows.where(sql.col("fact").isNotNull()).select("file", "fact", "record").toArrow()
        facts.add(zip(*(column.to_pylist() for column in stated.columns), strict=True))
        self.records = self._with_later_runs_apart(rows.where(sql.col("fact").isNull()), facts, known_runs)
        if failed := [skip.file for skip in facts.unreadable]:
            self.records = self.records.where(~sql.col("file").isin(failed))
        is_missing = sql.col("reason").isNull() & sql.col(kind.outcome).isNull()
        self.read, bad, self.missing = self.records.agg(
            sql.count("*"), sql.count("reason"), sql.count_if(is_missing)
        ).collect()[0]

        keyed = self._cache(self._one_row_a_key())
        self.accepted = keyed.where(~sql.col("contested"))
        groups = (
            keyed.groupBy("benchmark", "contested")
            .agg(sql.count("*").alias("keys"), sql.sum("copies").alias("copies"))
            .collect()
        )
        clean = [group for group in groups if not group.contested]
        self.benchmarks = sorted(group.benchmark for group in clean)
        self.keys = sum(group["keys"] for group in clean)
        self.duplicate = sum(group.copies for group in clean) - self.keys
        ambiguous = sum(group.copies for group in groups if group.contested)
        self.quarantined = bad + ambiguous
        if ambiguous:
            self.records = self._cache(self._with_ambiguous_marked(keyed.where("contested")))

    def _cache(self, frame: DataFrame) -> DataFrame:
        self._cached.append(frame.persist())
        return frame

    def release(self) -> None:
        for frame in self._cached:
            frame.unpersist()

    def _with_later_runs_apart(self, records: DataFrame, facts: Facts, known_runs: pd.DataFrame) -> DataFrame:
        prefixes = facts.trial_prefixes(known_runs)
        if not prefixes or "trial" not in self.kind.columns:
            return records
        later = self._spark.createDataFrame(pa.table({"run": list(prefixes), "prefix": list(prefixes.values())}))
        return records.join(sql.broadcast(later), "run", "left").withColumn(
            "trial", sql.concat_ws("", "prefix", "trial")
        )

    def _is_scored(self) -> Column:
        return sql.col("reason").isNull() & sql.col(self.kind.outcome).isNotNull()

    def _one_row_a_key(self) -> DataFrame:
        varies = (
            (sql.min(name) != sql.max(name)) | ~sql.count(name).isin(0, sql.count("*")) for name in self.kind.compared
        )
        values = [name for name in (*self.kind.columns, "scaled_score") if name not in self.kind.key]
        return (
            self.records.where(self._is_scored())
            .groupBy(self.kind.key)
            .agg(
                sql.count("*").alias("copies"),
                sql.coalesce(reduce(or_, varies), sql.lit(False)).alias("contested"),
                *(sql.min(name).alias(name) for name in values),
            )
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

    def write_quarantine(self, store: Store, ingest_id: str) -> None:
        rows = self._bad().withColumn("ingest_id", sql.lit(ingest_id)).select(*tables()["quarantine"].columns)
        rows.write.format("delta").mode("append").save(_spark_uri(store, "quarantine"))

    def merge(self, store: Store, ingest_id: str) -> tuple[int, int]:
        """Returns the rows inserted and replaced. A batch with nothing new commits nothing."""
        kind = self.kind
        rows = self.accepted.select(*kind.columns, sql.lit(ingest_id).alias("ingest_id"))
        uri = _spark_uri(store, kind.table.name)
        if store.open(kind.table.name) is None:
            rows.write.format("delta").partitionBy(*kind.table.partition_by).save(uri)
            return self.keys, 0
        target = DeltaTable.forPath(self._spark, uri)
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
        if changed:
            merge = target.alias("old").merge(changes.drop("replaces").alias("new"), same_key)
            (merge.whenMatchedUpdateAll() if replaced else merge).whenNotMatchedInsertAll().execute()
        return changed - replaced, replaced


def _spark_uri(store: Store, table: str) -> str:
    return store.uri(table).replace("s3://", "s3a://", 1)


def _read(spark: SparkSession, kind: Kind, files: Sequence[File], options: ReadOptions) -> DataFrame:
    parts = [_Part(file.resolved(), number, str(file)) for file in files for number in file.parts()]
    tasks = min(len(parts), _TASKS_PER_CORE * spark.sparkContext.defaultParallelism)
    numbers = spark.range(len(parts), numPartitions=tasks)
    return numbers.mapInArrow(partial(_read_parts, parts, options), from_arrow_schema(kind.schema))


def _read_parts(
    parts: list[_Part], options: ReadOptions, numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    reader = PartReader(options)
    for batch in numbers:
        for number in batch["id"].to_pylist():
            for table in reader.read(*parts[number]):
                yield from table.to_batches()
