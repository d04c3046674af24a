"""Two groups of models fitted together, with some item parameters shared.

The reference group's ability is N(0, 1), which fixes the scale, and the focal group's is N(mean, sd²). That SD is
estimated if any slope is shared, and that mean if any intercept is. Otherwise they stay at 1 and 0.

The M step works on joint parameters: the midpoint of the groups' values, then focal less reference, as (items,
2 × parameters). The priors then treat the groups alike, and a shared parameter is one whose difference is left out.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from itemlake.measure.irt import em
from itemlake.measure.irt.families import Family
from itemlake.measure.irt.iteration import Estimates, Step, iterate
from itemlake.measure.irt.priors import FLAT, shortened, times
from itemlake.measure.irt.quadrature import Grid, Posterior

_REFERENCE = 0
_FOCAL = 1
_MAX_PASSES = 200
# Weak priors, only there to keep all-right items and the like finite: slope, intercept, and any further parameter.
_MIDPOINT_SD = (1.5, 4.0, 1.5)
_DIFFERENCE_SD = (0.75, 1.5, 1.0)
# About how well the focal group's mean and SD are known.
_POPULATION_ERROR = 0.1
_LEAST_FOCAL_SD = 0.01


@dataclass(frozen=True)
class GroupFit:
    # (groups, items, parameters), with the reference group first.
    parameters: Tensor
    focal_mean: Tensor
    focal_sd: Tensor
    log_likelihood: float
    converged: bool

    def evidence(self, family: Family, group: int) -> Tensor:
        """The marginal log-likelihood of each model in `family`, taken as members of `group`."""
        return _Groups(self.parameters, self.focal_mean, self.focal_sd).evidence(family, group)


@dataclass(frozen=True)
class _Groups:
    """The estimates, by name. In `iterate`, an item's row holds its parameters for both groups, side by side."""

    parameters: Tensor
    focal_mean: Tensor
    focal_sd: Tensor

    @classmethod
    def of(cls, estimates: Estimates) -> "_Groups":
        mean, sd = estimates.population
        return cls(torch.stack(estimates.items.chunk(2, dim=1)), mean, sd.clamp(min=_LEAST_FOCAL_SD))

    def as_estimates(self) -> Estimates:
        return Estimates(torch.cat(self.parameters.unbind(), dim=1), torch.stack([self.focal_mean, self.focal_sd]))

    def evidence(self, family: Family, group: int) -> Tensor:
        parameters = self.parameters[group]
        if group == _FOCAL:
            parameters = em.rescaled(parameters, self.focal_mean, self.focal_sd)
        return em.posterior_of(family, parameters).log_evidence + family.constant(parameters)


def fit_groups(
    families: tuple[Family, Family],
    start: Tensor,
    free: Tensor,
    priors: bool = True,
    tolerance: float = em.TOLERANCE,
    max_passes: int = _MAX_PASSES,
) -> GroupFit:
    """`families` hold the reference group's scores and the focal group's.

    `start` is a pooled fit's parameters, and `free` is true where the focal group has a value of its own. Both are
    (items, parameters).
    """
    alike = _Groups(torch.stack([start, start]), focal_mean=start.new_zeros(()), focal_sd=start.new_ones(()))
    outcome = iterate(_TwoGroups(families, start, free, priors), alike.as_estimates(), tolerance, max_passes)
    found = _Groups.of(outcome.estimates)
    log_likelihood = sum(float(found.evidence(family, group).sum()) for group, family in enumerate(families))
    return GroupFit(found.parameters, found.focal_mean, found.focal_sd, log_likelihood, outcome.converged)


