"""Would a rerun swap two neighbours in the ranking?

Each object's mean has the relative error variance δ, so the gap between two has the variance 2δ. Taking the observed
gap as true, a rerun reverses it with the chance Φ(−gap / √(2δ)). Everything here is on the scores' own scale.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from itemlake.measure.core.all_pairs import OnSharedItems
from itemlake.measure.core.paired import ALPHA, Estimates, Strictest, Tester
from itemlake.measure.core.standings import standings
from itemlake.measure.reliability.intervals import TINY
from itemlake.measure.reliability.layout import REPEAT
from itemlake.measure.reliability.measurement import Measurement, Scores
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


def flip_table(scores: Scores, measured: Measurement, random: np.random.Generator) -> pd.DataFrame:
    """A row for each pair of neighbours, from the top."""
    names = scores.names
    study = measured.study
    means = measured.panel.means
    # Means that differ only by rounding keep the order of their names.
    order = np.argsort(-means.round(12), kind="stable")
    gaps = -np.diff(means[order])
    error = study.observed.errors(measured.linear.variances).relative[0]
    tiers = _tiers(scores, measured, error, order)
    # Resampling adjusted scores would leave out the error of the adjustment.
    can_resample = bool(study.open) and not too_many_totals(study) and study.adjustment is None
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(means)),
            "higher": names[order[:-1]],
            "lower": names[order[1:]],
            "gap": gaps,
            "flip_probability": flip_chance(gaps, error),
            "resampled_probability": _resampled(measured, order, random) if can_resample else np.nan,
            "higher_tier": tiers[:-1],
            "lower_tier": tiers[1:],
        }
    )


def _tiers(scores: Scores, measured: Measurement, error: float, order: np.ndarray) -> np.ndarray:
    """From the top down. A tier ends only where every object above is apart from every one below."""
    means = measured.panel.means
    if scores.responses is None:
        # Every pair has the same error, so the neighbours decide.
        least_gap = -ndtri(ALPHA / 2 / (len(means) - 1)) * np.sqrt(2 * error)
        return 1 + np.cumsum(np.append(False, -np.diff(means[order]) > least_gap))
    # Pairs are tested on the responses' scale, from 0 to 1.
    width = np.ptp(scores.values)
    by_study = Estimates(means / width, np.full(len(means), error / width**2))
    tests: list[Tester] = [OnSharedItems(scores.responses, by_study)]
    # The leaderboard's paired test knows nothing of the error that other judges or conditions would bring.
    if set(measured.study.open) - {"item", REPEAT}:
        tests.append(by_study)
    one_part = np.ones(len(means), dtype=np.int64)
    return standings(scores.names, by_study.values, one_part, Strictest(tests))["tier"].to_numpy()[order]


def _resampled(measured: Measurement, order: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """How often neighbours swap under a Poisson bootstrap of the tasks, which gives each pair its own variance.

    The error that more tasks would not remove, such as that of the judges, is simulated.
    """
    study = measured.study
    # Single precision halves the work, and centring keeps it precise enough.
    totals = TaskTotals.of(study, measured.scores - measured.scores.mean(), np.float32)
    totals = TaskTotals(totals.sums[order], totals.counts[order])
    n_tasks = totals.sums.shape[1]
    other_error = np.sqrt(study.observed_without_end.errors(measured.linear.variances).relative[0])

    swaps = np.zeros(len(order) - 1)
    reruns = np.zeros(len(order) - 1)
    for _ in range(_RERUNS // _RERUNS_AT_ONCE):
        weights = random.poisson(1, (n_tasks, _RERUNS_AT_ONCE)).astype(np.float32)
        means = totals.means(weights)
        gaps = -np.diff(means + other_error * random.normal(size=means.shape), axis=0)
        swaps += (gaps < -_TIE).sum(1) + (np.abs(gaps) <= _TIE).sum(1) / 2
        reruns += (~np.isnan(gaps)).sum(1)
    return swaps / np.maximum(reruns, 1)
