"""The two engines of the ingest, and the choice between them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from pyarrow.dataset import scalar

from itemlake.config import load_config
from itemlake.errors import BadInput
from itemlake.lake import engines
from itemlake.lake.history import all_ingests
from itemlake.lake.ingest import ingest, job
from itemlake.lake.ingest.undo import undo
from itemlake.lake.record_files import Excerpt
from itemlake.lake.snapshots import INGESTED_TABLES
from itemlake.lake.store import Store
from itemlake.sources.options import ReadOptions

SCORES = "benchmark,model,item,setup,score,attempts,answer,cost"
VOTES = "benchmark,model_a,model_b,winner,length_a,time"


def rows_of(header, *columns):
    row = st.tuples(*map(st.sampled_from, columns)).map(",".join)
    return st.lists(row, min_size=3, max_size=14).map(lambda rows: "\n".join([header, *rows]))


# So few values that keys collide: within a file, and with the lake. A score of 7 is bad, and an empty one is missing.
scores = rows_of(
    SCORES,
    ["a", "b/é"],
    "mn",
    "12",
    ["", "hot", "cold"],
    [*"0011", "", "7"],
    ["", "", "2"],
    ["", "A", "B"],
    ["", "0.5"],
)
votes = rows_of(VOTES, "a", "m", "no", ["a", "b", "tie", "", "x"], ["", "10"], ["", "2025-01-01"])
# A file's text, or which of the earlier ingests to take back.
steps = st.lists(
    st.tuples(st.one_of(scores, scores, scores, votes, st.integers(0, 3)), st.booleans()), min_size=3, max_size=4
)


def settings_for(lake, engine):
    return load_config(lake=str(lake), settings={"ingest.engine": engine, "ingest.max_bad": 1})


def lake_of_the_first_release(folder):
    """It stored no setups."""
    (folder / "old.csv").write_text(f"{SCORES}\na,m,1,,1,,A,\na,m,2,,0,,,\na,n,1,,0,,,\n")
    ingest(settings_for(folder / "mixed", "local"), [folder / "old.csv"], ReadOptions())
    stored = Excerpt.of(Store.at(str(folder / "mixed")), "responses", ["a"], scalar(True))
    place = stored.rows.column_names.index("setup")
    stored.replace(np.ones(3, bool), stored.rows.set_column(place, "setup", pa.nulls(3, pa.string())))


def take(step, path, lake, engine):
    config = settings_for(lake, engine)
    try:
        if isinstance(step, int):
            history = all_ingests(Store.at(str(lake)))[1:] or [None]
            report = history[0] and undo(config, history[step % len(history)].ingest_id)
            return report and (report.removed, report.restored)
        report = ingest(config, [path], ReadOptions())
        return report.counts, report.causes, report.notes
    except BadInput as refusal:
        return str(refusal)


def contents(lake):
    """Every table that an ingest writes, with each ingest's number for its id."""
    store = Store.at(str(lake))
    numbers = {row.ingest_id: number for number, row in enumerate(all_ingests(store))}
    found = {}
    for name in (*INGESTED_TABLES, "ingests"):
        rows = store.dataset(name).to_table().to_pylist()
        for row in rows:
            row.update({key: numbers.get(row[key]) for key in ("ingest_id", "undoes") if key in row})
            if name == "quarantine":
                row["record"] = json.loads(row["record"])
            if name == "ingests":
                row["validation"] = sorted(map(str, json.loads(row["validation"] or "{}").get("results", ())))
                # Spark may take two commits for what is one here.
                del row["time"], row["versions"], row["versions_before"], row["responses_version"]
        found[name] = sorted(rows, key=repr)
    return found


@settings(max_examples=int(os.environ.get("ENGINE_EXAMPLES", 2)), phases=[Phase.explicit, Phase.generate])
@given(steps)
@example(
    [
        (f"{SCORES}\na,m,1,hot,1,,,\na,m,1,cold,0,,,\na,m,2,,0,,B,\na,m,2,,0,,A,\na,n,2,,0,,,\na,n,2,,1,,,", True),
        (f"{SCORES}\na,m,1,cold,1,,,\na,n,1,hot,0,,,0.5", False),
        (0, True),
    ]
)
def test_any_sequence_gives_the_same_tables_whichever_engine_takes_each_step(steps):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lake_of_the_first_release(folder)
        shutil.copytree(folder / "mixed", folder / "local")
        for number, (step, on_spark) in enumerate(steps):
            # Votes are known by their file, so a later version of it replaces them.
            path = folder / ("votes.csv" if str(step).startswith(VOTES) else f"{number}.csv")
            path.write_text(str(step))
            engine = "spark" if on_spark or number == 0 else "local"
            assert take(step, path, folder / "mixed", engine) == take(step, path, folder / "local", "local")
            assert contents(folder / "mixed") == contents(folder / "local")


def test_auto_chooses_by_the_size_of_the_batch_and_of_what_it_touches(cli, write, monkeypatch):
    def starts_spark(benchmark, model):
        path = write(
            f"{benchmark}{model}.csv", f"benchmark,model,item,score\n{benchmark},{model},1,1\n{benchmark},{model},2,0\n"
        )
        finished = cli("ingest", path, "--json")
        assert finished.json["inserted"] == 2
        return "Starting Spark" in finished.err

    monkeypatch.setattr(engines, "_MOST_STORED_ROWS", 1)
    assert [starts_spark("a", "m"), starts_spark("b", "m"), starts_spark("a", "n")] == [False, False, True]
    monkeypatch.setattr(job, "MOST_LOCAL_RECORDS", 1)
    assert starts_spark("c", "m")
    assert not engines.may_write_locally(load_config(settings={"spark.master": None}))


def test_a_newcomer_needs_no_java_until_spark_is_wanted(tmp_path, write):
    path = write(
        "logs/r.csv",
        "model,item,score\n" + "".join(f"{m},{i},{int(i < 9 + 8 * m)}\n" for m in (0, 1) for i in range(30)),
    )
    bare = {"PATH": str(tmp_path), "HOME": str(tmp_path), "ITEMLAKE_CACHE": str(tmp_path), "COLUMNS": "70"}

    def run(*arguments):
        command = [sys.executable, "-m", "itemlake", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)

    done = run("pipeline", "logs", "--text")
    assert done.returncode == 0 and "Starting" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    assert "Every model fails 13 items" in done.stdout and done.stdout.count("More models") == 1
    assert "Skipped" not in done.stdout + done.stderr and (tmp_path / "report/index.html").exists()
    fits = Store.at(str(tmp_path / "lake")).frame("fits")
    assert fits["mlflow_run_id"].nunique() == len(fits) and list(tmp_path.glob("lake/mlflow/**/scores.png"))

    refused = run("ingest", path, "--force", "--engine", "spark")
    assert refused.returncode == 1 and "itemlake setup" in refused.stderr


@pytest.mark.parametrize("command", ["ingest", "run"])
def test_an_unknown_engine_is_refused(cli, command):
    refused = cli(command, "calibration", "--engine", "hadoop")
    assert refused.status == 2 and "engine cannot be 'hadoop'" in refused.err
