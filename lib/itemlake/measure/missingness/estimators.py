"""Each model's mean over all items, from its scores y, a prediction p̂ of each, and a propensity π̂.

Arrays are models × items, and y is NaN where missing. The target is the mean on this fixed set of items.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit


@dataclass(frozen=True)
class Weighted:
    """Each is (models,)."""

    ipw: np.ndarray
    dr: np.ndarray
    dr_variance: np.ndarray
    effective_items: np.ndarray


def doubly_robust(scores: np.ndarray, predicted: np.ndarray, propensity: np.ndarray) -> Weighted:
    """dr = mean p̂ + Σw(y − p̂) and ipw = Σwy, where w is in proportion to 1/π̂ on observed cells and sums to 1.

    A model with no gaps gets its plain mean.
    """
    observed = ~np.isnan(scores)
    propensity = np.where(observed.all(1, keepdims=True), 1, propensity)
    weights = observed / propensity
    weights /= weights.sum(1, keepdims=True)
    residuals = np.where(observed, scores - predicted, 0)
    correction = (weights * residuals).sum(1)
    squared_weights = (weights**2).sum(1)
    # A cell that is sure to be observed adds no error, hence 1 − π̂. Dividing by 1 − Σw² allows for the centring.
    variance = ((1 - propensity) * (weights * (residuals - correction[:, None])) ** 2).sum(1)
    variance /= np.maximum(1 - squared_weights, 1e-9)
    return Weighted(
        ipw=(weights * np.nan_to_num(scores)).sum(1),
        dr=predicted.mean(1) + correction,
        dr_variance=variance,
        effective_items=1 / squared_weights,
    )


def shifted_by(shift: float, scores: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """How far each mean moves if the missing cells' logits are `shift` above what the observed ones suggest."""
    moved = expit(logit(predicted.clip(1e-6, 1 - 1e-6)) + shift) - predicted
    return (moved * np.isnan(scores)).mean(1)
