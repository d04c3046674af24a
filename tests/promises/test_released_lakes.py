"""A lake written by a release opens, whole, in every later one. Each has been moved from where it was written."""

import json

import mlflow
import pandas as pd
import pytest

import itemlake
from itemlake.analyses import ANALYSES
from itemlake.lake.store import Store
from itemlake.runner.tracking.tracker import embedded_store
from itemlake.tables import tables
from tests.conftest import RELEASES, unpack_release
from tests.promises.lake_contents import digest


@pytest.fixture(params=sorted(path.name for path in RELEASES.iterdir()), ids="format {}".format)
def folder(request, tmp_path, cli):
    folder = unpack_release(request.param, tmp_path / "moved é")
    cli.lake = folder / "lake"
    return folder


@pytest.fixture
def answers(folder):
    return json.loads((folder / "answers.json").read_text())


def check_contents(lake, released):
    found = {name: digest(lake.table(name)[table["columns"]]) for name, table in released.items()}
    assert found == {name: table["digest"] for name, table in released.items()}


def check_time_travel(folder, answers):
    for moment, released in answers["as_of"].items():
        check_contents(itemlake.Lake(folder / "lake", as_of=moment), released)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_opens_whole_and_travels_in_time_without_being_written_to(folder, answers):
    before = files_of(folder)
    check_contents(itemlake.Lake(folder / "lake"), answers["now"])
    check_time_travel(folder, answers)
    assert files_of(folder) == before


def test_its_fits_can_be_reported_and_compared(folder, cli):
    assert cli("report", "--benchmark", "tries", "--output", folder / "report").status == 0
    fits = "FROM fits WHERE analysis = 'calibration' AND benchmark = 'quiz' AND status = 'ok' ORDER BY time"
    first, *_, last = cli.rows(fits)
    assert "Only in B: 1 model (sim-70)" in cli("diff", first["fit_id"], last["fit_id"]).out


def check_scores(rows, released_rows, low, high):
    """The range from `low` to `high` may have widened, and keys may have been added. All else is as it was."""
    for row, released in zip(rows, released_rows, strict=True):
        assert row[low] <= released[low] + 1e-5 and row[high] >= released[high] - 1e-5
        assert {key: row[key] for key in released} == pytest.approx(
            released | {low: row[low], high: row[high]}, abs=1e-5
        )


def test_its_stored_form_scores_as_it_did(folder, cli, answers):
    scored = cli("score", folder / "form.csv", "--benchmark", "quiz", "--json")
    # That release's interval was too narrow near the ends of the panel.
    check_scores(scored.json, answers["form_score"], "low", "high")
    assert "not a stored form" not in scored.err


def test_its_registered_model_scores_as_it_did_once_any_job_has_found_it_moved(folder, cli, answers):
    assert cli("ingest", "--aliases", folder / "aliases.csv").status == 0
    uri, artifacts = embedded_store(Store.at(str(cli.lake)))
    client = mlflow.MlflowClient(uri, uri)
    location = client.get_model_version_download_uri("itemlake.quiz.score", "1")
    assert location.startswith(artifacts.as_uri())
    new = pd.read_csv(folder / "new.csv", dtype={"item": str})[["model", "item", "score"]]
    scored = mlflow.pyfunc.load_model(location).predict(new).to_dict("records")
    # That release's range of ranks was not corrected for the number of comparisons.
    check_scores(scored, answers["model_score"], "rank_low", "rank_high")
    for fit in cli.rows("FROM current_fits"):
        assert client.list_artifacts(fit["mlflow_run_id"]), fit["analysis"]


@pytest.mark.usefixtures("ray_cluster")
def test_a_run_refits_only_the_methods_that_have_changed_and_the_others_give_what_they_gave(folder, cli):
    settings = ("--config", folder / "settings.yaml", "--json")
    released = {fit["analysis"]: fit["analysis_version"] or 1 for fit in cli.rows("FROM current_fits")}
    unchanged = [name for name, version in released.items() if ANALYSES[name].version == version]
    last_job = cli.value("SELECT max_by(run_id, time) FROM fits")
    assert cli("run", *released, *settings).json["failed"] == 0
    later = f"FROM fits WHERE time > (SELECT max(time) FROM fits WHERE run_id = '{last_job}')"
    assert {fit["analysis"] for fit in cli.rows(later)} == set(released) - set(unchanged)
    if not unchanged:
        return

    lake = itemlake.Lake(cli.lake)
    names = [name for name, table in tables().items() if table.analysis in unchanged and name != "frozen_calibrations"]

    def results():
        return {name: lake.table(name, "quiz").drop(columns="fit_id") for name in names}

    stored = results()
    assert cli("run", *unchanged, "--benchmark", "quiz", "--force", *settings).json["failed"] == 0
    for name, refitted in results().items():
        pd.testing.assert_frame_equal(refitted, stored[name], obj=name, rtol=0.01, atol=0.005)


@pytest.mark.usefixtures("ray_cluster")
def test_it_takes_new_ingests_undos_runs_and_maintenance(folder, cli, answers, write):
    size = cli.value("SELECT count(*) FROM responses")
    old = [folder / name for name in ("first.csv", "votes.csv")]
    counts = cli("ingest", *old, folder / "new.csv", "--json").json
    assert (counts["inserted"], counts["replaced"]) == (39, 0) and counts["unchanged"] > 3000
    late = cli.value("SELECT ingest_id FROM ingests WHERE sources LIKE '%late.csv%'")
    assert cli("ingest", "--undo", late, "--json").json["removed"] == 37
    assert cli.value("SELECT count(*) FROM responses") == size + 39 - 37

    assert cli("run", "calibration", "--benchmark", "quiz", "--set", "mlflow.plots=false", "--json").json["fitted"] == 1
    ranked = cli.value("SELECT list(model) FROM leaderboard WHERE benchmark = 'quiz'")
    assert {"sim-3", "sim-71"} <= set(ranked) and not {"Sim 3", "sim-70"} & set(ranked)
    uri, _ = embedded_store(Store.at(str(cli.lake)))
    assert len(mlflow.MlflowClient(uri, uri).search_model_versions("name = 'itemlake.quiz.score'")) == 4

    assert cli("maintain", "--config", write("all.yaml", "maintain: {keep_days: 36500}")).status == 0
    check_time_travel(folder, answers)
