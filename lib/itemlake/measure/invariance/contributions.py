"""What each lineage contributes to the evidence that an item differs between the groups.

Take an item's logistic curve p, and one more term t that could be added to it: the group for a shift, or the group
times the score for a slope. With t and the residuals cleared of the curve's own terms, a lineage contributes

    its pull          u = Σ w·t·(y − p)
    its information   I = Σ w·t²·p(1 − p)

over its models, of weight w. The term's coefficient is near Σu / ΣI. Lineages are independent, so these sums show what
leaving one out would do, and whether two of them agree, with no further fit.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.special import expit

from itemlake.measure.core.significance import summing
from itemlake.measure.invariance.logistic import fitted_curves
from itemlake.measure.invariance.panel import Panel

_CELLS_AT_ONCE = 2**17
_RIDGE = 1e-4


@dataclass(frozen=True, eq=False)
class Contributions:
    """Of a block of items."""

    # (items of the block,): their positions in the panel.
    columns: np.ndarray
    # (lineages, items of the block)
    pulls: np.ndarray
    information: np.ndarray
    # The same shape: the share of a pull's variance that fitting the curve took away. None unless asked for.
    leverages: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Term:
    """A way in which the groups could differ on each item, beside the curves that leave it out."""

    panel: Panel
    # (models,)
    values: np.ndarray
    # (models, 3) and (items, 3): the curves' logits are design @ curvesᵀ.
    design: np.ndarray
    curves: np.ndarray
    # (models, terms): what the term is cleared of. The score's square is among them, so that a bent curve, as guessing
    # gives, does not set groups of unequal ability apart.
    known: np.ndarray

    @classmethod
    def shift(cls, panel: Panel, covariate: np.ndarray, device: torch.device) -> "Term":
        design = np.column_stack([np.ones(panel.n_models), covariate, panel.focal])
        known = np.column_stack([design[:, :2], covariate**2])
        return cls(panel, design[:, 2], design, fitted_curves(panel, covariate, device, by_group=False), known)

    @classmethod
    def slope(cls, panel: Panel, covariate: np.ndarray, device: torch.device) -> "Term":
        design = np.column_stack([np.ones(panel.n_models), covariate, panel.focal])
        known = np.column_stack([design, covariate**2])
        curves = fitted_curves(panel, covariate, device, by_group=True)
        return cls(panel, covariate * panel.focal, design, curves, known)

    @cached_property
    def lineages(self) -> np.ndarray:
        """The code of the lineage in each row of the contributions."""
        return np.unique(self.panel.lineages)

    def chance(self, columns: np.ndarray) -> np.ndarray:
        """(models, the items at `columns`)"""
        return expit(self.design.astype(np.float32) @ self.curves[columns].T.astype(np.float32))

    def contributions(self, columns: np.ndarray, *, with_leverages: bool = False) -> Iterator[Contributions]:
        """Of the items at `columns`, so few at a time that the temporaries stay in the cache."""
        width = max(1, _CELLS_AT_ONCE // self.panel.n_models)
        for start in range(0, len(columns), width):
            yield self._block(columns[start : start + width], with_leverages)

    @cached_property
    def _by_lineage(self) -> csr_array:
        return summing(np.searchsorted(self.lineages, self.panel.lineages), len(self.lineages))

    def _block(self, columns: np.ndarray, with_leverages: bool) -> Contributions:
        weights = self.panel.weights[:, None] * self.panel.seen.take(columns, axis=1)
        chance = self.chance(columns)
        variances = weights * chance * (1 - chance)
        residuals = weights * (self.panel.scores.take(columns, axis=1) - chance)

        regression = _Regression(self.known.astype(np.float32), variances)
        values = self.values.astype(np.float32)[:, None]
        term = values - regression.fitted(variances * values)
        residuals -= variances * regression.fitted(residuals)

        information = self._by_lineage @ (variances * term**2)
        leverages = None
        if with_leverages:
            leverages = regression.explained(variances * term, self._by_lineage) / np.maximum(information, 1e-12)
        return Contributions(columns, self._by_lineage @ (term * residuals), information, leverages)


class _Regression:
    """Weighted least squares on `design`, of shape (models, terms), with `weights` of shape (models, items)."""

    def __init__(self, design: np.ndarray, weights: np.ndarray) -> None:
        n_models, n_terms = design.shape
        products = (design[:, :, None] * design[:, None, :]).reshape(n_models, -1)
        information = (weights.T @ products).reshape(-1, n_terms, n_terms).astype(np.float64)
        self._design = design
        self._covariance = np.linalg.inv(information + _RIDGE * np.eye(n_terms))

    def fitted(self, weighted: np.ndarray) -> np.ndarray:
        """(models, items), from the outcomes times their weights."""
        coefficients = np.einsum("ijk,ik->ij", self._covariance, weighted.T @ self._design)
        return self._design @ coefficients.T.astype(np.float32)

    def explained(self, weighted: np.ndarray, by_lineage: csr_array) -> np.ndarray:
        """(lineages, items): the sum of squares that the regression explains, of each lineage's outcomes alone."""
        sums = np.stack([(by_lineage @ (weighted * column[:, None])).T for column in self._design.T], axis=2)
        return ((sums @ self._covariance) * sums).sum(axis=2).T
