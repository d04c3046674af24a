"""Components on the logit scale, for right/wrong scores and ratings, by the Laplace approximation.

    P(score ≤ k) = σ((τ_k − η) / s)

A cell's logit η is the sum of its normal random effects, and s is 1 or a judge's own scale. Right/wrong is the case of
two categories. The effects have mean 0, which places the thresholds τ. The scales have a geometric mean of 1, so the
logistic error, of variance s²·π²/3, fixes the unit.

There are two searches. Given the standard deviations, thresholds and scales, Newton's method finds the most probable
effects, and the likelihood is approximated about them. L-BFGS then moves those parameters.

The approximation takes each effect's posterior as normal, which understates a component that has few scores a level.
The next term of the expansion (Shun and McCullagh's) says by how much.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn.functional import logsigmoid

from itemlake.measure.core.optimisers import minimise_within, with_gradient
from itemlake.measure.core.tidy import crossed, representatives
from itemlake.measure.reliability.blocking import Blocking
from itemlake.measure.reliability.equations import Equations, Solution
from itemlake.measure.reliability.layout import Layout

LOGISTIC_VARIANCE = np.pi**2 / 3
# Stands for the infinite thresholds below the lowest category and above the highest.
_BEYOND = 1e4

# The bounds of the outer search. A deviation below `_ZERO_DEVIATION` is reported as zero.
_LEAST_DEVIATION = 1e-4
_ZERO_DEVIATION = 2e-3
_LARGEST_DEVIATION = 20.0
_LEAST_LOG_GAP = -12.0
_LARGEST_LOG_GAP = 5.0
_LARGEST_LOG_SCALE = 3.0
_MOST_EVALUATIONS = 300

_MOST_NEWTON_STEPS = 100
_BOLD_NEWTON_STEPS = 10
_MODE_TOLERANCE = 1e-4


@dataclass(frozen=True)
class LatentFit:
    # For each identified term. The residual's is that of the logistic error.
    variances: np.ndarray
    # The variance of one score about its cell's logit, as the estimates feel it: one over its mean information.
    noise: float
    # (categories − 1,)
    thresholds: np.ndarray
    # (raters,)
    scales: np.ndarray
    log_likelihood: float
    converged: bool
    # (effects,): the slope of the expansion's next term in each variance. None where it was not worked out.
    neglected_slopes: np.ndarray | None


@dataclass(frozen=True)
class _Parameters:
    deviations: Tensor
    thresholds: Tensor
    scales: Tensor


@dataclass(frozen=True)
class _Expansion:
    """The log-likelihood given the cells' logits, with its slope and minus its second derivative in each."""

    value: Tensor
    slopes: Tensor
    curvatures: Tensor


def fit_latent(
    layout: Layout,
    blocking: Blocking,
    categories: np.ndarray,
    raters: np.ndarray,
    linear: np.ndarray,
    device: torch.device,
    with_next_term: bool,
) -> LatentFit:
    """`categories` and `raters` are codes with the shape (scores,). The scores of one rater share a scale.

    `linear` has the linear components of the same scores, from which the search starts.
    """
    laplace = _Laplace(layout, blocking, categories, raters, device)
    loss_and_gradient = with_gradient(laplace.loss)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = loss_and_gradient(torch.tensor(point, device=device))
        return loss.item(), gradient.cpu().numpy()

    start = _start(linear, categories, laplace.n_raters)
    # The parts of a point: deviations, the first threshold, the logs of the gaps between thresholds, and log scales.
    sizes = [laplace.n_effects, 1, laplace.n_thresholds - 1, laplace.n_raters]
    minimum = minimise_within(
        objective,
        start,
        lower=np.repeat([_LEAST_DEVIATION, -np.inf, _LEAST_LOG_GAP, -_LARGEST_LOG_SCALE], sizes),
        upper=np.repeat([_LARGEST_DEVIATION, np.inf, _LARGEST_LOG_GAP, _LARGEST_LOG_SCALE], sizes),
        units=_rough_errors(layout, start[: laplace.n_effects], laplace.n_thresholds, raters),
        most_steps=_MOST_EVALUATIONS,
        memory=30,
    )

    fitted = laplace.unpacked(torch.tensor(minimum.point))
    deviations = fitted.deviations.numpy()
    scales = fitted.scales.numpy()
    effect_variances = np.where(deviations > _ZERO_DEVIATION, deviations**2, 0)
    ran_off = deviations.max() >= 0.99 * _LARGEST_DEVIATION
    converged = minimum.settled and laplace.found_mode and not ran_off
    neglected_slopes = None
    if with_next_term and converged:
        _, gradient = with_gradient(laplace.next_term)(torch.tensor(minimum.point, device=device))
        neglected_slopes = gradient[: laplace.n_effects].cpu().numpy() / (2 * deviations)
    return LatentFit(
        variances=np.append(effect_variances, LOGISTIC_VARIANCE * (scales**2).mean()),
        noise=laplace.noise,
        thresholds=fitted.thresholds.numpy(),
        scales=scales,
        log_likelihood=-minimum.loss,
        converged=converged,
        neglected_slopes=neglected_slopes,
    )


