"""Marginal maximum likelihood by EM, for one group of models.

Model m has an ability θ ~ N(0, 1), which fixes the scale, and its scores are independent given θ. The items'
parameters maximise Σ_m log ∫ Π_i p(y_mi | θ, item i) φ(θ) dθ, plus the log of their prior. Where that prior is
estimated, the curves are also averaged over each item's own error: see `Family.averaged_over`.

Parameters are (items, parameters), as `families` lays them out. Covariances and information matrices are (items,
parameters, parameters), so the covariances between items are left out.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import logit as log_odds
from torch import Tensor

from itemlake.measure.core.responses import Margins
from itemlake.measure.irt.families import Derivatives, Family, UnitInformation, summed_information, summed_over_nodes
from itemlake.measure.irt.iteration import Estimates, Step, iterate, require_finite
from itemlake.measure.irt.priors import FLAT, TIED, Expectation, Prior, inverse
from itemlake.measure.irt.quadrature import Grid, Posterior

MAX_PASSES = 500
# How far any estimate may still be from its limit, in its own standard errors.
TOLERANCE = 0.03
# Uncertain abilities cost an item at most this share of its information.
_MOST_LOST = 0.95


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

    @property
    def passes(self) -> int:
        return len(self.trace) - 1


def solve(
    family: Family, parameters: Tensor, prior: Prior, tolerance: float = TOLERANCE, max_passes: int = MAX_PASSES
) -> Solution:
    """The estimates and their errors, from a start such as `starting_point` gives."""
    steps = _OneGroup(family, parameters, prior)
    outcome = iterate(steps, _as_estimates(parameters), tolerance, max_passes)
    return steps.solution(outcome.estimates.items, outcome.converged)


def _as_estimates(items: Tensor) -> Estimates:
    """One group's distribution is fixed, so its items are all that there is to estimate."""
    return Estimates(items, population=items.new_empty(0))


class _OneGroup:
    """The E and M steps, and what they carry from pass to pass besides the items' parameters."""

    def __init__(self, family: Family, parameters: Tensor, prior: Prior) -> None:
        self._given_family = family
        self._family = family
        self._prior = prior
        self._averages = bool(prior.learns.any())
        self._covariance = torch.empty(0)
        self._has_scores = _models_with_scores(family, parameters)
        self._posterior = posterior_of(family, parameters)
        self._trace = [self._log_likelihood(parameters)]

    def step(self, estimates: Estimates, damping: Tensor) -> Step:
        """The M step, under the posteriors that the last E step left."""
        parameters = estimates.items
        gradient, information, _ = self._family.derivatives(parameters, self._posterior)
        averaged = self._family is not self._given_family
        target, prior = self._prior.step(parameters, gradient, information, averaged, self._family.layout.copies)

        # The curves depend on the covariance, so an item's covariance is damped as its parameters are.
        covariance = prior.covariance(parameters, information)
        is_first = not len(self._covariance)
        self._covariance = covariance if is_first else self._covariance.lerp(covariance, damping[:, :, None])

        # With posteriors this narrow, plain EM would take thousands of passes to find the origin and the unit.
        mean, sd = self._posterior.moments(self._has_scores)
        target = rescaled(target, mean, sd)
        self._prior = replace(prior, mean=rescaled(prior.mean, mean, sd))

        move = (target - parameters) / step_units(self._covariance)
        return Step(_as_estimates(target), _as_estimates(move))

    def adopt(self, estimates: Estimates) -> bool:
        """The E step."""
        parameters = estimates.items
        old_grid = self._posterior.grid
        grid = grid_for(self._posterior, parameters)
        if self._averages:
            self._family = self._given_family.averaged_over(self._covariance)
        self._posterior = self._family.posterior(parameters, grid)
        self._trace.append(self._log_likelihood(parameters))
        return grid is not old_grid

    def solution(self, parameters: Tensor, converged: bool) -> Solution:
        """`parameters` are those that were adopted last."""
        trace = torch.stack(self._trace).tolist()
        require_finite(*trace)
        derivatives = self._family.derivatives(parameters, self._posterior)
        information = observed_information(self._family, parameters, self._posterior, derivatives)
        covariance = self._prior.covariance(parameters, information)
        return Solution(
            family=self._family,
            parameters=parameters,
            covariance=self._prior.widened(parameters, covariance),
            prior=self._prior,
            posterior=replace(self._posterior, curves=()),
            unit_information=in_double(derivatives.unit_information),
            converged=converged,
            trace=trace,
        )

    def _log_likelihood(self, parameters: Tensor) -> Tensor:
        """It stays a tensor until the end, so that a GPU need not wait for the host to read it."""
        return self._posterior.log_evidence.sum() + self._family.total_constant(parameters)


