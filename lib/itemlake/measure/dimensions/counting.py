"""How many factors there are: by parallel analysis, and by held-out loss."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.dimensions.low_rank import LowRank, fit_low_rank, noise_level
from itemlake.measure.irt.fitting import Model, fit

_PERMUTATIONS, _SIMULATIONS = 200, 40
_HELD_OUT_SHARE = 0.2
_PENALTIES = (0.1, 0.25, 0.5)


def _eigenvalues(scores: np.ndarray, count: int) -> np.ndarray:
    """Of the items' correlations, through the smaller of the two Gram matrices."""
    centred = torch.as_tensor(scores, dtype=torch.float32)
    centred = (centred - centred.nanmean(0)).nan_to_num_()
    centred /= centred.square().sum(0).sqrt_().clamp_min_(1e-4)
    narrow = centred if len(centred) <= centred.shape[1] else centred.T
    return torch.linalg.eigvalsh(narrow @ narrow.T).flip(0)[:count].numpy().astype(np.float64)


def parallel_analysis(responses: Responses, count: int, seed: int, device: torch.device) -> pd.DataFrame:
    """Each eigenvalue beside the 95th percentile of two nulls: no factor, and one factor with uneven difficulties."""
    random, scores = np.random.default_rng(seed), responses.scores
    missing = np.isnan(scores)
    # Each column's observed scores, and the cells that they go back to, come first in these.
    places = missing.T.argsort(1, kind="stable")
    gaps, values = np.take_along_axis(missing.T, places, 1), np.take_along_axis(scores.T, places, 1)
    shuffled, permuted = np.empty(values.shape, dtype=np.float32), []
    for _ in range(_PERMUTATIONS):
        order = (random.random(values.shape, dtype=np.float32) + 2 * gaps.astype(np.float32)).argsort(1)
        np.put_along_axis(shuffled, places, np.take_along_axis(values, order, 1), 1)
        permuted.append(_eigenvalues(shuffled.T, count))
    kind = "2pl" if responses.is_right_or_wrong else "beta"
    one_factor = fit(responses, Model.suited_to(responses, kind), device, tolerance=0.3, max_passes=60)
    simulated = [_eigenvalues(one_factor.simulate(random).scores, count) for _ in range(_SIMULATIONS)]
    table = pd.DataFrame(
        {
            "factor": np.arange(1, count + 1),
            "eigenvalue": _eigenvalues(scores, count),
            "permuted": np.quantile(permuted, 0.95, axis=0),
            "one_factor": np.quantile(simulated, 0.95, axis=0),
        }
    )
    beyond_one = (table["eigenvalue"] > table["one_factor"]) | (table["factor"] == 1)
    return table.assign(above_nulls=((table["eigenvalue"] > table["permuted"]) & beyond_one).cummin())


@dataclass(frozen=True)
class Trial:
    model: LowRank
    # As a share of the noise level.
    penalty: float
    losses: Tensor

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def beats(self, other: "Trial") -> bool:
        gains = other.losses - self.losses
        return bool(gains.mean() > 2 * gains.std() / len(gains) ** 0.5)


def held_out_trials(targets: Tensor, seen: Tensor, most: int, seed: int) -> tuple[list[Trial], int]:
    """The best trial for each count of factors, until one is not clearly better; and the last count that was."""
    drawn = torch.as_tensor(np.random.default_rng(seed).random(targets.shape), device=targets.device)
    hidden = (drawn < _HELD_OUT_SHARE) & (seen > 0)
    shown = seen * ~hidden
    start, level = linear_start(targets, shown, most), noise_level(targets, shown)
    trials: list[Trial] = []
    for factors in range(1, most + 1):
        tried, model = [], start.leading(factors)
        for penalty in _PENALTIES:
            model = fit_low_rank(targets, shown, model, penalty * level)
            tried.append(Trial(model, penalty, model.losses(targets)[hidden]))
        trials.append(min(tried, key=lambda trial: trial.loss))
        if factors > 1 and not trials[-1].beats(trials[-2]):
            return trials, factors - 1
    return trials, most


def linear_start(targets: Tensor, seen: Tensor, factors: int) -> LowRank:
    rates = ((targets * seen).sum(0) + 0.5) / (seen.sum(0) + 1)
    left, sizes, right = torch.linalg.svd((targets - rates) * seen, full_matrices=False)
    return LowRank(left, 4 * right.T * sizes, rates.logit()).leading(factors)
