"""The fitting loop of the logistic predictors.

    logit P(right) = offset + u·v,    u a vector for each model and v a vector for each item

Every u and v has a Gaussian posterior. Items and models take turns at a Newton step on the variational bound. The
priors are learned on the way, so no penalty needs tuning, and a factor that the data do not support shrinks to nothing.
An intercept is a coordinate whose partner on the other side is held at 1. Every matrix of cells is (models, items), and
is changed in place where it can be, because those matrices are the whole cost.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from itemlake.measure.prediction.problem import Problem

_MOST_PASSES = 80
# The loop ends when a pass moves the expected scores by less than this, on average.
_SETTLED = 0.001
# A Newton step on one vector is cut to this length.
_LONGEST_STEP = 1.5
# The most right/wrong answers that a fractional score can be worth.
_MOST_PRECISION = 500.0


@dataclass(frozen=True)
class Side:
    """The posteriors of all the models' vectors, or of all the items'."""

    # (units, size), where a unit is a model or an item.
    mean: Tensor
    # (units, size, size), or None for vectors that are known.
    covariance: Tensor | None = None

    @cached_property
    def second_moment(self) -> Tensor:
        """E[uuᵀ], as (units, size²), so that a sum over cells is one matrix product."""
        if self.covariance is None:
            return (self.mean[:, :, None] * self.mean[:, None, :]).flatten(1)
        return self.covariance.addcmul(self.mean[:, :, None], self.mean[:, None, :]).flatten(1)


class Prior(Protocol):
    """A Gaussian prior on one side's free coordinates."""

    # Which coordinates are estimated. The others keep their starting values.
    free: slice
    # (free,) or (units, free).
    mean: Tensor
    # (free, free).
    precision: Tensor

    def learn(self, side: Side, observed: Tensor) -> None:
        """Moves towards the posteriors of the units that `observed` marks as having responses."""


@dataclass(frozen=True)
class Solution:
    models: Side
    items: Side
    converged: bool


@dataclass(frozen=True)
class Expectation:
    """Each cell's expected score, averaged over the errors of u and v."""

    chance: Tensor
    # The factor by which those errors drew the logit in.
    flattening: Tensor

    @classmethod
    def of(cls, models: Side, items: Side, offset: Tensor | float = 0.0) -> "Expectation":
        """By the probit approximation: E[σ(z)] ≈ σ(E[z] / √(1 + π·Var(z) / 8))."""
        product = models.mean @ items.mean.T
        mean_square = models.second_moment @ items.second_moment.T
        variance = mean_square.addcmul_(product, product, value=-1).clamp_(min=0)
        flattening = variance.mul_(math.pi / 8).add_(1).rsqrt_()
        chance = product.add_(offset).mul_(flattening).sigmoid_()
        return cls(chance, flattening)


@dataclass(frozen=True)
class _Derivatives:
    """Of each cell's log likelihood by its logit. The side that is to take a step is in the rows."""

    residual: Tensor
    curvature: Tensor

    @classmethod
    def of(cls, problem: Problem, expected: Expectation, precision: float) -> "_Derivatives":
        weights = problem.weights if precision == 1 else problem.weights * precision
        residual = (problem.scores - expected.chance).mul_(weights)
        curvature = (1 - expected.chance).mul_(expected.chance).mul_(expected.flattening).mul_(weights)
        return cls(residual, curvature)

    def transposed(self) -> "_Derivatives":
        return _Derivatives(self.residual.T, self.curvature.T)


def solve(
    problem: Problem,
    models: Side,
    items: Side,
    model_prior: Prior,
    item_prior: Prior | None,
    *,
    offset: Tensor | float = 0.0,
    whiten: bool = False,
) -> Solution:
    """`models` and `items` are where the loop starts. With no `item_prior`, the items' vectors are known.

    `whiten` is for a model in which u is (1, factors) and all of v is free.
    """
    observed_models = problem.weights.any(1)
    observed_items = problem.weights.any(0)
    precision = 1.0
    expected = Expectation.of(models, items, offset)
    for _ in range(_MOST_PASSES):
        before = expected.chance

        if item_prior is not None:
            items = _stepped(items, models, _Derivatives.of(problem, expected, precision).transposed(), item_prior)
            expected = Expectation.of(models, items, offset)
        models = _stepped(models, items, _Derivatives.of(problem, expected, precision), model_prior)
        if whiten:
            models, items = _whitened(models, items, observed_models)

        if item_prior is not None:
            item_prior.learn(items, observed_items)
        model_prior.learn(models, observed_models)
        expected = Expectation.of(models, items, offset)
        if not problem.responses.is_binary:
            precision = _precision(problem, expected)

        moved = float((expected.chance - before).abs_().mean())
        if moved < _SETTLED / math.sqrt(precision):
            return Solution(models, items, converged=True)
    return Solution(models, items, converged=False)


def _stepped(own: Side, other: Side, derivatives: _Derivatives, prior: Prior) -> Side:
    """One Newton step for every vector of `own` at once, with `other` held."""
    size = own.mean.shape[1]
    free = prior.free
    information = (derivatives.curvature @ other.second_moment).view(-1, size, size)
    gradient = derivatives.residual @ other.mean
    if other.covariance is not None:
        # The longer a vector, the more of the other side's errors it passes on to the logits, which the bound charges.
        from_errors = (derivatives.curvature @ other.covariance.flatten(1)).view(-1, size, size)
        gradient -= (from_errors @ own.mean[:, :, None])[:, :, 0]
    gradient = gradient[:, free] - (own.mean[:, free] - prior.mean) @ prior.precision

    covariance = torch.zeros_like(information)
    covariance[:, free, free] = torch.linalg.inv_ex(information[:, free, free] + prior.precision).inverse
    step = (covariance[:, free, free] @ gradient[:, :, None])[:, :, 0]
    shortening = (step.norm(dim=1, keepdim=True) / _LONGEST_STEP).clamp(min=1)
    mean = own.mean.clone()
    mean[:, free] += step / shortening
    return Side(mean, covariance)


def _whitened(models: Side, items: Side, observed: Tensor) -> tuple[Side, Side]:
    """The same logits, with the models' factors centred and of unit covariance.

    Any linear map of u can be undone in v, and without this the loop creeps along that ridge. The Cholesky factor is
    triangular, so the leading 1 of u stays as it is.
    """
    assert models.covariance is not None and items.covariance is not None
    size = models.mean.shape[1]
    shares = observed / observed.sum()
    root = torch.linalg.cholesky_ex((shares @ models.second_moment).view(size, size)).L
    inverse = torch.linalg.inv_ex(root).inverse
    white_models = Side(models.mean @ inverse.T, _transformed(models.covariance, inverse.T))
    matching_items = Side(items.mean @ root, _transformed(items.covariance, root))
    return white_models, matching_items


def _transformed(covariances: Tensor, matrix: Tensor) -> Tensor:
    """Mᵀ·C·M for each C. With M on the right both times, torch does each step as one product, not one for each unit."""
    return (covariances @ matrix).mT.contiguous() @ matrix


def _precision(problem: Problem, expected: Expectation) -> float:
    """How many right/wrong answers a fractional score is worth: p(1 − p) over its expected squared error."""
    binomial_variance = expected.chance * (1 - expected.chance)
    # What the errors of u and v add to the squared residuals.
    chance_variance = binomial_variance**2 * (1 - expected.flattening**2) * 8 / math.pi
    squared_error = (((problem.scores - expected.chance) ** 2 + chance_variance) * problem.weights).sum()
    precision = (binomial_variance * problem.weights).sum() / squared_error
    return float(precision.clamp(1, _MOST_PRECISION))
