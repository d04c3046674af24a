"""Components on the logit scale, for right/wrong scores and ratings, by the Laplace approximation.

P(score ≤ k) = σ((τ_k − η) / s), where s is 1 or a judge's own scale. Right/wrong is the case of two categories.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import logit
from torch import Tensor
from torch.nn.functional import logsigmoid

from itemlake.measure.core.tidy import crossed, representatives
from itemlake.measure.reliability.equations import Blocking, Equations
from itemlake.measure.reliability.layout import Layout

LOGISTIC_VARIANCE = np.pi**2 / 3
_BEYOND, _LARGEST_DEVIATION, _LARGEST_LOG_SCALE = 1e4, 20.0, 3.0


@dataclass(frozen=True)
class LatentFit:
    variances: np.ndarray
    # The variance of one score about its cell's logit, as the estimates feel it.
    noise: float
    thresholds: np.ndarray
    scales: np.ndarray
    log_likelihood: float
    converged: bool


def fit_latent(
    layout: Layout,
    blocking: Blocking,
    categories: np.ndarray,
    raters: np.ndarray,
    start: np.ndarray,
    device: torch.device,
) -> LatentFit:
    """`raters` codes the groups of rows that share a scale. `start` has linear components of the same scores."""
    likelihood = _Laplace(layout, blocking, categories, raters, device)
    shares = np.maximum(start, 0.01 * start.clip(0).sum())
    shares = np.minimum(shares / shares[-1], 2)
    cuts = logit(np.bincount(categories).cumsum()[:-1] / len(categories)) * np.sqrt(shares.sum())
    deviations, scales = np.sqrt(shares[:-1] * LOGISTIC_VARIANCE), np.zeros(raters.max() + 1)
    first = np.concatenate([deviations, cuts[:1], np.log(np.diff(cuts)), scales])
    limits = [(1e-4, _LARGEST_DEVIATION)] * len(deviations) + [(None, None)] + [(-12, 5)] * (len(cuts) - 1)
    limits += [(-_LARGEST_LOG_SCALE, _LARGEST_LOG_SCALE)] * len(scales)
    # Rough standard errors, in whose units the search is well conditioned.
    steps = [
        (2 * layout.levels(term)) ** -0.5 * (1 + own) for term, own in zip(layout.identified, deviations, strict=False)
    ]
    units = np.array([*steps, max(steps), *[3 * layout.size**-0.5] * (len(cuts) - 1), *np.bincount(raters) ** -0.5])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = torch.tensor(values * units, device=device, requires_grad=True)
        value = likelihood.loss(parameters)
        return value.item(), torch.autograd.grad(value, parameters)[0].cpu().numpy() * units

    bounds = [[None if end is None else end / unit for end in ends] for ends, unit in zip(limits, units, strict=True)]
    options = {"ftol": 1e-12, "gtol": 1e-3, "maxfun": 300, "maxcor": 30}
    found = minimize(loss, first / units, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    deviations, thresholds, scales = (one.numpy() for one in likelihood.unpacked(torch.tensor(found.x * units)))
    variances = np.append(np.where(deviations > 2e-3, deviations**2, 0), LOGISTIC_VARIANCE * (scales**2).mean())
    converged = found.success and deviations.max() < _LARGEST_DEVIATION * 0.99
    return LatentFit(variances, likelihood.noise, thresholds, scales, -found.fun, converged)


class _Laplace:
    def __init__(
        self, layout: Layout, blocking: Blocking, categories: np.ndarray, raters: np.ndarray, device: torch.device
    ) -> None:
        self._equations, cells = Equations(layout, blocking, device, fits_mean=False), layout.groups(layout.cell)
        kinds = crossed(cells, categories)
        rows = representatives(kinds)
        self._cells, self._categories, self._raters, self._counts = (
            torch.as_tensor(one, device=device)
            for one in (cells[rows], categories[rows], raters[rows], np.bincount(kinds).astype(np.float64))
        )
        self._sizes = [len(layout.identified) - 1, int(categories.max()), int(raters.max()) + 1]
        self._logits = self._counts.new_zeros(layout.levels(layout.cell))
        self.noise = np.nan

    def unpacked(self, parameters: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        deviations, cuts, log_scales = parameters.split(self._sizes)
        return deviations, torch.cat([cuts[:1], cuts[1:].exp()]).cumsum(0), (log_scales - log_scales.mean()).exp()

    def _local(self, logits: Tensor, thresholds: Tensor, scales: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The log-likelihood, and each cell's slope and curvature."""
        ends, scale = thresholds.new_full((1,), _BEYOND), scales[self._raters]
        cuts = torch.cat([-ends, thresholds, ends])
        upper, lower = ((cuts[self._categories + side] - logits[self._cells]) / scale for side in (1, 0))
        value = self._counts @ (logsigmoid(upper) + logsigmoid(-lower) + (-(lower - upper).expm1()).log())
        above, below = (-upper).sigmoid(), lower.sigmoid()
        slopes, curvatures = (below - above) / scale, (above * (1 - above) + below * (1 - below)) / scale**2
        by_cell = (
            torch.zeros_like(logits).index_add(0, self._cells, self._counts * one) for one in (slopes, curvatures)
        )
        return value, next(by_cell), next(by_cell)

    def _step(self, logits: Tensor, deviations: Tensor, *cuts: Tensor) -> tuple[Tensor, Tensor]:
        _, slopes, weights = self._local(logits, *cuts)
        moved, squares = self._equations.factored(deviations, weights).solve((slopes + weights * logits)[:, None])
        return moved[:, 0], squares[0]

    def loss(self, parameters: Tensor) -> Tensor:
        deviations, *cuts = self.unpacked(parameters)
        with torch.no_grad():
            for number in range(100):
                change = self._step(self._logits, deviations, *cuts)[0] - self._logits
                # Newton's steps overshoot far from the mode, where the curvature vanishes.
                largest = float(change.abs().max())
                self._logits += change * min(1, (3 if number < 10 else 1) * float(cuts[1].min()) / max(largest, 1e-12))
                if largest < 1e-4:
                    break
        # At the mode, one more step carries the mode's exact derivatives.
        logits, squares = self._step(self._logits, deviations, *cuts)
        value, _, weights = self._local(logits, *cuts)
        self.noise = (self._counts.sum() / weights.sum()).item()
        return (squares + self._equations.factored(deviations, weights).log_determinant) / 2 - value
