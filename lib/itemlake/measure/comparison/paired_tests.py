"""Testing the mean of paired differences, d = b − a, with one pair for each item.

Right/wrong scores of independent items get McNemar's exact test. Anything else gets a t test whose error comes from
leaving out one cluster at a time, which for clusters of one item is the usual paired t test. The p-values are
those of `core.paired`, which leaderboards use too.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.paired import MCNEMAR, PAIRED_T, floored_by_signs, mcnemar_p_values, t_p_values
from itemlake.measure.core.results import Z95
from itemlake.measure.core.significance import effective_count

_POWER = 0.8
Values = TypeVar("Values", float, pd.Series)


@dataclass(frozen=True)
class PairedTest:
    """The fields are the result's columns, in their order."""

    n_items: int
    score_a: float
    score_b: float
    difference: float
    se: float
    low: float
    high: float
    # The items on which b is above a, and below.
    gained: int
    lost: int
    test: str
    p_value: float
    detectable: float


@dataclass(frozen=True)
class _Inference:
    test: str
    se: float
    low: float
    high: float
    p_value: float


def paired_test(pairs: pd.DataFrame, alpha: float) -> PairedTest:
    """`pairs` has a row for each item, with the scores `a` and `b` and a `cluster` code."""
    gaps = (pairs["b"] - pairs["a"]).to_numpy()
    gained = int((gaps > 0).sum())
    lost = int((gaps < 0).sum())
    clusters = pairs["cluster"].to_numpy()
    if not pairs["cluster"].is_unique:
        found = _jackknife_t("clustered t", gaps, clusters)
    elif pairs[["a", "b"]].isin([0, 1]).all(axis=None):
        found = _mcnemar(gained, lost, len(gaps))
    else:
        found = _jackknife_t(PAIRED_T, gaps, clusters)
    return PairedTest(
        n_items=len(gaps),
        score_a=pairs["a"].mean(),
        score_b=pairs["b"].mean(),
        difference=gaps.mean(),
        se=found.se,
        low=found.low,
        high=found.high,
        gained=gained,
        lost=lost,
        test=found.test,
        p_value=found.p_value,
        detectable=detectable_difference(found.high - found.low, alpha),
    )


def detectable_difference(interval_width: Values, level: Values) -> Values:
    """The true difference that a two-sided test at `level` finds four times in five, given its 95% interval's width."""
    return (stats.norm.ppf(1 - level / 2) + stats.norm.ppf(_POWER)) * interval_width / (2 * Z95)


def _mcnemar(gained: int, lost: int, n_items: int) -> _Inference:
    p_value = float(mcnemar_p_values(gained, lost))
    se = np.sqrt(gained + lost - (gained - lost) ** 2 / n_items) / n_items
    # Bonett and Price's interval adds one gain and one loss, so it holds when few items differ.
    share_gained = (gained + 1) / (n_items + 2)
    share_lost = (lost + 1) / (n_items + 2)
    centre = share_gained - share_lost
    reach = Z95 * np.sqrt((share_gained + share_lost - centre**2) / (n_items + 2))
    return _Inference(MCNEMAR, se, max(centre - reach, -1.0), min(centre + reach, 1.0), p_value)


def _jackknife_t(name: str, gaps: np.ndarray, clusters: np.ndarray) -> _Inference:
    """Student's t on the effective count of clusters, less one. A single cluster gives NaN."""
    by_cluster = pd.Series(gaps).groupby(clusters)
    sums = by_cluster.sum()
    means_without = (gaps.sum() - sums) / (len(gaps) - by_cluster.size())
    se = np.sqrt(means_without.var(ddof=0) * (len(sums) - 1))
    freedom = effective_count(clusters) - 1
    difference = gaps.mean()
    reach = stats.t.ppf(0.975, freedom) * se
    p_value = float(floored_by_signs(t_p_values(difference, se, freedom), (sums != 0).sum()))
    return _Inference(name, se, difference - reach, difference + reach, p_value)
