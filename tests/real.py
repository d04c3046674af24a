"""The real data sets, read in place."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

from itemlake.measure.backtest import backtest_data
from tests.report import REAL_DATA


def table(name, kind="responses", **where):
    path = REAL_DATA / name / f"{kind}.{'csv' if kind == 'models' else 'parquet'}"
    if not path.exists():
        return None
    frame = pd.read_csv(path) if kind == "models" else pd.read_parquet(path)
    for column, value in where.items():
        frame = frame[frame[column] == value]
    return frame


@dataclass(frozen=True)
class Benchmark:
    """One real matrix of scores from 0 to 1, with the tables that describe it."""

    name: str
    frame: pd.DataFrame
    models: pd.DataFrame | None
    items: pd.DataFrame | None


# By a short name: the data set, and the rows of it to take.
BENCHMARKS = {
    "ifeval": ("openllm-v2-items", {"benchmark": "ifeval"}),
    "arc": ("openllm-v2-items", {"benchmark": "arc_challenge"}),
    "math-hard": ("openllm-v2-items", {"benchmark": "math_hard"}),
    "musr": ("openllm-v2-items", {"benchmark": "musr"}),
    "swebench": ("swebench-verified", {}),
    "helm-mmlu": ("helm-lite", {"benchmark": "mmlu"}),
    "helm-gsm8k": ("helm-lite", {"benchmark": "gsm8k"}),
    "helm-math": ("helm-lite", {"benchmark": "math"}),
    "helm-medqa": ("helm-lite", {"benchmark": "medqa"}),
    "helm-openbookqa": ("helm-lite", {"benchmark": "openbookqa"}),
    "helm-pooled": ("helm-lite", {}),
    "mmlu-pro": ("mmlu-pro", {}),
    "mmlu-redux": ("mmlu-redux", {}),
    "terminal-bench": ("terminal-bench-2", {}),
    "openhands-swe": ("openhands-costs", {"benchmark": "openhands_swe_bench"}),
    "openhands-swt": ("openhands-costs", {"benchmark": "openhands_swt_bench"}),
    "openhands-gaia": ("openhands-costs", {"benchmark": "openhands_gaia"}),
    "bbh-subtasks": ("openllm-subtasks", {"benchmark": "bbh"}),
    "mmlu-subtasks": ("openllm-subtasks", {"benchmark": "mmlu"}),
    "pythia": ("pythia-checkpoints", {"metric": "acc"}),
    "openllm-v1": ("openllm-v1-totals", {}),
    "epoch-sparse": ("epoch-sparse", {}),
    "epoch-index": ("epoch-index", {}),
}


def benchmark(name):
    """None where the data are absent. Several benchmarks are pooled, each as a subtask."""
    folder, where = BENCHMARKS[name]
    frame = table(folder, **where)
    if frame is None:
        return None
    items = table(folder, "items")
    if frame["benchmark"].nunique() > 1:
        source = frame["benchmark"].astype(str)
        frame = frame.assign(item=source + "/" + frame["item"].astype(str), subtask=source)
        items = frame[["item", "subtask"]].drop_duplicates()
    elif items is not None:
        items = items[items["benchmark"] == frame["benchmark"].iloc[0]].drop(columns="benchmark")
    columns = [column for column in ("model", "item", "score", "attempts", "answer") if column in frame]
    return Benchmark(name, frame[columns].reset_index(drop=True), table(folder, "models"), items)


@cache
def prepared(name):
    """As the backtests take it. None where the data are absent."""
    found = benchmark(name)
    return None if found is None else backtest_data(found.frame, found.models, found.items)
