import json
import os
from itertools import count

import itemlake
from itemlake.lake import locks
from itemlake.lake.store import Store
from tests.processes import Killed
from tests.simulated import tidy, two_pl

HEADER = "benchmark,model,item,score\n"


def scores(cli):
    return {(row["model"], row["item"]): row["score"] for row in cli.rows("FROM responses")}


def test_files_already_ingested_are_skipped_unread_and_do_not_fight(cli, write, tmp_path):
    first = write("in/a.csv", HEADER + "b,m,1,1\nb,m,2,1\n")
    cli("ingest", first.parent)
    again = cli("ingest", first.parent, "--json")
    assert (again.json["read"], again.json["already_ingested"]) == (0, 1) and "Spark" not in again.err
    write("in/b.csv", HEADER + "b,m,1,0\n")
    assert cli("ingest", first.parent, "--json").json["replaced"] == 1
    assert cli("ingest", first.parent, "--json").json["already_ingested"] == 2
    assert cli("ingest", first, "--dry-run", "--force", "--json").json["read"] == 2
    assert cli("ingest", first, "--dry-run", "--benchmark", "other", "--json").json["read"] == 2
    # An ingest that never met the file has replaced its score, so naming it again restores that.
    cli("ingest", write("elsewhere.csv", HEADER + "b,m,2,0\n"))
    assert cli("ingest", first, "--json").json["replaced"] == 2


def test_undo_restores_what_was_replaced_and_keeps_what_came_later(cli, engine, write):
    def ingested(name, text):
        return cli("ingest", write(name, "benchmark,model,item,score,family\n" + text), "--json").json["ingest_id"]

    ingested("good.csv", "b,m,1,1,f\nb,m,2,1,f\n")
    mistake = ingested("wrong.csv", "b,m,1,0,g\nb,m,2,0,g\nb,typo,1,0,g\nb,n,1,0,h\nstray,m,1,1,g\n")
    later = ingested("later.csv", "b,m,2,0.5,\nb,n,2,1,\n")
    undone = cli("ingest", "--undo", mistake[:8], "--json").json
    assert (undone["removed"], undone["restored"]) == (3, 1)
    assert scores(cli) == {("m", "1"): 1, ("m", "2"): 0.5, ("n", "2"): 1}
    assert {row["model"]: row["family"] for row in cli.rows("FROM models")} == {"m": "f", "n": "h"}
    assert cli.value("SELECT benchmark FROM metrics") == "b"
    cli("ingest", "--undo", later)
    assert scores(cli) == {("m", "1"): 1, ("m", "2"): 1}
    for name, message in ((mistake, "already"), ("ffffffff", "No ingests"), (undone["ingest_id"], "itself an undo")):
        refused = cli("ingest", "--undo", name)
        assert refused.status == 2 and message in refused.err


def test_an_ingest_killed_at_any_write_shows_nothing_and_a_rerun_completes_it(cli, engine, write, monkeypatch):
    cli("ingest", write("old.csv", HEADER + "b,m,1,1\n"))
    new, real = write("new.csv", HEADER + "b,m,1,0\nb,n,1,1\n"), Store.committing
    for survived in count():
        calls = count()

        def dying(store, calls=calls, survived=survived):
            if next(calls) == 2 * survived:
                raise Killed
            return real(store)

        monkeypatch.setattr(Store, "committing", dying)
        try:
            counts = cli("ingest", new, "--json").json
            break
        except Killed:
            assert scores(cli) == {("m", "1"): 1} and cli.value("SELECT count(*) FROM models") == 1
    monkeypatch.setattr(Store, "committing", real)
    assert survived > 1 and (counts["inserted"], counts["replaced"]) == (1, 1)
    assert cli.value("SELECT count(*) FROM responses") == cli.value("SELECT count(*) FROM ingests") == 2


def test_increments_maintenance_and_withdrawal(cli, engine, write, tmp_path):
    for name in "ab":
        tidy(two_pl(12, 20, 0).scores).assign(benchmark=name).to_csv(tmp_path / f"{name}.csv", index=False)
    fit, store = ("run", "calibration", "--json", "--set", "mlflow.plots=false"), Store.at(str(cli.lake))

    def add(model):
        return cli("ingest", write(f"{model}.csv", HEADER + f"a,{model},1,1\n"), "--json").json["ingest_id"]

    cli("ingest", tmp_path / "a.csv", tmp_path / "b.csv")
    cli(*fit)
    before = store.data_files("responses")
    add("x")
    assert set(before["path"]) < set(store.data_files("responses")["path"])
    assert cli(*fit).json == {"fitted": 1, "reused": 1, "skipped": 0, "failed": 0}
    mistake = add("y")
    cli(*fit)
    assert cli("ingest", "--undo", mistake, "--json").json["withdrawn_fits"] == 1
    assert cli.value("SELECT list(DISTINCT benchmark) FROM abilities") == ["b"] and cli(*fit).json["fitted"] == 1

    store.append("abilities", [{"fit_id": "of a killed run"}])
    (stray := cli.lake / "responses/left-by-a-kill.parquet").write_text("half")
    whole = cli.rows("FROM responses ORDER BY ALL"), cli.rows("FROM leaderboard")
    counts = cli(
        "maintain",
        "--json",
        "--config",
        write("now.yaml", f"{{maintain: {{keep_days: 0}}, ingest: {{engine: {engine}}}}}"),
    ).json
    assert counts["dropped_result_rows"] == 1 and counts["compacted_files"] > 3 and not stray.exists()
    for kept in cli.rows("FROM fits WHERE status = 'ok'"):
        read = cli(
            "query",
            f"SELECT sum(score * 0 + 1) AS n FROM responses WHERE benchmark = '{kept['benchmark']}'",
            "--as-of",
            kept["fit_id"],
            "--format",
            "json",
        )
        assert read.json == [{"n": kept["n_rows"]}]
    counts = cli("maintain", "--json", "--config", write("few.yaml", "maintain: {keep_days: 0, keep_fits: 1}")).json
    assert counts["dropped_fits"] == 4 and counts["vacuumed_files"] > 0
    assert "files are gone" in cli("query", "SELECT sum(score) FROM responses", "--version", "responses=2").err
    assert (
        whole == (cli.rows("FROM responses ORDER BY ALL"), cli.rows("FROM leaderboard"))
        and cli(*fit).json["reused"] == 2
    )


