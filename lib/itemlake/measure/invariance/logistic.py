"""Logistic DIF: logit p = β₀ + β₁·score (M1) + β₂·group (M2) + β₃·score·group (M3), for every item at once.

Each fit has Firth's penalty, so separation gives finite estimates. Likelihood ratios are divided by their design
effects (Rao-Scott), which allows for lineages and for the smaller variance of fractional scores.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import stats
from scipy.special import logit
from torch import Tensor

from itemlake.measure.core.significance import summing
from itemlake.measure.invariance.mantel_haenszel import DELTA_PER_LOGIT, ItemTests
from itemlake.measure.invariance.panel import Panel

_CELLS_AT_ONCE = 2**19
_MAX_STEPS, _TOLERANCE = 40, 2e-3
# In a large panel, models of one group whose matching scores round to the same share of an SD are fitted as one row.
_POOLED_FROM, _POOL_WIDTH = 1000, 0.04


@dataclass(frozen=True)
class LogisticTests:
    uniform: ItemTests
    # β₃, per SD of the matching score.
    slope_difference: np.ndarray
    slope_difference_se: np.ndarray
    p_nonuniform: np.ndarray
    p_either: np.ndarray
    # Nagelkerke's R² of M3 less that of M1.
    r2_change: np.ndarray


def matching_covariate(panel: Panel, anchors: np.ndarray) -> np.ndarray:
    """The logit of the matching score, standardised. Items are closer to linear in it than in the raw score."""
    score, counts = panel.matching_score(anchors)
    resolution = counts if panel.responses.is_binary else np.maximum(counts, 100)
    covariate = logit((score * resolution + 0.5) / (resolution + 1))
    return (covariate - covariate.mean()) / max(covariate.std(), 1e-9)


def logistic_tests(panel: Panel, covariate: np.ndarray, device: torch.device, firth: bool = True) -> LogisticTests:
    robust = panel.has_lineages or not panel.responses.is_binary
    pools = _pools(covariate, panel.focal)
    pooling = summing(pools, int(pools.max()) + 1)
    level, focal = (np.bincount(pools, values) / np.bincount(pools) for values in (covariate, panel.focal))
    design = np.column_stack([np.ones(len(level)), level, focal, level * focal])
    fitter = _Fitter(torch.as_tensor(design, dtype=torch.float32, device=device), firth)
    members = [np.flatnonzero(panel.clusters.codes == code) for code in range(panel.clusters.count * robust)]
    pooled = [pooling @ matrix for matrix in (panel.scores, panel.seen)]
    step = max(1, _CELLS_AT_ONCE // len(design))
    chunks = []
    for start in range(0, panel.responses.shape[1], step):
        columns = slice(start, start + step)
        scores, seen = (torch.as_tensor(matrix[:, columns].copy(), device=device) for matrix in pooled)
        clusters = [
            _Cluster(*(torch.as_tensor(one, device=device) for one in (pools[rows], *panel.cells(rows, columns))))
            for rows in members
        ]
        chunks.append(fitter.summarise(scores, seen, clusters).cpu().numpy())
    effects, variances, design_effects, ratios = np.concatenate(chunks, axis=2)[:4]
    r2_change = np.concatenate(chunks, axis=2)[4, 0]

    varies = np.fmax.reduce(panel.responses.matrix()) - np.fmin.reduce(panel.responses.matrix()) > 1e-3
    usable = np.where(varies & (panel.group_counts.min(0) > 0), 1, np.nan)
    # A right/wrong score cannot be less variable than a coin, however the sandwich falls.
    design_effects = np.maximum(design_effects, 1 if panel.responses.is_binary else 1e-6)
    statistics, errors = ratios / design_effects * usable, np.sqrt(variances * design_effects) * usable
    freedom = panel.clusters.degrees_of_freedom if robust else float("inf")
    p_values = stats.f.sf(statistics, 1, min(freedom, 1e9))
    uniform = ItemTests(DELTA_PER_LOGIT * effects[0] * usable, DELTA_PER_LOGIT * errors[0], p_values[0], freedom)
    either = stats.f.sf(statistics.mean(0), 2, min(freedom, 1e9))
    return LogisticTests(uniform, effects[1] * usable, errors[1], p_values[1], either, r2_change * usable)


def _pools(covariate: np.ndarray, focal: np.ndarray) -> np.ndarray:
    if len(focal) < _POOLED_FROM:
        return np.arange(len(focal))
    return np.unique(2 * np.rint(covariate / _POOL_WIDTH) + focal, return_inverse=True)[1]


class _Cluster(NamedTuple):
    """Its models' rows in the design, and their own cells."""

    pools: Tensor
    scores: Tensor
    seen: Tensor


