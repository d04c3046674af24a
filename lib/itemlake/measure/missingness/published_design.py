"""The simulation of arXiv 2605.11205: ten systems meet ten items, with some cells missing.

A system passes a trial of an item with the chance σ(a(θ − b)). Abilities are evenly spaced from −2 to 2. An item's
place runs from 0 (the easiest) to 1, and gives it a = 1 + 2·place and b = gap·(place − ½). Under the biased mask a
system tends to meet the items whose place is like its own.
"""

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch import Tensor

from itemlake.measure.core.ranks import rank_correlation

GAPS = np.arange(1, 11) / 2
SPARSITIES = np.arange(15) / 20
TRIALS = 100
_SIZE = 10
_LEAST_ITEMS_MET = 2
_LEAST_SYSTEMS_MET = 3
# The study's priors: the SDs of θ, b and log a.
_PRIOR_SDS = (1.0, 2.0, 0.5)
# A fixed count, after which a step moves no ability by more than about 1e-8.
_STEPS = 60
# Full steps of Fisher scoring can swing about the mode.
_DAMPING = 0.7


def ability_at(place: np.ndarray) -> np.ndarray:
    return 4 * place - 2


def chance_of_passing(theta: np.ndarray, item_place: np.ndarray, gap: np.ndarray | float) -> np.ndarray:
    return expit((1 + 2 * item_place) * (theta - gap * (item_place - 0.5)))


def published_runs(replicates: int, trials: int, random: np.random.Generator, device: torch.device) -> pd.DataFrame:
    """A row for each replicate of each condition, with each method's Spearman correlation with the truth."""
    levels = [["biased", "random"], SPARSITIES, GAPS, range(replicates)]
    runs = pd.MultiIndex.from_product(levels, names=["mask", "sparsity", "gap", "replicate"]).to_frame(index=False)
    place = np.linspace(0, 1, _SIZE)
    theta = ability_at(place)
    likeness = 1 - np.abs(place[:, None] - place)
    weights = {"biased": likeness**2 + 1e-12, "random": np.ones((_SIZE, _SIZE))}

    # (runs, systems, items)
    attempts = trials * np.array([_draw_mask(weights[run.mask], run.sparsity, random) for run in runs.itertuples()])
    gaps = runs["gap"].to_numpy()[:, None, None]
    successes = random.binomial(attempts, chance_of_passing(theta[:, None], place, gaps))
    averages = successes.sum(2) / attempts.sum(2)
    abilities = _joint_map(successes, attempts, device)
    return runs.drop(columns="replicate").assign(
        rho_average=[rank_correlation(found, theta) for found in averages],
        rho_irt=[rank_correlation(found, theta) for found in abilities],
    )


def _draw_mask(weights: np.ndarray, sparsity: float, random: np.random.Generator) -> np.ndarray:
    """Two items for each system, then three systems for each item, then cells up to the target."""
    seen = np.zeros(weights.shape, dtype=bool)
    _top_up(seen, weights, _LEAST_ITEMS_MET, random)
    _top_up(seen.T, weights.T, _LEAST_SYSTEMS_MET, random)
    _top_up(seen.reshape(1, -1), weights.reshape(1, -1), round(seen.size * (1 - sparsity)), random)
    return seen


def _top_up(seen: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator) -> None:
    """Marks cells of `seen`, in place, until each row has at least `count`."""
    # Sorting on exponential noise over the weight draws without replacement, in proportion to the weight.
    order = np.where(seen, -1, random.exponential(size=seen.shape) / weights).argsort(1)
    np.put_along_axis(seen, order[:, :count], True, axis=1)


def _joint_map(successes: np.ndarray, attempts: np.ndarray, device: torch.device) -> np.ndarray:
    """The study's estimator: the joint posterior mode of a 2PL, whose scale the priors fix.

    It runs Fisher scoring on every run at once. The data are (runs, systems, items), and the result is the abilities,
    (runs, systems).
    """
    passed = torch.as_tensor(successes, dtype=torch.float64, device=device)
    tried = torch.as_tensor(attempts, dtype=torch.float64, device=device)
    precision = passed.new_tensor(_PRIOR_SDS).repeat_interleave(_SIZE) ** -2
    estimates = passed.new_zeros(len(passed), len(precision))
    for _ in range(_STEPS):
        gradient, information = _derivatives(estimates, passed, tried)
        step = torch.linalg.solve(information + precision.diag(), gradient - precision * estimates)
        longest = step.abs().amax(1, keepdim=True)
        estimates = estimates + _DAMPING * step / longest.clamp(min=1)
    return estimates[:, :_SIZE].cpu().numpy()


def _derivatives(estimates: Tensor, passed: Tensor, tried: Tensor) -> tuple[Tensor, Tensor]:
    """Each run's gradient and Fisher information in θ, b and log a. The logit has derivatives a, −a and itself."""
    theta, difficulty, log_slope = estimates.split(_SIZE, dim=1)
    slope = log_slope.exp()[:, None, :]
    logit = slope * (theta[:, :, None] - difficulty[:, None, :])
    expected = tried * logit.sigmoid()
    residual = passed - expected
    gradient = torch.cat([(slope * residual).sum(2), -(slope * residual).sum(1), (logit * residual).sum(1)], dim=1)

    variance = expected * (-logit).sigmoid()
    slope_by_slope = variance * slope**2
    slope_by_logit = variance * slope * logit
    within_item = -slope_by_logit.sum(1).diag_embed()
    blocks = [
        [slope_by_slope.sum(2).diag_embed(), -slope_by_slope, slope_by_logit],
        [-slope_by_slope.mT, slope_by_slope.sum(1).diag_embed(), within_item],
        [slope_by_logit.mT, within_item, (variance * logit**2).sum(1).diag_embed()],
    ]
    information = torch.cat([torch.cat(row, dim=2) for row in blocks], dim=1)
    return gradient, information