def test_details_are_added_to_scores_that_the_lake_has_and_never_erased(cli, engine, write):
    def ingested(name, rows):
        counts = cli("ingest", write(name, "model,item,score,answer\n" + rows), "--json").json
        return [counts[outcome] for outcome in ("inserted", "replaced", "unchanged")], counts["ingest_id"]

    def answers():
        return cli.value("SELECT list(answer ORDER BY item) FROM responses")

    ingested("bare.csv", "m,1,1,\nm,2,0,\nm,3,0,\n")
    assert ingested("full.csv", "m,1,1,A\nm,2,0,\nm,2,0,B\nm,3,0,C\n")[0] == [0, 3, 0]
    assert answers() == ["A", "B", "C"]
    # An empty answer erases nothing, unless the score changes and so the old answer is no longer this one's.
    counts, last = ingested("mixed.csv", "m,1,1,\nm,2,0,D\nm,3,1,\n")
    assert counts == [0, 2, 1] and answers() == ["A", "D", None]
    cli("ingest", "--undo", last)
    assert answers() == ["A", "B", "C"]


def test_votes_gain_lengths_and_keep_their_times(cli, engine, write):
    cli("ingest", write("votes.csv", "model_a,model_b,winner,time\nm,n,a,2025-01-01\n"))
    again = cli("ingest", write("votes.csv", "model_a,model_b,winner,length_a,length_b\nm,n,a,10,20\n"), "--json")
    assert again.json["replaced"] == 1
    assert cli.rows("SELECT length_b, year(time) AS year FROM preferences") == [{"length_b": 20, "year": 2025}]


def test_read_keeps_a_detail_that_only_a_later_copy_states(write):
    rows = itemlake.read(write("r.csv", "model,item,score,answer\nm,1,0,\nm,1,0,C\nm,1,0,B\nm,2,1,\nm,2,1,\n"))
    assert rows["answer"].fillna("none").tolist() == ["B", "none"]


def test_a_dry_run_needs_no_right_to_write(first_lake, monkeypatch):
    # The tests may run as root, whom no permission stops.
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)
    new = first_lake.lake.parent / "new.csv"
    before = {path: path.stat().st_mtime_ns for path in first_lake.lake.rglob("*")}
    assert first_lake("ingest", new, "--dry-run", "--json").json["accepted"] == 39
    assert "is not writable" in first_lake("ingest", new).err
    assert {path: path.stat().st_mtime_ns for path in first_lake.lake.rglob("*")} == before


def test_a_newer_lake_and_a_second_writer_are_refused(cli, write):
    models = write("models.csv", "model,family\nm,f\n")
    assert cli("ingest", models).status == 0 and json.loads((cli.lake / "_itemlake.json").read_text()) == {"format": 1}
    with locks.exclusive(Store.at(str(cli.lake)), "ingest"):
        for refused in (cli("ingest", models), cli("maintain")):
            assert refused.status == 1 and "Another ingest" in refused.err
    (cli.lake / "_itemlake.json").write_text('{"format": 2}')
    for command in (("ingest", models), ("run",), ("query", "FROM models"), ("maintain",), ("report",)):
        refused = cli(*command)
        assert refused.status == 2 and "Upgrade itemlake" in refused.err


def test_the_pipeline_logs_json_and_fails_at_a_gate(cli, write, tmp_path):
    frame = tidy(two_pl(30, 40, 0).scores)
    frame.to_csv(tmp_path / "r.csv", index=False)
    cli("ingest", tmp_path / "r.csv")
    settings = write("c.yaml", "{gates: {reliability_fall: 0.05}, ray: {gpus_per_task: 0}, mlflow: {plots: false}}")
    job = ("pipeline", "--analysis", "reliability", "--output", tmp_path / "site", "--config", settings)
    summary = cli(*job, tmp_path / "r.csv").json
    assert (
        summary["ingest"]["already_ingested"] == summary["run"]["fitted"] == 1
        and (tmp_path / "site/index.html").exists()
    )

    frame.assign(
        score=frame["score"].where(frame.index % 3 == 0, frame["score"].sample(frac=1, random_state=0).to_numpy())
    ).to_csv(tmp_path / "r.csv", index=False)
    cli("ingest", tmp_path / "r.csv")
    gated, missing = cli(*job), cli(*job, tmp_path / "absent.csv", "--benchmark", "b")
    assert (gated.status, missing.status) == (3, 2) and json.loads(gated.out)["gates"][0]["gate"] == "reliability_fall"
    errors = [
        line for one in (gated, missing) for line in map(json.loads, one.err.splitlines()) if line["level"] == "error"
    ]
    assert "reliability fell" in errors[0]["message"] and "does not exist" in errors[1]["message"]
