"""Counting factors by prediction: does one more predict hidden cells clearly better?

A fifth of the cells are hidden. Each count of factors is fitted to the rest under several penalties, and is represented
by the penalty with the least log loss on the hidden cells.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.splits import share_of_cells
from itemlake.measure.dimensions.low_rank import LowRank, Observed, fit_low_rank, linear_start

_HIDDEN_SHARE = 0.2
# As shares of the noise level, so that they carry over to a matrix of another size.
_PENALTIES = (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Trial:
    # As a share of the noise level.
    penalty: float
    # (hidden cells,)
    losses: Tensor
    converged: bool

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def beats(self, other: "Trial") -> bool:
        """By over two standard errors of the paired difference."""
        gains = other.losses - self.losses
        return bool(gains.mean() > 2 * gains.std() / len(gains) ** 0.5)


@dataclass(frozen=True)
class HeldOutCount:
    # The last count that was clearly better than the one before it. It is at least 1.
    n_factors: int
    # For 1 factor, 2 factors and so on, up to the first that was not.
    trials: list[Trial]

    @property
    def converged(self) -> bool:
        return all(trial.converged for trial in self.trials)


def count_by_held_out_loss(observed: Observed, most: int, seed: int) -> HeldOutCount:
    drawn = share_of_cells(tuple(observed.seen.shape), _HIDDEN_SHARE, np.random.default_rng(seed))
    hidden = torch.as_tensor(drawn, device=observed.seen.device) & (observed.seen > 0)
    shown = observed.without(hidden)
    start = linear_start(shown, most)
    noise_level = shown.noise_level()

    trials: list[Trial] = []
    for n_factors in range(1, most + 1):
        trials.append(_best_trial(shown, hidden, start.leading(n_factors), noise_level))
        if n_factors > 1 and not trials[-1].beats(trials[-2]):
            return HeldOutCount(n_factors - 1, trials)
    return HeldOutCount(most, trials)


def _best_trial(shown: Observed, hidden: Tensor, start: LowRank, noise_level: float) -> Trial:
    trials = []
    model = start
    for penalty in _PENALTIES:
        # Each fit starts from the last.
        model = fit_low_rank(shown, model, penalty * noise_level)
        trials.append(Trial(penalty, model.losses(shown.targets)[hidden], model.converged))
    return min(trials, key=lambda trial: trial.loss)
