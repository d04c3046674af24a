"""What the known models lead one to expect of a new model on each item, given its answers so far.

    logit of the expected score = intercept + loadings · traits

The first trait is ability. The next are the patterns that the known models' residuals share. The last two let a model
unlike them all be followed: one makes every item easier alike, and one stretches or flattens the items' differences.
An adaptive test is only guided by this, so a poor guide costs precision and never validity.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from itemlake.measure.irt.fitting import Fit

_MOST_MODELS = 400
_MOST_PATTERNS = 16
_PASSES = 8
# Prior SDs of an item's intercept, of its slope as a share of the mean slope, and of its loading on a pattern.
_INTERCEPT_SD = 3.0
_SLOPE_SD = 0.6
_PATTERN_SD = 0.25
# Prior SDs of a new model's ability, of its shift in logits, and of its stretch.
_ABILITY_SD = 2.0
_SHIFT_SD = 0.5
_STRETCH_SD = 0.2
_LONGEST_STEP = 1.5
_SETTLED = 1e-4
_MOST_STEPS = 30
_LEAST_DISPERSION = 0.02


@dataclass(frozen=True)
class Guide:
    """Every trait has a standard normal prior."""

    # (items,) and (items, traits).
    intercepts: np.ndarray
    loadings: np.ndarray
    # A score's variance over that of a right/wrong one with the same mean.
    dispersion: float

    @classmethod
    def of(cls, fit: Fit) -> "Guide":
        by_ability = np.argsort(fit.theta, kind="stable")
        rows = by_ability[np.linspace(0, len(by_ability) - 1, min(len(by_ability), _MOST_MODELS)).astype(int)]
        scores = fit.responses.select(rows).scores.T.astype(np.float64)
        ability = (fit.theta[rows] - fit.theta[rows].mean()) / max(fit.theta[rows].std(), 1e-9)

        traits = np.column_stack([np.ones(len(rows)), ability])
        rates = (np.nansum(scores, 1) + 0.5) / ((~np.isnan(scores)).sum(1) + 1)
        curves = _regressed(scores, traits, np.column_stack([logit(rates), np.ones(len(rates))]), dispersion=1.0)
        expected = expit(curves @ traits.T)
        residuals = scores - expected
        dispersion = 1.0
        if not fit.responses.is_binary:
            spread = np.nansum(residuals**2) / (expected * (1 - expected))[~np.isnan(scores)].sum()
            dispersion = float(np.clip(spread, _LEAST_DISPERSION, 1))

        patterns = _patterns(np.nan_to_num(residuals))
        start = np.column_stack([curves, np.zeros((len(curves), patterns.shape[1]))])
        fitted = _regressed(scores, np.column_stack([traits, patterns]), start, dispersion)
        intercepts = fitted[:, 0]
        own = [np.full(len(fitted), _SHIFT_SD), _STRETCH_SD * (intercepts - intercepts.mean())]
        loadings = np.column_stack([_ABILITY_SD * fitted[:, 1], fitted[:, 2:], *own])
        return cls(intercepts, loadings, dispersion)

    def on(self, known: np.ndarray, wanted: pd.Index) -> "Guide":
        """For the `wanted` items. One that is not among the `known` is expected to be like their mean."""
        places = pd.Index(known).get_indexer(wanted)
        # Place −1 is the appended mean.
        intercepts = np.append(self.intercepts, self.intercepts.mean())[places]
        return Guide(intercepts, np.vstack([self.loadings, self.loadings.mean(0)])[places], self.dispersion)

    def expected(self, traits: np.ndarray) -> np.ndarray:
        return expit(self.intercepts + self.loadings @ traits)

    def likeliest(self, columns: np.ndarray, scores: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The traits of a model with these scores, by Newton's method."""
        loadings = self.loadings[columns]
        traits = start
        for _ in range(_MOST_STEPS):
            expected = expit(self.intercepts[columns] + loadings @ traits)
            curvature = (loadings.T * (expected * (1 - expected) / self.dispersion)) @ loadings + np.eye(len(traits))
            step = np.linalg.solve(curvature, (scores - expected) @ loadings / self.dispersion - traits)
            traits = traits + step / max(1, 2 * np.abs(step).max())
            if np.abs(step).max() < _SETTLED:
                break
        return traits


def _patterns(residuals: np.ndarray) -> np.ndarray:
    """(models, patterns): the leading principal components, each with a variance of 1."""
    n_models = residuals.shape[1]
    count = int(np.clip(n_models - 2, 0, _MOST_PATTERNS))
    return np.linalg.eigh(residuals.T @ residuals).eigenvectors[:, n_models - count :] * np.sqrt(n_models)


def _regressed(scores: np.ndarray, traits: np.ndarray, start: np.ndarray, dispersion: float) -> np.ndarray:
    """(items, traits): a logistic regression of each item's scores, (items, models), on the models' traits."""
    count = traits.shape[1]
    weights = ~np.isnan(scores) / dispersion
    known = np.nan_to_num(scores)
    products = (traits[:, :, None] * traits[:, None]).reshape(len(traits), -1)
    fitted = start
    for _ in range(_PASSES):
        centre = np.append(fitted[:, :2].mean(0), np.zeros(count - 2))
        precision = np.array([_INTERCEPT_SD, _SLOPE_SD * max(centre[1], 0.5), *[_PATTERN_SD] * (count - 2)]) ** -2.0
        expected = expit(fitted @ traits.T)
        curvature = ((weights * expected * (1 - expected)) @ products).reshape(-1, count, count) + np.diag(precision)
        slope = (weights * (known - expected)) @ traits - (fitted - centre) * precision
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        fitted = fitted + step / np.maximum(1, np.abs(step).max(1, keepdims=True) / _LONGEST_STEP)
    return fitted
