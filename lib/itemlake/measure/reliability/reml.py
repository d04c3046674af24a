"""Restricted maximum likelihood, by average-information steps.

The scores y are normal, with one mean and the covariance V = Σ_t σ²_t·Z_t·Z_t', where Z_t marks each score's level of
term t. With P the inverse of V once the mean is projected out, the fit minimises

    deviance = log |V| + log (1'·V⁻¹·1) + y'·P·y

over variances of zero or more. It works on standardised scores, and gives variances in the scores' own squared units.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from itemlake.measure.reliability.blocking import Blocking
from itemlake.measure.reliability.equations import Equations
from itemlake.measure.reliability.layout import Layout
from itemlake.measure.reliability.near_balance import NearlyBalanced, Slices

# As shares of the scores' variance.
_FLOOR = 1e-9
_LEAST_RESIDUAL = 1e-6
_LEAST_START = 1e-3

_MOST_STEPS = 60
_MOST_HALVINGS = 12
# The fit has converged when the next step promises a smaller fall in the deviance than this.
_TOLERANCE = 1e-5
# Where rounding keeps any step from lowering the deviance, this is near enough.
_STALLED_TOLERANCE = 1000 * _TOLERANCE


@dataclass(frozen=True)
class RemlFit:
    # For each identified term.
    variances: np.ndarray
    converged: bool


@dataclass(frozen=True)
class _Point:
    variances: np.ndarray
    deviance: float
    gradient: np.ndarray
    # (terms, terms): the average information, which stands in for the Hessian.
    curvature: np.ndarray


def reml(layout: Layout, blocking: Blocking, scores: np.ndarray, start: np.ndarray, device: torch.device) -> RemlFit:
    """`scores` is (scores,), and `start` has a rough variance for each identified term."""
    deviance = _Deviance(layout, blocking, (scores - scores.mean()) / scores.std(), device)
    floors = np.append(np.full(len(layout.effects), _FLOOR), _LEAST_RESIDUAL)
    point = deviance.at(np.maximum(start / scores.var(), _LEAST_START))

    converged = False
    for _ in range(_MOST_STEPS):
        step = _bounded_step(point, floors)
        promised = float(-point.gradient @ step)
        if promised < _TOLERANCE:
            converged = True
            break
        better = _halve_until_better(deviance, point, step, floors)
        if better is None:
            converged = promised < _STALLED_TOLERANCE
            break
        point = better

    shares = np.where(point.variances > 2 * _FLOOR, point.variances, 0)
    return RemlFit(shares * scores.var(), converged)


def _bounded_step(point: _Point, floors: np.ndarray) -> np.ndarray:
    """The minimum of the quadratic model among steps that keep every variance above its floor.

    Measured from the floors, in units that give the curvature a diagonal of ones, that is non-negative least squares.
    """
    to_floors = floors - point.variances
    units = np.sqrt(point.curvature.diagonal() + 1e-12)
    root = np.linalg.cholesky(point.curvature / np.outer(units, units) + 1e-9 * np.eye(len(units)))
    target = -np.linalg.solve(root, point.gradient / units) - root.T @ (to_floors * units)
    above_floors, _ = nnls(root.T, target)
    return to_floors + above_floors / units


def _halve_until_better(deviance: "_Deviance", point: _Point, step: np.ndarray, floors: np.ndarray) -> _Point | None:
    for halvings in range(_MOST_HALVINGS):
        tried = deviance.at(np.maximum(point.variances + step / 2**halvings, floors))
        if tried.deviance <= point.deviance:
            return tried
    return None


class _Deviance:
    def __init__(self, layout: Layout, blocking: Blocking, scores: np.ndarray, device: torch.device) -> None:
        slices = Slices.smallest(layout)
        self._covariance = (
            _InBlocks(layout, blocking, device) if slices is None else NearlyBalanced(layout, slices, device)
        )
        self._scores = torch.as_tensor(scores, device=device)
        self._levels = [torch.as_tensor(layout.groups(term), device=device) for term in layout.effects]

    def at(self, variances: np.ndarray) -> _Point:
        tracked = torch.tensor(variances, device=self._scores.device, requires_grad=True)
        log_determinants, times_p = self._covariance.at(tracked)
        # The determinants' derivative in σ²_t is the trace of P·Z_t·Z_t'.
        (traces,) = torch.autograd.grad(log_determinants, tracked)

        with torch.no_grad():
            residuals = times_p(self._scores[:, None])[:, 0]
            # (scores, terms): Z_t·Z_t'·P·y, which gives each score the total of its level's residuals.
            level_totals = torch.stack([*(levels.bincount(residuals)[levels] for levels in self._levels), residuals]).T
            gradient = traces - residuals @ level_totals
            curvature = level_totals.T @ times_p(level_totals)
            deviance = float(log_determinants + residuals @ self._scores)
        return _Point(variances, deviance, gradient.cpu().numpy(), curvature.cpu().numpy())


class _InBlocks:
    """The scores' covariance under any design, through the mixed-model equations."""

    def __init__(self, layout: Layout, blocking: Blocking, device: torch.device) -> None:
        self._equations = Equations(layout, blocking, device, fits_mean=True)
        self._cells = torch.as_tensor(layout.groups(layout.cell), device=device)
        self._cell_counts = torch.as_tensor(layout.counts(layout.cell), device=device)

    def at(self, variances: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """log |V| + log (1'·V⁻¹·1), and what multiplies (scores, columns) by P."""
        residual_variance = variances[-1]
        factored = self._equations.factored(variances[:-1].sqrt(), self._cell_counts / residual_variance)

        def times_p(columns: Tensor) -> Tensor:
            """What the fitted effects leave of each column, over the residual variance."""
            totals = columns.new_zeros(len(self._cell_counts), columns.shape[1]).index_add(0, self._cells, columns)
            fitted = factored.solve(totals / residual_variance).fitted
            return (columns - fitted[self._cells]) / residual_variance

        return factored.log_determinant + len(self._cells) * residual_variance.log(), times_p
