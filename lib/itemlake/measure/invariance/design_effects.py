"""Making the most of models that come in lineages.

A design effect is the variance of an estimate, over what it would be if the models were independent. Two things keep
it from costing more power than it must. A lineage is weighted by what it adds, so that fifty copies of one model do not
drown ten distinct ones. And each item's design effect, which few lineages estimate badly, borrows from the other items.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from itemlake.measure.core.significance import summing

_CUBIC_TERMS = 4
_LEAST_ITEMS_TO_BORROW_FROM = 30
# What the other items say of a design effect counts for at most this many degrees of freedom.
_MOST_BORROWED_FREEDOM = 100


@dataclass(frozen=True)
class DesignEffects:
    # (items,)
    effects: np.ndarray
    degrees_of_freedom: float


def lineage_weights(
    scores: np.ndarray, seen: np.ndarray, covariate: np.ndarray, lineages: np.ndarray, focal: np.ndarray
) -> np.ndarray:
    """(models,), from `scores` and `seen` of shape (models, items).

    A model's weight is 1 over the design effect of its lineage within its group: the variance, over items, of the sum
    of the members' residuals, over the sum of their variances. That is 1 for strangers and n for n copies. A group's
    weights are then scaled so that Σw = Σw², and a weighted count of independent models varies as a plain count does.
    """
    _, codes, sizes = np.unique(2 * lineages + focal, return_inverse=True, return_counts=True)
    residuals = residuals_about(cubic_basis(covariate), scores, seen)
    together = ((summing(codes, len(sizes)) @ residuals) ** 2).sum(axis=1)
    apart = np.bincount(codes, (residuals**2).sum(axis=1))
    weights = 1 / np.clip(together / np.maximum(apart, 1e-12), 1, sizes)[codes]
    for group in (focal, ~focal):
        weights[group] *= weights[group].sum() / (weights[group] ** 2).sum()
    return weights.astype(np.float32)


def cubic_basis(covariate: np.ndarray) -> np.ndarray:
    """(models, 4), with orthonormal columns."""
    return np.linalg.qr(np.vander(covariate, _CUBIC_TERMS)).Q.astype(np.float32)


def residuals_about(basis: np.ndarray, scores: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(models, items): what a regression of each item on `basis` leaves, with 0 in the gaps."""
    item_means = scores.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    filled = np.where(seen > 0, scores, item_means)
    return (filled - basis @ (basis.T @ filled)) * seen


def moderated(effects: np.ndarray, information: np.ndarray, freedom: float) -> DesignEffects:
    """Draws design effects, each estimated on `freedom` degrees of freedom, towards those of like items.

    This is Smyth's moderated variance. The true effects are taken to be scaled inverse chi-squares about a line in
    log information. The less that the estimates scatter beyond their own error, the more the line counts. An item
    has a say in the line by its `information`. The arrays are (items,), with NaN where an item was not tested.
    """
    usable = effects > 0
    if usable.sum() < _LEAST_ITEMS_TO_BORROW_FROM:
        return DesignEffects(effects, freedom)
    basis = np.column_stack([np.ones(len(effects)), np.log(information)])
    logs = np.log(effects[usable]) - _mean_log_chi_square(freedom)
    roots = np.sqrt(information[usable])
    line = basis @ np.linalg.lstsq(basis[usable] * roots[:, None], logs * roots)[0]

    scatter = np.average((logs - line[usable]) ** 2, weights=information[usable])
    excess = max(scatter - polygamma(1, freedom / 2), 1e-9)
    # The log of a chi-square on d degrees of freedom has a variance near 2 / (d − 1).
    borrowed = min(2 / excess + 1, _MOST_BORROWED_FREEDOM)
    prior = np.exp(line + _mean_log_chi_square(borrowed))
    return DesignEffects((borrowed * prior + freedom * effects) / (borrowed + freedom), float(borrowed + freedom))


def _mean_log_chi_square(freedom: float) -> float:
    """E log(χ² / d), on d degrees of freedom."""
    return float(digamma(freedom / 2) - np.log(freedom / 2))
