"""REML beside lme4, where Rscript is on the path, and five million ratings."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from itemlake import generalizability
from tests.benchmarks.measuring import in_fresh_process, timed
from tests.real import table
from tests.reference import output_of
from tests.report import print_header, print_row
from tests.simulated_judging import COMPONENTS, crossed_study

FACETS = ["item", "judge"]


def lme4_seconds(rows, components):
    if shutil.which("Rscript") is None:
        return np.nan
    formula = "score ~ " + " + ".join(f"(1 | {name})" for name in components if name != "residual")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        rows.to_csv(file.name, index=False)
        command = ["Rscript", Path(__file__).with_name("lmer.R"), file.name, formula]
        return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)


def hanna():
    print_header("hanna-judges, median of 6 metrics", "ratings", "itemlake", "lme4", "speed-up", "largest difference")
    frame = table("hanna-judges")
    once = frame[frame["condition"].isin(["human", "prompt-1"])]
    for name, key, whole in (
        ("every prompt, 8 components", "hanna", frame),
        ("one prompt, 7", "hanna_first_prompt", once),
    ):
        times, differences = [], []
        for metric, rows in whole.groupby("metric"):
            seconds, result = timed(lambda rows=rows: generalizability(rows, FACETS), 3)
            found, expected = result.components.set_index("component")["variance"], output_of("lme4")[key][metric]
            differences += [abs(found[one] - value) / max(value, 1e-6) for one, value in expected.items()]
            times.append([seconds, lme4_seconds(rows, expected)])
        ours, theirs = np.median(times, axis=0)
        print_row(
            name,
            f"{len(rows):,}",
            f"{ours:.2f} s",
            f"{theirs:.1f} s",
            f"{theirs / ours:.0f}",
            f"{max(differences):.2%}",
        )


def large(sizes):
    frame = crossed_study(0, 0.1, **sizes)
    seconds, result = timed(lambda: generalizability(frame, list(sizes)[1:]))
    found = result.components.set_index("component")["variance"]
    return len(frame), seconds, result.diagnostics["method"], abs(found["model:item"] / COMPONENTS["model:item"] - 1)


def main():
    hanna()
    print_header("simulated, 10% missing", "ratings", "time", "peak memory", "method", "error in model:item")
    for sizes in ({"model": 112, "item": 10_000, "judge": 5}, {"model": 112, "item": 2500, "judge": 5, "condition": 4}):
        count, seconds, method, error, peak = in_fresh_process(large, sizes)
        name = " × ".join(f"{size:,} {facet}s" for facet, size in sizes.items())
        print_row(name, f"{count:,}", f"{seconds:.0f} s", f"{peak:.1f} GB", method, f"{error:.1%}")
