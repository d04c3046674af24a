"""A prior over items' parameters, with its mean and spread estimated from the items themselves.

It is normal in each parameter, except that the slope enters as asinh(a / knee). That is log-like for large slopes,
which are skewed to the right, and linear near zero, so that a miskeyed item can still go negative.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

# The variance of a parameter that all items share, and of one that has no prior.
TIED, FLAT = 1e-8, 1e6
KNEE = 0.5
# Scores with no noise at all ask for infinite slopes.
_STEEPEST = 25
# The expected spread counts for this many items, which matters only on very short tests.
_PSEUDO_ITEMS = 2.0


def inverse(matrices: Tensor) -> Tensor:
    if matrices.shape[-1] != 2:
        return torch.linalg.inv_ex(matrices)[0]
    first, cross, _, second = matrices.flatten(1).unbind(1)
    adjugate = torch.stack([second, -cross, -cross, first], dim=1)
    return (adjugate / (first * second - cross**2)[:, None]).view(-1, 2, 2)


def times(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _warped(parameters: Tensor) -> Tensor:
    return torch.cat([(parameters[..., :1] / KNEE).asinh(), parameters[..., 1:]], dim=-1)


def _unwarped(warped: Tensor) -> Tensor:
    return torch.cat([(KNEE * warped[..., :1].sinh()).clamp(-_STEEPEST, _STEEPEST), warped[..., 1:]], dim=-1)


def _stretch(parameters: Tensor) -> Tensor:
    """Each parameter's derivative by its warped value."""
    return torch.cat([(parameters[:, :1] ** 2 + KNEE**2).sqrt(), torch.ones_like(parameters[:, 1:])], dim=1)


@dataclass(frozen=True)
class Prior:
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
        return cls(mean, variance, torch.zeros_like(mean, dtype=torch.bool), mean, variance, torch.zeros_like(mean))

    def to(self, device: torch.device) -> "Prior":
        return Prior(*(part.to(device) for part in vars(self).values()))

    def fixing(self, column: int, value: float) -> "Prior":
        chosen = torch.arange(len(self.mean), device=self.mean.device) == column
        return replace(
            self,
            mean=self.mean.masked_fill(chosen, value),
            variance=self.variance.masked_fill(chosen, TIED),
            learns=self.learns & ~chosen,
            expected_mean=self.expected_mean.masked_fill(chosen, value),
            firmness=self.firmness.masked_fill(chosen, 1e12),
        )

    def covariance(self, parameters: Tensor, information: Tensor) -> Tensor:
        return inverse(information + (1 / (self.variance * _stretch(parameters) ** 2)).diag_embed())

    def widened(self, parameters: Tensor, covariance: Tensor) -> Tensor:
        """A slope's posterior is skewed like its prior, so its variance is above what the curvature gives."""
        slope, stretch = parameters[:, 0], _stretch(parameters)[:, 0]
        excess = 1.5 * (covariance[:, 0, 0] / stretch**2).clamp(max=1) * (slope / stretch) ** 2 * self.learns[0]
        factors = torch.cat([(1 + excess[:, None]).sqrt(), torch.ones_like(parameters[:, 1:])], dim=1)
        return covariance * factors[:, :, None] * factors[:, None, :]

    def step(self, parameters: Tensor, gradient: Tensor, information: Tensor, averaged: bool) -> tuple[Tensor, "Prior"]:
        """One Newton step on the items and the prior's mean together, then an update of its variances.

        Plain EM on the prior crawls when the data say little about each item, which is the usual case here.
        """
        stretch, warped, mean = _stretch(parameters), _warped(parameters), _warped(self.mean)
        gradient, information = gradient * stretch, information * stretch[:, :, None] * stretch[:, None, :]
        precision = 1 / self.variance
        covariance = inverse(information + precision.diag())
        if averaged:
            # A steeper slope also has a wider error, which costs likelihood once curves are averaged over it.
            gradient[:, 0] -= warped[:, 0].tanh() * (1 - covariance[:, 0, 0] * precision[0])
        move = times(covariance, gradient - precision * (warped - mean))
        # How much of each parameter the data decide, summed over the items.
        decided = torch.einsum("ijk,ikl->jl", covariance, information)
        pull = precision * (warped + move - mean).sum(0) + self.firmness * (_warped(self.expected_mean) - mean)
        damping = (self.firmness + 1e-3 * precision.clamp(max=1)).diag()
        shift = torch.linalg.solve_ex(precision[:, None] * decided + damping, pull)[0]
        shift = shift / (2 * shift.abs().max()).clamp(min=1)
        move = move + covariance @ (precision * shift)
        # A full step from far away can overshoot into a region where the likelihood is flat.
        warped, mean = warped + move / move.abs().amax(1, keepdim=True).clamp(min=1), mean + shift
        # MacKay's update: the squared deviations over the number of parameters that the data decide.
        deviations = ((warped - mean) ** 2).sum(0) + _PSEUDO_ITEMS * self.expected_variance
        variance = torch.where(self.learns, deviations / (decided.diag() + _PSEUDO_ITEMS), self.variance)
        return _unwarped(warped), replace(self, mean=_unwarped(mean), variance=variance)
