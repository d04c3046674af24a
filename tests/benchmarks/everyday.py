"""Small work, as whole processes: each command beside the cluster's engines, or beside bare parsing."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from tests.benchmarks.measuring import timed
from tests.processes import ITEMLAKE
from tests.real import table
from tests.report import REAL_DATA, print_header, print_row
from tests.simulated import tidy
from tests.sources import logs

ITEMS, REPEATS = 10_000, 3
BARE_PARSING = "import json, pandas, pathlib; [json.loads(l) for p in pathlib.Path().rglob('*.jsonl') for l in open(p)]"


def seconds_of(folder, *command):
    return timed(lambda: subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True))[0]


def typical(folder, *command):
    return f"{median(seconds_of(folder, *command) for _ in range(REPEATS)):.1f} s"


def as_table(folder, scores):
    tidy(np.array([scores], dtype=float)).to_csv(folder / "scores.csv", index=False)


def comparing():
    print_header("two simulated runs of 10,000 items", "compare", "Python, pandas and json.loads alone")
    random = np.random.default_rng(0)
    for name, write in (
        ("lm-eval", logs.lm_eval),
        ("Inspect, .json", logs.inspect_json),
        ("Inspect, .eval", logs.inspect_zstd),
        ("CSV", as_table),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            baseline = random.integers(2, size=ITEMS)
            for side, scores in (("a", baseline), ("b", baseline ^ (random.random(ITEMS) < 0.15))):
                Path(scratch, side).mkdir()
                write(Path(scratch, side), scores.tolist())
            bare = typical(scratch, sys.executable, "-c", BARE_PARSING) if name == "lm-eval" else ""
            print_row(name, typical(scratch, *ITEMLAKE, "compare", "a", "b"), bare)


def engines():
    print_header("Terminal-Bench 2, 7,304 rows, into a new lake", "auto", "Spark and Ray", "ratio")
    source = REAL_DATA / "terminal-bench-2/responses.parquet"
    times = {"auto": [], "cluster": []}
    for _ in range(REPEATS):
        for name, (writer, fitter) in (("auto", ("auto", "auto")), ("cluster", ("spark", "ray"))):
            with tempfile.TemporaryDirectory() as scratch:
                ingest = seconds_of(scratch, *ITEMLAKE, "ingest", source, "--engine", writer)
                times[name].append((ingest, seconds_of(scratch, *ITEMLAKE, "run", "calibration", "--engine", fitter)))
    small, large = (np.median(times[name], axis=0) for name in ("auto", "cluster"))
    for step, one, other in zip(("ingest", "run calibration"), small, large, strict=True):
        print_row(step, f"{one:.1f} s", f"{other:.1f} s", f"{other / one:.1f}")


def placing():
    print_header("one new model", "calibrated models × items", "score")
    for name, rows in (
        ("SWE-bench Verified", table("swebench-verified")),
        ("IFEval", table("openllm-v2-items", benchmark="ifeval")),
        ("MMLU-Pro", table("mmlu-pro")),
    ):
        is_new = rows["model"] == rows["model"].value_counts().idxmax()
        with tempfile.TemporaryDirectory() as scratch:
            rows[~is_new].to_parquet(Path(scratch, "known.parquet"))
            rows[is_new].to_csv(Path(scratch, "new.csv"), index=False)
            seconds_of(scratch, *ITEMLAKE, "ingest", "known.parquet")
            seconds_of(scratch, *ITEMLAKE, "run", "calibration")
            size = f"{rows['model'].nunique() - 1:,} × {rows['item'].nunique():,}"
            print_row(name, size, typical(scratch, *ITEMLAKE, "score", "new.csv"))


def main():
    comparing()
    if REAL_DATA.is_dir():
        engines()
        placing()
