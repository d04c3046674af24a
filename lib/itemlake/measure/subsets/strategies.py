"""Ways of choosing items. Each gives the columns of a form, the most valuable first where it has an order."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from itemlake.measure.subsets.panel import GRID, Panel


def _random(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    return random.permutation(len(panel.curves))[:size]


def _stratified(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    """A systematic sample of the items in order of subtask and then of pass rate."""
    rates = panel.filled.mean(0)
    groups = np.zeros(len(rates)) if panel.subtasks is None else pd.factorize(panel.subtasks, sort=True)[0]
    # Alternate subtasks run from hard to easy, so that the stride does not meet each at the same difficulty.
    order = np.lexsort((random.random(len(rates)), rates * (-1) ** groups, groups))
    return order[((np.arange(size) + random.random()) * len(rates) / size).astype(np.int64)]


def _information(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    return np.argsort(-panel.information[:, len(GRID) // 2], kind="stable")[:size]


def _over_panel(panel: Panel) -> np.ndarray:
    nearest = np.abs(panel.fit.theta[:, None] - GRID).argmin(1)
    return panel.information @ np.bincount(nearest, minlength=len(GRID))


def _integrated(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    return np.argsort(-_over_panel(panel), kind="stable")[:size]


def _difficulty(panel: Panel) -> np.ndarray:
    """From pass rates, since a flat item's 2PL difficulty can lie anywhere."""
    rates = (panel.filled.sum(0) + 0.5) / (len(panel.filled) + 1)
    return np.log((1 - rates) / rates)


def _coverage(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    """The most informative item in each of `size` equal-count bins of difficulty."""
    value, bins = _over_panel(panel), np.array_split(np.argsort(_difficulty(panel), kind="stable"), size)
    return np.array([one[value[one].argmax()] for one in bins])


def _quantiles(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    """The unused item nearest each of `size` even steps through the range of difficulty."""
    order = np.argsort(-_over_panel(panel), kind="stable")
    difficulty, chosen = _difficulty(panel)[order], []
    for target in difficulty.min() + np.ptp(difficulty) * (np.arange(size) + 0.5) / size:
        chosen.append(np.abs(difficulty - target).argmin())
        difficulty[chosen[-1]] = np.inf
    return order[chosen]


def _regression(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    """Greedily, the item that most reduces the variance of the full score, given those before it."""
    loadings, noise = panel.gaussian.loadings, panel.gaussian.noise
    total, covariance = loadings.sum(0), np.eye(loadings.shape[1])
    with_total, variance = loadings @ total + noise, (loadings**2).sum(1) + noise
    chosen: list[int] = []
    for _ in range(size):
        gains = with_total**2 / variance
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        direction = covariance @ loadings[best]
        shared, spread = loadings @ direction, variance[best]
        covariance -= np.outer(direction, direction) / spread
        with_total, variance = (
            with_total - shared * with_total[best] / spread,
            np.maximum(variance - shared**2 / spread, noise),
        )
    return np.array(chosen)


STRATEGIES: dict[str, Callable[[Panel, int, np.random.Generator], np.ndarray]] = {
    "random": _random,
    "stratified": _stratified,
    "information": _information,
    "integrated": _integrated,
    "coverage": _coverage,
    "quantiles": _quantiles,
    "regression": _regression,
}
