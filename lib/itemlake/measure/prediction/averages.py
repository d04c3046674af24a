"""Predictors that are plain or smoothed means. Nothing in them is particular to an item, so they predict new ones."""

import numpy as np
import pandas as pd

from itemlake.measure.prediction.features import Described
from itemlake.measure.prediction.problem import Fitted, Problem

# How many responses at the parent's rate are added to each of the look-up's rates.
_SMOOTHING = 10


def global_mean(problem: Problem) -> Fitted:
    """The mean of all the scores, in every cell."""
    n_models = problem.responses.shape[0]
    return _same_on_every_item(problem, np.full(n_models, np.nanmean(problem.responses.scores)))


def model_mean(problem: Problem) -> Fitted:
    """Each model's mean, with one response at the global mean added, so that a model with no scores has one too."""
    return _same_on_every_item(problem, _model_rates(problem, smoothing=1))


def lookup(problem: Problem) -> Fitted:
    """A model's rate in the subtask, drawn towards its own rate, which is drawn towards everyone's.

    Each step is (sum of scores + κ·parent rate) / (count + κ), with κ = 10.
    """
    model_rates = _model_rates(problem, _SMOOTHING)
    by_subtask = pd.DataFrame(problem.responses.scores.T).groupby(problem.items.subtasks)
    subtask_rates = (by_subtask.sum() + _SMOOTHING * model_rates) / (by_subtask.count() + _SMOOTHING)
    # (subtasks + 1, models). An unknown subtask has the position −1, and so gets the model's own rate.
    rates = np.vstack([subtask_rates.to_numpy(), model_rates])

    def on_new(new: Described) -> np.ndarray:
        return rates[subtask_rates.index.get_indexer(new.subtasks)].T

    return Fitted(on_new(problem.items), on_new)


def _model_rates(problem: Problem, smoothing: float) -> np.ndarray:
    margins = problem.responses.margins
    overall = np.nanmean(problem.responses.scores)
    return (margins.model_sums + smoothing * overall) / (margins.model_counts + smoothing)


def _same_on_every_item(problem: Problem, rates: np.ndarray) -> Fitted:
    def on_new(new: Described) -> np.ndarray:
        return np.broadcast_to(rates[:, None], (len(rates), len(new.subtasks)))

    return Fitted(on_new(problem.items), on_new)
