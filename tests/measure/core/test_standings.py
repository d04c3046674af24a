from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from itemlake.measure.core.paired import Estimates
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.standings import ranks_among, standings_of_estimates, standings_of_scores

NAMES = np.array(list("abcdef"))


def scipy_p_value(first, second):
    shared = ~np.isnan(first + second)
    gaps = (first - second)[shared]
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    if np.isin([first[shared], second[shared]], [0, 1]).all():
        return stats.binomtest(int((gaps > 0).sum()), int((gaps != 0).sum())).pvalue
    return max(stats.ttest_1samp(gaps, 0).pvalue, 2.0 ** (1 - (gaps != 0).sum()))


def plain_verdicts(scores):
    """(models, models): whether the row is ahead of the column, one pair at a time."""
    count = len(scores)
    p_values = np.ones((count, count))
    leads = np.zeros((count, count))
    for a, b in combinations(range(count), 2):
        p_values[a, b] = p_values[b, a] = scipy_p_value(scores[a], scores[b])
        leads[a, b] = np.nansum(scores[a] - scores[b])
    passes = np.zeros((count, count), dtype=bool)
    for model, others in enumerate(~np.eye(count, dtype=bool)):
        passes[model, others] = multipletests(p_values[model, others], method="holm")[0]
    return passes & passes.T & (leads - leads.T > 0)


@pytest.mark.parametrize("kind", ["binary", "fractions", "mixed"])
@pytest.mark.parametrize("coverage", [1, 0.7, 0.14])
def test_standings_follow_from_scipys_tests_and_statsmodels_holm(kind, coverage, monkeypatch):
    monkeypatch.setattr("itemlake.measure.core.standings._MOST_ROWS_AT_ONCE", 5)
    monkeypatch.setattr("itemlake.measure.core.overlaps._TERMS_AT_ONCE", 5000)
    random = np.random.default_rng(0)
    shape = (12, int(150 / coverage**2))
    means = np.array([0.95, 0.9, 0.6, 0.6, 0.55, 0.5, 0.45, 0.4, 0.35, 0.3, 0.03, 0.02])[random.permutation(12), None]
    trials = {"binary": 1, "fractions": 4, "mixed": np.array([1, 4] * 6)[:, None]}[kind]
    scores = random.binomial(trials, means, shape) / trials
    scores[random.random(shape) > coverage] = np.nan

    table = standings_of_scores(Responses.from_matrix(scores))
    is_ahead = plain_verdicts(scores)
    assert list(table["rank_low"]) == list(1 + is_ahead.sum(0))
    assert list(table["rank_high"]) == list(12 - is_ahead.sum(1))
    leader = table["rank"].idxmin()
    assert list(table["tied_with_leader"]) == list(~is_ahead[leader])
    expected = [scipy_p_value(scores[leader], row) for row in np.delete(scores, leader, 0)]
    np.testing.assert_allclose(table["leader_p_value"].drop(leader), expected, rtol=1e-6)
    tiers = table["tier"].to_numpy()
    assert tiers.max() > 1 and is_ahead[tiers[:, None] < tiers].all()


def test_a_chain_of_close_neighbours_is_one_tier_and_each_part_stands_alone():
    values = np.array([2.0, 1.7, 1.4, 1.4, 0.0, 5.0])
    parts = np.array([1, 1, 1, 1, 1, 2])
    table = standings_of_estimates(NAMES, [Estimates(values, np.full(6, 0.02))], parts)
    assert table.iloc[:, :5].to_dict("list") == {
        "rank": [1, 2, 3, 3, 5, 1],
        "rank_low": [1, 1, 2, 2, 5, 1],
        "rank_high": [2, 4, 4, 4, 5, 1],
        "tier": [1, 1, 1, 1, 2, 1],
        "tied_with_leader": [True, True, False, False, False, True],
    }
    # An error that all share cancels in every difference.
    shared = Estimates(values, 0.02 * np.eye(6) + 9)
    pd.testing.assert_frame_equal(standings_of_estimates(NAMES, [shared], parts), table)
    doubtful = Estimates(values, np.full(6, 0.02), freedom=1)
    assert standings_of_estimates(NAMES, [shared, doubtful], parts)["tied_with_leader"].all()


def test_identical_models_share_a_rank_and_a_tier():
    random = np.random.default_rng(0)
    by_scores = standings_of_scores(Responses.from_matrix(np.tile(random.random(300), (6, 1))))
    by_estimates = standings_of_estimates(NAMES, [Estimates(1e-7 * random.random(6), np.zeros((6, 6)))])
    for table in (by_scores, by_estimates):
        assert (table[["rank", "rank_low", "rank_high", "tier"]] == [1, 1, 6, 1]).all(axis=None)


def test_a_fit_decides_only_the_pairs_that_share_few_items():
    scores = np.full((3, 100), np.nan)
    scores[0, :50] = scores[1, :52] = scores[2, 50:] = 1
    fitted = Estimates(np.array([3.0, 2.0, 1.0]), np.full(3, 0.01))
    responses = Responses.from_matrix(scores)
    assert list(standings_of_scores(responses, fitted)["tied_with_leader"]) == [True, True, False]
    assert standings_of_scores(responses)["tied_with_leader"].all()


def test_a_new_model_is_placed_among_known_ones():
    placed = ranks_among(np.array([1.1, 9.0]), np.full(2, 0.1), np.arange(4.0), np.full(4, 0.1))
    assert placed.to_numpy().tolist() == [[3, 3, 4], [1, 1, 1]]
