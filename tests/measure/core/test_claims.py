import numpy as np
import pytest
from scipy.stats import binomtest

from itemlake.measure.core.claims import Claim

COVERS = Claim("subsets", "coverage", stated=0.95, tolerated=0.9, wording="They covered {:.0%}")
FEW_FLAGS = Claim("invariance", "flags", stated=0.5, tolerated=1, wording="{:.1f} a run", least_cases=5)


def of_independent(hits, cases):
    return COVERS.of_shares("random", np.arange(cases) < hits, np.arange(cases))


@pytest.mark.parametrize(
    "hits, cases, holds",
    [
        (95, 100, True),
        (90, 100, True),
        (26, 100, False),
        (86, 100, False),
        (17, 20, None),
        (0, 19, None),
        (19, 19, None),
    ],
)
def test_a_verdict_needs_enough_cases_and_a_miss_beyond_chance(hits, cases, holds):
    record = of_independent(hits, cases)
    assert (record.holds, record.n, record.observed) == (holds, cases, hits / cases)


def test_the_interval_of_independent_outcomes_is_clopper_and_pearsons():
    record = of_independent(180, 200)
    assert (record.low, record.high) == pytest.approx(binomtest(180, 200).proportion_ci(), abs=1e-3)


def test_repeating_each_outcome_adds_no_evidence():
    once = of_independent(17, 20)
    repeated = COVERS.of_shares("random", np.tile(np.arange(20) < 17, 10), np.tile(np.arange(20), 10))
    assert (repeated.low, repeated.high, repeated.n, repeated.holds) == pytest.approx((once.low, once.high, 20, None))


def test_a_claim_that_is_kept_is_seldom_failed_though_its_outcomes_come_in_clusters():
    random = np.random.default_rng(0)
    units = np.repeat(np.arange(25), 8)
    verdicts = []
    for _ in range(400):
        chances = random.beta(1.9, 0.1, size=25)
        verdicts.append(COVERS.of_shares("random", random.random(200) < chances[units], units).holds)
    assert verdicts.count(False) <= 10 and verdicts.count(True) >= 320


@pytest.mark.parametrize(
    "counts, holds", [([0, 0, 1, 0, 0], True), ([5, 3, 4, 6, 4], False), ([0, 0, 0, 0, 12], None), ([9, 9], None)]
)
def test_counts_of_flags(counts, holds):
    assert FEW_FLAGS.of_counts("lineages", np.array(counts)).holds is holds
