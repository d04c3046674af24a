"""Each analysis on simulated data the size of the largest real benchmark, and with ten times the models or items."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from itemlake.analyses import ANALYSES
from itemlake.config import load_config
from itemlake.lake.store import Store
from itemlake.runner.local import execute_here
from itemlake.runner.plan import choose, plan
from tests.benchmarks.measuring import in_fresh_process
from tests.benchmarks.operations import MAIN, command, simulate
from tests.report import print_header, print_row

SIZES = [(430, 900), (4300, 900), (430, 9000)]
OTHERS = (
    "comparison",
    "lineages",
    "audit",
    "anomalies",
    "dimensions",
    "subsets",
    "reliability",
    "prediction",
    "backtest",
)


def fitted(lake, name):
    """Its seconds on one core, and how its fits ended."""
    config, store = load_config(lake=lake), Store.at(lake)
    partitions = plan(store, choose(ANALYSES, [name], config), {}, [])
    outcomes = [outcome for _, outcome in execute_here(store, partitions)]
    return sum(outcome.seconds for outcome in outcomes), {outcome.status for outcome in outcomes}


def cell(lake, name):
    seconds, statuses, peak = in_fresh_process(fitted, lake, name)
    return f"{seconds:.1f} s, {peak:.1f} GB" + "".join(f", {status}" for status in statuses - {"ok"})


def main():
    print_header("analysis", *(f"{models:,} × {items:,}" for models, items in SIZES))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as two_cores:
        lakes = [f"{scratch}/{number}" for number in range(len(SIZES))]
        for lake, size in zip(lakes, SIZES, strict=True):
            command(lake, "ingest", simulate(Path(f"{lake}-in"), 1, *size, observed=0.95).parent, "--json")
        cells = {name: [two_cores.submit(cell, lake, name) for lake in lakes] for name in (*MAIN, *OTHERS)}
        for name, row in cells.items():
            print_row(name, *(one.result() for one in row))
