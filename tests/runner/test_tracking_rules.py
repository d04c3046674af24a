"""MLflow set up in other ways than the lake's own store."""

import re

import mlflow
import pytest

from itemlake.config import load_config
from itemlake.runner.tracking.names import Names
from itemlake.runner.tracking.tracker import Tracker
from tests.benchmarks.operations import simulate

RUN = ("run", "calibration", "--set", "mlflow.plots=false", "--json")


@pytest.mark.parametrize("schema", [None, "main.evals"])
def test_names_keep_the_rules_that_databricks_documents(schema):
    names = Names(load_config(settings={"mlflow.model_schema": schema}).mlflow, "databricks", "databricks-uc")
    assert names.experiment("drift") == "/Shared/itemlake-drift"
    models = [names.model(*pair) for pair in [("a_b", "c"), ("a", "b_c"), ("A", "b_c"), ("x/y: é." * 99, "pass@1")]]
    assert len(set(models)) == 4
    assert all(re.fullmatch(r"main\.evals\." * bool(schema) + "[a-z0-9_]{1,255}", name) for name in models)


def test_a_refused_fit_holds_up_no_other_and_models_go_to_the_registry_named(cli, tmp_path, monkeypatch):
    registry = f"sqlite:///{tmp_path}/registry.db"
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    cli("ingest", simulate(tmp_path / "in", 3, 12, 20, metadata=False))
    log = Tracker.log

    def refusing(tracker, fit, *others):
        if fit.benchmark == "b0":
            raise mlflow.MlflowException("refused")
        return log(tracker, fit, *others)

    with monkeypatch.context() as patch:
        patch.setattr(Tracker, "log", refusing)
        assert "could not take 1 of the fits" in cli(*RUN).err
    assert cli.rows("SELECT benchmark FROM fits WHERE mlflow_run_id IS NULL") == [{"benchmark": "b0"}]
    assert cli(*RUN).json["reused"] == 3 == cli.value("SELECT count(mlflow_run_id) FROM fits")
    assert len(mlflow.MlflowClient(registry, registry).search_registered_models()) == 3
    listed = [path.read_text() for path in cli.lake.rglob("requirements.txt")]
    assert len(listed) == 3 and not any("itemlake" in text for text in listed)