class _Fitter:
    """Scores and `seen` are rows × items. Coefficients are items × 4, with those beyond a model's size at zero."""

    def __init__(self, design: Tensor, firth: bool) -> None:
        self._design, self._firth = design, firth
        self._products = (design[:, :, None] * design[:, None, :]).flatten(1)
        self._ridge = 1e-6 * torch.eye(4, dtype=torch.float64, device=design.device)

    def summarise(self, scores: Tensor, seen: Tensor, clusters: list[_Cluster]) -> Tensor:
        """(effect, its variance, design effect, likelihood ratio, R² change) × (uniform, non-uniform) × items."""
        count, mean = seen.sum(0).double().clamp(min=1), ((scores.sum(0) + 0.25) / (seen.sum(0) + 0.5)).double()
        coefficients = torch.nn.functional.pad(mean.logit()[:, None], (0, 3))
        likelihoods, effects, variances, design_effects = [], [], [], []
        for size in (2, 3, 4):
            coefficients = self._fit(scores, seen, coefficients, size)
            logits = self._design @ coefficients.T.float()
            likelihoods.append(
                (scores * logits - seen * torch.nn.functional.softplus(logits)).sum(0, dtype=torch.float64)
            )
            if size > 2:
                chance = logits.sigmoid_()
                weights = seen * chance * (1 - chance)
                information = self._information(weights)[:, :size, :size]
                variance = torch.linalg.inv_ex(information)[0][:, -1, -1]
                effects.append(coefficients[:, size - 1])
                variances.append(variance)
                design_effects.append(
                    self._jackknife(chance, information, clusters) / variance if clusters else torch.ones_like(variance)
                )
        ratios = (2 * torch.stack(likelihoods).diff(dim=0)).clamp(min=0)
        null = scores.sum(0) * mean.log() + (count - scores.sum(0)) * (-mean).log1p()
        explained = [-(2 * (null - likelihoods[at]) / count).expm1() / -(2 * null / count).expm1() for at in (0, 2)]
        change = (explained[1] - explained[0]).clamp(min=0).expand(2, -1)
        return torch.stack([torch.stack(effects), torch.stack(variances), torch.stack(design_effects), ratios, change])

    def _information(self, weights: Tensor) -> Tensor:
        return (weights.T @ self._products).double().view(-1, 4, 4) + self._ridge

    def _fit(self, scores: Tensor, seen: Tensor, coefficients: Tensor, size: int) -> Tensor:
        coefficients = coefficients.clone()
        active = torch.arange(len(coefficients), device=coefficients.device)
        for _ in range(_MAX_STEPS):
            chance = (self._design @ coefficients[active].T.float()).sigmoid_()
            expected = seen * chance
            weights = torch.addcmul(expected, expected, chance, value=-1)
            covariance = torch.linalg.inv_ex(self._information(weights)[:, :size, :size])[0]
            residuals = scores - expected
            if self._firth:
                padded = torch.nn.functional.pad(covariance, (0, 4 - size, 0, 4 - size)).flatten(1).float()
                residuals.addcmul_((self._products @ padded.T).mul_(weights), chance.neg_().add_(0.5))
            step = (covariance @ (residuals.T @ self._design[:, :size]).double()[:, :, None])[:, :, 0].nan_to_num(
                0, 0, 0
            )
            largest = step.abs().amax(1, keepdim=True)
            coefficients[active, :size] += step / (largest / 2).clamp(min=1)
            moving = largest[:, 0] > _TOLERANCE
            if not moving.any():
                break
            if not moving.all():
                active, scores, seen = active[moving], scores[:, moving], seen[:, moving]
        return coefficients

    def _jackknife(self, chance: Tensor, information: Tensor, clusters: list[_Cluster]) -> Tensor:
        """The last coefficient's variance, from one Newton step away from each cluster."""
        size, steps = information.shape[1], []
        whole = 1.001 * information.permute(1, 2, 0).contiguous()
        for pools, scores, seen in clusters:
            expected = chance[pools] * seen
            pulls = (self._design[pools, :size].T @ (scores - expected)).double()
            own = self._products[pools].T @ expected.addcmul_(expected, chance[pools], value=-1)
            rest = whole - own.view(4, 4, -1)[:size, :size]
            # Gaussian elimination by hand: a batched solver is slow on so many tiny systems.
            for pivot in range(size - 1):
                factor = rest[pivot + 1 :, pivot] / rest[pivot, pivot]
                pulls[pivot + 1 :] -= factor * pulls[pivot]
                rest[pivot + 1 :] -= factor[:, None] * rest[pivot]
            steps.append(pulls[-1] / rest[-1, -1])
        return (len(clusters) - 1) * torch.stack(steps).var(0, correction=0)
