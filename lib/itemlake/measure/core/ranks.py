"""How far two sets of scores agree, in their order and otherwise."""

import numpy as np

# Equal scores differ by less than this, from rounding.
_LEAST_SCORE_GAP = 1e-12


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's, over the pairs with no NaN. NaN where either side is constant.

    Simulations call this thousands of times. SciPy's `spearmanr` is slower, and warns of a constant side.
    """
    known = ~np.isnan(first + second)
    first_ranks = _centred_ranks(first[known])
    second_ranks = _centred_ranks(second[known])
    size = np.sqrt((first_ranks @ first_ranks) * (second_ranks @ second_ranks))
    return float(first_ranks @ second_ranks / size) if size else float("nan")


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks. Every calibration comes here, and `scipy.stats` is slow to load."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2 - len(values) / 2)[places]


def reversed_pairs(before: np.ndarray, after: np.ndarray) -> int:
    """How many pairs of models change places. A pair that is tied on either side does not."""
    count = 0
    for own_before, own_after in zip(before, after, strict=True):
        was_above = before > own_before + _LEAST_SCORE_GAP
        is_below = after < own_after - _LEAST_SCORE_GAP
        count += int((was_above & is_below).sum())
    return count


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's, column by column, over the rows where both are known. NaN where either is constant."""
    known = ~np.isnan(first + second)
    count = np.maximum(known.sum(0), 1)

    def centred(values: np.ndarray) -> np.ndarray:
        mean = np.where(known, values, 0).sum(0) / count
        return np.where(known, values - mean, 0)

    first = centred(first)
    second = centred(second)
    size = np.sqrt((first**2).sum(0) * (second**2).sum(0))
    return (first * second).sum(0) / np.where(size > 1e-9, size, np.nan)
