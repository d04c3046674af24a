import json
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import itemlake
from itemlake.analyses import ANALYSES
from itemlake.analyses.base import Output
from itemlake.config import load_config
from itemlake.lake.store import Store
from itemlake.runner.job import run
from itemlake.runner.plan import choose, plan
from itemlake.runner.task import start_fit
from itemlake.runner.tracking.tracker import embedded_store
from itemlake.tables import tables
from tests.simulated import tidy, two_pl

TESTED_ELSEWHERE = ("reliability", "preferences", "joint", "judges", "progress", "rescoring")
MAIN = ("calibration", "invariance", "drift", "missingness")
QUICK = ("--set", "drift.permutations=19", "--set", "mlflow.plots=false")
NEED_OTHER_DATA = (
    "cluster_makeup",
    "dependent_items",
    "faults_left",
    "consensus_items",
    "model_differences",
    "subtask_scores",
    "item_thresholds",
    "item_options",
    "predicted_items",
    "detectors",
    "detector_subtypes",
    "detector_scores",
)


@pytest.fixture
def lake(cli, tmp_path, ray_cluster):
    """Two benchmarks of 140 simulated models in two families and two quarters. `gappy` lacks cells and 40 models."""
    whole, gappy = two_pl(140, 80, 1).scores, two_pl(140, 80, 1, observed=0.7).scores[:100]
    frame = pd.concat([tidy(whole).assign(benchmark="whole"), tidy(gappy).assign(benchmark="gappy")])
    frame["subtask"] = frame["item"].astype(int) % 8
    frame.to_csv(tmp_path / "responses.csv", index=False)
    number = np.arange(140)
    released = np.where(number % 4 < 2, "2025-01-15", "2025-04-15")
    pd.DataFrame({"model": number, "family": np.where(number % 2, "a", "b"), "released": released}).to_csv(
        tmp_path / "models.csv", index=False
    )
    assert cli("ingest", tmp_path / "responses.csv", tmp_path / "models.csv").status == 0
    cli.frame = frame
    cli.engines["run"] = "ray"
    return cli


def test_the_main_job(lake, write):
    suite = ("--set", "suites.both=[whole, gappy]")
    learned = ("--set", "invariance.by=family,skill_profile", "--set", "invariance.min_group=10")
    first = lake("run", "--json", *QUICK, *suite, *learned).json
    assert first["failed"] == first["reused"] == 0 and first["fitted"] + first["skipped"] == 50
    for name, table in tables().items():
        if table.analysis not in (None, *TESTED_ELSEWHERE) and name not in NEED_OTHER_DATA:
            assert lake.value(f"SELECT count(*) FROM {name}") > 0, name
    assert "two cohorts of 30" in lake.value(
        "SELECT reason FROM fits WHERE benchmark = 'gappy' AND cohort = 'family+quarter'"
    )
    assert lake.value("SELECT count(*) FROM item_parameters WHERE benchmark = 'both' AND item LIKE 'gappy/%'") == 80

    direct = itemlake.calibrate(lake.frame[lake.frame["benchmark"] == "whole"]).abilities
    stored = pd.DataFrame(lake.rows("FROM abilities WHERE benchmark = 'whole' ORDER BY model"))
    np.testing.assert_allclose(stored["theta"], direct["theta"], atol=1e-6)
    check_tracking(lake)

    again = lake("run", "--json", *QUICK, *suite, *learned)
    assert again.json == first | {"fitted": 0, "reused": first["fitted"]} and "Starting Ray" not in again.err

    # A model that only `whole` has changes family: nothing of `gappy`, and no calibration, depends on that.
    lake("ingest", "--models", write("change.csv", "model,family\n139,b\n"))
    lake("run", *QUICK, *suite, *learned)
    refitted = lake.rows(
        "SELECT analysis, benchmark FROM fits GROUP BY analysis, benchmark, cohort HAVING count(*) > 1"
    )
    assert {row["benchmark"] for row in refitted} == {"whole", "both"}
    assert {row["analysis"] for row in refitted} == {"invariance", "drift", "missingness", "judges"}

    only = ("run", "calibration", "--benchmark", "whole", "--json")
    assert lake(*only, "--set", "kind=rasch").json["fitted"] == 1
    assert lake(*only, "--set", "kind=rasch", "--force").json["fitted"] == 1
    assert lake.value("SELECT count(*) FROM abilities WHERE benchmark = 'whole'") == 140
    assert lake.value("SELECT count(*) FROM abilities_history WHERE benchmark = 'whole'") == 420


def check_tracking(lake):
    import mlflow

    client = mlflow.MlflowClient(embedded_store(Store.at(str(lake.lake)))[0])
    for fit in lake.rows("FROM fits"):
        logged = client.get_run(fit["mlflow_run_id"])
        assert client.get_experiment(logged.info.experiment_id).name == f"itemlake/{fit['analysis']}"
        assert logged.data.tags["fit_id"] == fit["fit_id"]
        assert logged.data.params.get("seed") == (None if fit["analysis"] in ("lineages", "comparison") else "0")
        source = json.loads(logged.inputs.dataset_inputs[0].dataset.source)
        assert source["delta_table_version"] == fit["data_version"] == 0
        if fit["status"] == "ok":
            assert "converged" in logged.data.metrics
            assert any(artifact.path.endswith(".csv") for artifact in client.list_artifacts(logged.info.run_id))
    assert [path.name for path in lake.lake.parent.iterdir() if path.is_dir()] == [lake.lake.name]