def _start(linear: np.ndarray, categories: np.ndarray, n_raters: int) -> np.ndarray:
    """Components in their linear ratios to the residual, kept moderate, and thresholds to suit the categories."""
    floored = np.maximum(linear, 0.01 * linear.clip(0).sum())
    ratios = np.minimum(floored / floored[-1], 2)
    deviations = np.sqrt(ratios[:-1] * LOGISTIC_VARIANCE)
    shares_below = np.bincount(categories).cumsum()[:-1] / len(categories)
    thresholds = logit(shares_below) * np.sqrt(ratios.sum())
    return np.concatenate([deviations, thresholds[:1], np.log(np.diff(thresholds)), np.zeros(n_raters)])


def _rough_errors(layout: Layout, deviations: np.ndarray, n_thresholds: int, raters: np.ndarray) -> np.ndarray:
    """A rough standard error for each entry of a point. In these units the search is well conditioned."""
    levels = np.array([layout.levels(term) for term in layout.effects])
    of_deviations = (2 * levels) ** -0.5 * (1 + deviations)
    of_first_threshold = [of_deviations.max()]
    of_log_gaps = np.full(n_thresholds - 1, 3 * layout.size**-0.5)
    of_log_scales = np.bincount(raters) ** -0.5
    return np.concatenate([of_deviations, of_first_threshold, of_log_gaps, of_log_scales])


