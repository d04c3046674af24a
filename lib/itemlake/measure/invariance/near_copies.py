"""Noticing models that answer too much alike to be independent.

Within a group, each item's scores are regressed on a cubic in the matching covariate. What is left of two independent
models is unrelated, and what is left of a model and its fine-tune is not. No test rests on this: it is a check on
the lineages, which shows when those that were given leave the relatives unnamed.
"""

import numpy as np
from scipy.stats import norm

from itemlake.measure.invariance.design_effects import cubic_basis, residuals_about
from itemlake.measure.invariance.panel import Panel, evenly

_LEAST_ITEMS = 30
# Every pair of models is compared, so a larger group is thinned evenly.
_MOST_MODELS = 1000
# The chance that an independent model is taken for a copy of any of its groupmates.
_FALSE_ALARM = 0.01


def near_copy_share(panel: Panel) -> float:
    """The share of models with a groupmate whose residuals match theirs beyond chance. Chance gives about 0.01."""
    if panel.n_items < _LEAST_ITEMS:
        return float("nan")
    covariate = panel.overall_covariate
    columns = panel.spaced_items
    is_copy = []
    for group in (panel.focal, panel.reference):
        members = np.flatnonzero(group)
        rows = members[evenly(len(members), _MOST_MODELS)]
        z = _likeness(panel.scores[rows, columns], panel.seen[rows, columns], covariate[rows])
        is_copy.append(z.max(axis=1) > norm.isf(_FALSE_ALARM / len(rows)))
    return float(np.concatenate(is_copy).mean())


def _likeness(scores: np.ndarray, seen: np.ndarray, covariate: np.ndarray) -> np.ndarray:
    """(models, models), with 0 on the diagonal, from `scores` and `seen` of shape (models, items).

    It is each pair's sum of products of residuals, over the root of the sum of those products' squares. That is close
    to standard normal even where the residuals are skewed.
    """
    basis = cubic_basis(covariate)
    residuals = residuals_about(basis, scores, seen)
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
