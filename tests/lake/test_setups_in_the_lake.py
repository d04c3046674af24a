import json
import shutil

import pytest

import itemlake
from itemlake.config import ResponsesConfig
from itemlake.lake.store import Store
from itemlake.runner.reading import benchmark_inputs
from tests.conftest import RELEASES
from tests.sources import logs, more_logs

ROWS = "SELECT benchmark, item, model, metric, condition, trial, score, setup FROM responses ORDER BY ALL"


def analysed(cli, benchmark, **rules):
    """Each model's mean, as an analysis sees it, and what the analysis would say."""
    responses = benchmark_inputs(Store.at(str(cli.lake)), ResponsesConfig(**rules), benchmark).responses
    return dict(zip(responses.models, responses.model_means, strict=True)), " ".join(responses.cautions)


def test_the_first_release_s_logs_gain_their_setups_and_no_rows(cli, engine, tmp_path):
    shutil.unpack_archive(RELEASES / "1/log-lake.tar.xz", tmp_path / "old", filter="data")
    cli.lake = tmp_path / "old/lake"
    before = cli.rows(ROWS)
    assert {row["setup"] for row in before} == {None}

    # A new setup comes with them, for the same key in a table and for the same task in a log.
    folder = tmp_path / "old/logs"
    (folder / "more.csv").write_text("benchmark,model,item,setup,score\ntable,m,a,hot,0\n")
    logs.lm_eval_run(folder / "a-later-run", [0], config={"gen_kwargs": "temperature=1"})
    again = cli("ingest", folder, "--json").json
    assert again["inserted"] == 2 and len(cli.rows(ROWS)) == len(before) + 2
    assert cli.rows("SELECT differs, score FROM model_setups WHERE model = 'org/m' ORDER BY ALL") == [
        {"differs": f"generation.temperature={temperature}", "score": score}
        for temperature, score in [(0.2, 1), (1, 0), (3, 0.5)]
    ]
    assert cli.value("SELECT count(*) FROM harness_runs WHERE setup IS NULL") == 6
    assert cli("ingest", folder, "--force", "--json").json["unchanged"] == len(before) + 2

    assert cli("ingest", "--undo", again["ingest_id"]).status == 0
    assert cli.rows(ROWS) == before


def test_errors_and_setups_count_as_the_user_chooses(cli, tmp_path, write):
    def log(name, model, values, temperature, samples=()):
        header, rows = logs.inspect_parts(values, model)
        header["eval"] |= {"task_id": name, "model_generate_config": {"temperature": temperature}}
        for row, more in zip(rows, samples, strict=False):
            row |= more
        return logs.dump(tmp_path / f"logs/{name}.json", header | {"samples": rows})

    errored = {"error": {"message": "Fell over."}, "scores": None, "total_time": 9}
    cold = log("cold", "m", [1, 0, 1, 1], 0, [errored, {"limit": {"type": "time"}}])
    log("hot", "m", [0, 0], 1)
    log("other", "n", [1, 0, 0, 0], 0)
    log("broken", "o", [1], 0, [errored])
    first = cli("ingest", tmp_path / "logs", "--models", write("models.csv", "model,family\nm,finch\n"))
    assert "m on quiz: temperature=0 | temperature=1" in first.err
    assert cli.rows("SELECT item, status, seconds, source FROM unscored WHERE model = 'm'") == [
        {"item": "0", "status": "errored", "seconds": 9, "source": f"{cold}:1"}
    ]
    assert cli.value("SELECT source FROM responses WHERE status = 'timed out'") == f"{cold}:2"

    means, said = analysed(cli, "quiz")
    assert (
        means["m"] == pytest.approx(2 / 3) and "1 errored, 1 timed out. Counted with a score: 1; as missing: 1" in said
    )
    assert "all their responses went wrong: o." in said
    assert analysed(cli, "quiz", errors="wrong")[0]["m"] == 0.5
    assert analysed(cli, "quiz", errors="missing", prefer="temperature=0")[0]["m"] == 1
    entrants = benchmark_inputs(Store.at(str(cli.lake)), ResponsesConfig(setups="each"), "quiz")
    assert entrants.known("family").to_dict() == {"m [temperature=0]": "finch", "m [temperature=1]": "finch"}

    compared = cli("compare", "n", "m", "--errors", "wrong", "--json")
    assert compared.json["benchmarks"][0]["difference"] == 0.25 and "temperature=0 (not temperature=1)" in compared.err
    for flags, score in [((), 2 / 3), (("--errors", "wrong"), 0.5)]:
        assert cli("run", "calibration", *flags, "--set", "mlflow.plots=false", "--json").json["fitted"] == 1
        assert itemlake.Lake(cli.lake).table("abilities").query("model == 'm'")[
            "observed_score"
        ].item() == pytest.approx(score)
    assert "2 errored, 1 timed out. Counted with a score: 3" in cli.value("SELECT reason FROM current_fits")

    # Its owner invalidates a sample whose score the lake already has.
    edited = json.loads(cold.read_text())
    edited["samples"][3]["invalidation"] = {"reason": "The sandbox was down."}
    cli("ingest", logs.dump(cold, edited))
    means, said = analysed(cli, "quiz", prefer="temperature=0")
    assert means["m"] == 0.5 and "1 errored, 1 invalidated, 1 timed out" in said


def test_a_log_that_the_lake_holds_as_a_table_is_not_added_a_second_time(cli, tmp_path):
    path = more_logs.mt_bench(tmp_path, [(1, 8)])
    as_table = cli("ingest", path, "--format", "jsonl", "--scale", "1:10", "--json").json
    refused = cli("ingest", path, "--dry-run")
    assert refused.status == 2 and f"--undo {as_table['ingest_id'][:8]}" in refused.err
    cli("ingest", "--undo", as_table["ingest_id"])
    assert cli("ingest", path, "--dry-run", "--json").json["accepted"] == 1
