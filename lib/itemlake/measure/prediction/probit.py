"""Probit regression with independent normal priors, on a sparse design.

    P(y = 1) = Φ(x·β),    β ~ N(means, diag(sds²))

The design is (rows, parameters), and the latent noise has an SD of 1, which fixes the scale.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from scipy.special import log_ndtr
from torch import Tensor

from itemlake.measure.core.optimisers import minimise

# The information in a typical row. It is 2/π at the most, where P is a half.
_ROW_INFORMATION = 0.4
# Both in standard errors: where the search aims to stop, and how far short it may end and still have converged.
_TOLERANCE = 1e-2
_NEAR_ENOUGH = 0.1


@dataclass(frozen=True)
class Mode:
    parameters: np.ndarray
    converged: bool


@dataclass(frozen=True)
class Probit:
    design: sparse.csr_array
    prior_means: np.ndarray
    prior_sds: np.ndarray

    def on_rows(self, rows: np.ndarray) -> "Probit":
        return Probit(self.design[rows], self.prior_means, self.prior_sds)

    def mode(self, outcomes: np.ndarray) -> Mode:
        """The β of highest posterior density, given `outcomes` of 0 or 1."""
        signs = 2 * outcomes - 1

        def objective(point: Tensor) -> tuple[Tensor, Tensor]:
            parameters = point.numpy()
            margins = signs * (self.design @ parameters)
            log_likelihoods = log_ndtr(margins)
            slopes = signs * np.exp(_log_density(margins) - log_likelihoods)
            prior_z = (parameters - self.prior_means) / self.prior_sds
            loss = (prior_z**2).sum() / 2 - log_likelihoods.sum()
            gradient = prior_z / self.prior_sds - self.design.T @ slopes
            return torch.as_tensor(loss), torch.as_tensor(gradient)

        rough_information = _ROW_INFORMATION * self.design.power(2).sum(0) + self.prior_sds**-2.0
        units = torch.as_tensor(rough_information**-0.5)
        found = minimise(objective, torch.as_tensor(self.prior_means), units=units, tolerance=_TOLERANCE)
        return Mode(found.point.numpy(), converged=found.steepest < _NEAR_ENOUGH)

    def covariance(self, parameters: np.ndarray) -> np.ndarray:
        """The inverse of the expected information, to which each row adds φ² / (Φ·(1 − Φ)), and of the priors'."""
        probits = self.design @ parameters
        weights = np.exp(2 * _log_density(probits) - log_ndtr(probits) - log_ndtr(-probits))
        information = (self.design.T @ self.design.multiply(weights[:, None])).toarray()
        return np.linalg.inv(information + np.diag(self.prior_sds**-2.0))


def _log_density(values: np.ndarray) -> np.ndarray:
    """Of the standard normal. SciPy's `norm.logpdf` spends longer on its checks than on this."""
    return -(values**2 + np.log(2 * np.pi)) / 2
