"""One step of an adaptive test on simulated items, beside `next_item`, which takes the most informative one."""

import tempfile
from pathlib import Path

import numpy as np

import itemlake
from tests.benchmarks.measuring import timed
from tests.report import print_header, print_row
from tests.simulated import two_pl


def main():
    print_header("models × items", "file", "first test", "step, items 1 to 100", "items 1,901 to 2,000", "`next_item`")
    for n_items in (4000, 40_000):
        *known, new = two_pl(201, n_items, 0).scores
        fit = itemlake.calibrate(itemlake.Responses.from_matrix(np.array(known)), "2pl")
        with tempfile.TemporaryDirectory() as scratch:
            fit.save(Path(scratch, "fit.npz"))
            size = Path(scratch, "fit.npz").stat().st_size
        preparing, test = timed(lambda fit=fit: itemlake.AdaptiveTest(fit, width=1e-6))

        def step(test=test, new=new):
            item = test.next()
            test.record(item, new[int(item)])
            return test.estimate

        steps = 1000 * np.array([timed(step)[0] for _ in range(2000)])
        greedy = 1000 * timed(lambda fit=fit: itemlake.next_item(fit, {"0": 1}), repeats=3)[0]
        cells = [f"{np.mean(part):.1f} ms" for part in (steps[:100], steps[-100:])]
        print_row(f"200 × {n_items:,}", f"{size / 1e6:.1f} MB", f"{preparing:.1f} s", *cells, f"{greedy:.0f} ms")
