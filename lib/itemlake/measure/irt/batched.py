"""Many small refits at once: shuffled cohorts, bootstrap replicates.

Each sample is fitted as in `em`, so its own abilities have mean 0 and SD 1, but the prior's spreads are given. One
pass runs on a whole batch of samples under `vmap`.

The loop is not `iteration.iterate`, because it has another job. That loop takes one problem to its limit, and decides
on the host after each pass whether to grow the grid, to mix or to stop. Made for a batch, each of those decisions
would tie a sample's result to what it was batched with. So here the grid is fixed, nothing is mixed, and each sample
leaves the batch by itself as soon as it settles.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt import em
from itemlake.measure.irt.iteration import damped, require_finite
from itemlake.measure.irt.kinds import Model
from itemlake.measure.irt.operators import TensorLayout
from itemlake.measure.irt.priors import Prior
from itemlake.measure.irt.quadrature import Grid

# A sample has settled when a pass moves no estimate by more than this many standard errors. That bounds the last
# move, and so is looser than `em.TOLERANCE`, which bounds the sum of all that are still to come.
_SETTLED = 0.03
_MAX_PASSES = 200
# With so many models, their posteriors are most of a pass.
_SINGLE_PRECISION_MODELS = 50
# Numbers in the largest temporaries of one batch: what fits in a CPU's cache, and what keeps a GPU busy.
_BATCH_NUMBERS = {"cpu": 2**23, "cuda": 2**27}


@dataclass(frozen=True)
class Refit:
    # (items, parameters) and (items, parameters, parameters)
    parameters: np.ndarray
    covariance: np.ndarray
    # (models,) each
    theta: np.ndarray
    theta_variance: np.ndarray
    # Whether this sample settled before the passes ran out.
    converged: bool


@dataclass(frozen=True)
class _Batch:
    """Samples padded to one size, with empty rows and columns of weight 0."""

    # (samples, models, items) each. Where no sample has a gap, the weights have one column for all the items.
    scores: Tensor
    weights: Tensor
    # (samples, items, parameters)
    starts: Tensor
    # (samples, parameters): where each sample's prior is centred at first.
    prior_means: Tensor


@dataclass(frozen=True)
class _Estimator:
    """What all samples share. The methods are written for one sample and run under `vmap`, which wants tuples."""

    model: Model
    prior_variance: Tensor
    grid: Grid

    def step(
        self, scores: Tensor, weights: Tensor, parameters: Tensor, prior_mean: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One pass: the new parameters, the prior's new mean, and the move in standard errors."""
        family = self.model.bound_to(TensorLayout(scores, weights))
        posterior = family.posterior(parameters, self.grid)
        gradient, information, _ = family.derivatives(parameters, posterior)
        prior = Prior.fixed_spread(prior_mean, self.prior_variance)
        target, prior = prior.step(parameters, gradient, information, averaged=False)

        # Padding counts neither towards the scale nor towards settling.
        model_has_scores = weights.sum(1) > 0
        item_has_scores = weights.sum(0) > 0
        mean, sd = posterior.moments(model_has_scores.double())
        target = em.rescaled(target, mean, sd)
        move = (target - parameters) / em.step_units(prior.covariance(parameters, information))
        return target, em.rescaled(prior.mean, mean, sd), torch.where(item_has_scores[:, None], move, 0)

    def finish(self, scores: Tensor, weights: Tensor, parameters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The items' covariances, and the abilities' posterior means and variances."""
        family = self.model.bound_to(TensorLayout(scores, weights))
        posterior = family.posterior(parameters, self.grid)
        information = em.observed_information(family, parameters, posterior, family.derivatives(parameters, posterior))
        # The prior's mean does not enter a covariance, so any will do.
        prior = Prior.fixed_spread(parameters[0], self.prior_variance)
        return prior.covariance(parameters, information), posterior.mean, posterior.variance


def refit_together(
    model: Model, samples: list[Responses], starts: list[Tensor], prior_variance: Tensor, grid: Grid
) -> list[Refit]:
    """`starts` must be near the answers, and `grid` must suit them; a fit to the whole data gives both."""
    if min(sample.shape[0] for sample in samples) >= _SINGLE_PRECISION_MODELS:
        grid = replace(grid, precision=torch.float32)
    estimator = _Estimator(model, prior_variance.to(grid.device), grid)
    size = _batch_size(samples, grid)
    refits = []
    for first in range(0, len(samples), size):
        refits += _refit_batch(estimator, samples[first : first + size], starts[first : first + size])
    return refits


def _batch_size(samples: list[Responses], grid: Grid) -> int:
    n_models, n_items = np.max([sample.shape for sample in samples], axis=0)
    numbers_per_sample = n_models * (n_items + len(grid.points)) + 4 * n_items * len(grid.nodes)
    return max(1, _BATCH_NUMBERS[grid.device.type] // int(numbers_per_sample))


def _refit_batch(estimator: _Estimator, samples: list[Responses], starts: list[Tensor]) -> list[Refit]:
    batch = _padded(estimator.model, samples, starts, estimator.grid.device)
    parameters, unsettled = _settle(estimator, batch)
    require_finite(float(parameters.sum()))
    covariance, theta, theta_variance = torch.vmap(estimator.finish)(batch.scores, batch.weights, parameters)

    # One transfer to the host for each array, not for each sample.
    parameters = parameters.cpu()
    covariance = covariance.cpu()
    theta = theta.cpu()
    theta_variance = theta_variance.cpu()
    refits = []
    for at, sample in enumerate(samples):
        n_models, n_items = sample.shape
        refit = Refit(
            parameters=parameters[at, :n_items].numpy(),
            covariance=covariance[at, :n_items].numpy(),
            theta=theta[at, :n_models].numpy(),
            theta_variance=theta_variance[at, :n_models].numpy(),
            converged=at not in unsettled,
        )
        refits.append(refit)
    return refits


def _settle(estimator: _Estimator, batch: _Batch) -> tuple[Tensor, set[int]]:
    """Each sample's parameters, and the positions of the samples that were still moving when the passes ran out."""
    step = torch.vmap(estimator.step)
    found = batch.starts.clone()
    # Everything below is of the samples that are still moving.
    active = torch.arange(len(found), device=found.device)
    scores, weights, parameters, prior_means = batch.scores, batch.weights, batch.starts, batch.prior_means
    last_move = torch.zeros_like(parameters)
    damping = torch.ones_like(parameters[..., :1])
    for _ in range(_MAX_PASSES):
        target, prior_means, move = step(scores, weights, parameters, prior_means)
        damping = damped(damping, move, last_move)
        parameters = parameters.lerp(target, damping)
        found[active] = parameters
        last_move = move
        # Put this way round, a move that is not a number does not pass for a small one.
        settled = move.abs().amax((1, 2)) <= _SETTLED
        moving = (~settled).nonzero()[:, 0]
        if len(moving) < len(active):
            state = (active, scores, weights, parameters, prior_means, last_move, damping)
            active, scores, weights, parameters, prior_means, last_move, damping = (part[moving] for part in state)
        if not len(active):
            break
    return found, set(active.tolist())


def _padded(model: Model, samples: list[Responses], starts: list[Tensor], device: torch.device) -> _Batch:
    largest = np.max([sample.shape for sample in samples], axis=0)
    scores = np.full((len(samples), *largest), np.nan)
    weights = np.zeros_like(scores)
    prior_means = torch.stack([start.mean(0) for start in starts]).cpu()
    # An item that is only padding starts as the typical item.
    parameters = prior_means[:, None].repeat(1, scores.shape[2], 1)
    for at, sample in enumerate(samples):
        n_models, n_items = sample.shape
        own_weights = model.weights(sample.attempts)
        scores[at, :n_models, :n_items] = sample.matrix(model.entered(sample.scores, sample.attempts))
        weights[at, :n_models, :n_items] = 1 if own_weights is None else sample.matrix(own_weights)
        parameters[at, :n_items] = starts[at]
    weights[np.isnan(scores)] = 0
    if (weights == weights[..., :1]).all():
        weights = weights[..., :1]
    dtype = model.precision(scores.shape[2])
    return _Batch(
        scores=torch.as_tensor(np.nan_to_num(scores, nan=0.5), dtype=dtype, device=device),
        weights=torch.as_tensor(weights, dtype=dtype, device=device),
        starts=parameters.to(device, torch.float64),
        prior_means=prior_means.to(device),
    )
