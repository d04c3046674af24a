"""Switches that keep the platform's libraries from contacting hosts that nobody configured."""

import os

_SWITCHES = {
    "DO_NOT_TRACK": "true",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# By default MLflow's client waits for minutes on a server that is down.
_PATIENCE = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


def turn_telemetry_off() -> None:
    """Call before importing Ray, MLflow or Great Expectations, which read these on import."""
    os.environ.update({name: os.environ.get(name, value) for name, value in _PATIENCE.items()} | _SWITCHES)
