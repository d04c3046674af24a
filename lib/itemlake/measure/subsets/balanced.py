"""A form that is both a fair sample of the benchmark and informative about the known models.

Items picked only for their information are of no use beyond the panel: a stronger model passes them all. So the items
are sorted by pass rate into as many strata as the form has places, and each stratum gives one item, which stands for
it. That leaves a choice within each stratum, and it is used to lower

    variance of the linear prediction  +  _BALANCE · mean squared error of the form's weighted mean

over the known models. The first term makes the form sharp inside the panel. The second keeps it a miniature of the
whole, in every way in which the known models differ and in its subtasks, which is what carries over to other models.
"""

import numpy as np
import pandas as pd

from itemlake.measure.subsets.linear_model import LinearModel
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.selection import Selection

_BALANCE = 0.5
# An item on which the known models agree may part other models, so each gets this share of the mean variance as well.
_UNSEEN_VARIANCE = 0.5
# How far a new model's score on one subtask may lie from what the known models would suggest, as an SD.
_SUBTASK_SPREAD = 0.1
# More of either fits the panel's noise, and gains nothing on held-out models.
_MOST_CANDIDATES = 32
_SWEEPS = 3


def balanced_sample(panel: Panel, size: int, random: np.random.Generator) -> Selection:
    """Starts from a random item of each stratum, and exchanges one at a time for the best of its stratum."""
    strata = _strata(panel, size, random)
    weights = np.array([len(stratum) for stratum in strata]) / len(panel.pass_rates)
    candidates = [random.permutation(stratum)[:_MOST_CANDIDATES] for stratum in strata]
    columns = np.array([items[0] for items in candidates])
    prediction = _Prediction(panel.linear_model, columns)
    imbalance = _Imbalance(panel, columns, weights)

    has_choice = np.flatnonzero([len(items) > 1 for items in candidates])
    for _ in range(_SWEEPS):
        for place in random.permutation(has_choice):
            items = candidates[place]
            prediction.remove(columns[place])
            imbalance.add(columns[place], -weights[place])
            costs = _BALANCE * imbalance.costs(items, weights[place]) - prediction.gains(items)
            columns[place] = items[costs.argmin()]
            prediction.add(columns[place])
            imbalance.add(columns[place], weights[place])

    # A run that stops early should not have met only the hard items.
    order = random.permutation(size)
    return Selection(columns[order], weights[order])


def _strata(panel: Panel, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """Runs of the items in order of pass rate, shorter where the answers are less predictable (Neyman's allocation)."""
    n_items = len(panel.pass_rates)
    order = np.lexsort((random.random(n_items), panel.pass_rates))
    variances = panel.residual_variances
    reach = np.cumsum(np.sqrt(variances + _UNSEEN_VARIANCE * variances.mean())[order])
    earlier_strata = np.arange(1, size)
    cuts = np.searchsorted(reach, reach[-1] * earlier_strata / size) + 1
    # No stratum may be empty, so the items to spare before each cut can only grow, up to all that there are.
    spare = np.maximum.accumulate(cuts - earlier_strata).clip(0, n_items - size)
    return np.split(order, spare + earlier_strata)


class _Prediction:
    """What the linear model knows of a model from the items now in the form, kept by rank-one updates."""

    def __init__(self, model: LinearModel, columns: np.ndarray) -> None:
        self._loadings = model.loadings
        self._noise = model.noise
        chosen = model.loadings[columns]
        precision = (chosen.T / model.noise[columns]) @ chosen + np.eye(chosen.shape[1])
        # Of the components, given the form: (components, components).
        self._covariance = np.linalg.inv(precision)
        self._loadings_of_rest = model.loadings.sum(0) - chosen.sum(0)

    def gains(self, items: np.ndarray) -> np.ndarray:
        """How much each would lower the variance of the full score: cov(item, full score)² / var(item)."""
        loadings = self._loadings[items]
        with_components = loadings @ self._covariance
        with_score = (with_components @ self._loadings_of_rest + self._noise[items]) / len(self._noise)
        return with_score**2 / ((with_components * loadings).sum(1) + self._noise[items])

    def add(self, item: int) -> None:
        self._update(item, sign=1)

    def remove(self, item: int) -> None:
        self._update(item, sign=-1)

    def _update(self, item: int, sign: int) -> None:
        loadings = self._loadings[item]
        with_components = self._covariance @ loadings
        variance = sign * self._noise[item] + with_components @ loadings
        self._covariance -= np.outer(with_components / variance, with_components)
        self._loadings_of_rest -= sign * loadings


class _Imbalance:
    """How the form's weighted means of pass rate, loadings and subtasks differ from those of all the items."""

    def __init__(self, panel: Panel, columns: np.ndarray, weights: np.ndarray) -> None:
        traits = np.column_stack([panel.pass_rates, panel.linear_model.loadings])
        # (items, 1 + components)
        self._traits = traits - traits.mean(0)
        self._in_traits = weights @ self._traits[columns]
        n_items = len(traits)
        self._subtasks = np.zeros(n_items, dtype=int) if panel.subtasks is None else pd.factorize(panel.subtasks)[0]
        shares = np.bincount(self._subtasks) / n_items
        self._in_subtasks = np.bincount(self._subtasks[columns], weights, len(shares)) - shares

    def costs(self, items: np.ndarray, weight: float) -> np.ndarray:
        """The weighted mean's squared error with each of `items` added, up to a constant."""
        by_traits = ((self._in_traits + weight * self._traits[items]) ** 2).sum(1)
        by_subtasks = 2 * weight * self._in_subtasks[self._subtasks[items]]
        return by_traits + _SUBTASK_SPREAD**2 * by_subtasks

    def add(self, item: int, weight: float) -> None:
        self._in_traits += weight * self._traits[item]
        self._in_subtasks[self._subtasks[item]] += weight
