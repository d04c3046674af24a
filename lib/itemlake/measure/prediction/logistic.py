"""The predictors with a logistic response curve.

`rasch` and `two_pl` are calibration's own fits. The others are cases of `bilinear.solve`, logit = offset + u·v, and
differ in what the model's vector u and the item's vector v hold.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from itemlake.measure.irt.fitting import Model, fit
from itemlake.measure.prediction.bilinear import Expectation, Side, Solution, solve
from itemlake.measure.prediction.features import Described
from itemlake.measure.prediction.priors import Independent, Regression
from itemlake.measure.prediction.problem import Fitted, Problem

_MOST_FACTORS = 12
# Each factor needs this many models, and as many items.
_UNITS_PER_FACTOR = 3
# A factor counts when it moves the logits by this much, as an SD.
_LEAST_EFFECT = 0.15
_STARTING_EDGE_VARIANCE = 0.2
# The randomised SVD that starts a factor model.
_SPARE_VECTORS = 4
_POWER_STEPS = 4


def rasch(problem: Problem) -> Fitted:
    """logit = θ − b. Calibration fits it only to right/wrong scores, so others take the LLTM with no features."""
    if problem.responses.is_right_or_wrong:
        calibrated = fit(problem.responses, Model("rasch"), problem.device)
        return Fitted(calibrated.predict_matrix(), converged=calibrated.solution.converged)
    return replace(lltm(problem, use_features=False), on_new=None)


def two_pl(problem: Problem) -> Fitted:
    """logit = a·(θ − b), with θ of mean 0 and SD 1."""
    return Fitted(problem.one_ability.predict_matrix(), converged=problem.one_ability.solution.converged)


def one_ability_logits(problem: Problem) -> Tensor:
    """(models, items): the 2PL's predictions, as the offset of a model of what it misses."""
    return problem.tensor(problem.one_ability.predict_matrix()).logit(1e-4)


def lltm(problem: Problem, use_features: bool = True) -> Fitted:
    """logit = θ + d, where an item's ease d scatters round a regression on its features.

    So u = (1, θ) and v = (d, 1). The unit slopes fix the scale, and θ has a prior mean of 0 and a learned variance.
    """
    n_models, n_items = problem.responses.shape
    models = Side(problem.tensor([1.0, 0.0]).repeat(n_models, 1))
    items = Side(problem.tensor([0.0, 1.0]).repeat(n_items, 1))
    ability_prior = Independent(problem.tensor([1.0]), free=slice(1, 2), learned=slice(None))
    ease_prior = _item_prior(problem, use_features, size=1, free=slice(0, 1))
    solution = solve(problem, models, items, ability_prior, ease_prior)

    def on_new(new: Described) -> np.ndarray:
        ease = ease_prior.of_new(problem.tensor(new.values))
        assert ease.covariance is not None
        with_unit_slopes = Side(pad(ease.mean, (0, 1), value=1), pad(ease.covariance, (0, 1, 0, 1)))
        return _expected_scores(solution.models, with_unit_slopes)

    return Fitted(_expected_scores(solution.models, solution.items), on_new, solution.converged)


