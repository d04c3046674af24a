"""Restricted maximum likelihood, by average-information steps."""

import numpy as np
import torch
from scipy.optimize import nnls
from torch import Tensor

from itemlake.measure.reliability.equations import Blocking, Equations
from itemlake.measure.reliability.layout import Layout

# As shares of the scores' variance.
_FLOOR, _LEAST_RESIDUAL = 1e-9, 1e-6
_MOST_STEPS, _MOST_HALVINGS, _TOLERANCE = 60, 12, 1e-5


def reml(
    layout: Layout, blocking: Blocking, scores: np.ndarray, start: np.ndarray, device: torch.device
) -> tuple[np.ndarray, bool]:
    """Each identified term's variance, and whether the fit converged."""
    criterion = _Criterion(layout, blocking, (scores - scores.mean()) / scores.std(), device)
    floors = np.append(np.full(len(start) - 1, _FLOOR), _LEAST_RESIDUAL)
    variances = np.maximum(start / scores.var(), 1e-3)
    deviance, gradient, curvature = criterion(variances)
    converged = False
    for _ in range(_MOST_STEPS):
        step = _bounded_step(gradient, curvature, floors - variances)
        if converged := bool(-gradient @ step < _TOLERANCE):
            break
        for halvings in range(_MOST_HALVINGS):
            tried = np.maximum(variances + step / 2**halvings, floors)
            if (found := criterion(tried))[0] <= deviance:
                break
        else:
            converged = bool(-gradient @ step < 1000 * _TOLERANCE)
            break
        variances, (deviance, gradient, curvature) = tried, found
    return np.where(variances > 2 * _FLOOR, variances, 0) * scores.var(), converged


def _bounded_step(gradient: np.ndarray, curvature: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """The minimum of the quadratic model among steps that keep every variance above its floor."""
    units = np.sqrt(curvature.diagonal() + 1e-12)
    root = np.linalg.cholesky(curvature / np.outer(units, units) + 1e-9 * np.eye(len(units)))
    beyond = nnls(root.T, -np.linalg.solve(root, gradient / units) - root.T @ (lowest * units))[0]
    return lowest + beyond / units


class _Criterion:
    def __init__(self, layout: Layout, blocking: Blocking, scores: np.ndarray, device: torch.device) -> None:
        self._equations = Equations(layout, blocking, device, fits_mean=True)
        self._scores, self._cells, self._counts = (
            torch.as_tensor(one, device=device)
            for one in (scores, layout.groups(layout.cell), layout.counts(layout.cell))
        )
        self._groups = [torch.as_tensor(layout.groups(term), device=device) for term in layout.identified[:-1]]

    def __call__(self, values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Minus twice the restricted log-likelihood, its gradient and its average information."""
        variances = torch.tensor(values, device=self._scores.device, requires_grad=True)
        factored = self._equations.factored(variances[:-1].sqrt(), self._counts / variances[-1])
        determinants = factored.log_determinant + len(self._scores) * variances[-1].log()
        (traces,) = torch.autograd.grad(determinants, variances)

        def whitened(columns: Tensor) -> Tensor:
            sums = columns.new_zeros(len(self._counts), columns.shape[1]).index_add(0, self._cells, columns)
            return (columns - factored.solve(sums / values[-1])[0][self._cells]) / values[-1]

        with torch.no_grad():
            residuals = whitened(self._scores[:, None])[:, 0]
            spread = torch.stack([*(one.bincount(residuals)[one] for one in self._groups), residuals], dim=1)
            gradient, curvature = traces - residuals @ spread, spread.T @ whitened(spread)
            return float(determinants + residuals @ self._scores), gradient.cpu().numpy(), curvature.cpu().numpy()
