"""What a fit of the linear logistic test model (LLTM) gives, whether by Laplace's approximation or by quadrature."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Estimate:
    # (terms,) and (terms, terms): the effects of the design's columns on an item's ease, in logits.
    effects: np.ndarray
    covariance: np.ndarray
    ability_sd: float
    # Of the part of an item's ease that the design leaves unexplained.
    residual_sd: float
    # (items,): each one's influence on the residual variance. Their sum of squares is its sampling variance.
    influence: np.ndarray
    # (items,): the precision with which each one measures its own point on the regression.
    precisions: np.ndarray
    log_likelihood: float
    converged: bool

    @property
    def unexplained(self) -> float:
        """The residual variance, allowing for the terms fitted, so that useless features explain nothing on average."""
        n_terms = len(self.effects)
        freedom = max(1, len(self.precisions) - n_terms)
        absorbed_by_a_term = self.precisions.mean() / (self.precisions**2).mean() / freedom
        return self.residual_sd**2 + n_terms * absorbed_by_a_term


def starting_effects(design: Tensor, start: Estimate | None) -> Tensor:
    """Those of `start`, which is a fit to the design's first columns, and zero for the rest."""
    effects = design.new_zeros(design.shape[1])
    if start is not None:
        effects[: len(start.effects)] = design.new_tensor(start.effects)
    return effects
