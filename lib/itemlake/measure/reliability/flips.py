"""Would a rerun swap two neighbours in the ranking?

Each object's mean has the relative error variance δ, so the gap between two has the variance 2δ. Taking the observed
gap as true, a rerun reverses it with the chance Φ(−gap / √(2δ)). Everything here is on the scores' own scale.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from itemlake.measure.reliability.intervals import TINY
from itemlake.measure.reliability.planning import Study
from itemlake.measure.reliability.tasks import TaskTotals, too_many_totals

FLIP_RISK = 0.05
_Z_FLIP = float(ndtri(1 - FLIP_RISK))
_RERUNS = 2000
_RERUNS_AT_ONCE = 100
# A resampled gap within this of zero is a tie, which counts as half a swap.
_TIE = 1e-6


def flip_chance(gaps: np.ndarray, relative_error: np.ndarray | float) -> np.ndarray:
    return ndtr(-np.abs(gaps) / np.sqrt(2 * relative_error + TINY))


def detectable_gap(relative_error: np.ndarray) -> np.ndarray:
    """The gap that flips with the chance `FLIP_RISK`."""
    return _Z_FLIP * np.sqrt(2 * relative_error)


def error_that_detects(gap: float) -> float:
    """The inverse of `detectable_gap`."""
    return (gap / _Z_FLIP) ** 2 / 2


def flip_table(
    study: Study, scores: np.ndarray, variances: np.ndarray, names: np.ndarray, random: np.random.Generator
) -> pd.DataFrame:
    """A row for each pair of neighbours, from the top. `names` is (objects,)."""
    layout = study.layout
    means = np.bincount(layout.groups(layout.object), scores) / layout.counts(layout.object)
    # Means that differ only by rounding keep the order of their names.
    order = np.argsort(-means.round(12), kind="stable")
    gaps = -np.diff(means[order])
    error = study.observed.errors(variances).relative[0]
    tiers = _tiers(means[order], float(detectable_gap(error)))
    can_resample = bool(study.open) and not too_many_totals(study)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(means)),
            "higher": names[order[:-1]],
            "lower": names[order[1:]],
            "gap": gaps,
            "flip_probability": flip_chance(gaps, error),
            "resampled_probability": _resampled(study, scores, variances, order, random) if can_resample else np.nan,
            "higher_tier": tiers[:-1],
            "lower_tier": tiers[1:],
        }
    )


def _tiers(ranked_means: np.ndarray, least_gap: float) -> list[int]:
    """Going down the ranking, a new tier starts at the first mean more than `least_gap` below the tier's leader."""
    tiers = []
    tier = 1
    leader = ranked_means[0]
    for mean in ranked_means.tolist():
        if leader - mean > least_gap:
            tier += 1
            leader = mean
        tiers.append(tier)
    return tiers


def _resampled(
    study: Study, scores: np.ndarray, variances: np.ndarray, order: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """How often neighbours swap under a Poisson bootstrap of the tasks, which gives each pair its own variance.

    The error that more tasks would not remove, such as that of the judges, is simulated.
    """
    # Single precision halves the work, and centring keeps it precise enough.
    totals = TaskTotals.of(study, scores - scores.mean(), np.float32)
    totals = TaskTotals(totals.sums[order], totals.counts[order])
    n_tasks = totals.sums.shape[1]
    other_error = np.sqrt(study.endless(study.like_observed()).errors(variances).relative[0])

    swaps = np.zeros(len(order) - 1)
    reruns = np.zeros(len(order) - 1)
    for _ in range(_RERUNS // _RERUNS_AT_ONCE):
        weights = random.poisson(1, (n_tasks, _RERUNS_AT_ONCE)).astype(np.float32)
        means = totals.means(weights)
        gaps = -np.diff(means + other_error * random.normal(size=means.shape), axis=0)
        swaps += (gaps < -_TIE).sum(1) + (np.abs(gaps) <= _TIE).sum(1) / 2
        reruns += (~np.isnan(gaps)).sum(1)
    return swaps / np.maximum(reruns, 1)
