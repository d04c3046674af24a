"""Many small refits at once: shuffled cohorts, bootstrap replicates.

One pass of the ordinary engine runs under `vmap`. The grid and the priors' spreads are fixed, and a problem leaves
the batch when it settles, so no result depends on what it was batched with.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt import em
from itemlake.measure.irt.fitting import Model
from itemlake.measure.irt.operators import TensorLayout
from itemlake.measure.irt.priors import Prior
from itemlake.measure.irt.quadrature import Grid, Posterior

# A step of this many standard errors counts as settled.
_SETTLED, _MAX_PASSES = 0.03, 200
# Numbers in the largest temporaries of one batch: what fits in a CPU's cache, and what keeps a GPU busy.
_BATCH_NUMBERS = {"cpu": 2**20, "cuda": 2**27}


@dataclass(frozen=True)
class Refit:
    parameters: np.ndarray
    covariance: np.ndarray
    theta: np.ndarray
    theta_variance: np.ndarray
    converged: bool


def refit_together(
    model: Model, samples: list[Responses], starts: list[Tensor], prior_variance: Tensor, grid: Grid
) -> list[Refit]:
    """`starts` must be near the answers, and `grid` must suit them; a fit to the whole data gives both."""
    models, items = np.max([sample.shape for sample in samples], axis=0)
    numbers = models * (items + len(grid.points)) + 4 * items * len(grid.nodes)
    size = max(1, _BATCH_NUMBERS[grid.device.type] // int(numbers))
    batches = [(samples[at : at + size], starts[at : at + size]) for at in range(0, len(samples), size)]
    return [one for batch in batches for one in _refit(model, *batch, prior_variance.to(grid.device), grid)]


def _padded(model: Model, samples: list[Responses], starts: list[Tensor]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores, weights and parameters, with empty rows and columns added up to one size."""
    models, items = np.max([sample.shape for sample in samples], axis=0)
    scores, weights = np.full((len(samples), models, items), np.nan), np.zeros((len(samples), models, items))
    parameters = np.zeros((len(samples), items, starts[0].shape[1]))
    for at, (sample, start) in enumerate(zip(samples, starts, strict=True)):
        (rows, columns), own = sample.shape, model.weights(sample.attempts)
        scores[at, :rows, :columns] = sample.matrix(model.entered(sample.scores, sample.attempts))
        weights[at, :rows, :columns] = 1 if own is None else sample.matrix(own)
        parameters[at], parameters[at, :columns] = start.mean(0).cpu().numpy(), start.cpu().numpy()
    return scores, np.where(np.isnan(scores), 0, weights), parameters


def _one_pass(
    model: Model, variance: Tensor, grid: Grid, scores: Tensor, weights: Tensor, parameters: Tensor, typical: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    family = model.bound_to(TensorLayout(scores, weights))
    posterior = Posterior.of(family.log_likelihood(parameters, grid.nodes), grid)
    gradient, information, _ = family.derivatives(parameters, posterior)
    stepped, prior = Prior.fixed_spread(typical, variance).step(parameters, gradient, information, averaged=False)
    mean, sd = posterior.moments((weights.sum(1) > 0).double())
    errors = em.step_units(prior.covariance(parameters, information))
    # Padding has no data to settle on.
    return em.rescaled(stepped, mean, sd), em.rescaled(prior.mean, mean, sd), errors / (weights.sum(0) > 0)[:, None]


def _errors(
    model: Model, variance: Tensor, grid: Grid, scores: Tensor, weights: Tensor, parameters: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    family = model.bound_to(TensorLayout(scores, weights))
    posterior = Posterior.of(family.log_likelihood(parameters, grid.nodes), grid)
    _, information, unit = family.derivatives(parameters, posterior)
    observed = em.observed_information(information, family, parameters, posterior, unit)
    return (
        Prior.fixed_spread(parameters[0], variance).covariance(parameters, observed),
        posterior.mean,
        posterior.variance,
    )


def _refit(model: Model, samples: list[Responses], starts: list[Tensor], variance: Tensor, grid: Grid) -> list[Refit]:
    scores, weights, parameters = (
        torch.as_tensor(part, device=grid.device) for part in _padded(model, samples, starts)
    )
    typical = torch.stack([start.mean(0) for start in starts]).to(grid.device)
    one_pass = torch.vmap(partial(_one_pass, model, variance, grid))
    last_move, damping = torch.zeros_like(parameters), torch.ones_like(parameters[..., :1])
    active = torch.arange(len(samples), device=grid.device)
    for _ in range(_MAX_PASSES):
        before = parameters[active]
        stepped, typical[active], errors = one_pass(scores[active], weights[active], before, typical[active])
        move = (stepped - before) / errors
        damping[active] = em.damped(damping[active], move, last_move[active])
        parameters[active], last_move[active] = before.lerp(stepped, damping[active]), move
        active = active[move.abs().amax((1, 2)) > _SETTLED]
        if not len(active):
            break
    em.require_finite(float(parameters.sum()))
    finals = torch.vmap(partial(_errors, model, variance, grid))(scores, weights, parameters)
    results, unsettled = (part.cpu().numpy() for part in (parameters, *finals)), set(active.tolist())
    return [
        Refit(own[:items], covariance[:items], theta[:models], spread[:models], at not in unsettled)
        for at, ((models, items), own, covariance, theta, spread) in enumerate(
            zip((sample.shape for sample in samples), *results, strict=True)
        )
    ]
