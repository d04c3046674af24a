"""`backtest` on every real benchmark. Each claim may fail only on the benchmarks that the docs name for it."""

import pandas as pd

from itemlake import backtest
from tests.real import BENCHMARKS, benchmark
from tests.validation.bands import at_most, exact

HELM = {"helm-gsm8k", "helm-math", "helm-medqa", "helm-mmlu", "helm-openbookqa"}
EPOCH = {"epoch-index", "epoch-sparse"}
KNOWN_FAILURES = {
    ("ability_coverage", "random_items"): {"epoch-sparse"},
    ("rank_range_coverage", "random_items"): {"epoch-sparse"},
    ("item_coverage", "other_lineages"): EPOCH | {"pythia"},
    ("adjusted_coverage", "same_subtasks_skipped"): {"musr"},
    ("form_error", "strongest"): {"openllm-v1"},
    ("form_coverage", "weakest"): {"openllm-v1"},
    ("dif_found", "random_lineages"): HELM | {"helm-pooled", "openhands-gaia", "openhands-swe", "openhands-swt"},
    ("drift_found", "random_lineages"): HELM,
}


def all_records():
    for name in BENCHMARKS:
        real = benchmark(name)
        if real is not None:
            yield backtest(real.frame, real.models, real.items).claims.assign(benchmark=name)


def main(card):
    found = list(all_records())
    if not found:
        return
    records = pd.concat(found).query("n > 0")
    card.header("claim", "split", "stated", "median", "range", "held / failed / cannot tell", "failed on")
    for (claim, split), rows in records.groupby(["claim", "split"], sort=False):
        failed = set(rows.loc[rows["holds"].eq(False), "benchmark"])
        known = KNOWN_FAILURES.get((claim, split), set())
        band = at_most(0).but(len(known)) if known and failed <= known else at_most(0)
        observed = rows["observed"]
        card.row(
            claim,
            split,
            f"{rows['stated'].median():.2f}",
            f"{observed.median():.2f}",
            f"{observed.min():.2f}–{observed.max():.2f}",
            (rows["holds"].eq(True).sum(), exact(len(failed), band), rows["holds"].isna().sum()),
            ", ".join(sorted(failed)),
        )
