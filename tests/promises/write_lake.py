"""Writes a release's lake from simulated data, and records what that release reads from it.

Run it with the release installed: `python -m tests.promises.write_lake tests/promises/releases/FORMAT`.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import itemlake
from itemlake.offline import turn_telemetry_off
from tests.processes import ITEMLAKE
from tests.promises.lake_contents import digest
from tests.simulated import tidy, two_pl
from tests.simulated_judging import rated_by_categories, votes

# The lake and MLflow record where they were written, so the place says nothing of the machine.
FOLDER = Path(tempfile.gettempdir(), "released-lake")
LAKE = FOLDER / "lake"
QUIZ = two_pl(72, 40, 0, observed=0.95)
SETTINGS = {
    "mlflow": {"plots": False},
    "analyses": {
        "drift": {"by": ["family"], "permutations": 19},
        "subsets": {"sizes": ["10"]},
        "joint": {"replicates": 20},
        "prediction": {"kind": "2pl"},
        "judges": {"features": ["length"]},
    },
}


def quiz_rows(models):
    rows = tidy(QUIZ.scores).assign(benchmark="quiz")
    rows = rows[rows["model"].astype(int).isin(models)]
    return rows.assign(model="sim-" + rows["model"])


def write_inputs():
    """By name. `first` also has a bad record, and a model under its other spelling."""
    quiz = quiz_rows(range(70)).replace({"model": {"sim-3": "Sim 3"}})
    bad = pd.DataFrame([{"benchmark": "quiz", "model": "sim-0", "item": "spoilt", "score": "lots"}])
    tries = tidy(np.random.default_rng(0).binomial(4, np.linspace(0.1, 0.9, 30), (3, 30)) / 4)
    stories = rated_by_categories(0, models=6, items=20).replace({"judge": {0: "human"}})
    battles, _ = votes(0, models=8, count=400, prompts=20, strength=0.7 * QUIZ.theta[4:12])
    for side in ("model_a", "model_b"):
        battles[side] = "sim-" + (battles[side].astype(int) + 4).astype(str)
    times = pd.date_range("2025-01-01", periods=len(battles), freq="h")
    items = np.arange(40)
    mistake = quiz_rows([0, 71])
    files = {
        "first": pd.concat([quiz, bad, tries.assign(benchmark="tries", attempts=4)]),
        "stories": stories.drop(columns="length").assign(benchmark="stories", metric="rating"),
        "votes": battles.assign(benchmark="quiz", judge=battles.index % 2, time=times),
        "models": pd.DataFrame(
            {"model": [f"sim-{number}" for number in range(72)], "family": ["a", "b"] * 36, "released": "2025-01-15"}
        ),
        "items": pd.DataFrame({"benchmark": "quiz", "item": items, "subtask": items % 4, "steps": items % 7}),
        "aliases": pd.DataFrame({"alias": ["Sim 3"], "model": ["sim-3"]}),
        "mistake": mistake.assign(score=1 - mistake["score"]),
        "late": quiz_rows([70]),
        "new": quiz_rows([71]),
    }
    for name, rows in files.items():
        rows.to_csv(FOLDER / f"{name}.csv", index=False)
    (FOLDER / "settings.yaml").write_text(json.dumps(SETTINGS))


def command(line):
    arguments = [*ITEMLAKE, *line.split(), "--json", "--config", "settings.yaml"]
    return json.loads(subprocess.run(arguments, cwd=FOLDER, check=True, stdout=subprocess.PIPE).stdout)


def write_lake():
    metadata = "--models models.csv --items items.csv --aliases aliases.csv"
    command(f"ingest first.csv stories.csv votes.csv {metadata} --scale rating=1:5")
    command("run")
    command("ingest mistake.csv")
    command("run calibration")
    mistake = itemlake.Lake(LAKE).table("ingests").sort_values("time")["ingest_id"].iloc[-1]
    command(f"ingest --undo {mistake}")
    command("ingest late.csv")
    command("run")


def contents(as_of, names):
    lake = itemlake.Lake(LAKE, as_of=as_of)
    frames = {name: lake.table(name) for name in names}
    return {name: {"columns": list(frame), "digest": digest(frame)} for name, frame in frames.items()}


def answers():
    turn_telemetry_off()
    import mlflow

    lake = itemlake.Lake(LAKE)
    listed = lake.tables()
    histories = listed["name"][~listed["kind"].isin(["view", "lake"])] + "_history"
    first_calibration = lake.query("SELECT fit_id FROM fits WHERE analysis = 'calibration' ORDER BY time")["fit_id"][0]
    moments = [*lake.table("ingests").sort_values("time")["ingest_id"], first_calibration]
    new = pd.read_csv(FOLDER / "new.csv", dtype={"item": str})
    new[new["item"].isin(lake.table("item_subsets", "quiz")["item"])].to_csv(FOLDER / "form.csv", index=False)
    mlflow.set_tracking_uri(f"sqlite:///{LAKE}/mlflow/mlflow.db")
    model = mlflow.pyfunc.load_model("models:/itemlake.quiz.score/1")
    return {
        "now": contents(None, [*listed["name"], *histories]),
        "as_of": {moment: contents(moment, ["responses", "models", "abilities", "leaderboard"]) for moment in moments},
        "form_score": command("score form.csv --benchmark quiz"),
        "model_score": model.predict(new[["model", "item", "score"]]).to_dict("records"),
    }


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    FOLDER.mkdir()
    write_inputs()
    write_lake()
    (FOLDER / "answers.json").write_text(json.dumps(answers(), indent=1))
    shutil.make_archive(str(destination / "lake"), "xztar", FOLDER)
    shutil.rmtree(FOLDER)
