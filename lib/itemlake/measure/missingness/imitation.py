"""What a model would score on the blocks that it skipped, learnt from the models that skipped nothing.

Each complete model is given the same gaps. Their scores on the missed items are regressed on their scores on the rest,
and the errors of that regression, each with its own model left out, give the interval. So the interval holds whatever
ties the items together, as long as those who skip are like those who do not.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from itemlake.measure.missingness.blocks import Blocks

LEAST_COMPLETE_MODELS = 10
_MOST_COMPLETE_MODELS = 400
# A model counts as complete if it skipped no block and met this share of the items.
_NEARLY_ALL = 0.95
# The regression is trusted in full for a model that has this many complete models both above it and below it.
_MODELS_BEYOND = 4
# In units of the block means' total variation. The last all but leaves them out.
_RIDGES = (0.01, 0.1, 1.0, 100.0)


@dataclass(frozen=True)
class Imitated:
    """Each is (models,), and says nothing of a model whose `trust` is 0."""

    # From 0 to 1. It is low where the complete models are few, and falls to 0 at either end of their range.
    trust: np.ndarray
    mean: np.ndarray
    se: np.ndarray
    # The half-width of the 95% interval.
    reach: np.ndarray
    # On the items that it met, it scores above every complete model, or below every one.
    unlike: np.ndarray


@dataclass(frozen=True)
class _Regression:
    # For each new row.
    predicted: np.ndarray
    leverage: np.ndarray
    # For each known row: the size of its left-out residual, scaled to a leverage of 0.
    errors: np.ndarray
    loss: float


def imitate(
    scores: np.ndarray, predicted: np.ndarray, curves: np.ndarray, blocks: Blocks, skipped: np.ndarray
) -> Imitated:
    """`curves` is (items, nodes), each item's mean at rising abilities. The other arrays are (models, items)."""
    missing = np.isnan(scores)
    skippers = skipped.any(1)
    complete = np.flatnonzero(~skippers & (missing.mean(1) <= 1 - _NEARLY_ALL))
    done = skippers & (len(complete) >= LEAST_COMPLETE_MODELS)
    count = len(scores)
    result = Imitated(np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count, dtype=bool))
    if not done.any():
        return result

    complete = complete[:: math.ceil(len(complete) / _MOST_COMPLETE_MODELS)]
    known = np.where(missing[complete], predicted[complete], scores[complete])
    _, patterns = np.unique(np.packbits(missing[done], axis=1), axis=0, return_inverse=True)
    for pattern in range(patterns.max() + 1):
        rows = np.flatnonzero(done)[patterns == pattern]
        missed = missing[rows[0]]
        everyone = np.vstack([known, scores[rows]])
        fitted = _regress_missed(everyone, len(known), missed, curves, blocks)
        met_totals = everyone[:, ~missed].sum(1)
        own_totals = met_totals[len(known) :]
        spread = np.sqrt(1 + fitted.leverage) * missed.mean()
        result.mean[rows] = own_totals / len(missed) + fitted.predicted * missed.mean()
        result.se[rows] = spread * np.sqrt(np.mean(fitted.errors**2))
        result.reach[rows] = spread * _bound_of(fitted.errors)
        gaps = met_totals[: len(known)] - own_totals[:, None]
        beyond = np.minimum((gaps >= 0).sum(1), (gaps <= 0).sum(1))
        result.unlike[rows] = beyond == 0
        result.trust[rows] = np.minimum(beyond / _MODELS_BEYOND, 1) * len(known) / (len(known) + LEAST_COMPLETE_MODELS)
    return result


def _regress_missed(
    scores: np.ndarray, n_known: int, missed: np.ndarray, curves: np.ndarray, blocks: Blocks
) -> _Regression:
    """The first `n_known` rows are complete. The mean elsewhere enters by what the item curves make of it."""
    met_means = scores[:, ~missed].mean(1)
    rising = np.maximum.accumulate(curves[~missed].mean(0))
    expected = np.interp(met_means, rising, curves[missed].mean(0))
    met = blocks.totals(~missed[None])[0]
    leanings = blocks.totals(np.where(missed, 0, scores - met_means[:, None]))[:, met > 0] / np.sqrt(met[met > 0])
    design = np.column_stack([np.ones(len(scores)), expected, met_means, leanings])
    target = scores[:n_known, missed].mean(1) - expected[:n_known]

    variations = design[:n_known].var(0) * n_known
    fits = []
    for ridge in _RIDGES:
        penalties = np.full(design.shape[1], ridge * variations[3:].sum())
        penalties[:3] = [0, 0.02 * variations[1], 0.02 * variations[2]]
        fits.append(_ridge(design, target, penalties + 1e-9))
    best = min(fits, key=lambda fitted: fitted.loss)
    return _Regression(expected[n_known:] + best.predicted, best.leverage, best.errors, best.loss)


def _ridge(design: np.ndarray, target: np.ndarray, penalties: np.ndarray) -> _Regression:
    """The rows of `design` past the end of `target` are the new ones."""
    n_known = len(target)
    known = design[:n_known]
    solved = np.linalg.solve(known.T @ known + np.diag(penalties), design.T).T
    predicted = solved @ (known.T @ target)
    leverage = (solved * design).sum(1)
    kept = np.maximum(1 - leverage[:n_known], 1e-6)
    left_out = (target - predicted[:n_known]) / kept
    errors = np.abs(left_out) * np.sqrt(kept)
    return _Regression(predicted[n_known:], leverage[n_known:], errors, float(np.mean(left_out**2)))


def _bound_of(errors: np.ndarray) -> float:
    """That 95% of new errors stay within: the larger of what their order and what their spread says."""
    count = len(errors)
    by_order = np.sort(errors)[min(math.ceil(0.95 * (count + 1)), count) - 1]
    by_spread = stats.t.ppf(0.975, count - 2) * np.sqrt(np.mean(errors**2))
    return float(max(by_order, by_spread))
