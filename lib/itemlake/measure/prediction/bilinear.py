"""The fitting loop of the logistic predictors: logit = offset + u·v, with a Gaussian posterior for every u and v.

Models and items take turns at a Newton step on the variational bound. The priors are learned on the way, so no penalty
needs tuning, and a factor that the data do not support shrinks to nothing.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from itemlake.measure.prediction.problem import Problem

_MOST_PASSES, _SETTLED = 80, 0.001
_LONGEST_STEP, _MOST_PRECISION = 1.5, 500.0


@dataclass(frozen=True)
class Side:
    """A posterior for each model, or each item. Known vectors have no covariance."""

    mean: Tensor
    covariance: Tensor | None = None

    @cached_property
    def second_moment(self) -> Tensor:
        outer = self.mean[:, :, None] * self.mean[:, None, :]
        return (outer if self.covariance is None else outer + self.covariance).flatten(1)


class Prior(Protocol):
    # Which coordinates are estimated. The others keep their starting values.
    free: slice
    mean: Tensor
    precision: Tensor

    def learn(self, side: Side, met: Tensor) -> None: ...


@dataclass(frozen=True)
class Solution:
    models: Side
    items: Side
    converged: bool


def chances(models: Side, items: Side, offset: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
    """Each cell's expected score, and the factor by which the errors of u and v drew its logit in."""
    product = models.mean @ items.mean.T
    variance = (models.second_moment @ items.second_moment.T).addcmul_(product, product, value=-1).clamp_(min=0)
    flattening = variance.mul_(math.pi / 8).add_(1).rsqrt_()
    return product.add_(offset).mul_(flattening).sigmoid_(), flattening


def solve(
    problem: Problem,
    models: Side,
    items: Side,
    model_prior: Prior,
    item_prior: Prior | None,
    offset: Tensor | float = 0.0,
) -> Solution:
    """With no `item_prior`, the items' vectors are known."""
    scores, seen, precision = problem.scores, problem.weights, 1.0
    met = seen.any(1), seen.any(0)
    chance, flattening = chances(models, items, offset)

    def slopes() -> tuple[Tensor, Tensor]:
        weights = seen if precision == 1 else seen * precision
        return (scores - chance).mul_(weights), (1 - chance).mul_(chance).mul_(flattening).mul_(weights)

    for _ in range(_MOST_PASSES):
        before = chance
        if item_prior is not None:
            residual, curvature = slopes()
            items = _stepped(items, models, residual.T, curvature.T, item_prior)
            chance, flattening = chances(models, items, offset)
        models = _stepped(models, items, *slopes(), model_prior)
        if item_prior is not None:
            if model_prior.free == slice(1, None) and item_prior.free == slice(None):
                models, items = _whitened(models, items, met[0])
            item_prior.learn(items, met[1])
        model_prior.learn(models, met[0])
        chance, flattening = chances(models, items, offset)
        if not problem.responses.is_binary:
            precision = _precision(scores, seen, chance, flattening)
        if float((chance - before).abs_().mean()) < _SETTLED / math.sqrt(precision):
            return Solution(models, items, True)
    return Solution(models, items, False)


def _stepped(own: Side, other: Side, residual: Tensor, curvature: Tensor, prior: Prior) -> Side:
    size, free = own.mean.shape[1], prior.free
    information = (curvature @ other.second_moment).view(-1, size, size)
    gradient = residual @ other.mean
    if other.covariance is not None:
        gradient -= ((curvature @ other.covariance.flatten(1)).view(-1, size, size) @ own.mean[:, :, None])[:, :, 0]
    gradient = gradient[:, free] - (own.mean[:, free] - prior.mean) @ prior.precision
    mean, covariance = own.mean.clone(), torch.zeros_like(information)
    covariance[:, free, free] = torch.linalg.inv(information[:, free, free] + prior.precision)
    step = (covariance[:, free, free] @ gradient[:, :, None])[:, :, 0]
    mean[:, free] += step / (step.norm(dim=1, keepdim=True) / _LONGEST_STEP).clamp(min=1)
    return Side(mean, covariance)


def _whitened(models: Side, items: Side, met: Tensor) -> tuple[Side, Side]:
    """The same logits, with u centred and of unit covariance. Without this the loop creeps along that ridge."""
    assert models.covariance is not None and items.covariance is not None
    root = torch.linalg.cholesky(models.second_moment[met].mean(0).view(models.covariance.shape[1:]))
    inverse = torch.linalg.inv(root)
    return (
        Side(models.mean @ inverse.T, inverse @ models.covariance @ inverse.T),
        Side(items.mean @ root, root.T @ items.covariance @ root),
    )


def _precision(scores: Tensor, seen: Tensor, chance: Tensor, flattening: Tensor) -> float:
    """How many right/wrong answers a fractional score is worth."""
    spread = chance * (1 - chance)
    unsure = spread**2 * (1 - flattening**2) * 8 / math.pi
    return float(((spread * seen).sum() / (((scores - chance) ** 2 + unsure) * seen).sum()).clamp(1, _MOST_PRECISION))
