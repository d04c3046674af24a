import numpy as np
import pytest
from scipy.stats import spearmanr

from itemlake.measure.core.ranks import rank_correlation, reversed_pairs


def test_the_rank_correlation_is_spearmans_with_ties_and_gaps():
    first, second = np.random.default_rng(0).integers(5, size=(2, 30)).astype(float)
    first[:3] = np.nan
    assert rank_correlation(first, second) == pytest.approx(spearmanr(first[3:], second[3:]).statistic)
    assert np.isnan(rank_correlation(first, np.ones(30)))


def test_a_tie_is_no_reversal():
    assert reversed_pairs(np.array([1, 2, 3, 3]), np.array([3, 2, 2, 1])) == 4
