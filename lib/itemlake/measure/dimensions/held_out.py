"""Counting factors by prediction: does one more predict hidden cells better, and for the models at large?

Each fifth of the cells is hidden in turn, so every cell is predicted. The choice of the fifths still matters in a small
matrix, so that is split several times and each cell's loss is averaged. Each count of factors takes the penalty with
the least log loss on the first few fifths.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from itemlake.measure.core.splits import folds_of_cells
from itemlake.measure.dimensions.low_rank import LowRank, Observed, fit_low_rank, linear_start

_FOLDS = 5
# The matrix is split as often as gives this many predictions. Fewer are enough to choose a penalty.
_ENOUGH_PREDICTIONS = 400_000
_ENOUGH_TO_TUNE = 50_000
_MOST_SPLITS = 5
# As shares of the noise level, so that they carry over to a matrix of another size.
_PENALTIES = (0.1, 0.25, 0.5)
_CONFIDENCE = 0.975


@dataclass(frozen=True)
class Trial:
    """One count of factors."""

    # As a share of the noise level.
    penalty: float
    loss: float
    # How far the loss lies below that with one factor fewer, and the half-width of its 95% interval. NaN for the first.
    gain: float
    margin: float
    # The row of the model that gained most.
    most_influential: int
    converged: bool


@dataclass(frozen=True)
class HeldOutCount:
    # For 1 factor, 2 factors and so on, up to the first that gained nothing.
    trials: list[Trial]

    @property
    def n_clear(self) -> int:
        """The first factor, and those after it while each gains beyond doubt."""
        return 1 + int(np.cumprod([trial.gain > trial.margin for trial in self.trials[1:]]).sum())

    @property
    def n_possible(self) -> int:
        """The first factor, and those after it that are not shown to gain nothing."""
        return 1 + sum(trial.gain + trial.margin > 0 for trial in self.trials[1:])

    @property
    def converged(self) -> bool:
        return all(trial.converged for trial in self.trials)


@dataclass(frozen=True)
class _Fold:
    shown: Observed
    # (models, items): 1 for a cell to predict.
    hidden: Tensor
    start: LowRank
    noise_level: float

    def fit(self, start: LowRank, penalty: float) -> LowRank:
        return fit_low_rank(self.shown, start, penalty * self.noise_level)

    def losses(self, model: LowRank) -> Tensor:
        """(models, items), with 0 for a cell that was not hidden."""
        return model.losses(self.shown.targets) * self.hidden


def count_by_held_out_loss(observed: Observed, most: int, random: np.random.Generator) -> HeldOutCount:
    folds = _folds(observed, most, random)
    n_cells = float(observed.seen.sum())
    n_splits = len(folds) // _FOLDS
    n_tuning = math.ceil(_ENOUGH_TO_TUNE * _FOLDS / n_cells)
    tuning = folds[: min(n_tuning, _FOLDS)]
    trials: list[Trial] = []
    previous = torch.full_like(observed.seen, torch.nan)
    for n_factors in range(1, most + 1):
        penalty, fits = _best_penalty(tuning, n_factors)
        fits += [fold.fit(fold.start.leading(n_factors), penalty) for fold in folds[len(tuning) :]]
        losses = torch.stack([fold.losses(fit) for fold, fit in zip(folds, fits, strict=True)]).sum(0) / n_splits
        gains = previous - losses
        trial = Trial(
            penalty=penalty,
            loss=float(losses.sum()) / n_cells,
            gain=float(gains.sum()) / n_cells,
            margin=max(_margin(gains, observed.seen), _margin(gains.T, observed.seen.T)),
            most_influential=int(gains.sum(1).nan_to_num().argmax()),
            converged=all(fit.converged for fit in fits),
        )
        trials.append(trial)
        if trial.gain <= 0:
            break
        previous = losses
    return HeldOutCount(trials)


def _folds(observed: Observed, most: int, random: np.random.Generator) -> list[_Fold]:
    """Those of the first split, then those of the next."""
    n_splits = min(math.ceil(_ENOUGH_PREDICTIONS / observed.seen.numel()), _MOST_SPLITS)
    folds = []
    for _ in range(n_splits):
        numbers = folds_of_cells(tuple(observed.seen.shape), _FOLDS, random)
        for number in range(_FOLDS):
            shown = observed.without(torch.as_tensor(numbers == number, device=observed.seen.device))
            folds.append(_Fold(shown, observed.seen - shown.seen, linear_start(shown, most), shown.noise_level()))
    return folds


def _best_penalty(folds: list[_Fold], n_factors: int) -> tuple[float, list[LowRank]]:
    """With each fold's fit under it."""
    fits = {}
    losses = {}
    latest = [fold.start.leading(n_factors) for fold in folds]
    for penalty in _PENALTIES:
        # Each fit starts from the last.
        latest = [fold.fit(start, penalty) for fold, start in zip(folds, latest, strict=True)]
        fits[penalty] = latest
        losses[penalty] = sum(float(fold.losses(fit).sum()) for fold, fit in zip(folds, latest, strict=True))
    best = min(losses, key=losses.__getitem__)
    return best, fits[best]


def _margin(gains: Tensor, seen: Tensor) -> float:
    """Of the mean gain, with the rows as the sampled units. A gain that three rows carry is thus never beyond doubt."""
    n_rows = len(gains)
    deviations = gains.sum(1) - seen.sum(1) * gains.sum() / seen.sum()
    error = float(deviations.norm() / seen.sum()) * (n_rows / (n_rows - 1)) ** 0.5
    return error * stats.t.ppf(_CONFIDENCE, n_rows - 1)
