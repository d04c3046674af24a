"""Testing the mean of paired differences, d = b − a, with one pair for each item.

Right/wrong scores of independent items get McNemar's exact test. Anything else gets a t test whose error comes from
leaving out one cluster at a time, which for clusters of one item is the usual paired t test. The p-values are
those of `core.paired`, which leaderboards use too.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from itemlake.measure.core.paired import MCNEMAR, PAIRED_T, floored_by_signs, mcnemar_p_values, t_p_values
from itemlake.measure.core.results import Z95
from itemlake.measure.core.significance import effective_count

POWER = 0.8
Values = TypeVar("Values", float, pd.Series)


@dataclass(frozen=True)
class Inference:
    test: str
    se: float
    low: float
    high: float
    p_value: float
    # The rest is for combining tests. This is the variance that the interval rests on.
    variance: float
    freedom: float
    # The independent units whose difference is not 0.
    differing: int


@dataclass(frozen=True)
class PairedTest:
    n_items: int
    score_a: float
    score_b: float
    difference: float
    # The items on which b is above a, and below.
    gained: int
    lost: int
    inference: Inference

    def as_row(self, alpha: float) -> dict[str, object]:
        found = self.inference
        return {
            "n_items": self.n_items,
            "score_a": self.score_a,
            "score_b": self.score_b,
            "difference": self.difference,
            "se": found.se,
            "low": found.low,
            "high": found.high,
            "gained": self.gained,
            "lost": self.lost,
            "test": found.test,
            "p_value": found.p_value,
            "detectable": detectable_difference(found.high - found.low, alpha),
        }


_UNTESTED = Inference("none", np.nan, np.nan, np.nan, np.nan, variance=np.nan, freedom=np.nan, differing=0)


def paired_test(pairs: pd.DataFrame) -> PairedTest:
    """`pairs` has a row for each item, with the scores `a` and `b` and a `cluster` code."""
    if pairs.empty:
        return PairedTest(0, np.nan, np.nan, np.nan, gained=0, lost=0, inference=_UNTESTED)
    a = pairs["a"].to_numpy()
    b = pairs["b"].to_numpy()
    gaps = b - a
    gained = int((gaps > 0).sum())
    lost = int((gaps < 0).sum())
    clusters = pairs["cluster"].to_numpy()
    if not pairs["cluster"].is_unique:
        found = _jackknife_t("clustered t", gaps, clusters)
    elif np.isin([a, b], [0, 1]).all():
        found = _mcnemar(gained, lost, len(gaps))
    else:
        found = _jackknife_t(PAIRED_T, gaps, clusters)
    return PairedTest(len(gaps), a.mean(), b.mean(), gaps.mean(), gained, lost, found)


def detectable_difference(interval_width: Values, level: Values) -> Values:
    """The true difference that a two-sided test at `level` finds four times in five, given its 95% interval's width."""
    return (ndtri(1 - level / 2) + ndtri(POWER)) * interval_width / (2 * Z95)


def _mcnemar(gained: int, lost: int, n_items: int) -> Inference:
    p_value = float(mcnemar_p_values(gained, lost))
    se = np.sqrt(gained + lost - (gained - lost) ** 2 / n_items) / n_items
    # Bonett and Price's interval adds one gain and one loss, so it holds when few items differ.
    share_gained = (gained + 1) / (n_items + 2)
    share_lost = (lost + 1) / (n_items + 2)
    centre = share_gained - share_lost
    variance = (share_gained + share_lost - centre**2) / (n_items + 2)
    reach = Z95 * np.sqrt(variance)
    low = max(centre - reach, -1.0)
    high = min(centre + reach, 1.0)
    return Inference(MCNEMAR, se, low, high, p_value, variance, freedom=max(n_items - 1, 1), differing=gained + lost)


def _jackknife_t(name: str, values: np.ndarray, clusters: np.ndarray) -> Inference:
    """Of the values' mean: Student's t on the effective count of clusters, less one. A single cluster gives NaN."""
    by_cluster = pd.Series(values).groupby(clusters)
    sums = by_cluster.sum()
    means_without = (values.sum() - sums) / (len(values) - by_cluster.size())
    variance = means_without.var(ddof=0) * (len(sums) - 1)
    se = np.sqrt(variance)
    freedom = effective_count(clusters) - 1
    mean = values.mean()
    reach = stdtrit(freedom, 0.975) * se
    differing = int((sums != 0).sum())
    p_value = float(floored_by_signs(t_p_values(mean, se, freedom), differing))
    return Inference(name, se, mean - reach, mean + reach, p_value, variance, freedom, differing)
