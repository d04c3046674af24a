"""Whole runs, beside the first release on copies of the same lake. It needs the project's git history."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import itemlake
from tests.benchmarks.measuring import watched
from tests.benchmarks.operations import MAIN, simulate
from tests.processes import ITEMLAKE
from tests.report import REAL_DATA, print_header, print_row

COMMIT = "fcb9370"
DATA_SETS = ("swebench-verified", "mmlu-redux", "openllm-v2-items", "hanna-judges", "llmfao-preferences")
ITS_ANALYSES = (
    *MAIN,
    *("anomalies", "audit", "dimensions", "joint", "judges", "prediction", "preferences", "reliability", "subsets"),
)


@contextmanager
def scratch_with_release():
    """A folder, and the environment in which `itemlake` is the first release."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", COMMIT, "lib", "conf", "schemas"], check=True, capture_output=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
        yield Path(folder), os.environ | {"PYTHONPATH": f"{folder}/lib"}


def ingest_real(lake):
    for name in DATA_SETS:
        folder = REAL_DATA / name
        flags = ["--scale", "1:5"] if name == "hanna-judges" else []
        for flag, file in (("--items", folder / "items.parquet"), ("--models", folder / "models.csv")):
            flags += [flag, file] if file.exists() else []
        rows = folder / ("preferences.parquet" if "preferences" in name else "responses.parquet")
        command = [*ITEMLAKE, "ingest", rows, *flags, "--engine", "local", "--lake", lake]
        subprocess.run(command, check=True, capture_output=True)


def race(name, lake, first_release, *arguments):
    """Prints a row, and gives the seconds that each release's fits took, by analysis."""
    times, peaks, counts, by_analysis = [], [], [], []
    for number, environment in enumerate((first_release, None)):
        copy = shutil.copytree(lake, f"{lake}-{number}")
        seconds, peak, result = watched([*ITEMLAKE, "run", *arguments, "--json", "--lake", copy], environment)
        times.append(seconds)
        peaks.append(f"{peak:.1f} GB")
        counts.append(json.dumps(result))
        by_analysis.append(itemlake.Lake(copy).table("fits").groupby("analysis")["seconds"].sum())
    print_row(name, *(f"{seconds:.0f} s" for seconds in times), f"{times[0] / times[1]:.1f}", *peaks, *counts)
    return by_analysis


def _print_header():
    print_header("run", COMMIT, "now", "speed-up", "peak memory then", "now", "fits then", "now")


def real():
    with scratch_with_release() as (folder, first_release):
        ingest_real(folder / "lake")
        _print_header()
        then, now = race("five real data sets", folder / "lake", first_release, *ITS_ANALYSES)
    print_header("task-seconds", COMMIT, "now")
    for name in then.sort_values(ascending=False).index:
        print_row(name, f"{then[name]:.1f}", f"{now[name]:.1f}")


def simulated():
    with scratch_with_release() as (folder, first_release):
        _print_header()
        source = simulate(folder / "large", 64, 250, 625).parent
        watched([*ITEMLAKE, "ingest", source, "--json", "--lake", folder / "a"])
        race("four analyses of 10 million responses", folder / "a", first_release, *MAIN)
        source = simulate(folder / "small", 200, 20, 50, metadata=False)
        watched([*ITEMLAKE, "ingest", source, "--json", "--lake", folder / "b"])
        race("200 small calibrations", folder / "b", first_release, "calibration", "--set", "kind=2pl")
