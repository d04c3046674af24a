import heapq

import numpy as np
import pandas as pd
import pytest

from itemlake import BadInput, SequentialComparison
from itemlake.measure.comparison.betting import Bets, _shares
from itemlake.measure.core.scales import Scale


def pair(random, gained, lost, size=400):
    kinds = random.choice(4, size, p=[gained, lost, *[(1 - gained - lost) / 2] * 2])
    return np.isin(kinds, [1, 2]).astype(float), np.isin(kinds, [0, 2]).astype(float)


def decided(baseline, candidate, seed=0, in_flight=1, **settings):
    """A wrong answer takes twenty times as long as a right one."""
    comparison = SequentialComparison(pd.Series(baseline), seed, **settings)
    running, now = [], 0
    while True:
        while len(running) < in_flight and (item := comparison.next()) is not None:
            heapq.heappush(running, (now + (1 if candidate[int(item)] > 0 else 20), item))
        if not running:
            return comparison
        now, item = heapq.heappop(running)
        comparison.record(item, candidate[int(item)])


def test_the_wealth_is_that_of_the_formula():
    wealth = np.cumprod(1 + _shares(500) * np.ones(20), axis=1).mean(0)
    needed = 1 + np.argmax(wealth >= 40)
    assert [Bets(500, np.ones(count)).rule_out(0, 0.05) for count in (needed - 1, needed)] == [False, True]


@pytest.mark.parametrize("about", ["more items like these", "these items"])
def test_verdicts_are_seldom_false_when_wrong_answers_finish_last(about):
    random = np.random.default_rng(0)
    verdicts = []
    for seed in range(150):
        baseline, candidate = pair(random, 0.2, 0.2, 150)
        candidate = random.permutation(baseline) if about == "these items" else candidate
        verdicts.append(decided(baseline, candidate, seed, in_flight=60, about=about).verdict)
    assert np.mean(np.array(verdicts) != "open") <= 0.06


def test_gaps_are_decided_early_and_sooner_about_these_items():
    baseline, candidate = pair(np.random.default_rng(0), 0.2, 0.04)
    used = {}
    for about in ("more items like these", "these items"):
        runs = [decided(baseline, candidate, seed, about=about) for seed in range(25)]
        assert {run.verdict for run in runs} == {"better"} and all(run.estimate.low >= 0 for run in runs)
        assert np.mean([run.estimate.low < (candidate - baseline).mean() < run.estimate.high for run in runs]) > 0.9
        used[about] = np.median([run.estimate.n_items for run in runs])
    assert used["these items"] < used["more items like these"] < 110
    assert decided(candidate, baseline).verdict == "worse"


def test_equivalence_needs_a_margin():
    baseline, _ = pair(np.random.default_rng(0), 0, 0)
    within = decided(baseline, baseline, margin=0.05)
    assert within.verdict == "equivalent" and -0.05 <= within.estimate.low < within.estimate.high <= 0.05
    assert decided(baseline, baseline).verdict == "open"


def test_errors_cannot_make_a_candidate_look_better():
    baseline, candidate = pair(np.random.default_rng(0), 0.2, 0.2)
    erring = np.where(candidate == 0, np.nan, candidate)
    assert decided(baseline, erring).verdict == decided(baseline, erring, errors="wrong").verdict == "open"
    assert decided(baseline, erring).estimate.n_errors == (candidate == 0).sum()


def test_an_error_rate_on_its_own_scale():
    rates = np.random.default_rng(0).uniform(40, 90, 300)
    found = decided(rates, rates - 30, scale=Scale(0, 100, higher_is_better=False))
    assert found.verdict == "better" and found.estimate.difference == pytest.approx(-30) and found.estimate.high < 0
    with pytest.raises(BadInput, match="outside the scale"):
        SequentialComparison(pd.Series(rates))
