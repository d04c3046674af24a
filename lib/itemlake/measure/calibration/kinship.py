"""How much wider an item's errors are because some models are relatives.

Relatives err on the same items, so their scores say less of an item than those of as many strangers. The cost is a
design effect: the variance of an item's estimates over what independent models would leave. With C the item's
covariance and X the covariance between relatives' gradients, it is 1 + tr(C·X) / k for k parameters.

X is estimated twice, and the larger effect counts. One estimate gives each lineage a single correlation over all the
items, which is steady. The other takes the item's own residuals, which finds items on which a lineage is at one.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.calibration.residuals import residuals_in_blocks
from itemlake.measure.irt.fitting import Fit


@dataclass(frozen=True)
class _PairSums:
    """Over pairs of different models of one lineage. Each is (items, 2, 2), for the slope and the intercept."""

    # Of the products of their gradients.
    observed: np.ndarray
    # The same if their residuals were perfectly correlated.
    greatest: np.ndarray

    @property
    def correlation(self) -> float:
        return float(np.clip(self.observed[:, 1, 1].sum() / max(self.greatest[:, 1, 1].sum(), 1e-12), 0, 1))


def design_effects(fitted: Fit, lineages: np.ndarray) -> np.ndarray:
    """(items,), each 1 or more. `lineages` has each model's code, from 0."""
    n_items = fitted.responses.shape[1]
    pooled = np.zeros((n_items, 2, 2))
    own = np.zeros((n_items, 2, 2))
    for lineage in np.flatnonzero(np.bincount(lineages) > 1):
        sums = _pair_sums(fitted, lineages == lineage)
        pooled += sums.correlation * sums.greatest
        own += sums.observed

    covariance = fitted.solution.covariance[:, :2, :2].cpu().numpy()
    by_pooled = (covariance * pooled).sum((1, 2))
    if fitted.model.kind == "rasch":
        # Its one parameter would follow the noise of the item's own residuals too closely.
        return 1 + by_pooled.clip(0)
    by_own = (covariance * own).sum((1, 2))
    return 1 + np.maximum(by_pooled, by_own).clip(0) / 2


def _pair_sums(fitted: Fit, members: np.ndarray) -> _PairSums:
    blocks = list(residuals_in_blocks(fitted, members))
    columns = np.concatenate([block.columns for block in blocks])
    theta = fitted.theta[np.concatenate([block.rows for block in blocks])]
    pull = np.concatenate([block.pull for block in blocks])
    sd = np.concatenate([block.information for block in blocks]).clip(0) ** 0.5
    n_items = fitted.responses.shape[1]
    return _PairSums(_over_pairs(pull, theta, columns, n_items), _over_pairs(sd, theta, columns, n_items))


def _over_pairs(values: np.ndarray, theta: np.ndarray, columns: np.ndarray, n_items: int) -> np.ndarray:
    """For each item, Σ g_m·g_nᵀ over its cells m ≠ n, where g = value × (θ, 1)."""
    gradients = (values * theta, values)
    totals = [np.bincount(columns, gradient, n_items) for gradient in gradients]
    sums = np.empty((n_items, 2, 2))
    for first, second in np.ndindex(2, 2):
        with_itself = np.bincount(columns, gradients[first] * gradients[second], n_items)
        sums[:, first, second] = totals[first] * totals[second] - with_itself
    return sums
