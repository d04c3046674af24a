"""One batch of responses in Spark: read on the executors, account for every record, merge into Delta."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_
from pathlib import Path

import pyarrow as pa
from delta.tables import DeltaTable
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from itemlake.errors import BadInput
from itemlake.lake.store import Store
from itemlake.sources.base import ReadOptions
from itemlake.sources.formats import format_of
from itemlake.sources.responses import CHECKED_SCHEMA, COLUMNS, RESPONSES, checked_batches
from itemlake.sources.screening import AMBIGUOUS, CAUSES_SHOWN, describe
from itemlake.tables import tables

_KEY = list(RESPONSES.key)
_TASKS_PER_CORE = 4
# Marks a row that carries a whole file's error from an executor to the driver.
_UNREADABLE = -1


@dataclass(frozen=True)
class _Part:
    path: Path
    shown_as: str
    number: int


class Batch:
    """Caches what it reads; `release` frees it."""

    def __init__(self, spark: SparkSession, files: Sequence[Path], options: ReadOptions) -> None:
        self._spark = spark
        self._cached: list[DataFrame] = []
        self.records = self._cache(_read(spark, files, options))
        tally = self.records.agg(
            sql.count("*").alias("read"),
            sql.count("reason").alias("bad"),
            sql.count_if(sql.col("reason").isNull() & sql.col("score").isNull()).alias("missing"),
            sql.min(sql.when(sql.col("line") == _UNREADABLE, sql.col("reason"))).alias("unreadable"),
        ).collect()[0]
        if tally.unreadable:
            self.release()
            raise BadInput(tally.unreadable)
        self.read, self.missing = tally.read, tally.missing

        keyed = self._cache(self._one_row_a_key())
        self.accepted = keyed.where(~sql.col("contested"))
        groups = (
            keyed.groupBy("benchmark", "metric", "contested")
            .agg(sql.count("*").alias("keys"), sql.sum("copies").alias("copies"))
            .collect()
        )
        clean = [group for group in groups if not group.contested]
        self.metrics = sorted((group.benchmark, group.metric) for group in clean)
        self.keys = sum(group["keys"] for group in clean)
        self.duplicate = sum(group.copies for group in clean) - self.keys
        ambiguous = sum(group.copies for group in groups if group.contested)
        self.quarantined = tally.bad + ambiguous
        if ambiguous:
            self.records = self._cache(self._with_ambiguous_marked(keyed.where("contested")))

    def _cache(self, frame: DataFrame) -> DataFrame:
        self._cached.append(frame.persist())
        return frame

    def release(self) -> None:
        for frame in self._cached:
            frame.unpersist()

    def _one_row_a_key(self) -> DataFrame:
        attempts = sql.coalesce("attempts", sql.lit(0))
        return (
            self.records.where(_is_scored())
            .groupBy(_KEY)
            .agg(
                sql.count("*").alias("copies"),
                ((sql.min("score") != sql.max("score")) | (sql.min(attempts) != sql.max(attempts))).alias("contested"),
                *(sql.min(name).alias(name) for name in ("score", "scaled_score", "attempts", "answer")),
            )
        )

    def _with_ambiguous_marked(self, contested: DataFrame) -> DataFrame:
        marked = self.records.join(contested.select(*_KEY, "contested"), _KEY, "left")
        ambiguous = sql.col("contested") & _is_scored()
        reason = sql.format_string(AMBIGUOUS, "score", "item", "model")
        return marked.withColumns(
            {
                "record": sql.when(ambiguous, sql.to_json(sql.struct(*COLUMNS))).otherwise(sql.col("record")),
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
        rows = self.accepted.select(*COLUMNS, sql.lit(ingest_id).alias("ingest_id"))
        uri = _spark_uri(store, "responses")
        if store.open("responses") is None:
            rows.write.format("delta").partitionBy(*RESPONSES.partition_by).save(uri)
            return self.keys, 0
        target = DeltaTable.forPath(self._spark, uri)
        same_key = reduce(and_, (sql.col(f"old.{name}") == sql.col(f"new.{name}") for name in _KEY))
        same_key &= sql.col("old.benchmark").isin(sorted({benchmark for benchmark, _ in self.metrics}))
        differs = ~reduce(and_, (sql.col(f"old.{n}").eqNullSafe(sql.col(f"new.{n}")) for n in ("score", "attempts")))
        # MERGE rewrites every file that holds a matched key, so unchanged rows must not reach it.
        changes = self._cache(
            rows.alias("new")
            .join(target.toDF().alias("old"), same_key, "left")
            .where(differs)
            .select("new.*", sql.col("old.score").isNotNull().alias("replaces"))
        )
        changed, replaced = changes.agg(sql.count("*"), sql.count_if("replaces")).collect()[0]
        if changed:
            merge = target.alias("old").merge(changes.drop("replaces").alias("new"), same_key)
            (merge.whenMatchedUpdateAll() if replaced else merge).whenNotMatchedInsertAll().execute()
        return changed - replaced, replaced


def _is_scored() -> Column:
    return sql.col("reason").isNull() & sql.col("score").isNotNull()


def _spark_uri(store: Store, table: str) -> str:
    return store.uri(table).replace("s3://", "s3a://", 1)


def _read(spark: SparkSession, files: Sequence[Path], options: ReadOptions) -> DataFrame:
    parts = [
        _Part(file.resolve(), str(file), number)
        for file in files
        for number in range(format_of(file, options).count_parts(file))
    ]
    tasks = min(len(parts), _TASKS_PER_CORE * spark.sparkContext.defaultParallelism)
    numbers = spark.range(len(parts), numPartitions=tasks)
    return numbers.mapInArrow(partial(_read_parts, parts, options), from_arrow_schema(CHECKED_SCHEMA))


def _read_parts(
    parts: list[_Part], options: ReadOptions, numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in numbers:
        for number in batch["id"].to_pylist():
            part = parts[number]
            try:
                for table in checked_batches(part.path, options, part.number):
                    at = CHECKED_SCHEMA.get_field_index("file")
                    yield from table.set_column(at, "file", pa.repeat(part.shown_as, len(table))).to_batches()
            except BadInput as error:
                yield pa.RecordBatch.from_pylist([{"line": _UNREADABLE, "reason": str(error)}], CHECKED_SCHEMA)
