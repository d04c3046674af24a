import json
import re
import socket
import subprocess
from urllib.parse import urljoin

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest

import itemlake
from itemlake.lake.store import Store
from itemlake.runner.tracking.names import registered_name
from itemlake.runner.tracking.tracker import embedded_store
from tests.presenting.names import BENCHMARK, ODD_BENCHMARK
from tests.processes import ITEMLAKE, wait_for
from tests.simulated import tidy, two_pl


def client_of(lake):
    uri = embedded_store(Store.at(str(lake)))[0]
    return mlflow.MlflowClient(uri, uri)


def calibrations(cli):
    return cli.rows(f"FROM fits WHERE analysis = 'calibration' AND benchmark = '{BENCHMARK}' ORDER BY time")


def test_two_fits_can_be_compared_in_mlflow(cli):
    client = client_of(cli.lake)
    first, second = (client.get_run(fit["mlflow_run_id"]) for fit in calibrations(cli))
    assert first.info.run_name.startswith(f"{BENCHMARK} · ") and first.info.run_name != second.info.run_name
    assert first.data.metrics.keys() == second.data.metrics.keys() and second.data.metrics["n_models"] == 70
    assert len(client.get_metric_history(first.info.run_id, "log_likelihood")) > 3
    assert {"abilities.csv", "leaderboard.png", "item_map.png", "model"} <= {
        one.path for one in client.list_artifacts(first.info.run_id)
    }
    assert "<img" not in first.data.tags["mlflow.note.content"]
    parents = [client.get_run(run.data.tags["mlflow.parentRunId"]) for run in (first, second)]
    assert parents[0].data.metrics["fitted"] > 5 and parents[1].data.metrics["fitted"] == 2


def test_a_registered_calibration_scores_new_responses(cli):
    client = client_of(cli.lake)
    assert len(client.search_model_versions(f"name = '{registered_name(ODD_BENCHMARK, 'score')}'")) == 1
    model = mlflow.pyfunc.load_model(client.get_model_version_download_uri(f"itemlake.{BENCHMARK}.score", "2"))
    rows = itemlake.Lake(cli.lake).table("responses", BENCHMARK)[["model", "item", "score"]]
    new = rows[rows["model"].isin(["sim-1", "sim-2"])]
    np.testing.assert_allclose(
        model.predict(new)[["theta", "se"]], itemlake.calibrate(rows).score(new)[["theta", "se"]], atol=1e-4
    )


def test_diff_links_two_fits(cli):
    first, second = calibrations(cli)
    shown = cli("diff", first["fit_id"][:8], second["mlflow_run_id"]).out
    assert "Only in B: 1 model (sim-69)" in shown and "0 of " in shown
    moves = cli("diff", first["fit_id"], second["fit_id"], "--json").json
    assert max(abs(move["change"]) for move in moves if move["parameter"] == "theta") < 0.1
    other = cli.value("SELECT first(fit_id) FROM current_fits WHERE analysis = 'audit'")
    assert [cli("diff", first["fit_id"], one).status for one in ("zzzz", other)] == [2, 2]


def test_a_planted_move_is_the_one_listed():
    from itemlake.measure.calibration.movement import movements

    scores = two_pl(300, 60, 0).scores
    changed = scores.copy()
    changed[:, 7] *= np.random.default_rng(1).random(300) < 0.3
    before, after = (itemlake.calibrate(tidy(one), "2pl") for one in (scores, changed))
    moves = movements(after.link(before), before.abilities, before.items)
    assert set(moves["name"][moves["moved"]]) == {"7"}