class _TwoGroups:
    """The E and M steps. Each group has a grid of its own."""

    def __init__(self, families: tuple[Family, Family], start: Tensor, free: Tensor, priors: bool) -> None:
        self._families = families
        self._size = start.shape[1]
        self._precision = _prior_precision(start, priors)
        self._selectors = _selectors(free.to(start))
        # For the slope and for the intercept: whether no item shares it.
        self._never_shared = free[:, :2].all(0)
        self._shares_slope, self._shares_intercept = (~self._never_shared).tolist()
        self._grids = [Grid(start.device) for _ in families]
        self._posteriors: list[Posterior] = []

    def step(self, estimates: Estimates, damping: Tensor) -> Step:
        now = _Groups.of(estimates)
        self._posteriors = self._expectation(now)
        parameters, errors = self._newton_step(now.parameters)
        target = self._restandardised(parameters, now)
        move = _Groups(
            parameters=(target.parameters - now.parameters) / errors,
            focal_mean=(target.focal_mean - now.focal_mean) / _POPULATION_ERROR,
            focal_sd=(target.focal_sd - now.focal_sd) / _POPULATION_ERROR,
        )
        return Step(target.as_estimates(), move.as_estimates())

    def adopt(self, estimates: Estimates) -> bool:
        old_grids = self._grids
        by_group = zip(self._posteriors, _Groups.of(estimates).parameters, strict=True)
        self._grids = [em.grid_for(posterior, parameters) for posterior, parameters in by_group]
        return self._grids != old_grids

    def _expectation(self, now: _Groups) -> list[Posterior]:
        reference, focal = self._families
        return [
            reference.posterior(now.parameters[_REFERENCE], self._grids[_REFERENCE]),
            focal.posterior(now.parameters[_FOCAL], self._grids[_FOCAL], now.focal_mean, now.focal_sd),
        ]

    def _newton_step(self, parameters: Tensor) -> tuple[Tensor, Tensor]:
        """Both groups' new parameters, and rough standard errors of their midpoints."""
        joint = torch.cat([parameters.mean(0), parameters[_FOCAL] - parameters[_REFERENCE]], dim=1)
        gradient = -self._precision * (joint - self._prior_centre(joint))
        information = self._precision.diag().expand(len(joint), -1, -1)
        for group, family in enumerate(self._families):
            derivatives = family.derivatives(parameters[group], self._posteriors[group])
            selector = self._selectors[group]
            gradient = gradient + times(selector.mT, derivatives.gradient)
            information = information + selector.mT @ derivatives.information @ selector
        joint = joint + shortened(torch.linalg.solve_ex(information, gradient).result)
        errors = information.diagonal(dim1=1, dim2=2)[:, : self._size].rsqrt().clamp(max=1)
        return torch.stack([times(selector, joint) for selector in self._selectors]), errors

    def _prior_centre(self, joint: Tensor) -> Tensor:
        """Midpoints are drawn towards their mean over the items, and differences as a rule towards zero.

        But where the focal SD or mean is fixed, the true one shows up as differences in proportion to the slope. The
        prior must expect those, or it drags the whole scale with it.
        """
        midpoints, differences = joint.chunk(2, dim=1)
        slope = midpoints[:, :1]
        per_unit_slope = (slope * differences[:, :2]).sum(0) / (slope**2).sum()
        expected_differences = torch.zeros_like(differences)
        expected_differences[:, :2] = slope * torch.where(self._never_shared, per_unit_slope, 0)
        return torch.cat([midpoints.mean(0).expand_as(midpoints), expected_differences], dim=1)

    def _restandardised(self, parameters: Tensor, now: _Groups) -> _Groups:
        """The same curves, on the scale on which the reference group's posteriors have mean 0 and SD 1."""
        origin, unit = self._posteriors[_REFERENCE].moments()
        found_mean, found_sd = self._posteriors[_FOCAL].moments()
        focal_sd = found_sd / unit if self._shares_slope else now.focal_sd
        focal_mean = (found_mean - origin) / unit if self._shares_intercept else now.focal_mean
        # These are the reference group's unit and origin too, unless the focal SD or mean is fixed.
        focal_unit = found_sd / focal_sd
        focal_origin = found_mean - focal_unit * focal_mean
        reference = em.rescaled(parameters[_REFERENCE], origin, unit)
        focal = em.rescaled(parameters[_FOCAL], focal_origin, focal_unit)
        return _Groups(torch.stack([reference, focal]), focal_mean, focal_sd)


def _prior_precision(start: Tensor, priors: bool) -> Tensor:
    """Of each of an item's joint parameters."""
    size = start.shape[1]
    if not priors:
        return start.new_full((2 * size,), 1 / FLAT)
    # All further parameters take the last of the three SDs.
    spreads = [sds[min(column, 2)] for sds in (_MIDPOINT_SD, _DIFFERENCE_SD) for column in range(size)]
    return start.new_tensor(spreads) ** -2


def _selectors(free: Tensor) -> list[Tensor]:
    """For each group, the matrices that give its parameters from the joint ones: midpoint ∓ half the difference.

    Each is (items, parameters, 2 × parameters).
    """
    midpoint = torch.ones_like(free).diag_embed()
    half_difference = (free / 2).diag_embed()
    return [torch.cat([midpoint, -half_difference], dim=2), torch.cat([midpoint, half_difference], dim=2)]
