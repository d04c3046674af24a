"""A prior over items' parameters, with its mean and spread estimated from the items themselves.

It is normal in each parameter, except that the slope enters as asinh(a / knee). That is log-like for large slopes,
which are skewed to the right, and linear near zero, so that a miskeyed item can still go negative. Parameters on the
scale on which the prior is normal are called warped.

Parameters and gradients are (items, parameters). Information and covariance are (items, parameters, parameters).
"""

from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor

# The variance of a parameter that all items share, and of one that has no prior.
TIED = 1e-8
FLAT = 1e6
# The firmness of a mean that may not move.
_IMMOVABLE = 1e12
KNEE = 0.5
# Scores with no noise at all ask for infinite slopes.
_STEEPEST = 25
# The expected spread counts for this many items, which matters only on very short tests.
_PSEUDO_ITEMS = 2.0
# How far the prior's mean may move in one pass, warped.
_LONGEST_SHIFT = 0.5


@dataclass(frozen=True)
class Expectation:
    """What is expected of one parameter before any data: its typical value, and its SD over items."""

    start: float
    spread: float
    # The precision with which that typical value is believed.
    firmness: float = 0.1


@dataclass(frozen=True)
class Prior:
    """Each field has the shape (parameters,)."""

    # The typical item's parameters. The variances are of the warped ones.
    mean: Tensor
    variance: Tensor
    # Which variances are estimated. The means always are.
    learns: Tensor
    # What was expected of the two, and how firmly of the mean. That keeps it finite on perfectly ordered data.
    expected_mean: Tensor
    expected_variance: Tensor
    firmness: Tensor

    @classmethod
    def fixed_spread(cls, mean: Tensor, variance: Tensor) -> "Prior":
        """A prior whose mean follows the items freely, and whose variances stay as they are."""
        return cls(
            mean=mean,
            variance=variance,
            learns=torch.zeros_like(mean, dtype=torch.bool),
            expected_mean=mean,
            expected_variance=variance,
            firmness=torch.zeros_like(mean),
        )

    def to(self, device: torch.device) -> "Prior":
        return Prior(**{field.name: getattr(self, field.name).to(device) for field in fields(self)})

    def fixing(self, column: int, value: float) -> "Prior":
        """This prior, but holding one parameter of every item at `value`."""
        chosen = torch.arange(len(self.mean), device=self.mean.device) == column
        return replace(
            self,
            mean=self.mean.masked_fill(chosen, value),
            variance=self.variance.masked_fill(chosen, TIED),
            learns=self.learns & ~chosen,
            expected_mean=self.expected_mean.masked_fill(chosen, value),
            firmness=self.firmness.masked_fill(chosen, _IMMOVABLE),
        )

    def covariance(self, parameters: Tensor, information: Tensor) -> Tensor:
        """Of each item's posterior, from its curvature: the data's information plus the prior's."""
        precision = 1 / (self.variance * _stretch(parameters) ** 2)
        return inverse(information + precision.diag_embed())

    def widened(self, parameters: Tensor, covariance: Tensor) -> Tensor:
        """A slope's posterior is skewed like its prior, so its variance is above what the curvature gives.

        For a log-normal whose log has variance v, the excess is about 1.5·v. It fades as the slope nears zero, where
        the warp is linear, and there is none unless the slopes' prior is estimated.
        """
        stretch = _stretch(parameters)[:, 0]
        warped_variance = (covariance[:, 0, 0] / stretch**2).clamp(max=1)
        log_likeness = (parameters[:, 0] / stretch) ** 2
        excess = torch.where(self.learns[0], 1.5 * warped_variance * log_likeness, 0)
        factors = torch.ones_like(parameters)
        factors[:, 0] = (1 + excess).sqrt()
        return covariance * factors[:, :, None] * factors[:, None, :]

    def step(
        self, parameters: Tensor, gradient: Tensor, information: Tensor, averaged: bool, copies: Tensor | None = None
    ) -> tuple[Tensor, "Prior"]:
        """One Newton step on the items and the prior's mean together, then an update of its variances.

        Plain EM on the prior crawls when the data say little about each item, which is the usual case here.
        `averaged` says whether the derivatives are of curves that were averaged over the items' errors, and
        `copies` how many items each row stands for.
        """
        copies = torch.ones_like(parameters[:, 0]) if copies is None else copies
        warped = _warped(parameters)
        mean = _warped(self.mean)
        stretch = _stretch(parameters)
        gradient = gradient * stretch
        information = information * stretch[:, :, None] * stretch[:, None, :]
        precision = 1 / self.variance
        covariance = inverse(information + precision.diag())
        if averaged:
            # A steeper slope also has a wider error, which costs likelihood once curves are averaged over it.
            gradient[:, 0] -= warped[:, 0].tanh() * (1 - covariance[:, 0, 0] * precision[0])

        # Each item's move if the mean stayed, then the mean's shift, then how far each item follows that.
        move = times(covariance, gradient - precision * (warped - mean))
        # How much of each parameter the data decide, summed over the items.
        decided = (covariance * copies[:, None, None]).flatten(0, 1).T @ information.flatten(0, 1)
        shift = self._shift_of_mean(copies @ (warped + move - mean), decided)
        move = move + covariance @ (precision * shift)

        warped = warped + shortened(move)
        mean = mean + shift
        variance = self._learned_variance(copies @ (warped - mean) ** 2, decided)
        return _unwarped(warped), replace(self, mean=_unwarped(mean), variance=variance)

    def _shift_of_mean(self, total_deviation: Tensor, decided: Tensor) -> Tensor:
        """The Newton step of the warped mean, with the items profiled out."""
        precision = 1 / self.variance
        gradient = precision * total_deviation + self.firmness * (_warped(self.expected_mean) - _warped(self.mean))
        # The ridge is for a parameter of which the data decide nothing.
        ridge = 1e-3 * precision.clamp(max=1)
        curvature = precision[:, None] * decided + (self.firmness + ridge).diag()
        shift = torch.linalg.solve_ex(curvature, gradient)[0]
        return shift / (shift.abs().max() / _LONGEST_SHIFT).clamp(min=1)

    def _learned_variance(self, total_square: Tensor, decided: Tensor) -> Tensor:
        """MacKay's update: the squared deviations over the number of parameters that the data decide."""
        squares = total_square + _PSEUDO_ITEMS * self.expected_variance
        return torch.where(self.learns, squares / (decided.diag() + _PSEUDO_ITEMS), self.variance)


