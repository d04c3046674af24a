"""What the engine needs of a response model, and the algebra that all of them share.

An item's parameters are a row: the slope a, the intercept d, then any further ones, which a change of ability scale
leaves alone. Everything depends on ability through the logit aθ + d. A curve holds a value for each item at each
node of the quadrature, so it is (items, nodes).
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple

import torch
from torch import Tensor

from itemlake.measure.irt.operators import Layout
from itemlake.measure.irt.priors import Expectation
from itemlake.measure.irt.quadrature import Grid, Posterior

# The Fisher information of one response, as a matrix of curves. Row and column 0 are the logit, and the rest are the
# further parameters.
UnitInformation = list[list[Tensor]]
# σ(x) is close to Φ(x / 1.7), whose mean over a normal x is known. This is 1 / 1.7².
_PROBIT_FACTOR = 0.35


class Derivatives(NamedTuple):
    """Of the log-likelihood, with each ability averaged over its posterior."""

    # (items, parameters)
    gradient: Tensor
    # (items, parameters, parameters)
    information: Tensor
    # The curves that `information` sums.
    unit_information: UnitInformation


class Family(ABC):
    """A response model bound to data."""

    # What is expected of each parameter after the slope and the intercept.
    further: tuple[Expectation, ...] = ()
    # The items' errors, if the curves are averaged over them.
    item_covariance: Tensor | None = None
    # Of the largest arrays of a pass.
    precision: torch.dtype = torch.float64

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.trials = layout.trials

    @abstractmethod
    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        """Of each model's scores, were its ability at each node: (models, nodes)."""

    @abstractmethod
    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        """Of the expected log-likelihood, as (items, parameters), and the information of one response.

        `trials` is the expected count of responses at each node: a curve, or one row if all items have the same.
        """

    @abstractmethod
    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        """The negative log-likelihood of each of a list of cells, as (cells, 1). Each argument has a row for each."""

    @abstractmethod
    def cell_derivatives(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Of each cell's log-likelihood by its logit: the derivative, and its variance, which is the information.

        All have the shape of `logit`, which has a row for each row of `parameters`.
        """

    def constant(self, parameters: Tensor) -> Tensor:
        """For each model, any term that `log_likelihood` leaves out."""
        return parameters.new_zeros(())

    def total_constant(self, parameters: Tensor) -> Tensor:
        return self.constant(parameters).sum()

    @staticmethod
    def mean(parameters: Tensor, logit: Tensor) -> Tensor:
        """The expected score. `logit` has a row for each row of `parameters`."""
        return logit.sigmoid()

    @classmethod
    def variance(cls, parameters: Tensor, logit: Tensor) -> Tensor:
        """Of one score."""
        mean = cls.mean(parameters, logit)
        return mean * (1 - mean)

    def posterior(
        self, parameters: Tensor, grid: Grid, mean: float | Tensor = 0.0, sd: float | Tensor = 1.0
    ) -> Posterior:
        """Of each model's ability, under a normal prior."""
        return Posterior.of(self.log_likelihood(parameters, grid.nodes), grid, mean, sd)

    def derivatives(self, parameters: Tensor, posterior: Posterior) -> Derivatives:
        """`posterior` is the one that these parameters give."""
        trials = self.trials.by_item(posterior.weights)
        gradient, unit_information = self.gradient(parameters, posterior, trials)
        information = summed_information(unit_information, trials, posterior.grid.nodes)
        return Derivatives(gradient, information, unit_information)

    def averaged_over(self, covariance: Tensor) -> "Family":
        """The same model, with its curves averaged over the items' own errors (Gaussian variational Bayes).

        An item seen by few models has a skewed posterior, whose mode understates its slope. This finds the mean.
        """
        averaged = copy(self)
        averaged.item_covariance = covariance
        return averaged

    def averaged_like(self, other: "Family") -> "Family":
        return self if other.item_covariance is None else self.averaged_over(other.item_covariance)

    def _logit_points(self, parameters: Tensor, nodes: Tensor, dtype: torch.dtype = torch.float64) -> list[Tensor]:
        """The curves of logits to take the mean over. They are new, so that the caller may work on them in place.

        To average over an item's error there is a pair, one SD to either side: two-point Gauss-Hermite quadrature.
        """
        nodes = nodes.to(dtype)
        logit = logits(parameters.to(dtype), nodes)
        if self.item_covariance is None:
            return [logit]
        # In single precision, rounding could take a variance near zero below it.
        error = logit_variance(self.item_covariance.to(dtype), nodes).abs_().sqrt_()
        lower = logit - error
        upper = logit.add_(error)
        return [lower, upper]


def logits(parameters: Tensor, theta: Tensor) -> Tensor:
    """aθ + d, as (items, abilities)."""
    return parameters[:, :2] @ torch.stack([theta, torch.ones_like(theta)])


def logit_variance(covariance: Tensor, theta: Tensor) -> Tensor:
    """From each item's own error: θ²·Var(a) + 2θ·Cov(a, d) + Var(d), as (items, abilities)."""
    terms = torch.stack([covariance[:, 0, 0], 2 * covariance[:, 0, 1], covariance[:, 1, 1]], dim=1)
    return terms @ torch.stack([theta**2, theta, torch.ones_like(theta)])


def flattening(variance: Tensor) -> Tensor:
    """κ such that the mean of σ(x) is close to σ(κ·mean x), for normal x of this variance."""
    return variance.mul(_PROBIT_FACTOR).add_(1).rsqrt_()


def summed_over_nodes(curve: Tensor, counts: Tensor, powers: Tensor) -> Tensor:
    """Σ curve·count·power over the nodes. `powers` is (nodes, k), and the result is (items, k)."""
    if len(counts) == 1:
        # All items share their counts. Folding those into the powers saves a pass over the curve.
        powers = counts.T * powers
    else:
        curve = curve * counts.to(curve.dtype)
    return (powers.T.to(curve.dtype) @ curve.T).T.double()


def summed_information(unit: UnitInformation, counts: Tensor, nodes: Tensor) -> Tensor:
    """The information of `counts` responses at each node, as (items, parameters, parameters).

    The logit's derivative is θ for the slope and 1 for the intercept. So row r of `unit` gives row r + 1 here, and
    the slope's row is the intercept's with one more power of θ.
    """
    n_items = len(unit[0][0])
    size = len(unit) + 1
    powers = torch.stack([nodes**2, nodes, torch.ones_like(nodes)], dim=1)
    information = unit[0][0].new_empty(n_items, size, size, dtype=torch.float64)
    for row, curves in enumerate(unit):
        for column in range(row + 1):
            times_square, times_theta, plain = summed_over_nodes(curves[column], counts, powers).unbind(1)
            information[:, row + 1, column + 1] = information[:, column + 1, row + 1] = plain
            if column == 0:
                information[:, row + 1, 0] = information[:, 0, row + 1] = times_theta
            if row == 0:
                information[:, 0, 0] = times_square
    return information


def summed_gradient(by_logit: Tensor, by_further: list[Tensor], nodes: Tensor) -> Tensor:
    """From curves of derivatives by the logit and by each further parameter, to (items, parameters)."""
    by_slope = by_logit @ nodes
    by_intercept = by_logit.sum(1)
    return torch.stack([by_slope, by_intercept, *(curve.sum(1) for curve in by_further)], dim=1)
