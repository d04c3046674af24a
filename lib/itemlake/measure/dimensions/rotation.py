"""Rotations that make loadings easier to read.

Any rotation of the factors fits the data equally well. These two look for the one in which each variable loads on few
factors. `loadings` is (variables, factors).
"""

from dataclasses import dataclass

import numpy as np

_MOST_STEPS = 500
_MOST_HALVINGS = 20
# Varimax ends when a step gains less than this share, and quartimin when the squared gradient is below this.
_LEAST_GAIN = 1e-7
_FLAT = 1e-10


@dataclass(frozen=True)
class OrthogonalRotation:
    # To multiply loadings and scores by: (factors, factors).
    matrix: np.ndarray
    converged: bool


@dataclass(frozen=True)
class ObliqueRotation:
    # The rotated loadings: (variables, factors).
    pattern: np.ndarray
    # Between the factors: (factors, factors).
    correlations: np.ndarray
    converged: bool


def varimax(loadings: np.ndarray) -> OrthogonalRotation:
    """Maximises the variance of the squared loadings, with each variable first scaled to length 1 (Kaiser).

    The strongest factor comes first, and each factor's loadings have a positive sum.
    """
    normalised = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-12)
    rotation = np.eye(loadings.shape[1])
    merit = 0.0
    converged = False
    for _ in range(_MOST_STEPS):
        rotated = normalised @ rotation
        gradient = normalised.T @ (rotated**3 - rotated * (rotated**2).mean(0))
        # The next rotation is the orthogonal matrix nearest the gradient.
        left, sizes, right = np.linalg.svd(gradient)
        rotation = left @ right
        if sizes.sum() <= merit * (1 + _LEAST_GAIN):
            converged = True
            break
        merit = sizes.sum()

    rotated = loadings @ rotation
    signs = np.where(rotated.sum(0) < 0, -1, 1)
    strongest_first = np.argsort(-(rotated**2).sum(0))
    return OrthogonalRotation((rotation * signs)[:, strongest_first], converged)


def quartimin(loadings: np.ndarray) -> ObliqueRotation:
    """Minimises Σ λ²_ij·λ²_ik over variables i and factors j ≠ k, by gradient projection (Jennrich, 2002).

    The factors may correlate, and each keeps a variance of 1. The search starts from varimax.
    """
    current = _Axes.of(loadings, varimax(loadings).matrix)
    step = 1.0
    for _ in range(_MOST_STEPS):
        if current.steepness < _FLAT:
            break
        step *= 2
        for _ in range(_MOST_HALVINGS):
            moved = current.directions - step * current.gradient
            tried = _Axes.of(loadings, moved / np.linalg.norm(moved, axis=0))
            if current.criterion - tried.criterion > step * current.steepness / 2:
                break
            step /= 2
        current = tried
    correlations = current.directions.T @ current.directions
    return ObliqueRotation(current.pattern, correlations, converged=current.steepness < _FLAT)


@dataclass(frozen=True)
class _Axes:
    """One point of the quartimin search."""

    # A column of length 1 for each factor.
    directions: np.ndarray
    pattern: np.ndarray
    criterion: float
    # Less the part that would change the columns' lengths.
    gradient: np.ndarray
    # The gradient's sum of squares.
    steepness: float

    @classmethod
    def of(cls, loadings: np.ndarray, directions: np.ndarray) -> "_Axes":
        inverse = np.linalg.inv(directions)
        pattern = loadings @ inverse.T
        squares = pattern**2
        on_other_factors = squares.sum(1, keepdims=True) - squares
        criterion = (squares * on_other_factors).sum() / 4
        gradient = -(pattern.T @ (pattern * on_other_factors) @ inverse).T
        projected = gradient - directions * (directions * gradient).sum(0)
        return cls(directions, pattern, criterion, projected, steepness=float((projected**2).sum()))