def _warped(parameters: Tensor) -> Tensor:
    slope = (parameters[..., :1] / KNEE).asinh()
    return torch.cat([slope, parameters[..., 1:]], dim=-1)


def _unwarped(warped: Tensor) -> Tensor:
    slope = (KNEE * warped[..., :1].sinh()).clamp(-_STEEPEST, _STEEPEST)
    return torch.cat([slope, warped[..., 1:]], dim=-1)


def _stretch(parameters: Tensor) -> Tensor:
    """Each parameter's derivative by its warped value."""
    of_slope = (parameters[:, :1] ** 2 + KNEE**2).sqrt()
    return torch.cat([of_slope, torch.ones_like(parameters[:, 1:])], dim=1)


def shortened(steps: Tensor) -> Tensor:
    """Each item's step, cut so that no entry exceeds 1. A longer one can overshoot to where the likelihood is flat."""
    return steps / steps.abs().amax(1, keepdim=True).clamp(min=1)


def inverse(matrices: Tensor) -> Tensor:
    """Of each item's symmetric matrix. The usual 2 × 2 is written out, which is faster than a factorisation."""
    if matrices.shape[-1] != 2:
        return torch.linalg.inv_ex(matrices)[0]
    first, cross, _, second = matrices.flatten(1).unbind(1)
    adjugate = torch.stack([second, -cross, -cross, first], dim=1)
    determinant = first * second - cross**2
    return (adjugate / determinant[:, None]).view(-1, 2, 2)


def times(matrices: Tensor, vectors: Tensor) -> Tensor:
    """Each item's matrix times its vector."""
    # Column by column, since torch is slow to multiply so many tiny matrices.
    product = matrices[:, :, 0] * vectors[:, :1]
    for column in range(1, vectors.shape[1]):
        product = product + matrices[:, :, column] * vectors[:, column : column + 1]
    return product
