"""How alike two models are: the correlation of their residuals, against a bar that it must clear.

The bar is the correlation that matters, or that which chance gives over the items that the two share, if that is more.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from itemlake.measure.core.connectivity import linked_groups
from itemlake.measure.lineages.residuals import LEAST_SQUARES, Residuals

LEAST_SHARED_ITEMS = 20
# By chance, a model clears the bar with this many strangers.
_CHANCE_NEIGHBOURS = 0.5
# Curves that are fitted to n models leave correlations of up to about this over n between strangers.
_LEFT_BY_CURVES = 4.0
# However large a set is, its correlations must reach this share of those that matter for a pair.
_LOOSEST_SHARE = 0.5
_PAIRS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Bar:
    least: float
    standard_errors: float

    @classmethod
    def among(cls, n_models: int, least: float) -> "Bar":
        return cls(max(least, _LEFT_BY_CURVES / n_models), float(-ndtri(_CHANCE_NEIGHBOURS / n_models)))

    def over(self, n_shared: np.ndarray) -> np.ndarray:
        bars = np.maximum(self.least, self.standard_errors / np.sqrt(np.maximum(n_shared, 1)))
        return np.where(n_shared >= LEAST_SHARED_ITEMS, bars, np.inf)

    def for_a_set_of(self, size: int) -> float:
        """A correlation r multiplies the variance of a set's mean by 1 + (size − 1)·r. This one doubles it."""
        return max(1 / (size - 1), _LOOSEST_SHARE * self.least)


@dataclass(frozen=True)
class Neighbours:
    """Each is (models,)."""

    # The model that clears the bar by most or misses it by least, and −1 where none shares enough items.
    closest: np.ndarray
    correlations: np.ndarray
    # Codes of the chains of pairs that clear the bar. No set of relatives reaches across two.
    chains: np.ndarray


def neighbours_of(residuals: Residuals, bar: Bar) -> Neighbours:
    """Compares every pair of models, a block of rows at a time."""
    n_models = len(residuals.values)
    closest = np.full(n_models, -1)
    with_closest = np.full(n_models, np.nan)
    chains = np.arange(n_models)
    for rows in np.array_split(np.arange(n_models), 1 + n_models**2 // _PAIRS_AT_ONCE):
        places = np.arange(len(rows))
        block, n_shared = correlations(residuals if len(rows) == n_models else residuals.of(rows), residuals)
        likeness = np.where(n_shared >= LEAST_SHARED_ITEMS, block / bar.over(n_shared), -np.inf)
        likeness[places, rows] = -np.inf
        best = likeness.argmax(axis=1)
        compared = np.isfinite(likeness[places, best])
        closest[rows] = np.where(compared, best, -1)
        with_closest[rows] = np.where(compared, block[places, best], np.nan)
        sources, targets = np.nonzero(likeness >= 1)
        chains = linked_groups(n_models, chains[rows[sources]], chains[targets])[chains]
    return Neighbours(closest, with_closest, chains)


def correlations(some: Residuals, others: Residuals) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's correlation over the items that both met, and their count. Both broadcast to (some, others)."""
    if some.seen is None or others.seen is None:
        own_squares = np.einsum("ij,ij->i", some.values, some.values)[:, None]
        other_squares = np.einsum("ij,ij->i", others.values, others.values)
        n_shared = np.array(some.values.shape[1], dtype=np.float32)
    else:
        own_squares = some.values**2 @ others.seen.T
        other_squares = own_squares.T if some is others else some.seen @ (others.values**2).T
        n_shared = some.seen @ others.seen.T
    products = some.values @ others.values.T
    products /= np.sqrt(np.maximum(own_squares, LEAST_SQUARES))
    products /= np.sqrt(np.maximum(other_squares, LEAST_SQUARES))
    return products, n_shared