class _Laplace:
    """Minus the approximate log-likelihood. It keeps the last mode, from which the next is a few steps away."""

    def __init__(
        self, layout: Layout, blocking: Blocking, categories: np.ndarray, raters: np.ndarray, device: torch.device
    ) -> None:
        self.n_effects = len(layout.effects)
        self.n_thresholds = int(categories.max())
        self.n_raters = int(raters.max()) + 1
        self._equations = Equations(layout, blocking, device, fits_mean=False)

        # Equal scores of one cell are counted, and kept as one row.
        cells = layout.groups(layout.cell)
        kinds = crossed(cells, categories)
        rows = representatives(kinds)
        self._cells = torch.as_tensor(cells[rows], device=device)
        self._categories = torch.as_tensor(categories[rows], device=device)
        self._raters = torch.as_tensor(raters[rows], device=device)
        self._counts = torch.as_tensor(np.bincount(kinds).astype(np.float64), device=device)

        # These three describe the latest call of `loss`.
        self._mode = self._counts.new_zeros(layout.levels(layout.cell))
        self.found_mode = False
        self.noise = np.nan

    def unpacked(self, point: Tensor) -> _Parameters:
        deviations, steps, log_scales = point.split([self.n_effects, self.n_thresholds, self.n_raters])
        thresholds = torch.cat([steps[:1], steps[1:].exp()]).cumsum(0)
        return _Parameters(deviations, thresholds, scales=(log_scales - log_scales.mean()).exp())

    def loss(self, point: Tensor) -> Tensor:
        parameters = self.unpacked(point)
        with torch.no_grad():
            self.found_mode = self._move_to_mode(parameters)
        # At the mode, one more step carries the mode's exact derivatives.
        mode = self._newton_step(parameters)
        expansion = self._expand(mode.fitted[:, 0], parameters)
        self.noise = (self._counts.sum() / expansion.curvatures.sum()).item()
        log_determinant = self._equations.factored(parameters.deviations, expansion.curvatures).log_determinant
        return (mode.effect_squares[0] + log_determinant) / 2 - expansion.value

    def next_term(self, point: Tensor) -> Tensor:
        """What the approximation leaves out of the log-likelihood, to the second order. `loss` must have been here.

        With w a cell's curvature, C the covariance of the cells' logits and v its diagonal, that is
        −Σ w″v² / 8 + (w′v)'·C·(w′v) / 8 + Σ w′²v³ / 12. The last sum leaves out pairs of cells, which add little.
        """
        parameters = self.unpacked(point)
        logits = self._newton_step(parameters).fitted[:, 0]
        curvatures = self._expand(logits, parameters).curvatures
        factored = self._equations.factored(parameters.deviations, curvatures)
        (variances,) = torch.autograd.grad(factored.log_determinant, curvatures, create_graph=True)
        (first,) = torch.autograd.grad(curvatures.sum(), logits, create_graph=True)
        (second,) = torch.autograd.grad(first.sum(), logits, create_graph=True)
        skews = first * variances
        between_cells = skews @ factored.solve(skews[:, None]).fitted[:, 0]
        return (between_cells - second @ variances**2) / 8 + skews**2 @ variances / 12

    def _move_to_mode(self, parameters: _Parameters) -> bool:
        """False if the steps ran out first."""
        least_scale = float(parameters.scales.min())
        for number in range(_MOST_NEWTON_STEPS):
            change = self._newton_step(parameters).fitted[:, 0] - self._mode
            largest = float(change.abs().max())
            # Newton's steps overshoot far from the mode, where the curvature vanishes.
            allowed = 3 * least_scale if number < _BOLD_NEWTON_STEPS else least_scale
            if largest > allowed:
                change *= allowed / largest
            self._mode += change
            if largest < _MODE_TOLERANCE:
                return True
        return False

    def _newton_step(self, parameters: _Parameters) -> Solution:
        """Solves the linear mixed model that matches the log-likelihood's slope and curvature at the present logits."""
        expansion = self._expand(self._mode, parameters)
        weighted_targets = expansion.slopes + expansion.curvatures * self._mode
        return self._equations.factored(parameters.deviations, expansion.curvatures).solve(weighted_targets[:, None])

    def _expand(self, logits: Tensor, parameters: _Parameters) -> _Expansion:
        beyond = logits.new_full((1,), _BEYOND)
        thresholds = torch.cat([-beyond, parameters.thresholds, beyond])
        scale = parameters.scales[self._raters]
        upper = (thresholds[self._categories + 1] - logits[self._cells]) / scale
        lower = (thresholds[self._categories] - logits[self._cells]) / scale
        # This is log(σ(upper) − σ(lower)), in a form that keeps its precision in the tails.
        value = self._counts @ (logsigmoid(upper) + logsigmoid(-lower) + (-(lower - upper).expm1()).log())

        chance_above = (-upper).sigmoid()
        chance_below = lower.sigmoid()
        slopes = (chance_below - chance_above) / scale
        curvatures = (chance_above * (1 - chance_above) + chance_below * (1 - chance_below)) / scale**2
        return _Expansion(value, self._by_cell(slopes), self._by_cell(curvatures))

    def _by_cell(self, values: Tensor) -> Tensor:
        return torch.zeros_like(self._mode).index_add(0, self._cells, self._counts * values)
