"""The real Inspect, with a mock model that replays a held-out model's answers.

Those are a real model's on SWE-bench Verified where the real data are present, and simulated otherwise.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import inspect_ai
import pandas as pd
import pytest
from inspect_ai.log import read_eval_log

import itemlake
from tests import real
from tests.harness import replay
from tests.simulated import tidy, two_pl


@dataclass(frozen=True)
class Setting:
    folder: Path
    known: pd.DataFrame
    scores: pd.Series
    # A model that is about 20 points weaker.
    baseline: pd.Series

    @property
    def saved(self):
        return self.folder / "bench.npz"


@pytest.fixture(scope="module")
def setting(tmp_path_factory):
    rows = real.table("swebench-verified")
    rows = (tidy(two_pl(100, 500, 0).scores) if rows is None else rows)[["model", "item", "score"]]
    rows = rows.astype({"model": str, "item": str, "score": float})
    wide = rows.pivot(index="item", columns="model", values="score")
    means = wide.mean().sort_values()
    held_out = means.index[-3]
    weaker = (means - means[held_out] + 0.2).abs().idxmin()
    known = rows[rows["model"] != held_out].assign(
        benchmark="bench", metric="match", text="Solve " + rows["item"], key="yes"
    )
    made = Setting(tmp_path_factory.mktemp("inspect"), known, wide[held_out], wide[weaker])
    itemlake.calibrate(known, "2pl").save(made.saved)
    made.scores.to_json(made.folder / "scores.json")
    return made


@pytest.fixture(autouse=True)
def offline(setting, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {
        "REPLAYED": setting.folder / "scores.json",
        "XDG_DATA_HOME": tmp_path,
        "INSPECT_DISPLAY": "none",
    }.items():
        monkeypatch.setenv(name, str(value))
    for record in (replay.ASKED, replay.MISHAPS):
        record.clear()


def evaluated(task, model="replay/m", **how):
    logs = inspect_ai.eval(task, model=model, display="none", **how)
    return logs[0] if len(logs) == 1 else logs


def metrics(log):
    return {name: metric.value for score in log.results.scores for name, metric in score.metrics.items()}


async def fail():
    raise RuntimeError("The sandbox fell over.")


def as_without_inspect(setting, budget, in_flight=10):
    test = itemlake.AdaptiveTest(itemlake.load(setting.saved), budget=budget, items=setting.scores.index)
    waiting = [test.next() for _ in range(in_flight)]
    for item in waiting:
        test.record(item, setting.scores[item])
        if (another := test.next()) is not None:
            waiting.append(another)
    found = test.estimate
    return pytest.approx({"estimate": found.score, "low": found.low, "high": found.high, "items": budget})


def test_the_log_shows_the_estimate_and_no_analysis_takes_the_mean(setting, cli):
    log = evaluated(itemlake.harness.adaptive(replay.bench, setting.saved))
    shown = metrics(log)
    truth = setting.scores.mean()
    assert (
        log.status == "success" and shown == as_without_inspect(setting, 100) and shown["low"] < truth < shown["high"]
    )
    assert len(log.samples) == len(replay.ASKED) == 100 and replay.AT_ONCE["most"] > 3

    setting.known.to_parquet("known.parquet")
    assert cli("ingest", "known.parquet").status == cli("run", "calibration", "--set", "mlflow.plots=false").status == 0
    (placed,) = cli("pipeline", "logs", "--analysis", "comparison", "--analysis", "calibration").json["placements"]
    (stored,) = cli.rows("SELECT items_chosen, estimate, low, high, n_items FROM run_estimates")
    assert stored.pop("items_chosen") == "adaptive" and list(stored.values()) == pytest.approx(list(shown.values()))
    assert {name: placed[name] for name in stored} == pytest.approx(stored) and len(placed["neighbours"]) > 1
    assert (
        cli.value("SELECT score FROM model_setups WHERE model = 'replay/m' AND metric = 'match'") == shown["estimate"]
    )
    for table in ("model_scores", "leaderboard"):
        assert cli.value(f"SELECT count(*) FROM {table} WHERE model = 'replay/m'") == 0
    assert f"replay/m scores {shown['estimate']:.3f}" in cli.value(
        "SELECT first(reason) FROM current_fits WHERE metric = 'match'"
    )
    assert cli("score", "logs", "--calibration", setting.saved, "--json").json[0]["estimate"] == pytest.approx(
        shown["estimate"]
    )
    refused = cli("compare", setting.known["model"].iloc[0], "replay/m")
    assert refused.status == 1 and "items were chosen as they ran" in refused.err
    with pytest.raises(itemlake.InsufficientData, match="By its own estimate"):
        itemlake.compare_models(itemlake.read("logs").query("metric == 'match'"))


def test_an_error_widens_the_interval_and_one_task_serves_several_models(setting):
    task = itemlake.harness.adaptive(replay.bench(), itemlake.load(setting.saved), budget=30, scorer="includes")
    same, opposite = evaluated(task, ["replay/m", "replay/opposite"])
    assert metrics(same) == as_without_inspect(setting, 30) and metrics(opposite)["estimate"] < 0.5
    assert [score.name for score in same.results.scores if score.metrics] == ["includes"]

    replay.ASKED.clear()
    replay.MISHAPS[30] = fail
    log = evaluated(task, fail_on_error=False)
    assert sum(sample.error is not None for sample in log.samples) == 1
    assert metrics(log)["high"] - metrics(log)["low"] > metrics(same)["high"] - metrics(same)["low"]


def test_a_retry_after_an_error_runs_the_same_items_and_repeats_few(setting):
    replay.MISHAPS[25] = fail
    task = itemlake.harness.adaptive(replay.bench(), setting.saved, budget=40)
    succeeded, (log,) = inspect_ai.eval_set(task, "logs", model="replay/m", retry_wait=0.01, display="none")
    assert succeeded and not replay.MISHAPS and metrics(log) == as_without_inspect(setting, 40)
    assert replay.ASKED.total() <= 40 + 10


def test_epochs_are_averaged_and_a_width_stops_the_run(setting):
    task = inspect_ai.task_with(replay.bench(), epochs=2)
    shown = metrics(evaluated(itemlake.harness.adaptive(task, setting.saved, width=0.2, in_flight=3)))
    assert shown["high"] - shown["low"] <= 0.2 and 30 <= shown["items"] < 70 and set(replay.ASKED.values()) == {2}


def test_until_decided_stops_early_and_is_ingested_by_the_hook(setting, cli, monkeypatch):
    monkeypatch.setenv("ITEMLAKE_INGEST_TO", str(cli.lake))
    setting.baseline.rename("score").reset_index().assign(model="old").to_csv("old.csv", index=False)
    shown = metrics(evaluated(itemlake.harness.until_decided(replay.bench(), "old.csv")))
    assert shown["better"] == 1 and 0 < shown["low"] < (setting.scores - setting.baseline).mean() < shown["high"]
    assert shown["items"] == len(replay.ASKED) < 200
    assert cli.rows("SELECT items_chosen, verdict FROM run_estimates") == [
        {"items_chosen": "until-decided", "verdict": "better"}
    ]
    assert cli.value("SELECT count(score) FROM model_setups") == 0


def test_a_hook_that_fails_fails_nothing(monkeypatch, write):
    monkeypatch.setenv("ITEMLAKE_INGEST_TO", str(write("a file", "")))
    assert evaluated(replay.bench(), limit=3).status == "success"


def test_items_that_no_longer_match_give_warnings(setting):
    task = replay.bench()
    task.dataset[0].input = "Something else"
    task.dataset[1].id = "brand-new"
    with pytest.warns(UserWarning) as caught:
        itemlake.harness.adaptive(task, setting.saved)
    said = " ".join(str(warning.message) for warning in caught)
    assert all(text in said for text in ("1 items have another text", "brand-new", "1 of the calibration's items"))
    with pytest.raises(itemlake.BadInput, match="are not the baseline's"):
        itemlake.harness.until_decided(task, {"other": 1})


def test_inspect_runs_exactly_the_items_that_subset_writes(setting, cli):
    setting.known.to_parquet("known.parquet")
    cli("ingest", "known.parquet")
    flags = ("--size", "8", "--strategy", "stratified")
    chosen = cli("subset", "bench", *flags).out.split()
    log = evaluated(
        replay.bench(), sample_id=cli("subset", "bench", *flags, "--format", "inspect").out.strip().split(",")
    )
    assert sorted(sample.id for sample in log.samples) == sorted(chosen) and len(chosen) == 8
    compared = cli("compare", setting.known["model"].iloc[0], "logs", "--json").json["benchmarks"][0]
    assert compared["declared"] == compared["missing"] == 492 and compared["verdict"] != "incomplete"


# Inspect's own command, with the mock model at hand.
INSPECT = """
import os, signal, anyio
from inspect_ai._cli.main import main
from tests.harness import replay

