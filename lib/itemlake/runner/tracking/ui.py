"""The MLflow UI over the lake's own store."""

import logging
import os
import socket
import sys
from collections.abc import Callable
from urllib.parse import urlsplit

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.relocation import follow_move
from itemlake.lake.store import Store
from itemlake.offline import turn_telemetry_off
from itemlake.runner.tracking.names import Names
from itemlake.runner.tracking.tracker import JOBS, embedded_store, tracking_server

_LOOPBACK = "127.0.0.1"


def serve(config: Config, port: int, say: Callable[[str], None]) -> None:
    """This process becomes the server, so that stopping it leaves nothing behind."""
    uri = tracking_server(config)
    if uri is not None and (parts := urlsplit(uri)).scheme in ("http", "https"):
        say(f"The runs are on your tracking server: {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}")
        return
    if uri is not None and uri.startswith("databricks"):
        say("The runs are in your Databricks workspace, under Experiments.")
        return
    if uri is None:
        store = Store.at(config.lake)
        uri, artifacts = embedded_store(store)
        if not artifacts.exists():
            raise BadInput(f"The lake at {config.lake} has no runs yet. Make some with `itemlake run`, or pass --lake.")
        if store.why_unwritable() is None:
            follow_move(store)
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        raise BadInput(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from None
    turn_telemetry_off()
    # The URI may hold a password, so it stays off the command line. Background jobs would start six more processes.
    os.environ |= {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    say(
        f"The MLflow UI will be at http://{_LOOPBACK}:{port}/{_page_of_runs(config, uri)} in a few "
        "seconds. Stop it with Ctrl+C."
    )
    arguments = ["--host", _LOOPBACK, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    os.execv(
        sys.executable, [sys.executable, "-m", "mlflow", "server", *arguments, "--uvicorn-opts", "--log-level warning"]
    )


def _page_of_runs(config: Config, uri: str) -> str:
    """The UI's own first page is about tracing, and shows no run."""
    import mlflow

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    jobs = mlflow.MlflowClient(uri, uri).get_experiment_by_name(Names(config.mlflow, uri, uri).experiment(JOBS))
    return "#/experiments" if jobs is None else f"#/experiments/{jobs.experiment_id}/runs?workflowType=machine_learning"
