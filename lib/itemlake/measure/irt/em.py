"""Marginal maximum likelihood by EM, with abilities rescaled to mean 0 and SD 1 on every pass."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import logit as log_odds
from torch import Tensor

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Margins
from itemlake.measure.irt.families import Family, UnitInformation, summed_information
from itemlake.measure.irt.priors import FLAT, TIED, Prior, inverse
from itemlake.measure.irt.quadrature import Grid, Posterior

MAX_PASSES = 500
PLAIN_PASSES = 14
# How far any estimate may still be from its limit, in its own standard errors.
TOLERANCE = 0.03


@dataclass(frozen=True)
class Solution:
    family: Family
    parameters: Tensor
    covariance: Tensor
    prior: Prior
    posterior: Posterior
    unit_information: UnitInformation
    converged: bool
    # The marginal log-likelihood before each pass, and at the end.
    trace: list[float]


def rescaled(parameters: Tensor, mean: Tensor | float, sd: Tensor | float) -> Tensor:
    """The same curves on the scale (θ − mean) / sd."""
    slope, intercept = parameters[..., :1], parameters[..., 1:2]
    return torch.cat([slope * sd, intercept + slope * mean, parameters[..., 2:]], dim=-1)


def require_finite(*values: float) -> None:
    if not math.isfinite(sum(values)):
        raise InsufficientData("The estimates ran off to infinity: these scores do not fit this kind of model.")


def remaining_distance(change: float, previous_change: float, passes: int) -> float:
    """EM converges geometrically, so the ratio of two steps tells how far there is to go."""
    if passes > PLAIN_PASSES + 3:
        # Mixing breaks the pattern, so a slow rate is assumed.
        return 20 * change
    return change / (1 - min(change / max(previous_change, 1e-300), 0.98))


def step_units(covariance: Tensor) -> Tensor:
    """Standard errors. A tied slope has none to speak of, so a floor stands in for that of the common one."""
    return covariance.diagonal(dim1=1, dim2=2).clamp(min=1e-4, max=1).sqrt()


def damped(damping: Tensor, move: Tensor, last_move: Tensor) -> Tensor:
    """Where the model misfits an item, scoring steps can swing to and fro for ever. Those items take shorter ones."""
    swings = (move * last_move).sum(-1, keepdim=True) < -0.5 * (last_move**2).sum(-1, keepdim=True)
    return torch.where(swings, damping / 2, damping * 1.1).clamp(0.01, 1)


def posterior_of(family: Family, parameters: Tensor, grid: Grid | None = None) -> Posterior:
    """On a grid that has grown until it suits."""
    grid = grid or Grid(parameters.device)
    while True:
        posterior = Posterior.of(family.log_likelihood(parameters, grid.nodes), grid)
        if (grid := grid.fitting(*posterior.demands(parameters[:, 0]).tolist())) is posterior.grid:
            return posterior


def starting_point(
    family: Family, margins: Margins, common_slope: bool = False, priors: bool = True
) -> tuple[Tensor, Prior]:
    abilities = log_odds((margins.model_sums + 0.5) / (margins.model_counts + 1))
    slope = float(np.clip(abilities.std(), 0.3, 2.0))
    intercepts = log_odds((margins.item_sums + 0.5) / (margins.item_counts + 1)) * math.sqrt(1 + slope**2 / 3)
    parameters = np.tile([slope, 0.0, *(one.start for one in family.further)], (len(intercepts), 1))
    parameters[:, 1] = intercepts
    expected = np.array([0.4, 1.5, *(one.spread for one in family.further)]) ** 2
    variance = expected.copy() if priors else np.full(len(expected), FLAT)
    learns = np.full(len(expected), priors)
    if common_slope:
        variance[0], learns[0] = TIED, False
    firmness = priors * np.array([2.0, 0.05, *(one.firmness for one in family.further)])
    mean = parameters.mean(0)
    parts = (parameters, mean, variance, learns, mean, expected, firmness)
    start, *prior = (torch.as_tensor(part, device=family.layout.device) for part in parts)
    return start, Prior(*prior)


class Accelerator:
    """Anderson mixing. Short or sparse tests have many slow directions besides the origin and the unit."""

    _DEPTH = 6

    def __init__(self) -> None:
        self._targets: list[Tensor] = []
        self._moves: list[Tensor] = []

    def forget(self) -> None:
        self._targets, self._moves = [], []

    def mixed(self, target: Tensor, move: Tensor) -> Tensor:
        self._targets, self._moves = [*self._targets, target][-self._DEPTH :], [*self._moves, move][-self._DEPTH :]
        if len(self._moves) < 3:
            return target
        targets, moves = (torch.stack(past).flatten(1).diff(dim=0) for past in (self._targets, self._moves))
        gram = moves @ moves.T
        ridge = (1e-4 * gram.diagonal() + 1e-30).diag()
        leap = -(torch.linalg.solve_ex(gram + ridge, moves @ move.flatten())[0] @ targets).view_as(target)
        # A leap against the flow heads for a saddle point, such as all slopes at zero.
        leap = leap * ((leap * move).sum() > 0)
        return target + leap / (4 * leap.abs().max()).clamp(min=1)


def solve(
    family: Family, parameters: Tensor, prior: Prior, tolerance: float = TOLERANCE, max_passes: int = MAX_PASSES
) -> Solution:
    posterior = posterior_of(family, parameters)
    trace: list[float] = []
    previous_change, converged = math.inf, False
    last_move, damping = torch.zeros_like(parameters), torch.ones_like(parameters[:, :1])
    covariance = torch.empty(0)
    accelerator = Accelerator()
    plain, averages = family, bool(prior.learns.any())
    while len(trace) < max_passes and not converged:
        total = posterior.log_evidence.sum() + family.total_constant(parameters)
        gradient, information, _ = family.derivatives(parameters, posterior)
        stepped, prior = prior.step(parameters, gradient, information, averaged=family is not plain)
        latest = prior.covariance(parameters, information)
        covariance = covariance.lerp(latest, damping[:, :, None]) if trace else latest
        # With posteriors this narrow, plain EM would take thousands of passes to find the origin and the unit.
        mean, sd = posterior.moments()
        stepped, prior = rescaled(stepped, mean, sd), replace(prior, mean=rescaled(prior.mean, mean, sd))
        move = (stepped - parameters) / step_units(covariance)
        damping = damped(damping, move, last_move)
        stepped, last_move, moved = parameters.lerp(stepped, damping), move, move.abs().max()
        if len(trace) >= PLAIN_PASSES:
            stepped = accelerator.mixed(stepped, move)
        # The pass's only transfer to the host.
        change, likelihood, *demands = torch.cat([moved[None], total[None], posterior.demands(stepped[:, 0])]).tolist()
        require_finite(change, likelihood, *demands)
        trace.append(likelihood)
        parameters, grid = stepped, posterior.grid.fitting(*demands)
        converged = grid is posterior.grid and remaining_distance(change, previous_change, len(trace)) < tolerance
        if change > 2 * previous_change:
            accelerator.forget()
        previous_change = change
        family = plain.averaged_over(covariance) if averages else plain
        posterior = Posterior.of(family.log_likelihood(parameters, grid.nodes), grid)
    trace.append(float(posterior.log_evidence.sum() + family.total_constant(parameters)))
    _, information, unit = family.derivatives(parameters, posterior)
    covariance = prior.covariance(parameters, observed_information(information, family, parameters, posterior, unit))
    return Solution(family, parameters, prior.widened(parameters, covariance), prior, posterior, unit, converged, trace)


def observed_information(
    information: Tensor, family: Family, parameters: Tensor, posterior: Posterior, unit: UnitInformation
) -> Tensor:
    """Less what is lost because abilities are uncertain (Louis's identity, one item at a time)."""
    uncertainty = family.trials.by_item(posterior.weights * posterior.variance[:, None])
    by_ability = [parameters[:, :1] * curve for curve in unit[0]]
    lost = summed_information([[a * b for b in by_ability] for a in by_ability], uncertainty, posterior.grid.nodes)
    lost[:, 0, 0] += (unit[0][0] * uncertainty).sum(1)
    # The expansion is first-order. Where one item carries most of the test it could take away more than there is.
    share = (inverse(information + 1e-9 * torch.eye(len(unit) + 1, device=lost.device)) * lost).sum((1, 2))
    return information - lost * (0.95 / share.clamp(min=0.95))[:, None, None]
