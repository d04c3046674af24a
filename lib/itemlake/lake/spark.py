"""The Spark session, and the lake's tables as Spark sees them."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from delta.tables import DeltaTable
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import lit
from pyspark.sql.pandas.types import from_arrow_schema

from itemlake.config import PACKAGED, SparkConfig
from itemlake.errors import SetupError
from itemlake.lake import toolchain
from itemlake.lake.store import RECORD_TABLE_PROPERTIES, Store
from itemlake.tables import tables

_WHY_SPARK = "This work goes to Spark, because of its size or of the setting ingest.engine."
_AWS_CREDENTIALS = "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"
_DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    **{
        f"spark.databricks.delta.properties.defaults.{name.removeprefix('delta.')}": value
        for name, value in RECORD_TABLE_PROPERTIES.items()
    },
    # Writing the benchmarks side by side spares a sort, which takes as long as the write.
    "spark.sql.maxConcurrentOutputFileWriters": "100",
    # A batch is cached once and scanned a few times, which does not repay compressing it.
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.session.timeZone": "UTC",
}


def spark_session(config: SparkConfig, store: Store) -> SparkSession:
    """The running session if there is one. Under spark-submit, `master: null` leaves placement to its flags."""
    active = SparkSession.getActiveSession()
    if active is not None:
        return active
    settings = dict(_DELTA)
    on_s3 = store.location.startswith("s3://")
    endpoint = os.environ.get("AWS_ENDPOINT_URL")
    if on_s3:
        # Hadoop's own chain leaves out profiles and web identities, which delta-rs and Arrow accept.
        settings["spark.hadoop.fs.s3a.aws.credentials.provider"] = _AWS_CREDENTIALS
    if on_s3 and endpoint:
        # Credentials are not copied: Hadoop reads them from each process's environment.
        settings |= {
            "spark.hadoop.fs.s3a.endpoint": endpoint,
            "spark.hadoop.fs.s3a.endpoint.region": os.environ.get("AWS_REGION", "us-east-1"),
            "spark.hadoop.fs.s3a.path.style.access": "true",
        }
    if config.master is not None:
        settings |= _launch_settings(config.master, config.driver_memory, on_s3)
    chosen: dict[str, Any] = {**settings, **config.conf}
    if config.master is not None and SparkContext._gateway is None and not os.environ.get("ITEMLAKE_DEBUG"):
        _launch_quietly(SparkConf().setAll([(name, str(value)) for name, value in chosen.items()]))
    with _keeping_interrupt_handler():
        return SparkSession.builder.appName("itemlake").config(map=chosen).getOrCreate()


def _launch_quietly(conf: SparkConf) -> None:
    """Spark prints some lines before it reads its logging settings. Failures reach the user as exceptions."""
    try:
        gateway = launch_gateway(conf, {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL})
    except PySparkRuntimeError:
        raise SetupError("Spark's Java process did not start. Set ITEMLAKE_DEBUG=1 to see what it says.") from None
    SparkContext._ensure_initialized(gateway=gateway)


@contextmanager
def _keeping_interrupt_handler() -> Iterator[None]:
    """Spark puts in its own, which calls the JVM in the middle of another call and prints pages of traces."""
    handler = signal.getsignal(signal.SIGINT)
    yield
    if handler is not signal.default_int_handler and handler is not signal.getsignal(signal.SIGINT):
        signal.signal(signal.SIGINT, handler)


def _launch_settings(master: str, driver_memory: str, on_s3: bool) -> dict[str, str]:
    home = toolchain.java_home()
    if home is None:
        raise SetupError(f"{_WHY_SPARK} {toolchain.NO_JAVA}")
    jars = toolchain.jars(on_s3)
    if jars is None:
        raise SetupError(f"{_WHY_SPARK} {toolchain.NO_S3_JARS if on_s3 else toolchain.NO_JARS}")
    os.environ["JAVA_HOME"] = str(home)
    settings = {"spark.master": master, "spark.driver.memory": driver_memory}
    if not master.startswith("local"):
        return settings | {"spark.jars": ",".join(jar.as_uri() for jar in jars)}
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost", "PYSPARK_PYTHON": sys.executable}
    os.environ["SPARK_CONF_DIR"] = str(Path(PACKAGED, "spark").resolve())
    cores = str(os.cpu_count() or 1)
    return settings | {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": cores,
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    }


def open_table(spark: SparkSession, store: Store, table: str) -> DeltaTable:
    return DeltaTable.forPath(spark, store.spark_uri(table))


def read_table(spark: SparkSession, store: Store, table: str, version: int | None = None) -> DataFrame:
    """With the columns declared today, as `Store.dataset` gives them."""
    reader = spark.read.format("delta")
    if version is not None:
        reader = reader.option("versionAsOf", version)
    rows = reader.load(store.spark_uri(table))
    declared = from_arrow_schema(tables()[table].arrow_schema)
    added = {field.name: lit(None).cast(field.dataType) for field in declared if field.name not in rows.columns}
    return rows.withColumns(added).select(*declared.names)


def fenced(store: Store, rows: DataFrame) -> DataFrame:
    """The same rows, to be written under a lease. Computing them checks it, which is after Delta takes its snapshot."""
    if not store.claims:
        return rows
    single_task = rows.sparkSession.range(1, numPartitions=1)
    return rows.union(single_task.mapInArrow(partial(_no_rows_under_lease, store), rows.schema))


def _no_rows_under_lease(store: Store, _: Iterable[pa.RecordBatch]) -> Iterable[pa.RecordBatch]:
    store.require_lease()
    yield from ()
