"""Ingest of many small lm-eval logs, beside parsing the same lines with the json module."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.measuring import timed, watched
from tests.report import print_header, print_row
from tests.sources.logs import lm_eval

SAMPLES, TASKS = 500, 20


def parse_all(folder):
    return sum(bool(json.loads(line)) for path in folder.rglob("*.jsonl") for line in path.read_text().splitlines())


def main():
    print_header("log files", "responses", "ingest", "peak memory", "json.loads alone")
    random = np.random.default_rng(0)
    for files in (20, 500, 1000, 2000):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "logs")
            for number in range(files):
                scores = random.integers(2, size=SAMPLES).tolist()
                lm_eval(folder / str(number), scores, f"sim-{number // TASKS}", f"task{number % TASKS}")
            command = [sys.executable, "-m", "itemlake", "ingest", folder, "--json", "--lake", Path(scratch, "lake")]
            seconds, peak, counts = watched(command)
            bare = timed(lambda folder=folder: parse_all(folder))[0]
            print_row(f"{files:,}", f"{counts['inserted']:,}", f"{seconds:.0f} s", f"{peak:.1f} GB", f"{bare:.1f} s")