def factor(problem: Problem, use_features: bool = False, offset: Tensor | None = None) -> Fitted:
    """Multidimensional IRT: logit = offset + d + θ·a, with u = (1, θ) and v = (d, a).

    θ is centred and of unit covariance over the models. Nothing fixes its rotation, on which no prediction depends.
    """
    n_factors = max(1, min(_MOST_FACTORS, min(problem.responses.shape) // _UNITS_PER_FACTOR))
    models, items = _factor_start(problem, n_factors, offset)
    model_prior = Independent(problem.scores.new_ones(n_factors), free=slice(1, None))
    item_prior = _item_prior(problem, use_features, size=1 + n_factors, free=slice(None))
    shift = 0.0 if offset is None else offset
    solution = solve(problem, models, items, model_prior, item_prior, offset=shift, whiten=True)

    def on_new(new: Described) -> np.ndarray:
        return _expected_scores(solution.models, item_prior.of_new(problem.tensor(new.values)))

    return Fitted(
        matrix=_expected_scores(solution.models, solution.items, shift),
        on_new=on_new if use_features else None,
        converged=solution.converged,
        factors=_factors_in_use(problem, solution),
    )


def amortised(problem: Problem) -> Fitted:
    """`factor`, with each item's prior regressed on its features."""
    return factor(problem, use_features=True)


def hybrid(problem: Problem) -> Fitted:
    """The 2PL, plus a factor model of what it misses."""
    fitted = factor(problem, offset=one_ability_logits(problem))
    return replace(fitted, converged=fitted.converged and problem.one_ability.solution.converged)


def skills(problem: Problem) -> Fitted:
    """The 2PL, plus each model's edge in the item's skills."""
    offset = one_ability_logits(problem)
    solution = solve_skills(problem, offset)
    converged = solution.converged and problem.one_ability.solution.converged
    return Fitted(_expected_scores(solution.models, solution.items, offset), converged=converged)


def solve_skills(problem: Problem, offset: Tensor) -> Solution:
    """logit = offset + shift + δ·q, where q marks the item's skills and δ holds the model's edge in each.

    So u = (shift, δ), and v = (1, q) is known. The shift's prior is N(0, 1), and the edges share a learned variance.
    """
    n_models, n_items = problem.responses.shape
    n_skills = problem.skills.shape[1]
    models = Side(problem.scores.new_zeros(n_models, 1 + n_skills))
    items = Side(problem.tensor(np.column_stack([np.ones(n_items), problem.skills])))
    variances = problem.tensor([1.0] + [_STARTING_EDGE_VARIANCE] * n_skills)
    model_prior = Independent(variances, free=slice(None), learned=slice(1, None))
    return solve(problem, models, items, model_prior, item_prior=None, offset=offset)


def _expected_scores(models: Side, items: Side, offset: Tensor | float = 0.0) -> np.ndarray:
    return Expectation.of(models, items, offset).chance.cpu().numpy()


def _item_prior(problem: Problem, use_features: bool, size: int, free: slice) -> Regression:
    n_features = len(problem.feature_blocks) if use_features else 0
    features = problem.tensor(problem.items.values[:, :n_features])
    blocks = torch.as_tensor(problem.feature_blocks[:n_features], dtype=torch.int64, device=problem.device)
    return Regression(features, blocks, size, free)


def _factors_in_use(problem: Problem, solution: Solution) -> int:
    loadings = solution.items.mean[problem.weights.any(0), 1:]
    logit_sds = torch.linalg.svdvals(loadings) / len(loadings) ** 0.5
    return int((logit_sds > _LEAST_EFFECT).sum())


def _factor_start(problem: Problem, n_factors: int, offset: Tensor | None) -> tuple[Side, Side]:
    """The models' factors start at the leading singular vectors of the residuals, and the items' loadings at 0."""
    n_models, n_items = problem.responses.shape
    if offset is None:
        chance = ((problem.scores * problem.weights).sum(0) + 0.5) / (problem.weights.sum(0) + 1)
        intercepts = chance.logit()
    else:
        chance = offset.sigmoid()
        intercepts = offset.new_zeros(n_items)
    residual = (problem.scores - chance) * problem.weights
    factors = _leading_left_vectors(problem, residual, n_factors) * n_models**0.5
    models = Side(torch.cat([factors.new_ones(n_models, 1), factors], dim=1))
    items = Side(torch.cat([intercepts[:, None], factors.new_zeros(n_items, n_factors)], dim=1))
    return models, items


def _leading_left_vectors(problem: Problem, matrix: Tensor, count: int) -> Tensor:
    """By a randomised SVD. NumPy makes the draws, so that they follow the seed and are the same on every device."""
    random = np.random.default_rng(problem.seed)
    basis = problem.tensor(random.normal(size=(len(matrix), count + _SPARE_VECTORS)))
    for _ in range(_POWER_STEPS):
        basis = torch.linalg.qr(matrix @ (matrix.T @ basis)).Q
    rotation = torch.linalg.svd(basis.T @ matrix, full_matrices=False).U
    return (basis @ rotation)[:, :count]
