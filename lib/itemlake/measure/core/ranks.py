"""Ranks, their intervals, and tiers of models that cannot be told apart.

Two models are clearly apart when the 95% interval of their difference leaves out 0. A model's interval of ranks spans
every rank held by a model that is not clearly above or below it. Going down the ranking, a new tier starts at the
first model that is clearly below the current tier's leader. Models are ranked within their connected part only.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import rankdata

# Equal scores give abilities that differ only by rounding: by less than these, from EM and from a Newton fit.
_LEAST_GAP = 1e-7
_LEAST_SCORE_GAP = 1e-12


def correlated_rank_table(theta: np.ndarray, reach: np.ndarray, parts: np.ndarray) -> pd.DataFrame:
    """`rank_table`, where `reach` is (models, models): the half-width of the interval of each pair's difference."""
    # How far the column's model is above the row's. NaN, between parts, fails every comparison.
    gaps = np.where(parts[:, None] == parts, theta - theta[:, None], np.nan)
    clearly_above = gaps > reach
    clearly_below = -gaps > reach
    order = np.argsort(-theta, kind="stable")
    tiers = np.zeros(len(theta), dtype=np.int64)
    for part in np.unique(parts):
        inside = order[parts[order] == part]
        tiers[inside] = _tiers(inside, lambda model, leader: clearly_above[model, leader])
    return pd.DataFrame(
        {
            "rank": 1 + (gaps > _LEAST_GAP).sum(1),
            "rank_low": 1 + clearly_above.sum(1),
            "rank_high": np.bincount(parts)[parts] - clearly_below.sum(1),
            "tier": tiers,
        }
    )


def _tiers(best_first: np.ndarray, is_clearly_below: Callable[[int, int], bool]) -> list[int]:
    """The tier of each of these models, in the order given."""
    tiers = []
    tier = 1
    leader = int(best_first[0])
    for model in best_first.tolist():
        if is_clearly_below(model, leader):
            tier += 1
            leader = model
        tiers.append(tier)
    return tiers


def gap_variances(covariance: np.ndarray) -> np.ndarray:
    """The variance of the difference of each pair of estimates."""
    variances = covariance.diagonal()
    return (variances + variances[:, None] - 2 * covariance).clip(0)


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
    return rankdata(values) - (len(values) + 1) / 2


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