def test_failures_are_recorded_and_stop_nothing_else(lake, ray_cluster):
    def fussy(inputs, settings):
        if inputs.cohort == "raises":
            raise ZeroDivisionError("planted")
        if inputs.cohort == "dies":
            os._exit(1)
        misfits = {
            "new column": Output({"abilities": pd.DataFrame({"luck": [1]})}, {}),
            "wrong type": Output({"abilities": pd.DataFrame({"theta": ["high"]})}, {}),
            "new table": Output({"ratings": pd.DataFrame({"model": ["m"]})}, {}),
            "no json": Output({}, {"models": {"m"}}),
        }
        return misfits.get(inputs.cohort, Output({}, {"done": 1}))

    cohorts = ["raises", "dies", "works", "new column", "wrong type", "new table", "no json"]
    known = ANALYSES | {"calibration": replace(ANALYSES["calibration"], fit=fussy, cohorts=lambda _: cohorts)}
    report = run(
        load_config(lake=str(lake.lake), settings={"ray.engine": "ray", "ray.gpus_per_task": 0}),
        ["calibration"],
        ["whole"],
        known=known,
    )
    reasons = {fit.cohort: fit.reason for fit in report.failed}
    assert reasons["raises"] == "ZeroDivisionError: planted" and "lost" in reasons["dies"]
    assert "does not declare ['luck']" in reasons["new column"] and "'high'" in reasons["wrong type"]
    assert "no table called ratings" in reasons["new table"] and "JSON" in reasons["no json"]
    assert [json.loads(fit.diagnostics) for fit in report.fitted] == [{"done": 1}]
    assert lake.value("SELECT count(*) FROM fits WHERE status = 'failed' AND mlflow_run_id IS NOT NULL") == 6


def test_fits_in_this_process_are_those_of_ray(lake):
    def fitted(engine):
        lake.engines["run"] = engine
        finished = lake(
            "run", "calibration", "drift", "--benchmark", "whole", "--set", "drift.by=family", "--force", *QUICK
        )
        assert ("Starting Ray" in finished.err) == (engine == "ray")
        return [
            pd.DataFrame(lake.rows(f"SELECT * EXCLUDE fit_id FROM {name} ORDER BY ALL"))
            for name in ("abilities", "drift_items")
        ]

    for on_ray, here in zip(fitted("ray"), fitted("auto"), strict=True):
        assert len(here)
        pd.testing.assert_frame_equal(on_ray, here, atol=1e-6)


def test_a_task_reads_the_version_that_was_planned(lake, write):
    store, config = Store.at(str(lake.lake)), load_config()

    def planned():
        return {one.benchmark: one for one in plan(store, choose(ANALYSES, ["calibration"], config), {}, [])}

    before = planned()
    lake("ingest", write("late.csv", "benchmark,model,item,score\nwhole,late,0,1\n"))
    after = planned()
    assert [len(start_fit("cpu", store, one["whole"]).value.tables["abilities"]) for one in (before, after)] == [
        140,
        141,
    ]
    assert [before[name].fingerprint == after[name].fingerprint for name in ("whole", "gappy")] == [False, True]
    for arguments, message in [
        (("--benchmark", "hole"), "It has: gappy, whole"),
        (("--set", "suites.s=[whole, x]"), "'x'"),
    ]:
        refused = lake("run", *arguments)
        assert refused.status == 2 and message in refused.err


def test_a_backtest_stands_until_a_tenth_of_its_data_has_changed(lake, tmp_path):
    quick = replace(ANALYSES["backtest"], fit=lambda inputs, settings: Output({}, {}))
    whole = lake.frame[lake.frame["benchmark"] == "whole"]

    def is_refitted(strategy="auto"):
        settings = {"ray.gpus_per_task": 0, "subsets.strategy": strategy}
        config = load_config(lake=str(lake.lake), settings=settings)
        return bool(run(config, ["backtest"], ["whole"], known=ANALYSES | {"backtest": quick}).fitted)

    def add_models(numbers):
        rows = whole[whole["model"].astype(int).isin(numbers)]
        rows.assign(model="new-" + rows["model"]).to_csv(tmp_path / "more.csv", index=False)
        assert lake("ingest", tmp_path / "more.csv").status == 0

    assert is_refitted()
    add_models(range(7))
    assert not is_refitted()
    # Changes add up, since each is measured from the fit that stands.
    add_models(range(7, 28))
    assert is_refitted()
    assert is_refitted(strategy="regression")


def test_real_data_end_to_end(cli, real_data, ray_cluster):
    sources = real_data / "openllm-v2-items", real_data / "epoch-sparse"
    assert cli("ingest", *sources, "--json").json["inserted"] == 1_187_509 + 1_906
    chosen = ("--benchmark", "math_hard", "--benchmark", "epoch")
    assert cli("run", *MAIN, *chosen, *QUICK, "--json").json["failed"] == 0
    assert cli.value("SELECT corr(expected_score, observed_score) FROM abilities WHERE benchmark = 'math_hard'") > 0.99
    assert cli.value("SELECT count(delta) FROM item_dif WHERE benchmark = 'math_hard' AND focal = 'qwen'") > 500
    assert cli.value("SELECT count(DISTINCT item) FROM drift_parameters WHERE benchmark = 'math_hard'") == 5
    # Newer models ran harder benchmarks, which hides their progress from the plain average.
    trend = "SELECT corr({}, epoch(released)) FROM adjusted_scores JOIN models USING (model) WHERE benchmark = 'epoch'"
    assert cli.value(trend.format("naive")) < 0.2 and cli.value(trend.format("dr")) > 0.6
