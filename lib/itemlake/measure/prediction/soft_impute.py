"""Soft-impute: filling the matrix with no response curve.

    score = mean + model effect + item effect + Z,    Z minimising ½·Σ_seen (residual − Z)² + λ·‖Z‖

‖Z‖ is the sum of the singular values, which keeps Z of low rank. Each pass fills the gaps from Z and takes λ off every
singular value. λ falls until a tenth of the cells, set aside, is predicted worse. Every matrix is (models, items) and
in score units.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.splits import folds_of_cells
from itemlake.measure.prediction.problem import Fitted, Problem
from itemlake.measure.prediction.scorecard import log_losses

_MOST_RANK = 40
_ASIDE_ONE_IN = 10
# The values of λ to try, as shares of the least at which Z is zero.
_PENALTY_SHARES = np.logspace(0, -2, 20)
# A summed log loss that rises by less than this has not risen.
_NEGLIGIBLE_LOSS = 1e-3
# Sparse data settle slowly. A fit that is reported waits for them, and one that is only scored does not.
_MOST_PASSES = 500
_TRIAL_PASSES = 30
# Z has settled when its squared change is this share of its own square.
_SETTLED = 1e-5
_EFFECT_PASSES = 5


@dataclass(frozen=True)
class _Completion:
    low_rank: Tensor
    # (models, rank): spans the columns of `low_rank`.
    basis: Tensor
    penalty: float
    settled: bool = False


def soft_impute(problem: Problem) -> Fitted:
    tuned = _tuned(problem)
    effects = _additive_effects(problem.scores, problem.weights)
    most_passes = _TRIAL_PASSES if problem.is_fold else _MOST_PASSES
    completion = _completed(problem.scores - effects, problem.weights, tuned, tuned.penalty, most_passes)
    return Fitted(_predictions(effects, completion), converged=completion.settled)


def _tuned(problem: Problem) -> _Completion:
    """The completion at the best penalty, fitted without the cells that chose it."""
    random = np.random.default_rng(problem.seed)
    shape = problem.responses.shape
    basis = problem.tensor(random.normal(size=(shape[0], min(_MOST_RANK, *shape))))
    # Drawn second, or these folds would follow the scorecard's, which are the first draws from the same seed.
    aside = problem.seen & (folds_of_cells(shape, _ASIDE_ONE_IN, random) == 0)
    seen = problem.tensor(problem.seen & ~aside)
    effects = _additive_effects(problem.scores, seen)
    residual = problem.scores - effects
    largest = float(torch.linalg.matrix_norm(residual * seen, 2))

    best = _Completion(torch.zeros_like(seen), basis, largest)
    best_loss = np.inf
    for penalty in largest * _PENALTY_SHARES:
        completion = _completed(residual, seen, best, penalty, _TRIAL_PASSES)
        loss = log_losses(problem.responses.scores[aside], _predictions(effects, completion)[aside]).sum()
        if loss > best_loss + _NEGLIGIBLE_LOSS:
            return _Completion(best.low_rank, completion.basis, best.penalty)
        best = completion
        best_loss = loss
    return best


def _additive_effects(scores: Tensor, seen: Tensor) -> Tensor:
    """The mean plus both effects, which are fitted in turn. The 1 added to each count draws an effect towards 0."""
    mean = (scores * seen).sum() / seen.sum()
    by_item = scores.new_zeros(1, scores.shape[1])
    for _ in range(_EFFECT_PASSES):
        by_model = ((scores - mean - by_item) * seen).sum(1, keepdim=True) / (seen.sum(1, keepdim=True) + 1)
        by_item = ((scores - mean - by_model) * seen).sum(0, keepdim=True) / (seen.sum(0, keepdim=True) + 1)
    return mean + by_model + by_item


def _completed(residual: Tensor, seen: Tensor, start: _Completion, penalty: float, most_passes: int) -> _Completion:
    low_rank = start.low_rank
    basis = start.basis
    for _ in range(most_passes):
        before = low_rank
        filled = torch.lerp(low_rank, residual, seen)
        # One step of subspace iteration stands in for a whole SVD.
        basis = torch.linalg.qr(filled @ (filled.T @ basis)).Q
        low_rank = _thresholded(filled, basis, penalty)
        if ((low_rank - before) ** 2).sum() <= _SETTLED * (low_rank**2).sum():
            return _Completion(low_rank, basis, penalty, settled=True)
    return _Completion(low_rank, basis, penalty, settled=False)


def _thresholded(matrix: Tensor, basis: Tensor, penalty: float) -> Tensor:
    """The part of `matrix` that `basis` spans, with `penalty` taken off each singular value, down to zero."""
    projected = basis.T @ matrix
    squares, rotation = torch.linalg.eigh((projected @ projected.T).double())
    singular_values = squares.clamp(min=1e-12).sqrt()
    kept_shares = (1 - penalty / singular_values).clamp(min=0)
    return basis @ ((rotation * kept_shares) @ rotation.T).float() @ projected


def _predictions(effects: Tensor, completion: _Completion) -> np.ndarray:
    """Nothing in the model keeps a prediction between 0 and 1, so it is cut off short of both."""
    return (effects + completion.low_rank).clamp(0.01, 0.99).cpu().numpy()
