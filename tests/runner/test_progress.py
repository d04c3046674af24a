"""Each part of progress runs where its columns are, and nowhere else."""

import pandas as pd

from tests import simulated_progress as simulated


def ingest(cli, tmp_path, name, frame, **tables):
    flags = []
    for table, rows in {"responses": frame, **tables}.items():
        # As a spreadsheet saves them where the decimal mark is a comma.
        rows.round(4).to_csv(tmp_path / f"{table}.csv", index=False, sep=";", decimal=",", float_format="%.4f")
        flags += [f"--{table}", tmp_path / f"{table}.csv"]
    done = cli("ingest", *flags[1:], "--benchmark", name)
    assert done.status == 0, done.err


def renamed(rows, prefix):
    return rows.assign(model=prefix + rows["model"])


def test_each_part_runs_only_where_its_columns_are(cli, tmp_path):
    totals, timed = simulated.totals(0, models=30, benchmarks=5), simulated.timed(0, models=6, each=5)
    costs = renamed(simulated.priced(0, items=40).frame, "p")
    ingest(cli, tmp_path, "published", totals.frame, models=totals.models)
    ingest(cli, tmp_path, "timed", renamed(timed.frame, "t"), items=timed.items)
    ingest(cli, tmp_path, "priced", costs.drop(columns="cost"))
    arguments = ("run", "progress", "--json", "--set", "mlflow.plots=false")
    assert cli(*arguments).json == {"fitted": 3, "reused": 0, "skipped": 0, "failed": 0}
    parts = {row["cohort"]: row["benchmark"] for row in cli.rows("FROM current_fits")}
    assert parts == {"index": "all benchmarks", "life": "published", "horizons": "timed"}
    assert cli.value("SELECT count(*) FROM index_benchmarks JOIN benchmark_life USING (benchmark)") == 5
    assert cli.value("SELECT count(DISTINCT benchmark) FROM benchmark_history") == 5
    assert cli.value("SELECT count(*) FROM benchmark_health") == 2

    # Costs that are filled in later change no score, and still reach the frontier.
    ingest(cli, tmp_path, "priced", costs.assign(cost=costs["cost"].where(costs["model"] != "p4")))
    assert cli(*arguments).json["fitted"] == 1
    ingest(cli, tmp_path, "priced", costs)
    assert cli(*arguments).json == {"fitted": 1, "reused": 3, "skipped": 0, "failed": 0}
    assert cli.value("SELECT min(cost_coverage) FROM cost_frontier") == 1

    assert cli("report", "--output", tmp_path / "report").status == 0
    page = min((tmp_path / "report/itemlake-data").glob("capability-index-*.js"), key=lambda path: len(path.name))
    assert "on the capability index" in page.read_text() or "leads the capability index" in page.read_text()


def test_an_analysis_of_items_sees_each_training_run_once(cli, tmp_path):
    world = simulated.training(0, final=(-1, -0.5, 0, 0.5, 1, 1.5), steps=7, items=45)
    names = dict(
        zip(world.models["model"], world.models["lineage"] + "@step" + world.models["step"].astype(str), strict=True)
    )
    models = pd.DataFrame({"model": names.values(), "step": world.models["step"]})
    ingest(cli, tmp_path, "runs", world.frame.replace({"model": names}), models=models)
    assert cli("run", "audit", "lineages", "progress", "--json", "--set", "mlflow.plots=false").json["fitted"] == 3
    assert cli.value("SELECT n_models FROM benchmark_audit") == 6
    assert "36 of the checkpoints" in cli.value("SELECT reason FROM fits WHERE analysis = 'audit'")
    assert cli.rows("SELECT count(*) AS n, count(DISTINCT lineage) AS runs FROM model_lineages") == [
        {"n": 42, "runs": 6}
    ]
    assert cli.value("SELECT count(*) FROM training_abilities") == 42
