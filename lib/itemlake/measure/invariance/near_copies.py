"""Noticing models that answer too much alike to be independent.

Within a group, each item's scores are regressed on a cubic in the matching covariate. What is left of two independent
models is unrelated, and what is left of a model and its fine-tune is not.
"""

import math

import numpy as np
from scipy.stats import norm

from itemlake.measure.invariance.panel import Panel

_LEAST_ITEMS = 30
# Every pair of models is compared, so a larger group or benchmark is thinned evenly.
_MOST_MODELS = 1000
_MOST_ITEMS = 2000
_CUBIC_TERMS = 4
# The chance that an independent model is taken for a copy of any of its groupmates.
_FALSE_ALARM = 0.01


def near_copy_share(panel: Panel) -> float:
    """The share of models with a groupmate whose residuals match theirs beyond chance. Chance gives about 0.01."""
    if panel.n_items < _LEAST_ITEMS:
        return float("nan")
    covariate = panel.matching_covariate(np.ones(panel.n_items, dtype=bool))
    columns = _thinning(panel.n_items, _MOST_ITEMS)
    is_copy = []
    for group in (panel.focal, panel.reference):
        members = np.flatnonzero(group)
        rows = members[_thinning(len(members), _MOST_MODELS)]
        z = _likeness(panel.scores[rows, columns], panel.seen[rows, columns], covariate[rows])
        is_copy.append(z.max(axis=1) > norm.isf(_FALSE_ALARM / len(rows)))
    return float(np.concatenate(is_copy).mean())


def _thinning(count: int, most: int) -> slice:
    return slice(None, None, math.ceil(count / most))


def _likeness(scores: np.ndarray, seen: np.ndarray, covariate: np.ndarray) -> np.ndarray:
    """(models, models), with 0 on the diagonal, from `scores` and `seen` of shape (models, items).

    It is each pair's sum of products of residuals, over the root of the sum of those products' squares. That is close
    to standard normal even where the residuals are skewed.
    """
    item_means = scores.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    filled = np.where(seen > 0, scores, item_means)
    basis = np.linalg.qr(np.vander(covariate, _CUBIC_TERMS)).Q.astype(np.float32)
    residuals = (filled - basis @ (basis.T @ filled)) * seen

    products = residuals @ residuals.T + _taken_by_the_curves(residuals, seen, basis)
    z = products / np.sqrt(residuals**2 @ residuals.T**2 + 1e-9)
    np.fill_diagonal(z, 0)
    return z


def _taken_by_the_curves(residuals: np.ndarray, seen: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Removing the curves correlates the residuals a little, which matters in a small group.

    A pair's sum of products falls by its entry in the hat matrix, times the sizes of the two models' errors, times
    their overlap in the items met.
    """
    leverages = (basis**2).sum(axis=1)
    error_sizes = np.sqrt((residuals**2).sum(axis=1) / np.maximum(1 - leverages, 1e-6))
    scaled_basis = error_sizes[:, None] * basis
    met = seen / np.sqrt(np.maximum(seen.sum(axis=1, keepdims=True), 1))
    return (scaled_basis @ scaled_basis.T) * (met @ met.T)
