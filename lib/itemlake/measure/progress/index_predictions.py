"""A model's score on a benchmark that it never ran.

The benchmark's curve gives a first answer. One ability cannot say that a family is good at mathematics, so the answer
then moves towards the surprises of similar models on that benchmark, by kriging. Models are similar if they were
surprising on the same other benchmarks, are of one family, or came out at about the same time.

The intervals are scaled until they cover 95% of the known scores when those are hidden, a tenth at a time.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.core.results import Z95
from itemlake.measure.core.splits import folds_of_units
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.progress.engine import fit_totals

_FOLDS = 10
_LEAST_HELD_OUT = 40
# Past this many held-out scores, further folds add little.
_ENOUGH_HELD_OUT = 4_000
_MOST_PEERS = 500
# The covariance of two surprises that each likeness brings, where a surprise's own noise has variance 1.
_BY_PROFILE = 0.7
_BY_FAMILY = 0.2
_BY_DATE = 0.2
_BY_FAMILY_AND_DATE = 0.5
_YEARS_TO_FADE = 0.5
# A profile of one or two surprises says little, and this draws it in.
_PROFILE_SHRINKAGE = 2.0


@dataclass(frozen=True)
class Likeness:
    """Both are (models,). An unknown family has the code −1, and an unknown date is NaN."""

    families: np.ndarray
    years: np.ndarray

    def between(self, rows: np.ndarray, peers: np.ndarray) -> np.ndarray:
        is_family = (self.families[rows, None] == self.families[peers]) & (self.families[peers] >= 0)
        nearness = np.nan_to_num(np.exp(-np.abs(self.years[rows, None] - self.years[peers]) / _YEARS_TO_FADE))
        return _BY_FAMILY * is_family + _BY_DATE * nearness + _BY_FAMILY_AND_DATE * is_family * nearness


@dataclass(frozen=True)
class Predictions:
    """The matrices are (models, benchmarks), from 0 to 1."""

    expected: np.ndarray
    low: np.ndarray
    high: np.ndarray
    # Held out: of these predictions, and of the curves alone. NaN where the scores are too few.
    squared_error: float = np.nan
    squared_error_of_curves: float = np.nan


def predictions_of(fitted: Fit, scores: np.ndarray, likeness: Likeness, random: np.random.Generator) -> Predictions:
    held_out = _held_out(fitted, scores, likeness, random)
    if held_out.shape[1] < _LEAST_HELD_OUT:
        reach, squared_errors = Z95, [np.nan, np.nan]
    else:
        errors, errors_of_curves, spreads = held_out
        reach = float(np.quantile(np.abs(errors) / spreads, min(0.95 * (1 + 1 / len(errors)), 1)))
        squared_errors = [float(np.mean(errors**2)), float(np.mean(errors_of_curves**2))]
    expected, spread = _predicted(fitted, scores, likeness)
    low = (expected - reach * spread).clip(0, 1)
    high = (expected + reach * spread).clip(0, 1)
    return Predictions(expected, low, high, *squared_errors)


def _held_out(fitted: Fit, scores: np.ndarray, likeness: Likeness, random: np.random.Generator) -> np.ndarray:
    """(3, cells): each hidden score's error, the error of its curve alone, and the spread that was expected."""
    rows, columns = np.nonzero(~np.isnan(scores))
    folds = folds_of_units(len(rows), _FOLDS, random)
    found = np.empty((3, 0))
    for fold in range(_FOLDS if len(rows) >= _LEAST_HELD_OUT else 0):
        hidden = rows[folds == fold], columns[folds == fold]
        rest = scores.copy()
        rest[hidden] = np.nan
        refit = fit_totals(rest, start=fitted)
        expected, spread = _predicted(refit, rest, likeness)
        own = [(scores - expected)[hidden], (scores - refit.predict_matrix())[hidden], spread[hidden]]
        found = np.hstack([found, own])
        if found.shape[1] > _ENOUGH_HELD_OUT:
            break
    return found


def _predicted(fitted: Fit, scores: np.ndarray, likeness: Likeness) -> tuple[np.ndarray, np.ndarray]:
    """Every cell's expected score, and the SD of its error."""
    curves = fitted.predict_matrix()
    precision = fitted.solution.parameters[:, 2].exp().numpy()
    noise = np.sqrt(curves * (1 - curves) / (1 + precision)).clip(1e-6)
    surprises = np.nan_to_num((scores - curves) / noise)

    everyone = np.arange(len(scores))
    expected = curves.copy()
    for column in range(scores.shape[1]):
        peers = np.flatnonzero(~np.isnan(scores[:, column]))
        peers = peers[:: 1 + len(peers) // _MOST_PEERS]
        others = np.delete(surprises, column, axis=1)
        profiles = others / np.sqrt((others**2).sum(1, keepdims=True) + _PROFILE_SHRINKAGE)
        covariance = _BY_PROFILE * profiles @ profiles[peers].T + likeness.between(everyone, peers)
        weights = np.linalg.solve(covariance[peers] + np.eye(len(peers)), surprises[peers, column])
        expected[:, column] += noise[:, column] * (covariance @ weights)

    rows, columns = np.indices(scores.shape).reshape(2, -1)
    spread = np.sqrt(fitted.expected_squared_error(rows, columns)).reshape(scores.shape)
    return expected.clip(0, 1), spread