@pytest.mark.usefixtures("ray_cluster")
def test_fits_reach_the_lake_while_the_server_is_down_and_are_logged_once_later(cli, tmp_path):
    cli.lake = tmp_path / "lake"
    tidy(two_pl(12, 20, 0).scores).to_csv(tmp_path / "r.csv", index=False)
    cli("ingest", tmp_path / "r.csv", "--benchmark", "b")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = cli(
            "run", "calibration", "--set", f"mlflow.tracking_uri=http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        )
    assert down.status == 0 and "next run will log them" in down.err and "hunter2" not in down.err
    assert cli.value("SELECT count(*) FROM abilities") == 12 and cli.value("SELECT mlflow_run_id FROM fits") is None

    later = cli("run", "calibration", "--json")
    assert later.json["reused"] == 1 and "Starting Ray" not in later.err
    logged, store = cli.value("SELECT mlflow_run_id FROM fits"), Store.at(str(cli.lake))
    # As if the job had been killed between logging a fit and noting that in the lake.
    store.replace("fits", store.frame("fits").assign(mlflow_run_id=None))
    cli("run", "calibration", "--force")
    client = client_of(cli.lake)
    runs = client.search_runs([client.get_experiment_by_name("itemlake/calibration").experiment_id])
    assert logged in {run.info.run_id for run in runs} and len(runs) == 2
    assert len(client.search_model_versions("name = 'itemlake.b.score'")) == 1
    assert "hunter2" not in json.dumps(cli.rows("FROM fits"))


def test_a_run_says_what_was_chosen_and_a_skip_is_no_success(cli):
    client = client_of(cli.lake)
    fit = calibrations(cli)[0]
    run = client.get_run(fit["mlflow_run_id"])
    assert (run.data.params["kind"], run.data.params["kind_setting"]) == (
        json.loads(fit["diagnostics"])["kind"],
        "auto",
    )
    assert "reliability" not in run.data.metrics and "ability_reliability" in run.data.metrics
    (study,) = cli.rows(f"FROM current_fits WHERE analysis = 'reliability' AND benchmark = '{BENCHMARK}'")
    reported = cli.value(f"SELECT generalizability FROM benchmark_health WHERE benchmark = '{BENCHMARK}'")
    assert client.get_run(study["mlflow_run_id"]).data.metrics["reliability"] == pytest.approx(reported)

    skipped = client.get_run(cli.value("SELECT first(mlflow_run_id) FROM fits WHERE status = 'skipped'")).info
    assert skipped.status == "KILLED" and skipped.run_name.endswith("(skipped)")


def test_a_registered_model_describes_itself_and_still_takes_any_rows(cli):
    client = client_of(cli.lake)
    version = client.get_model_version(f"itemlake.{BENCHMARK}.score", "2")
    assert "from 70 models on 60 items" in version.description
    model = mlflow.pyfunc.load_model(version.source)
    predicted = model.predict(model.input_example)
    assert set(model.metadata.get_output_schema().input_names()) <= set(predicted)
    rows = pd.DataFrame({"model": 1, "item": range(60), "score": 1})
    assert model.predict(rows.assign(attempts=9))["theta"][0] > model.predict(rows)["theta"][0] > 1


def test_the_printed_address_opens_on_the_runs_in_a_fresh_profile(cli, browser):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*ITEMLAKE, "ui", "--port", str(port), "--lake", cli.lake]
    server = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.route(lambda url: not url.startswith(f"http://127.0.0.1:{port}/"), lambda route: route.abort())
    try:
        address = re.search(r"http://\S+", server.stdout.readline())[0]
        wait_for(lambda: is_listening(port), 120)
        page = context.new_page()
        page.set_default_timeout(30_000)
        page.goto(address)
        page.get_by_role("link", name=re.compile(r"^job \d{4}-")).first.click()
        page.goto(urljoin(address, page.get_by_role("link", name=f"calibration of {BENCHMARK}").get_attribute("href")))
        page.get_by_text(re.compile(r"responses \(v\d\)")).first.click()
        page.get_by_text("input_tokens").first.wait_for()
        assert "Send your first trace" not in page.inner_text("body") and "/lake/responses" in page.inner_text("body")
    finally:
        context.close()
        for process in (*server.children(recursive=True), server):
            process.kill()
        server.communicate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
