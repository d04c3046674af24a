"""Two groups fitted together, with some item parameters shared. The reference group's ability is N(0, 1)."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from itemlake.measure.irt import em
from itemlake.measure.irt.families import Family
from itemlake.measure.irt.priors import FLAT
from itemlake.measure.irt.quadrature import Grid, Posterior

_MAX_PASSES = 200
# Weak, and only there to keep all-right items and the like finite: slope, intercept, and any further parameter.
_SHARED_SD, _DIFFERENCE_SD = (1.5, 4.0, 1.5), (0.75, 1.5, 1.0)


@dataclass(frozen=True)
class GroupFit:
    # groups × items × parameters
    parameters: Tensor
    focal_mean: Tensor
    focal_sd: Tensor
    log_likelihood: float
    converged: bool

    def evidence(self, family: Family, group: int) -> Tensor:
        """The marginal log-likelihood of each model in `family`, taken as members of `group`."""
        parameters = self.parameters[group]
        if group == 1:
            parameters = em.rescaled(parameters, self.focal_mean, self.focal_sd)
        return em.posterior_of(family, parameters).log_evidence + family.constant(parameters)


def _prior_centre(joint: Tensor, unidentified: Tensor) -> Tensor:
    """Where a level fixes the focal SD or mean, the true ones show up as differences in proportion to the slope.

    The prior must expect those, or it drags the whole scale with it.
    """
    size, slope = joint.shape[1] // 2, joint[:, :1]
    common = slope * (slope * joint[:, size : size + 2]).sum(0) / (slope**2).sum() * unidentified
    return torch.cat(
        [joint[:, :size].mean(0).expand(len(joint), -1), common, torch.zeros_like(joint[:, size + 2 :])], 1
    )


def fit_groups(
    families: tuple[Family, Family],
    start: Tensor,
    free: Tensor,
    priors: bool = True,
    tolerance: float = em.TOLERANCE,
    max_passes: int = _MAX_PASSES,
) -> GroupFit:
    """`start` is a pooled fit's parameters. `free` is items × parameters: where the focal group has its own value.

    The focal group's SD is estimated if any slope is shared, and its mean if any intercept is.
    """
    size = start.shape[1]
    spreads = [[*sds[:2], *[sds[2]] * (size - 2)] for sds in (_SHARED_SD, _DIFFERENCE_SD)]
    precision = start.new_tensor(spreads).flatten() ** -2 if priors else start.new_full((2 * size,), 1 / FLAT)
    # Parameters are the groups' midpoint and their difference, so that the priors treat the groups alike.
    identity = torch.eye(size, dtype=start.dtype, device=start.device)
    selectors = [
        torch.cat([identity.expand(len(start), -1, -1), half * free.to(start).diag_embed()], 2) for half in (-0.5, 0.5)
    ]
    unidentified = free[:, :2].all(0)
    shares_slope, shares_intercept = (~unidentified).tolist()

    parameters, grids = torch.stack([start, start]), [Grid(start.device)] * 2
    mean, sd = start.new_zeros(()), start.new_ones(())
    last_move, damping = start.new_zeros(len(start), 2 * size), torch.ones_like(start[:, :1])
    previous_change, converged, passes = math.inf, False, 0
    accelerator = em.Accelerator()
    while not converged and passes < max_passes:
        passes += 1
        abilities: list[tuple[Tensor | float, Tensor | float]] = [(0.0, 1.0), (mean, sd)]
        posteriors = [
            Posterior.of(family.log_likelihood(own, grid.nodes), grid, *prior)
            for family, own, grid, prior in zip(families, parameters, grids, abilities, strict=True)
        ]
        joint = torch.cat([parameters.mean(0), parameters[1] - parameters[0]], dim=1)
        centre = _prior_centre(joint, unidentified)
        gradient, information = -precision * (joint - centre), precision.diag().expand(len(start), -1, -1)
        for family, own, posterior, selector in zip(families, parameters, posteriors, selectors, strict=True):
            own_gradient, own_information, _ = family.derivatives(own, posterior)
            gradient = gradient + (own_gradient[:, None, :] @ selector)[:, 0]
            information = information + selector.mT @ own_information @ selector
        step = torch.linalg.solve_ex(information, gradient)[0]
        joint = joint + step / step.abs().amax(1, keepdim=True).clamp(min=1)
        stepped = torch.stack([(selector @ joint[:, :, None])[:, :, 0] for selector in selectors])

        (origin, unit), (focal_mean, focal_sd) = (posterior.moments() for posterior in posteriors)
        new_sd = focal_sd / unit if shares_slope else sd
        new_mean = (focal_mean - origin) / unit if shares_intercept else mean
        focal_unit = focal_sd / new_sd
        stepped = torch.stack(
            [
                em.rescaled(stepped[0], origin, unit),
                em.rescaled(stepped[1], focal_mean - focal_unit * new_mean, focal_unit),
            ]
        )
        errors = information.diagonal(dim1=1, dim2=2)[:, :size].rsqrt().clamp(max=1)
        move = ((stepped - parameters) / errors).transpose(0, 1).flatten(1)
        damping = em.damped(damping, move, last_move)
        parameters, last_move = parameters.lerp(stepped, damping), move
        # The focal group's mean and SD are known to about a tenth.
        moves = torch.cat(
            [move.view(len(start), 2, size).transpose(0, 1).flatten(), 10 * torch.stack([new_mean - mean, new_sd - sd])]
        )
        state = torch.cat([parameters.flatten(), torch.stack([new_mean, new_sd])])
        if passes > em.PLAIN_PASSES:
            state = accelerator.mixed(state, moves)
        parameters, mean, sd = state[:-2].view_as(parameters), state[-2], state[-1].clamp(min=0.01)
        change = float(moves.abs().max())
        demands = [one.demands(own[:, 0]).tolist() for one, own in zip(posteriors, parameters, strict=True)]
        em.require_finite(change, *demands[0], *demands[1])
        if change > 2 * previous_change:
            accelerator.forget()
        grown = [grid.fitting(*own) for grid, own in zip(grids, demands, strict=True)]
        converged = grown == grids and em.remaining_distance(change, previous_change, passes) < tolerance
        grids, previous_change = grown, change
    unscored = GroupFit(parameters, mean, sd, math.nan, converged)
    total = sum(float(unscored.evidence(family, group).sum()) for group, family in enumerate(families))
    return GroupFit(parameters, mean, sd, total, converged)
