"""A lake at an abfss:// address, on Azurite, which is Microsoft's stand-in for Azure's storage."""

import base64
import os
import secrets
import socket
import subprocess
import sys

from tests.benchmarks.operations import simulate
from tests.cluster.conftest import HOST, programs
from tests.processes import ITEMLAKE, Job, wait_for

PORT = 21440
LAKE = "abfss://evaluations@account1.dfs.core.windows.net/lake"
MAKE_CONTAINER = f"from itemlake.lake.store import Store; Store.at({LAKE!r}).files()[0].create_dir('evaluations')"


def test_an_ingest_a_run_and_a_query(tmp_path):
    key, tools = base64.b64encode(secrets.token_bytes(32)).decode(), programs()
    environment = os.environ | {
        "AZURITE_ACCOUNTS": f"account1:{key}",
        "AZURE_STORAGE_ACCOUNT_KEY": key,
        "AZURE_STORAGE_ENDPOINT": f"http://{HOST}:{PORT}/account1",
        "AZURE_ALLOW_HTTP": "true",
        "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/runs.db",
    }
    flags = ["--blobHost", HOST, "--blobPort", PORT, "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    server = Job([tools / "node", tools / "azurite-blob", *flags], environment, cwd=tmp_path)

    def command(*arguments):
        return Job([*ITEMLAKE, *arguments, "--lake", LAKE], environment, cwd=tmp_path).json

    try:
        wait_for(lambda: not socket.socket().connect_ex((HOST, PORT)))
        subprocess.run([sys.executable, "-c", MAKE_CONTAINER], env=environment, check=True)
        assert command("ingest", simulate(tmp_path / "in", 1, 30, 20).parent, "--json")["inserted"] == 600
        assert command("run", "calibration", "--json")["fitted"] == 1
        assert command("query", "SELECT count(*) AS n FROM abilities", "--format", "json") == [{"n": 30}]
    finally:
        server.stop_all()
