"""The main job on six hosts that share no folder, with a worker lost and the object store cut off in mid-run."""

import io
import os
import secrets
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyspark
import pytest

import itemlake
from itemlake.lake import toolchain
from itemlake.offline import turn_telemetry_off
from tests.benchmarks.operations import MAIN, simulate
from tests.cluster import hosts
from tests.cluster.conftest import BIN, programs
from tests.cluster.hosts import DISK
from tests.cluster.test_main_job import COMPARED, ROOT
from tests.processes import ITEMLAKE, Job

CONFIG = ("--config", ROOT / "conf/cluster.yaml")
OUTAGE_SECONDS = 60
N_BENCHMARKS = 10
MAKE_BUCKET = (
    "import pyarrow.fs as fs; "
    "fs.S3FileSystem(region='us-east-1', endpoint_override='http://store:8333', allow_bucket_creation=True)"
    ".create_dir('evaluations')"
)
COUNT_RUNS = (
    "import mlflow; print(len(mlflow.search_runs(search_all_experiments=True, filter_string=\"tags.status = 'ok'\")))"
)


@pytest.fixture
def network():
    if not hosts.is_possible():
        pytest.skip("needs root, to make namespaces")
    turn_telemetry_off()
    environment = os.environ | {
        name: secrets.token_hex(16) for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "RAY_AUTH_TOKEN")
    }
    environment |= {
        "AWS_ENDPOINT_URL": "http://store:8333",
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "JAVA_HOME": str(toolchain.java_home()),
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "PYSPARK_PYTHON": sys.executable,
        "RAY_AUTH_MODE": "token",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "MLFLOW_TRACKING_URI": "http://mlflow:5000",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    environment.pop("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", None)
    with closing(hosts.Network(["store", "mlflow", "head", "spark1", "ray1", "ray2"], environment)) as network:
        weed = [
            "-ip=store",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=100",
            "-s3.port.iceberg=0",
        ]
        network.serve("store", 8333, programs() / "weed", "server", "-s3", f"-dir={DISK}", *weed)
        tracking = [
            "--host",
            "0.0.0.0",
            "--allowed-hosts",
            "mlflow:5000",
            "--workers",
            1,
            "--backend-store-uri",
            "sqlite:///runs.db",
        ]
        network.serve("mlflow", 5000, "mlflow", "server", *tracking)
        network.serve("head", 7077, "spark-class", "org.apache.spark.deploy.master.Master", "--host", "head")
        worker = ["org.apache.spark.deploy.worker.Worker", "spark://head:7077", "--memory", "3g", "--work-dir", DISK]
        network.serve("spark1", 7078, "spark-class", *worker, "--port", 7078)
        for host, role in {"head": ["--head", "--num-cpus=0", "--dashboard-host=head"], "ray1": [], "ray2": []}.items():
            role = role or ["--address=head:6379", "--num-cpus=1"]
            sizes = ["--object-store-memory=300000000", '--resources={"TPU": 0}', "--node-manager-port=6380"]
            network.serve(
                host, 6380, "ray", "start", "--block", f"--node-ip-address={network.addresses[host]}", *role, *sizes
            )
        network.run("head", sys.executable, "-c", MAKE_BUCKET)
        yield network


def test_the_results_equal_the_local_ones_whatever_is_lost_on_the_way(network, tmp_path):
    source = simulate(tmp_path / "incoming", N_BENCHMARKS, 140, 80, observed=0.8).parent
    # Spark's executors read the source files themselves, so each needs them at the driver's path.
    for host in ("head", "spark1"):
        shutil.copytree(source, network.path(host, "incoming"))
    jars = os.pathsep.join(map(str, toolchain.jars(s3=True)))
    settings = [f"--conf=spark.{side}.extraClassPath={jars}" for side in ("driver", "executor")]
    settings += ["--conf=spark.sql.shuffle.partitions=2", "--conf=spark.databricks.delta.snapshotPartitions=2"]
    submit = ["spark-submit", "--master", "spark://head:7077", *settings, ROOT / "jobs/ingest.py"]
    network.run("head", *submit, f"{DISK}/incoming", *CONFIG)
    assert any(network.path("spark1", "").glob("app-*"))

    job = network.start("head", *ITEMLAKE, "run", *MAIN, "--json", *CONFIG)
    assert any("Fitting" in line and "Fitting: 0" not in line for line in job.process.stderr)
    network.power_off("ray2")
    network.plug("store", False)
    time.sleep(OUTAGE_SECONDS)
    assert job.process.poll() is None
    network.plug("store", True)
    assert job.finish() == 0, job.err

    local = ("--json", "--lake", tmp_path / "lake")
    assert Job([*ITEMLAKE, "ingest", source, *local]).finish() == 0
    counts = {"fitted": 6 * N_BENCHMARKS, "reused": 0, "skipped": 0, "failed": 0}
    assert Job([*ITEMLAKE, "run", *MAIN, "--set", "mlflow.plots=false", *local]).json == job.json == counts
    for table, columns in COMPARED.items():
        query = f"SELECT {columns} FROM {table} ORDER BY ALL"
        there = pd.read_csv(io.StringIO(network.run("head", *ITEMLAKE, "query", query, "--format", "csv", *CONFIG)))
        here = itemlake.Lake(tmp_path / "lake").query(query)
        assert len(here)
        pd.testing.assert_frame_equal(here, there, atol=1e-6, check_dtype=False)
    assert int(network.run("head", sys.executable, "-c", COUNT_RUNS)) == counts["fitted"]