def in_double(unit_information: UnitInformation) -> UnitInformation:
    return [[curve.double() for curve in row] for row in unit_information]


def _models_with_scores(family: Family, parameters: Tensor) -> Tensor:
    """1 or 0 for each model. One with no score keeps its prior, and must not help to set the scale."""
    trials = family.trials.by_model(torch.ones_like(parameters[:, :1]))[:, 0]
    return (trials > 0).double().expand(family.layout.models)


def starting_point(
    family: Family, margins: Margins, common_slope: bool = False, priors: bool = True
) -> tuple[Tensor, Prior]:
    """Parameters from the models' and items' mean scores, and the prior from which the fit begins."""
    abilities = log_odds((margins.model_sums + 0.5) / (margins.model_counts + 1))
    slope = float(np.clip(abilities[margins.model_counts > 0].std(), 0.3, 2.0))
    # An item's mean is flattened by the spread of abilities, which the root undoes.
    intercepts = log_odds((margins.item_sums + 0.5) / (margins.item_counts + 1)) * math.sqrt(1 + slope**2 / 3)
    expectations = [
        Expectation(start=slope, spread=0.4, firmness=2.0),
        Expectation(start=float(intercepts[margins.item_counts > 0].mean()), spread=1.5, firmness=0.05),
        *family.further,
    ]
    typical = np.array([expected.start for expected in expectations])
    parameters = np.tile(typical, (len(intercepts), 1))
    parameters[:, 1] = intercepts

    expected_variance = np.array([expected.spread for expected in expectations]) ** 2
    if priors:
        variance = expected_variance.copy()
        firmness = np.array([expected.firmness for expected in expectations])
    else:
        variance = np.full(len(expectations), FLAT)
        firmness = np.zeros(len(expectations))
    learns = np.full(len(expectations), priors)
    if common_slope:
        variance[0] = TIED
        learns[0] = False

    device = family.layout.device
    prior = Prior(
        mean=torch.as_tensor(typical),
        variance=torch.as_tensor(variance),
        learns=torch.as_tensor(learns),
        expected_mean=torch.as_tensor(typical),
        expected_variance=torch.as_tensor(expected_variance),
        firmness=torch.as_tensor(firmness),
    )
    return torch.as_tensor(parameters, device=device), prior.to(device)


def rescaled(parameters: Tensor, mean: Tensor | float, sd: Tensor | float) -> Tensor:
    """The same curves on the scale (θ − mean) / sd."""
    slope = parameters[..., :1]
    intercept = parameters[..., 1:2]
    return torch.cat([slope * sd, intercept + slope * mean, parameters[..., 2:]], dim=-1)


def step_units(covariance: Tensor) -> Tensor:
    """Standard errors. A tied slope has none to speak of, so a floor stands in for that of the common one."""
    return covariance.diagonal(dim1=1, dim2=2).clamp(min=1e-4, max=1).sqrt()


def posterior_of(family: Family, parameters: Tensor, grid: Grid | None = None) -> Posterior:
    """On a grid that has grown until it suits."""
    grid = grid or Grid(parameters.device, precision=family.precision)
    while True:
        posterior = family.posterior(parameters, grid)
        grid = grid_for(posterior, parameters)
        if grid is posterior.grid:
            return posterior


def grid_for(posterior: Posterior, parameters: Tensor) -> Grid:
    """The posterior's own grid if that suits it and these items, and otherwise a larger one."""
    demands = posterior.demands(parameters[:, 0]).tolist()
    require_finite(*demands)
    return posterior.grid.fitting(*demands)


def observed_information(family: Family, parameters: Tensor, posterior: Posterior, derivatives: Derivatives) -> Tensor:
    """The information, less what is lost because abilities are uncertain (Louis's identity, one item at a time).

    What is lost is the posterior variance of the item's gradient. To first order, that is the variance of ability
    times the square of the gradient's derivative by ability.
    """
    information = derivatives.information
    nodes = posterior.grid.nodes
    logit_row = derivatives.unit_information[0]
    uncertainty = family.trials.by_item(posterior.weights * posterior.variance[:, None])
    by_ability = [parameters[:, :1].to(curve.dtype) * curve for curve in logit_row]
    products = [[first * second for second in by_ability] for first in by_ability]
    lost = summed_information(products, uncertainty, nodes)
    # The slope's gradient is θ times the residual, so it also varies through θ itself.
    lost[:, 0, 0] += summed_over_nodes(logit_row[0], uncertainty, torch.ones_like(nodes)[:, None])[:, 0]
    # Where one item carries most of the test, the expansion could take away more than there is.
    ridge = 1e-9 * torch.eye(parameters.shape[1], device=lost.device)
    share = (inverse(information + ridge) * lost).sum((1, 2))
    return information - lost * (_MOST_LOST / share.clamp(min=_MOST_LOST))[:, None, None]
