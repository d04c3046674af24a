"""The four analyses of a benchmark's author on mmlu-pro, beside the items × items matrix that they avoid."""

import numpy as np

import itemlake
from tests.benchmarks.measuring import in_fresh_process, timed
from tests.real import table
from tests.report import print_header, print_row


def ours():
    frame, items = table("mmlu-pro"), table("mmlu-pro", "items")
    steps = [
        lambda: (itemlake.audit(frame, items), itemlake.difficulty_coverage(frame)),
        lambda: itemlake.dimensions(frame, items),
        lambda: itemlake.select_items(frame, 0.05, items=items),
        lambda: itemlake.person_fit(frame),
    ]
    return [timed(step)[0] for step in steps]


def peer():
    scores = np.nan_to_num(itemlake.Responses.from_frame(table("mmlu-pro")).matrix())
    return [timed(lambda: np.corrcoef(scores[:, scores.std(0) > 0].T))[0]]


def main():
    print_header("mmlu-pro, 29 × 11,873", "time", "peak memory")
    *seconds, peak = in_fresh_process(ours)
    for name, one in zip(("audit", "dimensions", "subsets", "anomalies"), seconds, strict=True):
        print_row(name, f"{one:.1f} s", "")
    print_row("all four", f"{sum(seconds):.1f} s", f"{peak:.2f} GB")
    seconds, peak = in_fresh_process(peer)
    print_row("numpy: the items' correlation matrix alone", f"{seconds:.1f} s", f"{peak:.2f} GB")
