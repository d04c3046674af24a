"""Calibrations as versions of MLflow's registered models."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from itemlake.display import Tables, has
from itemlake.lake.results import FitRecord, diagnostics_of
from itemlake.runner.tracking.descriptions import as_text, subject_of

_REQUIRED = ("model", "item", "score")
_OPTIONAL = ("attempts", "benchmark", "metric", "judge", "condition", "setup", "trial", "status")
_OUTPUTS = {
    "string": ["model"],
    "double": ["theta", "se", "low", "high", "expected_score"],
    "long": ["rank", "rank_low", "rank_high"],
}
_EXAMPLE_ITEMS = 3
# Not itemlake itself: pip would look for that name in the public index, where it is not this project's.
_REQUIREMENTS = ["numpy>=2", "pandas>=2.2,<3", "scipy>=1.14", "threadpoolctl>=3.5", "torch>=2.6"]


def example_of(tables: Tables) -> pd.DataFrame:
    """A new model's rows, from a calibration's tables, with a score that the metric can have."""
    levels = tables["item_thresholds"]["score"] if has(tables, "item_thresholds") else None
    mean = tables["abilities"]["observed_score"].max()
    score = levels.max() if levels is not None else float(round(mean))
    items = tables["item_parameters"]["item"].head(_EXAMPLE_ITEMS)
    return pd.DataFrame({"model": "new-model", "item": items, "score": score})


def _signature() -> Any:
    """MLflow refuses a whole number as a double, and a number as an item's name. Both are fine, so any type goes."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    # A column that the signature does not name would be dropped.
    inputs = [ColSpec(AnyType(), name, required=name in _REQUIRED) for name in (*_REQUIRED, *_OPTIONAL)]
    outputs = [ColSpec(kind, name) for kind, names in _OUTPUTS.items() for name in names]
    return ModelSignature(Schema(inputs), Schema(outputs))


def save_model(folder: Path, content: bytes, example: pd.DataFrame | None) -> None:
    # MLflow would otherwise export whatever uv project the working folder holds.
    os.environ |= {"MLFLOW_UV_AUTO_DETECT": "false", "MLFLOW_LOG_UV_FILES": "false"}
    import mlflow.pyfunc

    data = folder / "items.npz"
    data.write_bytes(content)
    mlflow.pyfunc.save_model(
        folder / "model",
        loader_module="itemlake.runner.pyfunc",
        data_path=str(data),
        signature=_signature(),
        input_example=example,
        pip_requirements=_REQUIREMENTS,
    )
    data.unlink()


def register(client: Any, name: str, fit: FitRecord, run: Any) -> None:
    """A fit with the newest version's fingerprint adds none."""
    from mlflow import MlflowException

    try:
        client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
            raise
        about = "Scores new models on a calibration's frozen items. Its input is rows of model, item and score."
        client.create_registered_model(name, {"benchmark": fit.benchmark[:5000], "metric": fit.metric[:5000]}, about)
    else:
        # Unity Catalog has no latest versions, and its searches give no tags.
        newest = max((int(found.version) for found in client.search_model_versions(f"name = '{name}'")), default=0)
        if newest and client.get_model_version(name, str(newest)).tags.get("fingerprint") == fit.fingerprint:
            return
    tags = {key: str(getattr(fit, key)) for key in ("fit_id", "fingerprint", "data_version")}
    client.create_model_version(name, f"{run.info.artifact_uri}/model", run.info.run_id, tags, description=_about(fit))


def _about(fit: FitRecord) -> str:
    found = diagnostics_of(fit)
    return (
        f"A {found['kind']} calibration of {as_text(subject_of(fit))}, from {found['n_models']:,} models on "
        f"{found['n_items']:,} items, as of {fit.time:%Y-%m-%d}. Give it a new model's rows of "
        "model, item and score. It "
        "returns that model's ability (theta), the score expected on all the items, and its rank among those models."
    )
