"""Rotations that make loadings easier to read."""

import numpy as np

_MOST_STEPS = 500


def varimax(loadings: np.ndarray) -> np.ndarray:
    """The orthogonal matrix to multiply by, with Kaiser's normalisation. The strongest factor comes first."""
    rows = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-12)
    rotation, merit = np.eye(rows.shape[1]), 0.0
    for _ in range(_MOST_STEPS):
        turned = rows @ rotation
        left, sizes, right = np.linalg.svd(rows.T @ (turned**3 - turned * (turned**2).mean(0)))
        rotation, before, merit = left @ right, merit, sizes.sum()
        if merit <= before * (1 + 1e-7):
            break
    turned = loadings @ rotation
    return (rotation * np.where(turned.sum(0) < 0, -1, 1))[:, np.argsort(-(turned**2).sum(0))]


def quartimin(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The oblique pattern and its factors' correlations, by gradient projection (Jennrich, 2002)."""

    def criterion(axes: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        inverse = np.linalg.inv(axes)
        pattern = loadings @ inverse.T
        others = (pattern**2).sum(1, keepdims=True) - pattern**2
        gradient = -(pattern.T @ (pattern * others) @ inverse).T
        return (pattern**2 * others).sum() / 4, gradient - axes * (axes * gradient).sum(0), pattern

    axes, step = varimax(loadings), 1.0
    value, gradient, pattern = criterion(axes)
    for _ in range(_MOST_STEPS):
        if (size := (gradient**2).sum()) < 1e-10:
            break
        step *= 2
        for _ in range(20):
            tried = axes - step * gradient
            tried /= np.linalg.norm(tried, axis=0)
            if value - (outcome := criterion(tried))[0] > step * size / 2:
                break
            step /= 2
        axes, (value, gradient, pattern) = tried, outcome
    return pattern, axes.T @ axes