async def interrupt():
    os.kill(os.getpid(), signal.SIGINT)
    await anyio.sleep(9)

if "STOP" in os.environ:
    # A shell's background job inherits an order to ignore the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    replay.MISHAPS[35] = interrupt
main()
"""


def test_a_run_from_the_command_line_is_interrupted_and_retried(setting, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    Path("tasks.py").write_text(Path(replay.__file__).read_text().replace('@modelapi(name="replay")', ""))
    wrapped = ["itemlake/adaptive", "-T", "task=tasks.py@bench", "-T", f"fit={setting.saved}", "-T", "budget=50"]
    run = {"capture_output": True, "text": True}
    first = subprocess.run(
        [sys.executable, "-c", INSPECT, "eval", *wrapped, "--model", "replay/m"], env=os.environ | {"STOP": "1"}, **run
    )
    assert Path("logs").exists(), first.stdout + first.stderr
    (stopped,) = map(read_eval_log, Path("logs").iterdir())
    assert stopped.status == "cancelled", first.stdout + first.stderr
    again = subprocess.run([sys.executable, "-c", INSPECT, "eval-retry", stopped.location], **run)
    log = read_eval_log(max(Path("logs").iterdir(), key=os.path.getmtime))
    assert log.status == "success" and metrics(log) == as_without_inspect(setting, 50), again.stdout + again.stderr
    kept = {sample.uuid for sample in stopped.samples} & {sample.uuid for sample in log.samples}
    assert len(kept) > 20 and set(itemlake.read(log.location)["benchmark"]) == {"bench"}
