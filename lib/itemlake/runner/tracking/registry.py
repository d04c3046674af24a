"""Calibrations as versions of MLflow's registered models."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from itemlake.lake.results import FitRecord


def registered_name(benchmark: str, metric: str) -> str:
    """A name that MLflow would refuse, or that could be another's, gets a hash."""
    parts = [re.sub(r"[^A-Za-z0-9_-]+", "-", part)[:80] for part in (benchmark, metric)]
    if parts != [benchmark, metric]:
        parts.append(hashlib.sha256(repr((benchmark, metric)).encode()).hexdigest()[:8])
    return ".".join(["itemlake", *parts])


def save_model(folder: Path, content: bytes, package_version: str | None) -> None:
    # MLflow would otherwise export whatever uv project the working folder holds.
    os.environ |= {"MLFLOW_UV_AUTO_DETECT": "false", "MLFLOW_LOG_UV_FILES": "false"}
    import mlflow.pyfunc

    data = folder / "items.npz"
    data.write_bytes(content)
    mlflow.pyfunc.save_model(
        folder / "model",
        loader_module="itemlake.runner.pyfunc",
        data_path=str(data),
        pip_requirements=[f"itemlake>={package_version}"],
    )
    data.unlink()


def register(client: Any, fit: FitRecord, run: Any) -> None:
    """A fit with the newest version's fingerprint adds none."""
    from mlflow import MlflowException

    name = registered_name(fit.benchmark, fit.metric)
    try:
        versions = client.get_registered_model(name).latest_versions or []
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        about = "Scores new models on a calibration's frozen items. Its input is rows of model, item and score."
        client.create_registered_model(name, {"benchmark": fit.benchmark[:5000], "metric": fit.metric[:5000]}, about)
        versions = []
    newest = max(versions, key=lambda version: int(version.version), default=None)
    if newest is None or newest.tags.get("fingerprint") != fit.fingerprint:
        tags = {key: str(getattr(fit, key)) for key in ("fit_id", "fingerprint", "data_version")}
        client.create_model_version(name, f"{run.info.artifact_uri}/model", run.info.run_id, tags)
