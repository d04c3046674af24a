"""Each model's success as a logistic curve in log2 of the time that a person needs.

This is the regression of Kwa and colleagues (METR, arXiv:2503.14499), for all the models at once. Their recipe draws
each slope towards 0. The standard mode draws it towards the other models' slopes instead.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from itemlake.measure.core.significance import summing

# Items whose times agree this closely share a bin, which lies at their mean.
_BINS_A_DOUBLING = 16
_MOST_STEPS = 50
_SETTLED = 1e-6
# It keeps the curve of a model that passes everything, or nothing, finite.
_LEVEL_PRECISION = 1e-6


@dataclass(frozen=True)
class Binned:
    # (bins,) of log2 minutes, and then (models, bins) each.
    times: np.ndarray
    successes: np.ndarray
    trials: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, is_seen: np.ndarray, times: np.ndarray, weights: np.ndarray) -> "Binned":
        """The first two are (items, models), with 0 in the gaps. `times` and `weights` are (items,)."""
        codes = np.unique(np.round(times * _BINS_A_DOUBLING), return_inverse=True)[1]
        totals = np.bincount(codes, weights)
        adding = summing(codes, len(totals), weights)
        return cls(np.bincount(codes, weights * times) / totals.clip(1e-12), (adding @ scores).T, (adding @ is_seen).T)

    def beside(self, other: "Binned") -> "Binned":
        return Binned(
            np.append(self.times, other.times),
            np.hstack([self.successes, other.successes]),
            np.hstack([self.trials, other.trials]),
        )


@dataclass(frozen=True)
class SlopePrior:
    mean: float
    precision: float


@dataclass(frozen=True)
class Curves:
    """logit = level + slope × (log2 minutes − centre). The arrays are (models,)."""

    centre: float
    level: np.ndarray
    slope: np.ndarray
    slope_variance: np.ndarray

    def horizon(self, chance: float) -> np.ndarray:
        """In log2 minutes. A model whose success does not fall with time lasts for ever, or never gets there."""
        margin = self.level - logit(chance)
        return self.centre + margin / np.maximum(-self.slope, 1e-9)


def fit_curves(binned: Binned, prior: SlopePrior) -> Curves:
    """By Newton's method."""
    centre = float(np.average(binned.times, weights=binned.trials.sum(0)))
    powers = np.stack([np.ones_like(binned.times), binned.times - centre], axis=1)
    products = (powers[:, :, None] * powers[:, None, :]).reshape(-1, 4)
    precision = np.array([_LEVEL_PRECISION, prior.precision])
    expected = np.array([0, prior.mean])
    lines = np.zeros((len(binned.trials), 2))
    for _ in range(_MOST_STEPS):
        chance = expit(lines @ powers.T)
        gradient = (binned.successes - binned.trials * chance) @ powers - precision * (lines - expected)
        information = ((binned.trials * chance * (1 - chance)) @ products).reshape(-1, 2, 2) + np.diag(precision)
        step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        lines += step / np.abs(step).max(1, keepdims=True).clip(1)
        if np.abs(step).max() < _SETTLED:
            break
    return Curves(centre, lines[:, 0], lines[:, 1], np.linalg.inv(information)[:, 1, 1])
