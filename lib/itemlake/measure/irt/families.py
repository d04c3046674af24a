"""Response models.

An item's parameters are a row: the slope a, the intercept d, then any that a change of ability scale leaves alone.
Everything depends on ability through the logit aθ + d. Curves are items × nodes.
"""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from itemlake.measure.irt.operators import Layout
from itemlake.measure.irt.quadrature import Posterior

_HIGHEST_PRECISION = 20_000
# The Fisher information of one response: row and column 0 are the logit, the rest are the further parameters.
UnitInformation = list[list[Tensor]]


def logits(parameters: Tensor, theta: Tensor) -> Tensor:
    return torch.addr(parameters[:, 1:2], parameters[:, 0], theta)


def logit_variance(covariance: Tensor, theta: Tensor) -> Tensor:
    """From each item's own error, items × abilities."""
    terms = torch.stack([covariance[:, 0, 0], 2 * covariance[:, 0, 1], covariance[:, 1, 1]], dim=1)
    return terms @ torch.stack([theta**2, theta, torch.ones_like(theta)])


def flattening(variance: Tensor) -> Tensor:
    """κ such that the mean of σ(x) is close to σ(κ·mean x), for normal x of this variance."""
    return variance.mul(0.35).add_(1).rsqrt_()


@dataclass(frozen=True)
class Further:
    """A parameter beyond slope and intercept: its expected value, its SD over items, and that value's precision."""

    start: float
    spread: float
    firmness: float = 0.1


