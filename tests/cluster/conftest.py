"""Real services on loopback: S3, PostgreSQL, MLflow, a Spark master and worker, and a Ray head with two workers."""

import asyncio
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pyspark
import pytest
import rattler

from itemlake.lake import toolchain
from itemlake.offline import turn_telemetry_off
from tests.processes import Job, wait_for

HOST, BIN = "127.0.0.1", Path(sys.executable).parent
NAMES = ("s3", "master", "volume", "filer", "postgres", "mlflow", "spark", "ray", "jobs")
# Clear of Ray's workers, and of the ports 10,000 higher that SeaweedFS takes for gRPC.
PORTS = {name: 21400 + 2 * at for at, name in enumerate(NAMES)}


def programs():
    # Not in /tmp, of which each of the simulated hosts has its own.
    prefix = Path("/var/tmp/itemlake-test-services")

    async def install():
        records = await rattler.solve(
            ["conda-forge"], ["seaweedfs", "postgresql", "nodejs"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    if not (prefix / "bin/azurite-blob").exists():
        asyncio.run(install())
        with_node = os.environ | {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        subprocess.run(["npm", "install", "--global", "--prefix", prefix, "azurite@3"], env=with_node, check=True)
    return prefix / "bin"


def is_listening(name):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, PORTS[name])) == 0


@pytest.fixture(scope="module")
def cluster():
    assert not any(map(is_listening, PORTS)), f"these ports must be free: {PORTS}"
    turn_telemetry_off()
    tools, folder = programs(), Path(tempfile.mkdtemp(prefix="cluster-"))
    folder.chmod(0o755)
    hidden = {
        name: secrets.token_hex(16)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "RAY_AUTH_TOKEN", "PGPASSWORD")
    }
    # See `itemlake.runner.cluster` for why Ray gets a home of its own.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    for_clients = hidden | {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{PORTS['s3']}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    environment = (
        os.environ
        | for_clients
        | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "ITEMLAKE_CACHE": str(toolchain.cache_folder()),
            "JAVA_HOME": str(toolchain.java_home()),
            "SPARK_HOME": str(Path(pyspark.__file__).parent),
            "SPARK_LOCAL_IP": HOST,
            "PYSPARK_PYTHON": sys.executable,
            "RAY_AUTH_MODE": "token",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://{HOST}:{PORTS['s3']}/unused",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_BACKEND_STORE_URI": f"postgresql+psycopg2://postgres@{HOST}:{PORTS['postgres']}/postgres",
        }
    )
    services = {}
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("ITEMLAKE_KEEP_LOGS"):
            stack.callback(shutil.rmtree, folder, ignore_errors=True)

        def serve(name, *command, **how):
            log = stack.enter_context((folder / f"{name}.log").open("a"))
            services[name] = Job(command, environment, stdout=log, stderr=log, cwd=folder, **how)
            stack.callback(services[name].stop_all)
            if name in PORTS:
                wait_for(lambda: is_listening(name) or services[name].process.poll() is not None, 180)
                assert is_listening(name), (folder / f"{name}.log").read_text()[-3000:]

        def serve_mlflow():
            serve(
                "mlflow",
                "mlflow",
                "server",
                "--host",
                HOST,
                "--port",
                PORTS["mlflow"],
                "--workers",
                1,
                "--artifacts-destination",
                folder / "artifacts",
            )

        (folder / "weed").mkdir()
        ports = [f"-{name}.port={PORTS[name]}" for name in ("master", "volume", "filer", "s3")]
        serve(
            "s3",
            tools / "weed",
            "server",
            "-s3",
            f"-ip={HOST}",
            f"-ip.bind={HOST}",
            "-dir=weed",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-volume.max=100",
            "-s3.port.iceberg=0",
            *ports,
        )
        # PostgreSQL refuses to run as root.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        (data := folder / "postgres").mkdir()
        if user:
            shutil.chown(data, "nobody")
        (folder / "password").write_text(hidden["PGPASSWORD"])
        subprocess.run(
            [tools / "initdb", "-D", data, "-U", "postgres", "-A", "scram-sha-256", "--pwfile", folder / "password"],
            check=True,
            capture_output=True,
            cwd=folder,
            **user,
        )
        (folder / "password").unlink()
        serve("postgres", tools / "postgres", "-D", data, "-h", HOST, "-p", PORTS["postgres"], "-k", "", **user)
        serve_mlflow()
        spark = ("spark-class", "org.apache.spark.deploy.master.Master", "--host", HOST, "--port", PORTS["spark"])
        serve("spark", *spark, "--webui-port", 0)
        serve(
            "spark-worker",
            "spark-class",
            "org.apache.spark.deploy.worker.Worker",
            f"spark://{HOST}:{PORTS['spark']}",
            "--host",
            HOST,
            "--webui-port",
            0,
            "--cores",
            2,
            "--memory",
            "3g",
            "--work-dir",
            folder / "work",
        )
        serve(
            "jobs",
            sys.executable,
            Path(__file__).with_name("ray_nodes.py"),
            PORTS["ray"],
            PORTS["jobs"],
            folder / "ray",
        )
        for name, value in for_clients.items():
            patch.setenv(name, value)
        yield SimpleNamespace(
            folder=folder,
            environment=environment,
            secrets=list(hidden.values()),
            services=services,
            serve_mlflow=serve_mlflow,
            address={name: f"{HOST}:{port}" for name, port in PORTS.items()},
        )
    wait_for(lambda: not any(service.alive() for service in services.values()), 30)
