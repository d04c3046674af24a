"""Minimising the joint loss: once on the data, and again on each resample of the items.

By default the sources' weights are found along the way. A source whose residuals are larger than its curvature implies
says less than it claims, and is weighted down until the two agree. As published, every source has the weight 1.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.optimisers import Minimum, minimise, with_gradient
from itemlake.measure.joint.evidence import Evidence
from itemlake.measure.joint.objective import Loss, Parameters, prior_centres
from itemlake.measure.joint.problem import Problem

# Tolerances are roughly in standard errors. A search has converged if it ends within `_LEEWAY` times its tolerance.
_TOLERANCE = 1e-3
_WEIGHING_TOLERANCE = 0.05
_REPLICATE_TOLERANCE = 0.02
_LEEWAY = 10
# A search measures the curvature anew in each round.
_MOST_ROUNDS = 60
_REPLICATE_ROUNDS = 2
_STEPS_PER_ROUND = 40

_WEIGHINGS = 3
_LEAST_WEIGHT = 0.01
_MOST_WEIGHT = 30
_ADAM_STEPS = 2000
_ADAM_RATE = 0.02


@dataclass(frozen=True)
class JointFit:
    parameters: Parameters
    # (sources,)
    weights: np.ndarray
    converged: bool

    @property
    def theta(self) -> np.ndarray:
        return self.parameters.theta.cpu().numpy()


@dataclass(frozen=True)
class Bootstrap:
    # (replicates, models), each on its own fit's scale.
    theta: np.ndarray
    # The replicates whose items did not join all the models, and those whose search ran out of steps.
    disconnected: int
    unconverged: int


def fit_jointly(problem: Problem) -> JointFit:
    weights = np.ones(len(problem.sources))
    parameters = prior_centres(problem)
    if problem.as_published:
        parameters = _after_adam(Loss(problem, weights), parameters)
    else:
        for _ in range(_WEIGHINGS):
            loss = Loss(problem, weights)
            # This only has to come near, since the last search starts from it.
            parameters, _ = _minimum(loss, parameters, _WEIGHING_TOLERANCE, _MOST_ROUNDS)
            weights = (weights * loss.reliabilities(parameters)).clip(_LEAST_WEIGHT, _MOST_WEIGHT)
    parameters, converged = _minimum(Loss(problem, weights), parameters, _TOLERANCE, _MOST_ROUNDS)
    return JointFit(parameters, weights, converged)


def refit(problem: Problem, weights: np.ndarray) -> JointFit:
    """For a check on held-out data. It starts from the priors, since the whole fit has seen those data."""
    parameters, converged = _minimum(Loss(problem, weights), prior_centres(problem), _WEIGHING_TOLERANCE, _MOST_ROUNDS)
    return JointFit(parameters, weights, converged)


def bootstrap(problem: Problem, fit: JointFit, replicates: int, random: np.random.Generator) -> Bootstrap:
    """Whole items are resampled within each source. The sources keep their weights."""
    abilities = []
    disconnected = 0
    unconverged = 0
    for _ in range(replicates):
        draws = [_resampled(source, random) for source in problem.sources]
        if problem.parts(draws).max() > 1:
            disconnected += 1
        loss = Loss(problem, fit.weights, draws)
        parameters, converged = _minimum(loss, fit.parameters, _REPLICATE_TOLERANCE, _REPLICATE_ROUNDS)
        if not converged:
            unconverged += 1
        abilities.append(parameters.theta.cpu().numpy())
    return Bootstrap(np.array(abilities), disconnected, unconverged)


def _resampled(source: Evidence, random: np.random.Generator) -> np.ndarray:
    """How often each item is drawn, among those that have a term in the loss."""
    has_terms = np.bincount(source.item_of_term, minlength=len(source.items)) > 0
    return random.multinomial(has_terms.sum(), has_terms / has_terms.sum()).astype(np.float64)


def _after_adam(loss: Loss, start: Parameters) -> Parameters:
    """The published search. Its weak penalty leaves several minima, and the path decides between them."""
    at = Parameters(*(values.clone().requires_grad_() for values in start))
    adam = torch.optim.Adam(at, lr=_ADAM_RATE)
    for _ in range(_ADAM_STEPS):
        adam.zero_grad()
        # The recipe centres the abilities after each step, and not inside the loss.
        loss(at, centring=False).backward()
        adam.step()
        level = at.theta.data.mean()
        at.difficulty.data -= level
        at.theta.data -= level
    return Parameters(*(values.detach() for values in at))


def _minimum(loss: Loss, start: Parameters, tolerance: float, most_rounds: int) -> tuple[Parameters, bool]:
    """The parameters, with the abilities centred, and whether the search converged."""
    sizes = [len(values) for values in start]
    at = start
    for _ in range(most_rounds):
        found = _descend(loss, at, tolerance)
        at = Parameters(*found.point.split(sizes))
        if found.steepest <= tolerance:
            break
    return at._replace(theta=at.theta - at.theta.mean()), found.steepest <= _LEEWAY * tolerance


def _descend(loss: Loss, start: Parameters, tolerance: float) -> Minimum[Tensor]:
    """One round of L-BFGS, in units of each parameter's curvature at the start."""
    sizes = [len(values) for values in start]
    # The published loss is a mean; as a sum it has the same minimum and usable units.
    scale = max(1, loss.cells_per_weight)
    units = (scale * torch.cat(loss.curvatures(start))).rsqrt().clamp_max(1)

    def scaled_loss(point: Tensor) -> Tensor:
        return scale * loss(Parameters(*point.split(sizes)))

    return minimise(
        with_gradient(scaled_loss),
        torch.cat(start),
        units=units,
        tolerance=tolerance,
        least_gain=1e-13,
        most_steps=_STEPS_PER_ROUND,
        memory=10,
    )