class Family(ABC):
    """A response model bound to data."""

    further: tuple[Further, ...] = ()
    item_covariance: Tensor | None = None

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.trials = layout.trials

    @abstractmethod
    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        """models × nodes."""

    @abstractmethod
    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        """Of the expected log-likelihood, items × parameters. `trials` is the expected count at each node."""

    @abstractmethod
    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        """The negative log-likelihood of each of a list of cells; `parameters` has a row for each."""

    def averaged_over(self, covariance: Tensor) -> "Family":
        """The same model, with its curves averaged over the items' own errors (Gaussian variational Bayes).

        An item seen by few models has a skewed posterior, whose mode understates its slope. This finds the mean.
        """
        averaged = copy(self)
        averaged.item_covariance = covariance
        return averaged

    def averaged_like(self, other: "Family") -> "Family":
        return self if other.item_covariance is None else self.averaged_over(other.item_covariance)

    def _logit_pair(self, parameters: Tensor, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """One SD of the item's error to either side: two-point Gauss-Hermite quadrature."""
        logit = logits(parameters, nodes)
        error = 0 if self.item_covariance is None else logit_variance(self.item_covariance, nodes).sqrt_()
        return logit - error, logit.add_(error)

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
        mean = cls.mean(parameters, logit)
        return mean * (1 - mean)

    def derivatives(self, parameters: Tensor, posterior: Posterior) -> tuple[Tensor, Tensor, UnitInformation]:
        """The gradient, each item's information matrix, and the curves that the latter sums."""
        trials = self.trials.by_item(posterior.weights)
        gradient, unit = self.gradient(parameters, posterior, trials)
        return gradient, summed_information(unit, trials, posterior.grid.nodes), unit


def summed_information(unit: UnitInformation, counts: Tensor, nodes: Tensor) -> Tensor:
    """items × parameters × parameters. The logit's derivative is θ for the slope and 1 for the intercept."""
    size = len(unit) + 1
    powers = torch.stack([nodes**2, nodes, torch.ones_like(nodes)], dim=1)
    information = unit[0][0].new_empty(len(unit[0][0]), size, size)
    for row, curves in enumerate(unit):
        for column, curve in enumerate(curves[: row + 1]):
            # Where all items share their counts, folding those into the powers saves a pass over the curve.
            sums = curve @ (counts.T * powers) if len(counts) == 1 else (curve * counts) @ powers
            information[:, row + 1, column + 1] = information[:, column + 1, row + 1] = sums[:, 2]
            if column == 0:
                information[:, row + 1, 0] = information[:, 0, row + 1] = sums[:, 1]
            if row == 0:
                information[:, 0, 0] = sums[:, 0]
    return information


def chained(by_logit: Tensor, by_further: list[Tensor], nodes: Tensor) -> Tensor:
    return torch.stack([by_logit @ nodes, by_logit.sum(1), *(curve.sum(1) for curve in by_further)], dim=1)


class Logistic(Family):
    """p = σ(aθ + d). The scores enter only through Y·a and Yᵀ·E[θ], so a pass reads them twice."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._successes = layout.statistic(lambda scores: scores)
        ones = torch.ones(layout.models, 1, dtype=torch.float64, device=layout.device)
        self._item_totals = self._successes.by_item(ones)[:, 0]

    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        """Less Y·d, which no ability changes."""
        lower, upper = (logit.clamp_max_(300).exp_().add_(1) for logit in self._logit_pair(parameters, nodes))
        cumulant = self.trials.by_model(lower.mul_(upper).log_()) / 2
        return self._successes.by_model(parameters[:, :1]) * nodes - cumulant

    def constant(self, parameters: Tensor) -> Tensor:
        return self._successes.by_model(parameters[:, 1:2])[:, 0]

    def total_constant(self, parameters: Tensor) -> Tensor:
        # The same sum, without reading the matrix again.
        return self._item_totals @ parameters[:, 1]

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        nodes = posterior.grid.nodes
        lower, upper = (logit.sigmoid_() for logit in self._logit_pair(parameters, nodes))
        chance = lower.lerp(upper, 0.5)
        information = chance.addcmul(lower, lower, value=-0.5).addcmul(upper, upper, value=-0.5)
        powers = torch.stack([nodes, torch.ones_like(nodes)], dim=1)
        expected = chance @ (trials.T * powers) if len(trials) == 1 else (chance * trials) @ powers
        observed = torch.stack([self._successes.by_item(posterior.mean[:, None])[:, 0], self._item_totals], dim=1)
        return observed - expected, [[information]]

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        return softplus(logit) - scores * logit


class Beta(Family):
    """y ~ Beta(μφ, (1 − μ)φ) with μ = σ(aθ + d). The further parameter is log φ. Scores must lie inside (0, 1)."""

    further = (Further(start=2.0, spread=0.5),)

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._log_score = layout.statistic(torch.log)
        self._log_rest = layout.statistic(lambda scores: (-scores).log1p())

    def averaged_over(self, covariance: Tensor) -> Family:
        # A mean score says far more than a right or wrong, so the mode is already near the mean.
        return self

    @staticmethod
    def _shapes(parameters: Tensor, logit: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        precision = parameters[:, 2:3].exp()
        logit = logit.clamp(-30, 30)
        return precision * logit.sigmoid(), precision * (-logit).sigmoid(), precision

    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        alpha, beta, precision = self._shapes(parameters, logits(parameters, nodes))
        normaliser = self.trials.by_model(precision.lgamma() - alpha.lgamma() - beta.lgamma())
        return self._log_score.by_model(alpha - 1) + self._log_rest.by_model(beta - 1) + normaliser

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        nodes = posterior.grid.nodes
        alpha, beta, precision = self._shapes(parameters, logits(parameters, nodes))
        by_alpha = self._log_score.by_item(posterior.weights) - trials * (alpha.digamma() - precision.digamma())
        by_beta = self._log_rest.by_item(posterior.weights) - trials * (beta.digamma() - precision.digamma())
        slope, first, second = alpha * beta / precision, alpha.polygamma(1), beta.polygamma(1)
        # As if every score had a little noise. An item on which all models score alike has no finite φ otherwise.
        floor = 0.5 * precision / _HIGHEST_PRECISION
        cross = slope * (alpha * first - beta * second)
        unit = [
            [slope**2 * (first + second), cross],
            [cross, alpha**2 * first + beta**2 * second - precision**2 * precision.polygamma(1) + floor],
        ]
        return chained(slope * (by_alpha - by_beta), [alpha * by_alpha + beta * by_beta - trials * floor], nodes), unit

    @classmethod
    def variance(cls, parameters: Tensor, logit: Tensor) -> Tensor:
        return super().variance(parameters, logit) / (1 + parameters[:, 2:3].exp())

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        alpha, beta, _ = self._shapes(parameters, logit)
        return -torch.distributions.Beta(alpha, beta, validate_args=False).log_prob(scores)
