"""The predictors that `bilinear.solve` fits."""

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.irt.fitting import Model, fit
from itemlake.measure.prediction.bilinear import Side, Solution, chances, solve
from itemlake.measure.prediction.features import Described
from itemlake.measure.prediction.priors import Independent, Regression
from itemlake.measure.prediction.problem import Fitted, Problem

MOST_FACTORS = 12
# A factor counts when it moves the logits by this much, as an SD.
_LEAST_EFFECT = 0.15


def rasch(problem: Problem) -> Fitted:
    if problem.responses.is_right_or_wrong:
        return Fitted(fit(problem.responses, Model("rasch"), problem.device).predict_matrix())
    return Fitted(lltm(problem, use_features=False).matrix)


def two_pl(problem: Problem) -> Fitted:
    return Fitted(problem.one_ability.predict_matrix(), facts={"converged": problem.one_ability.solution.converged})


def one_ability_logits(problem: Problem) -> Tensor:
    return problem.tensor(problem.one_ability.predict_matrix()).logit(1e-4)


def lltm(problem: Problem, use_features: bool = True) -> Fitted:
    """Equal slopes, and difficulties that scatter round a regression on the features."""
    models, items = (problem.scores.new_ones(count, 2) for count in problem.responses.shape)
    models[:, 1] = items[:, 0] = 0
    prior = _item_prior(problem, 1, use_features, slice(0, 1))
    abilities = Independent(problem.tensor([1.0]), slice(1, 2), slice(None))
    solution = solve(problem, Side(models), Side(items), abilities, prior)

    def on_new(described: Described) -> np.ndarray:
        new = prior.of_new(problem.tensor(described.values))
        assert new.covariance is not None
        pad = torch.nn.functional.pad
        return (
            chances(solution.models, Side(pad(new.mean, (0, 1), value=1), pad(new.covariance, (0, 1, 0, 1))))[0]
            .cpu()
            .numpy()
        )

    return Fitted(_matrix(solution), on_new, {"converged": solution.converged})


def factor(problem: Problem, use_features: bool = False, offset: Tensor | None = None) -> Fitted:
    count = max(1, min(MOST_FACTORS, min(problem.responses.shape) // 3))
    models, items = _start(problem, count, offset)
    prior = _item_prior(problem, 1 + count, use_features, slice(None))
    shift = 0.0 if offset is None else offset
    solution = solve(problem, models, items, Independent(problem.tensor([1.0] * count), slice(1, None)), prior, shift)
    loadings = solution.items.mean[problem.weights.any(0), 1:]
    effects = torch.linalg.svdvals(loadings) / len(loadings) ** 0.5

    def on_new(described: Described) -> np.ndarray:
        return chances(solution.models, prior.of_new(problem.tensor(described.values)))[0].cpu().numpy()

    facts = {"converged": solution.converged, "factors": int((effects > _LEAST_EFFECT).sum())}
    return Fitted(_matrix(solution, shift), on_new if use_features else None, facts)


def amortised(problem: Problem) -> Fitted:
    return factor(problem, use_features=True)


def hybrid(problem: Problem) -> Fitted:
    return factor(problem, offset=one_ability_logits(problem))


def solve_skills(problem: Problem, offset: Tensor) -> Solution:
    """A model's vector is a free shift of all its logits, then a shrunken edge in each skill."""
    count = problem.skills.shape[1]
    known = Side(problem.tensor(np.column_stack([np.ones(len(problem.skills)), problem.skills])))
    prior = Independent(problem.tensor([1.0] + [0.2] * count), slice(None), slice(1, None))
    return solve(problem, Side(problem.scores.new_zeros(len(offset), 1 + count)), known, prior, None, offset)


def skills(problem: Problem) -> Fitted:
    solution = solve_skills(problem, offset := one_ability_logits(problem))
    return Fitted(_matrix(solution, offset), facts={"converged": solution.converged})


def _matrix(solution: Solution, offset: Tensor | float = 0.0) -> np.ndarray:
    return chances(solution.models, solution.items, offset)[0].cpu().numpy()


def _item_prior(problem: Problem, size: int, use_features: bool, free: slice) -> Regression:
    width = len(problem.groups) * use_features
    groups = torch.as_tensor(problem.groups[:width], dtype=torch.int64, device=problem.device)
    return Regression(problem.tensor(problem.items.values[:, :width]), groups, size, free)


def _start(problem: Problem, count: int, offset: Tensor | None) -> tuple[Side, Side]:
    """From the leading singular vectors of the residuals."""
    seen, scores = problem.weights, problem.scores
    rates = ((scores * seen).sum(0) + 0.5) / (seen.sum(0) + 1)
    residual = (scores - (rates if offset is None else offset.sigmoid())) * seen
    basis = problem.tensor(np.random.default_rng(problem.seed).normal(size=(len(scores), count + 4)))
    for _ in range(4):
        basis = torch.linalg.qr(residual @ (residual.T @ basis)).Q
    left = (basis @ torch.linalg.svd(basis.T @ residual, full_matrices=False).U)[:, :count] * len(scores) ** 0.5
    intercepts = rates.logit() * (offset is None)
    return (
        Side(torch.cat([left.new_ones(len(left), 1), left], dim=1)),
        Side(torch.cat([intercepts[:, None], left.new_zeros(len(rates), count)], dim=1)),
    )
