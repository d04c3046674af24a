import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from itemlake.measure.core.ranks import correlated_rank_table, rank_correlation, rank_table, reversed_pairs


def test_ranks_intervals_and_tiers_hold_within_each_part():
    theta = np.array([2.0, 1.8, 1.6, 1.6, 0.0, 5.0])
    parts = np.array([1, 1, 1, 1, 1, 2])
    # With errors of 0.1, two models are clearly apart from a gap of 0.277.
    table = rank_table(theta, np.full(6, 0.1), parts)
    assert table.to_dict("list") == {
        "rank": [1, 2, 3, 3, 5, 1],
        "rank_low": [1, 1, 2, 2, 5, 1],
        "rank_high": [2, 4, 4, 4, 5, 1],
        "tier": [1, 1, 2, 2, 3, 1],
    }
    pd.testing.assert_frame_equal(correlated_rank_table(theta, np.full((6, 6), 0.277), parts), table)


def test_the_rank_correlation_is_spearmans_with_ties_and_gaps():
    first, second = np.random.default_rng(0).integers(5, size=(2, 30)).astype(float)
    first[:3] = np.nan
    assert rank_correlation(first, second) == pytest.approx(spearmanr(first[3:], second[3:]).statistic)
    assert np.isnan(rank_correlation(first, np.ones(30)))


def test_a_tie_is_no_reversal():
    assert reversed_pairs(np.array([1, 2, 3, 3]), np.array([3, 2, 2, 1])) == 4
