"""No result passes for current when it is not."""

import shutil
from dataclasses import replace

import pytest

import itemlake
from itemlake.analyses import ANALYSES
from itemlake.config import load_config
from itemlake.lake.store import Store
from itemlake.runner.job import run
from itemlake.runner.plan import choose, plan
from itemlake.runner.task import start_fit

QUICK = {"ray.gpus_per_task": 0, "mlflow.plots": False}


def partition_of(lake, analysis, benchmark):
    return plan(Store.at(str(lake)), choose(ANALYSES, [analysis], load_config()), {}, [benchmark])[0]


@pytest.mark.usefixtures("ray_cluster")
def test_a_result_is_marked_everywhere_when_a_newer_fit_is_skipped(first_lake, tmp_path):
    cli = first_lake
    job = ("run", "calibration", "--benchmark", "quiz", "--set", "mlflow.plots=false")
    assert "Out of date" not in cli("query", "FROM abilities").err
    skipped = cli(*job, "--set", "kind=beta")
    assert "Out of date: calibration of quiz" in skipped.err
    stale = cli.rows("SELECT analysis, benchmark FROM current_fits WHERE out_of_date")
    assert stale == [{"analysis": "calibration", "benchmark": "quiz"}]
    for view in ("ability_over_time", "benchmark_health", "current_fits", "item_flags", "leaderboard", "model_profile"):
        assert cli.value(f"SELECT DISTINCT benchmark FROM {view} WHERE out_of_date") == "quiz", view
    assert "Out of date: calibration of quiz" in cli("query", "FROM abilities").err
    assert "Out of date" not in cli("query", "FROM ratings").err
    with pytest.warns(UserWarning, match="Out of date"):
        itemlake.Lake(cli.lake).table("leaderboard")
    assert cli("report", "--benchmark", "quiz", "--output", tmp_path / "report").status == 0
    front_page = (tmp_path / "report/index.html").read_text()
    assert '"out_of_date":["calibration"]' in front_page and "Refitted" not in front_page

    assert "Out of date" not in cli(*job).err
    assert cli.value("SELECT count(*) FROM current_fits WHERE out_of_date") == 0


@pytest.mark.usefixtures("ray_cluster")
def test_a_new_version_of_a_method_refits(first_lake):
    config = load_config(lake=str(first_lake.lake), settings=QUICK)
    newer = ANALYSES | {"calibration": replace(ANALYSES["calibration"], version=99)}
    run(config, ["calibration"], ["tries"])
    assert [len(run(config, ["calibration"], ["tries"], known=newer).fitted) for _ in range(2)] == [1, 0]
    current = "SELECT analysis_version FROM current_fits WHERE analysis = 'calibration' AND benchmark = 'tries'"
    assert first_lake.value(current) == 99


@pytest.mark.parametrize("unseen", ["", "items"])
def test_a_worker_that_cannot_see_the_lake_fails_and_says_so(first_lake, unseen):
    partition = partition_of(first_lake.lake, "calibration", "quiz")
    shutil.rmtree(first_lake.lake / unseen)
    outcome = start_fit("cpu", Store.at(str(first_lake.lake)), partition)
    # A skip would be remembered, and the partition never tried again.
    assert outcome.status == "failed" and "cannot see the table" in outcome.reason


def test_a_part_that_the_data_cannot_support_leaves_its_reason(first_lake):
    store = Store.at(str(first_lake.lake))
    output = start_fit("cpu", store, partition_of(first_lake.lake, "prediction", "stories")).value
    left_out = [warning for warning in output.warnings if warning.startswith("Left out")]
    assert "predictor_scores" in output.tables and "skill_profiles" not in output.tables
    assert len(left_out) == 2 and all(len(warning.split(". ")) > 1 for warning in left_out), left_out
