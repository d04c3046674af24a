"""Logistic DIF: logit p = β₀ + β₁·score (M1) + β₂·group (M2) + β₃·score·group (M3), for every item at once.

Each fit has Firth's penalty, so separation gives finite estimates. Likelihood ratios are divided by their design
effects (Rao-Scott), which allows for lineages and for the smaller variance of fractional scores.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats
from scipy.special import logit
from torch import Tensor

from itemlake.measure.dif.mantel_haenszel import DELTA_PER_LOGIT, ItemTests
from itemlake.measure.dif.panel import Panel

_CELLS_AT_ONCE = 2**19
_MAX_STEPS, _TOLERANCE = 40, 2e-3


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
    design = np.column_stack([np.ones(len(covariate)), covariate, panel.focal, covariate * panel.focal])
    fitter = _Fitter(torch.as_tensor(design, dtype=torch.float32, device=device), firth)
    clusters = torch.as_tensor(panel.clusters.codes, device=device) if robust else None
    step = max(1, _CELLS_AT_ONCE // len(covariate))
    chunks = []
    for start in range(0, panel.responses.shape[1], step):
        scores, seen = (
            torch.as_tensor(m[:, start : start + step].copy(), device=device) for m in (panel.scores, panel.seen)
        )
        chunks.append(fitter.summarise(scores, seen, clusters).cpu().numpy())
    effects, variances, design_effects, ratios = np.concatenate(chunks, axis=2)[:4]
    r2_change = np.concatenate(chunks, axis=2)[4, 0]

    means = panel.responses.margins.item_sums / np.maximum(panel.responses.margins.item_counts, 1)
    varies = ((panel.scores - means.astype(np.float32)) ** 2 * panel.seen).sum(0) > 1e-6
    usable = np.where(varies & (panel.group_counts.min(0) > 0), 1, np.nan)
    # A right/wrong score cannot be less variable than a coin, however the sandwich falls.
    design_effects = np.maximum(design_effects, 1 if panel.responses.is_binary else 1e-6)
    statistics, errors = ratios / design_effects * usable, np.sqrt(variances * design_effects) * usable
    freedom = panel.clusters.degrees_of_freedom if robust else float("inf")
    p_values = stats.f.sf(statistics, 1, min(freedom, 1e9))
    uniform = ItemTests(DELTA_PER_LOGIT * effects[0] * usable, DELTA_PER_LOGIT * errors[0], p_values[0], freedom)
    either = stats.f.sf(statistics.mean(0), 2, min(freedom, 1e9))
    return LogisticTests(uniform, effects[1] * usable, errors[1], p_values[1], either, r2_change * usable)


class _Fitter:
    """Scores and `seen` are models × items. Coefficients are items × 4, with those beyond a model's size at zero."""

    def __init__(self, design: Tensor, firth: bool) -> None:
        self._design, self._firth = design, firth
        self._products = (design[:, :, None] * design[:, None, :]).flatten(1)
        self._ridge = 1e-6 * torch.eye(4, dtype=torch.float64, device=design.device)

    def summarise(self, scores: Tensor, seen: Tensor, clusters: Tensor | None) -> Tensor:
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
                    torch.ones_like(variance)
                    if clusters is None
                    else self._jackknife(scores - seen * chance, weights, information, clusters) / variance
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

    def _jackknife(self, residuals: Tensor, weights: Tensor, information: Tensor, clusters: Tensor) -> Tensor:
        """The last coefficient's variance, from one Newton step away from each cluster."""
        count, size = int(clusters.max()) + 1, information.shape[1]
        members = [torch.nonzero(clusters == cluster)[:, 0] for cluster in range(count)]
        pulls = torch.stack([residuals[rows].T @ self._design[rows, :size] for rows in members]).double()
        own = torch.stack([weights[rows].T @ self._products[rows] for rows in members]).view(count, -1, 4, 4)
        rest = 1.001 * information - own[:, :, :size, :size]
        # Gaussian elimination by hand: a batched solver is slow on so many tiny systems.
        for pivot in range(size - 1):
            factor = rest[:, :, pivot + 1 :, pivot] / rest[:, :, pivot, pivot, None]
            pulls[:, :, pivot + 1 :] -= factor * pulls[:, :, pivot, None]
            rest[:, :, pivot + 1 :] -= factor[..., None] * rest[:, :, pivot, None, :]
        return (count - 1) * (pulls[:, :, -1] / rest[:, :, -1, -1]).var(0, correction=0)
