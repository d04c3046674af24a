"""Ways of choosing items.

`balanced`, `random` and `stratified` draw samples of the benchmark. The others pick items for what they say of the
known models, the most valuable first where they have an order.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from itemlake.measure.subsets.balanced import balanced_sample
from itemlake.measure.subsets.panel import GRID, Panel
from itemlake.measure.subsets.selection import Selection

# From a panel, the form's size and a source of chance to the form's items.
Strategy = Callable[[Panel, int, np.random.Generator], Selection]


def _random(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    return Selection.even_sample(random.permutation(panel.responses.shape[1])[:size])


def _stratified(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    """A systematic sample of the items in order of subtask and then of pass rate."""
    pass_rates = panel.pass_rates
    n_items = len(pass_rates)
    subtasks = np.zeros(n_items) if panel.subtasks is None else pd.factorize(panel.subtasks, sort=True)[0]
    # Every other subtask runs backwards, so that the stride does not meet each at the same difficulty.
    within_subtask = np.where(subtasks % 2 == 0, pass_rates, -pass_rates)
    tie_breaks = random.random(n_items)
    order = np.lexsort((tie_breaks, within_subtask, subtasks))
    offset = random.random()
    places = (np.arange(size) + offset) * n_items / size
    return Selection.even_sample(order[places.astype(np.int64)])


def _information(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    """The most informative items at average ability."""
    at_average = panel.information[:, len(GRID) // 2]
    return Selection(np.argsort(-at_average, kind="stable")[:size])


def _integrated(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    """The most informative items over the panel's abilities."""
    return Selection(np.argsort(-_information_over_panel(panel), kind="stable")[:size])


def _coverage(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    """The most informative item in each of `size` equal-count bins of difficulty."""
    information = _information_over_panel(panel)
    easiest_first = np.argsort(panel.difficulties, kind="stable")
    bins = np.array_split(easiest_first, size)
    return Selection(np.array([columns[information[columns].argmax()] for columns in bins]))


def _quantiles(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    """The unused item nearest each of `size` even steps through the range of difficulty."""
    # Of equally near items the first is taken, so the most informative are put first.
    order = np.argsort(-_information_over_panel(panel), kind="stable")
    difficulty = panel.difficulties[order]
    targets = difficulty.min() + np.ptp(difficulty) * (np.arange(size) + 0.5) / size
    chosen = []
    for target in targets:
        nearest = np.abs(difficulty - target).argmin()
        chosen.append(nearest)
        difficulty[nearest] = np.inf
    return Selection(order[chosen])


def _regression(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    """Greedily, the item that most reduces the variance of the full score, given those before it.

    Under the linear model that reduction is cov(item, total)² / var(item). After each choice, both are conditioned on
    the chosen item by a rank-one update.
    """
    loadings = panel.linear_model.loadings
    noise = panel.linear_model.noise
    covariance_of_components = np.eye(loadings.shape[1])
    covariance_with_total = loadings @ loadings.sum(0) + noise
    variance = (loadings**2).sum(1) + noise
    chosen: list[int] = []
    for _ in range(size):
        gains = covariance_with_total**2 / variance
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)

        components_with_best = covariance_of_components @ loadings[best]
        items_with_best = loadings @ components_with_best
        covariance_of_components -= np.outer(components_with_best, components_with_best) / variance[best]
        covariance_with_total -= items_with_best * covariance_with_total[best] / variance[best]
        variance = np.maximum(variance - items_with_best**2 / variance[best], noise)
    return Selection(np.array(chosen))


def _information_over_panel(panel: Panel) -> np.ndarray:
    """(items,): summed over the known models, each at its nearest point of the grid."""
    nearest = np.abs(panel.fit.theta[:, None] - GRID).argmin(1)
    return panel.information @ np.bincount(nearest, minlength=len(GRID))


STRATEGIES: dict[str, Strategy] = {
    "random": _random,
    "stratified": _stratified,
    "information": _information,
    "integrated": _integrated,
    "coverage": _coverage,
    "quantiles": _quantiles,
    "regression": _regression,
    "balanced": balanced_sample,
}
