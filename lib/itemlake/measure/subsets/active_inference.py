"""The score on all N items, from items that were drawn at random with known chances (Zrnic and Candès).

Before draw t, the guide expects p of each item that is left, and the item drawn had the chance q. Whatever the guide,

    φ = (the scores of earlier draws + Σ p + (score − p) / q) / N

has the true score as its mean. So has any mean of the φ whose weights were fixed beforehand, and their spread gives its
error. Scores here run from 0 to 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from itemlake.measure.core.intervals import wilson_interval
from itemlake.measure.core.results import Z95

# The guide knows least at first, so the first few draws count for less.
_SLOW_START = 3
# On real benchmarks the variance is about this many times what the guide expects.
_OVERCONFIDENCE = 1.3
# The scale is taken to reach this far beyond its ends, so that an interval can hold a score of 0 or 1.
_CUSHION = 0.02


@dataclass(frozen=True)
class Forecasts:
    """What was known as each item was drawn. Each array is by position in the order of drawing."""

    chance: np.ndarray
    expected: np.ndarray
    # The sum of what was expected of every item that was left, this one included.
    expected_rest: np.ndarray
    # Of that draw's φ, were the guide right.
    variance: np.ndarray

    @classmethod
    def empty(cls, n_items: int) -> "Forecasts":
        return cls(*np.zeros((4, n_items)))


@dataclass(frozen=True)
class Inferred:
    unbiased: float
    se: float
    low: float
    high: float


def inferred(forecasts: Forecasts, scores: np.ndarray) -> Inferred:
    """From the first draws' scores. The interval holds whatever those that are NaN would have been."""
    n_items = len(forecasts.chance)
    count = len(scores)
    least = np.nansum(scores) / n_items
    most = 1 - np.nansum(1 - scores) / n_items
    likely = np.where(np.isnan(scores), forecasts.expected[:count], scores)
    if count == n_items:
        return Inferred(likely.mean(), 0.0, least, most)
    if count < 2:
        return Inferred(0.5, np.inf, least, most)

    weights = _weights(count, n_items)
    estimates = _one_from_each(forecasts, likely)
    unbiased = weights @ estimates
    se = _error(weights, estimates - unbiased, forecasts.variance[:count])
    reach = stdtrit(count - 1, 0.975) * se
    low, _ = _around(weights @ _one_from_each(forecasts, np.nan_to_num(scores, nan=0.0)), reach)
    _, high = _around(weights @ _one_from_each(forecasts, np.nan_to_num(scores, nan=1.0)), reach)
    return Inferred(unbiased, se, float(np.clip(low, least, most)), float(np.clip(high, least, most)))


def _weights(count: int, n_items: int) -> np.ndarray:
    """A later φ varies less, since less is left to guess."""
    step = np.arange(1.0, count + 1)
    weights = step / (step + _SLOW_START) / ((n_items - step) * (n_items - step + 1))
    return weights / weights.sum()


def _one_from_each(forecasts: Forecasts, scores: np.ndarray) -> np.ndarray:
    drawn = slice(len(scores))
    surprise = (scores - forecasts.expected[drawn]) / forecasts.chance[drawn]
    return (scores.cumsum() - scores + forecasts.expected_rest[drawn] + surprise) / len(forecasts.chance)


def _error(weights: np.ndarray, deviations: np.ndarray, forecast_variances: np.ndarray) -> float:
    """A rare surprise weighs much, so a run that met none looks too sure. The guide's variance is a floor for that."""
    squares = weights**2
    observed = squares @ deviations**2 / (1 - squares.sum())
    forecast = _OVERCONFIDENCE * squares @ forecast_variances
    return float(np.sqrt(max(observed, (observed + forecast) / 2)))


def _around(estimate: float, reach: float) -> tuple[float, float]:
    """Wilson's interval with this reach. It leans towards a half, since a truth nearer that would vary more."""
    stretch = 1 + 2 * _CUSHION
    share = (np.clip(estimate, 0, 1) + _CUSHION) / stretch
    worth = share * (1 - share) * (Z95 * stretch / max(reach, 1e-9)) ** 2
    low, high = wilson_interval(np.array(share), np.array(worth))
    return low * stretch - _CUSHION, high * stretch - _CUSHION
