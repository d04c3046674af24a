"""DIF at the size of the BBH study, beside statsmodels item by item."""

import numpy as np
from scipy.special import expit

from itemlake import Responses, invariance
from tests.benchmarks.measuring import in_fresh_process, timed
from tests.report import print_header, print_row
from tests.simulated import by_position

MODELS, ITEMS = 4400, 5760
FOCAL = np.arange(MODELS) >= MODELS // 2


def simulated():
    random = np.random.default_rng(0)
    a, b, shift = random.lognormal(0, 0.3, ITEMS), random.normal(size=ITEMS), 1.2 * (np.arange(ITEMS) < ITEMS // 10)
    scores = np.empty((MODELS, ITEMS), dtype=np.float32)
    for row, focal in enumerate(FOCAL):
        scores[row] = random.random(ITEMS) < expit(a * (random.normal() + 0.7 * focal - b) + focal * shift)
    return scores


def ours(multigroup, lineages):
    scores, labels = simulated(), by_position(np.arange(MODELS) // 20) if lineages else None
    seconds, result = timed(
        lambda: invariance(Responses.from_matrix(scores), by_position(FOCAL), lineages=labels, multigroup=multigroup)
    )
    return seconds, result.diagnostics["items_flagged"]


def peer():
    from statsmodels.stats.contingency_tables import StratifiedTable

    scores = simulated()

    def one_round():
        cells = 4 * (scores.sum(1).argsort().argsort() * 20 // MODELS) + 2 * FOCAL
        tables = (np.bincount(cells + 1 - item.astype(int), minlength=80).reshape(20, 2, 2) for item in scores.T)
        stratified = [StratifiedTable(table.transpose(1, 2, 0)) for table in tables]
        return [(one.logodds_pooled, one.logodds_pooled_se, one.test_null_odds(True).pvalue) for one in stratified]

    return timed(one_round)[0], ""


def main():
    print_header(f"{MODELS:,} models × {ITEMS:,} items, {ITEMS // 10} shifted", "time", "flagged", "peak memory")
    for name, *work in [
        ("item tests (purified Mantel-Haenszel, logistic) and impact", ours, False, False),
        ("the same, clustered by 220 lineages", ours, False, True),
        ("the default: those and the multi-group fits", ours, True, False),
        ("the default, clustered by lineage", ours, True, True),
        ("statsmodels: one unpurified round of Mantel-Haenszel", peer),
    ]:
        seconds, flagged, peak = in_fresh_process(*work)
        print_row(name, f"{seconds:.1f} s", flagged, f"{peak:.2f} GB")
