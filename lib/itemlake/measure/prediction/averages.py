"""Predictors with no response curve: means, the smoothed look-up, and soft-impute."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.measure.prediction.features import Described
from itemlake.measure.prediction.problem import Fitted, Problem
from itemlake.measure.prediction.scorecard import log_losses

_SMOOTHING = 10
_MOST_RANK, _PENALTIES, _MOST_PASSES = 40, 20, 30


def _by_model(problem: Problem, rates: np.ndarray) -> Fitted:
    return Fitted(
        np.broadcast_to(rates[:, None], problem.responses.shape),
        lambda new: np.broadcast_to(rates[:, None], (len(rates), len(new.subtasks))),
    )


def global_mean(problem: Problem) -> Fitted:
    return _by_model(problem, np.full(problem.responses.shape[0], np.nanmean(problem.responses.scores)))


def _model_rates(problem: Problem, smoothing: float) -> np.ndarray:
    margins = problem.responses.margins
    return (margins.model_sums + smoothing * np.nanmean(problem.responses.scores)) / (margins.model_counts + smoothing)


def model_mean(problem: Problem) -> Fitted:
    return _by_model(problem, _model_rates(problem, 1))


def lookup(problem: Problem) -> Fitted:
    """A model's rate in the subtask, drawn towards its own rate, which is drawn towards everyone's."""
    parents = _model_rates(problem, _SMOOTHING)
    groups = pd.DataFrame(problem.responses.scores.T).groupby(problem.items.subtasks)
    rates = (groups.sum() + _SMOOTHING * parents) / (groups.count() + _SMOOTHING)

    def on_new(new: Described) -> np.ndarray:
        return np.vstack([rates.to_numpy(), parents])[rates.index.get_indexer(new.subtasks)].T

    return Fitted(on_new(problem.items), on_new)


def soft_impute(problem: Problem) -> Fitted:
    """The penalty falls until a tenth of the training cells, set aside, is predicted worse."""
    random = np.random.default_rng(problem.seed)
    aside = problem.seen & (random.random(problem.seen.shape) < 0.1)
    seen = problem.tensor(problem.seen & ~aside)
    effects = _effects(problem.scores, seen)
    basis = problem.tensor(random.normal(size=(len(seen), min(_MOST_RANK, *seen.shape))))
    largest = float(torch.linalg.matrix_norm((problem.scores - effects) * seen, 2))
    low_rank, best = torch.zeros_like(seen), (np.inf, largest, torch.zeros_like(seen))
    for penalty in largest * np.logspace(0, -2, _PENALTIES):
        low_rank, basis = _completed(problem.scores - effects, seen, low_rank, basis, penalty)
        predicted = (effects + low_rank).clamp(0.01, 0.99).cpu().numpy()
        if (loss := log_losses(problem.responses.scores[aside], predicted[aside]).sum()) > best[0] + 1e-3:
            break
        best = loss, penalty, low_rank
    effects = _effects(problem.scores, problem.weights)
    low_rank, _ = _completed(problem.scores - effects, problem.weights, best[2], basis, best[1])
    return Fitted((effects + low_rank).clamp(0.01, 0.99).cpu().numpy())


def _effects(scores: Tensor, seen: Tensor) -> Tensor:
    mean = (scores * seen).sum() / seen.sum()
    rows, columns = scores.new_zeros(len(scores), 1), scores.new_zeros(1, scores.shape[1])
    for _ in range(5):
        rows = ((scores - mean - columns) * seen).sum(1, keepdim=True) / (seen.sum(1, keepdim=True) + 1)
        columns = ((scores - mean - rows) * seen).sum(0, keepdim=True) / (seen.sum(0, keepdim=True) + 1)
    return mean + rows + columns


def _completed(
    residual: Tensor, seen: Tensor, low_rank: Tensor, basis: Tensor, penalty: float
) -> tuple[Tensor, Tensor]:
    """Each pass takes one step of subspace iteration, in place of a whole SVD."""
    for _ in range(_MOST_PASSES):
        filled = torch.lerp(low_rank, residual, seen)
        basis = torch.linalg.qr(filled @ (filled.T @ basis)).Q
        projected = basis.T @ filled
        squares, rotation = torch.linalg.eigh((projected @ projected.T).double())
        kept = (1 - penalty / squares.clamp(min=1e-12).sqrt()).clamp(min=0)
        before, low_rank = low_rank, basis @ ((rotation * kept) @ rotation.T).float() @ projected
        if ((low_rank - before) ** 2).sum() <= 1e-5 * (low_rank**2).sum():
            break
    return low_rank, basis
