"""The Spark session."""

import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession

from itemlake.config import PACKAGED, SparkConfig
from itemlake.errors import SetupError
from itemlake.lake import toolchain
from itemlake.lake.store import Store

_DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    # Folders named after benchmarks would hit limits on length, letter case and script.
    "spark.databricks.delta.properties.defaults.randomizeFilePrefixes": "true",
    # Delta would drop the log of a version after 30 days, while a fit still names it.
    "spark.databricks.delta.properties.defaults.enableExpiredLogCleanup": "false",
    # Within a benchmark's files, minima and maxima of names prune nothing and slow the write.
    "spark.databricks.delta.properties.defaults.dataSkippingNumIndexedCols": "0",
    # Writing the benchmarks side by side spares a sort, which takes as long as the write.
    "spark.sql.maxConcurrentOutputFileWriters": "100",
    # A batch is cached once and scanned a few times, which does not repay compressing it.
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    "spark.sql.session.timeZone": "UTC",
}


def spark_session(config: SparkConfig, store: Store) -> SparkSession:
    """The running session if there is one. Under spark-submit, `master: null` leaves placement to its flags."""
    if (active := SparkSession.getActiveSession()) is not None:
        return active
    settings = dict(_DELTA)
    on_s3 = store.location.startswith("s3://")
    if on_s3 and (endpoint := os.environ.get("AWS_ENDPOINT_URL")):
        # Credentials are not copied: Hadoop reads them from each process's environment.
        settings |= {
            "spark.hadoop.fs.s3a.endpoint": endpoint,
            "spark.hadoop.fs.s3a.endpoint.region": os.environ.get("AWS_REGION", "us-east-1"),
            "spark.hadoop.fs.s3a.path.style.access": "true",
        }
    if config.master is not None:
        settings |= _launch_settings(config.master, config.driver_memory, on_s3)
    return SparkSession.builder.appName("itemlake").config(map={**settings, **config.conf}).getOrCreate()


def _launch_settings(master: str, driver_memory: str, on_s3: bool) -> dict[str, str]:
    home, jars = toolchain.java_home(), toolchain.jars(on_s3)
    if home is None or jars is None:
        raise SetupError(toolchain.NO_JAVA if home is None else toolchain.NO_S3_JARS if on_s3 else toolchain.NO_JARS)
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
