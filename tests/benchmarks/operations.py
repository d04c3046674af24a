"""The commands at scale, on simulated responses. Each time is a whole process, start-up included."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from playwright.sync_api import sync_playwright

import itemlake
from tests.benchmarks.measuring import timed, watched
from tests.processes import ITEMLAKE
from tests.report import print_header, print_row
from tests.simulated import two_pl

MAIN = ("calibration", "invariance", "drift", "missingness")


def simulate(folder, benchmarks, models, items, observed=1.0, metadata=True):
    """One CSV file of responses. Returns its path."""
    folder.mkdir(parents=True, exist_ok=True)
    names = pa.array([f"simulated/model-{number}" for number in range(models)])
    labels = pa.array([f"item-{number}" for number in range(items)])
    schema = pa.schema({"benchmark": pa.string(), "model": pa.string(), "item": pa.string(), "score": pa.int8()})
    with pyarrow.csv.CSVWriter(
        folder / "responses.csv", schema, write_options=pyarrow.csv.WriteOptions(quoting_style="none")
    ) as file:
        for number in range(benchmarks):
            scores = two_pl(models, items, number, observed=observed).scores
            rows, columns = np.nonzero(~np.isnan(scores))
            file.write(
                pa.table(
                    [
                        pa.repeat(f"b{number}", len(rows)),
                        names.take(rows),
                        labels.take(columns),
                        scores[rows, columns].astype(np.int8),
                    ],
                    schema=schema,
                )
            )
    if metadata:
        at = np.arange(models)
        released = np.where(at // 2 % 2, "2025-01-15", "2025-04-15")
        pd.DataFrame({"model": names.to_pylist(), "family": np.where(at % 2, "a", "b"), "released": released}).to_csv(
            folder / "models.csv", index=False
        )
        words = np.random.default_rng(0).integers(5000, size=(items, 50))
        described = pd.DataFrame({"item": labels.to_pylist(), "subtask": np.arange(items) % 10})
        described = (
            described.assign(text=[" ".join(f"word{n}" for n in row) for row in words])
            if benchmarks == 1
            else described
        )
        pd.concat(described.assign(benchmark=f"b{n}") for n in range(benchmarks)).to_csv(
            folder / "items.csv", index=False
        )
    return folder / "responses.csv"


def command(lake, *arguments):
    return watched([sys.executable, "-m", "itemlake", *arguments, "--lake", lake])


def ingest():
    print_header("rows", "ingest", "peak memory", "bare Spark (after start-up)", "the same with our concurrent writers")
    for models in (250, 2500):
        with tempfile.TemporaryDirectory() as scratch:
            source = simulate(Path(scratch), 64, models, 625, metadata=False)
            seconds, peak, counts = command(Path(scratch, "lake"), "ingest", source, "--json")
            bare = ["", ""]
            for at, writers in enumerate(("0", "100") if models == 250 else ()):
                whole, _, part = watched(
                    [sys.executable, "-m", "tests.benchmarks.bare_spark", source, Path(scratch, writers), writers]
                )
                bare[at] = f"{whole:.0f} s ({part:.0f} s)"
            print_row(f"{counts['inserted']:,}", f"{seconds:.0f} s", f"{peak:.1f} GB", *bare)


def jobs():
    print_header("case", "time", "peak memory", "result")

    def case(name, lake, *arguments):
        seconds, peak, result = command(lake, *arguments)
        print_row(name, f"{seconds:.1f} s", f"{peak:.1f} GB", result)
        return seconds

    with tempfile.TemporaryDirectory() as scratch:
        lake = Path(scratch, "large")
        command(lake, "ingest", simulate(Path(scratch, "a"), 64, 250, 625).parent, "--json")
        case("four analyses of 10 million responses", lake, "run", *MAIN, "--json")
        case("the same, with nothing new", lake, "run", *MAIN, "--json")
        case(
            "a query on one benchmark",
            lake,
            "query",
            "SELECT count(DISTINCT model) AS n, avg(score) AS mean FROM responses WHERE benchmark = 'b7'",
            "--format",
            "json",
        )
        case(
            "one benchmark's leaderboard",
            lake,
            "query",
            "SELECT model FROM leaderboard WHERE benchmark = 'b7' LIMIT 1",
            "--format",
            "json",
        )

        lake = Path(scratch, "small")
        command(lake, "ingest", simulate(Path(scratch, "b"), 200, 20, 50, metadata=False), "--json")
        bare = shutil.copytree(lake, Path(scratch, "bare"))
        frames = [rows for _, rows in itemlake.Lake(lake).table("responses").groupby("benchmark")]
        alone = timed(lambda: [itemlake.calibrate(rows, "2pl", holdout=True) for rows in frames])[0]
        print_row("200 small fits in one process", f"{alone:.1f} s", "", "")
        for name, where, plots in (("as a job", lake, "true"), ("as a job with no plots", bare, "false")):
            seconds = case(
                name, where, "run", "calibration", "--set", "kind=2pl", "--set", f"mlflow.plots={plots}", "--json"
            )
            print_row("overhead a fit", f"{(seconds - alone) / 200:.2f} s", "", "")


def report():
    print_header("models × items", "written in", "size", "front", "benchmark", "item", "model", "pair", "search")
    for models, items in ((5000, 300), (60, 40_000)):
        with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
            lake, site = Path(scratch, "lake"), Path(scratch, "site")
            command(lake, "ingest", simulate(Path(scratch, "in"), 1, models, items, 0.9).parent, "--json")
            command(lake, "run", "calibration", "comparison", "invariance", "audit", "lineages", "--json")
            writing = timed(
                partial(
                    subprocess.run,
                    [*ITEMLAKE, "report", "--output", site, "--lake", lake],
                    check=True,
                    capture_output=True,
                )
            )[0]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            first, second = "simulated/model-1", "simulated/model-2"
            views = {
                "": "#benchmarks",
                "benchmark?b=b0": "#models",
                "item?b=b0&id=item-7": "#responses",
                f"model?name={first}": "#surprises",
                f"pair?b=b0&first={first}&second={second}": "#differing",
                "search?q=word17": "#items",
            }
            seconds = [
                _opening(browser, f"{(site / 'index.html').as_uri()}#/{view}", last) for view, last in views.items()
            ]
            size = sum(path.stat().st_size for path in site.rglob("*")) / 1e6
            print_row(
                f"{models:,} × {items:,}", f"{writing:.0f} s", f"{size:.0f} MB", *(f"{one:.1f} s" for one in seconds)
            )


def _opening(browser, address, last):
    """In a fresh tab, until the view's last table is there and the screen has been drawn."""
    page = browser.new_page()
    return timed(lambda: (page.goto(address), page.wait_for_selector(last), page.screenshot()))[0]
