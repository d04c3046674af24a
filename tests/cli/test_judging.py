import numpy as np
import pandas as pd
import pytest

import itemlake
from itemlake.tables import tables
from tests.simulated import tidy
from tests.simulated_judging import rated_by_categories, several_sources

ANALYSES = ("reliability", "preferences", "joint", "judges")


def test_judges_votes_and_trials_from_files_to_sql_and_a_ci_gate(cli, tmp_path, ray_cluster):
    data, _, battles, _ = several_sources(0)
    stories = rated_by_categories(0, items=40).replace({"judge": {0: "human"}})
    lengths = stories.drop_duplicates(["model", "item"]).assign(metric="length", score=lambda rows: rows["length"] + 10)
    tries = tidy(np.random.default_rng(0).binomial(4, np.linspace(0.1, 0.9, 90), (2, 90)) / 4).assign(attempts=4)
    settings = (
        tidy(np.array([[1.0] * 40, [0] * 12 + [1] * 28])).rename(columns={"model": "condition"}).assign(model="0")
    )
    files = {
        "quiz.csv": pd.concat(
            [data.assign(benchmark="quiz"), tries.assign(benchmark="tries"), settings.assign(benchmark="speed")]
        ),
        "stories.csv": pd.concat([stories.assign(metric="rating"), lengths])
        .drop(columns="length")
        .assign(benchmark="stories"),
        "votes.csv": battles.assign(
            benchmark="quiz", judge=battles.index % 2, time=pd.date_range("2025-01-01", periods=len(battles), freq="h")
        ),
    }
    for name, frame in files.items():
        frame.to_csv(tmp_path / name, index=False)
    ingested = cli("ingest", *(tmp_path / name for name in files), "--scale", "rating=1:5", "--scale", "length=0:20")
    assert ingested.status == 0, ingested.err
    chosen = ("--set", "joint.replicates=20", "--set", "judges.features=length", "--set", "ray.gpus_per_task=0")
    assert cli("run", *ANALYSES, *chosen, "--json").json["failed"] == 0
    for name, table in tables().items():
        if table.analysis in ANALYSES:
            assert cli.value(f"SELECT count(*) FROM {name}") > 0, name
    stored = pd.DataFrame(cli.rows("SELECT model, strength, se FROM ratings ORDER BY rank"))
    pd.testing.assert_frame_equal(stored, itemlake.rank_preferences(battles).ratings[list(stored)])
    assert "One judge" in cli.value("SELECT reason FROM fits WHERE analysis = 'judges' AND benchmark = 'quiz'")
    direct = itemlake.generalizability(stories, ["item", "judge"]).diagnostics["generalizability"]
    observed = "SELECT generalizability FROM study_designs WHERE metric = 'rating' AND kind = 'observed'"
    assert cli.value(observed) == pytest.approx(direct)

    means = data.groupby("model")["score"].mean()
    best, worst, gate = means.idxmax(), means.idxmin(), ("--benchmark", "quiz", "--fail-on-regression")
    assert cli("compare", worst, best, *gate, "--json").json["benchmarks"][0]["difference"] == pytest.approx(
        np.ptp(means)
    )
    failed = cli("compare", best, worst, *gate)
    assert failed.status == 1 and "McNemar" in failed.out and "significantly worse" in failed.err
    assert cli("compare", best, worst).status == 0 and "more would probably settle" in cli("compare", "0", "1").out
    (row,) = cli("compare", "0", "--conditions", "0", "1", "--json").json["benchmarks"]
    assert (row["benchmark"], row["lost"], row["verdict"]) == ("speed", 12, "worse")
    for arguments, message in [
        (("0", "1x"), "nearest names: 1"),
        (("0",), "two different"),
        (("0", "1", "--cluster", "p"), "'p'"),
    ]:
        refused = cli("compare", *arguments)
        assert refused.status == 2 and message in refused.err
