"""One set of folds, and one set of measures, for every predictor."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

FOLDS = 5
# Further folds are left out once this many cells, and this many of the units held out, have been scored.
_ENOUGH_CELLS, _ENOUGH_UNITS = 40_000, {"cells": 0, "models": 10, "items": 200}
_REVEALED = 20


def hidden_cells(holdout: str, seen: np.ndarray, clusters: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """`clusters` keeps lineages of models, or paraphrases of items, in one fold. A held-out model shows a few cells."""
    random, cells, units = np.random.default_rng(seed), 0, 0
    if holdout == "cells":
        folds = random.integers(FOLDS, size=seen.shape)
    else:
        folds = np.expand_dims((random.permutation(clusters.max() + 1) % FOLDS)[clusters], int(holdout == "models"))
    if holdout == "models":
        order = np.where(seen, random.random(seen.shape), 2).argsort(1).argsort(1)
        seen = seen & (order >= np.minimum(_REVEALED, seen.sum(1, keepdims=True) // 2))
    for fold in range(FOLDS):
        if (hidden := seen & (folds == fold)).any() and not (folds == fold).all():
            yield hidden
            cells, units = cells + hidden.sum(), units + (folds == fold).sum()
            if cells >= _ENOUGH_CELLS and units >= _ENOUGH_UNITS[holdout]:
                return


def log_losses(scores: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    chance = predictions.astype(np.float64).clip(1e-4, 1 - 1e-4)
    return -(scores * np.log(chance) + (1 - scores) * np.log1p(-chance))


def clustered_mean(values: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """The mean, and the half-width of its 95% interval."""
    count, mean = len(np.unique(clusters)), float(values.mean())
    if count < 2:
        return mean, np.inf
    error = np.sqrt((np.bincount(clusters, values - mean) ** 2).sum() * count / (count - 1)) / len(values)
    return mean, float(error * stats.t.ppf(0.975, count - 1))


@dataclass(frozen=True)
class Scored:
    """The held-out cells, and each predictor's predictions of them."""

    holdout: str
    scores: np.ndarray
    models: np.ndarray
    clusters: np.ndarray
    predictions: dict[str, np.ndarray]

    def losses(self, name: str) -> np.ndarray:
        return log_losses(self.scores, self.predictions[name])

    def gain(self, name: str, over: str) -> tuple[float, float]:
        return clustered_mean(self.losses(over) - self.losses(name), self.clusters)

    def beats(self, name: str, other: str) -> bool:
        gain, margin = self.gain(name, other)
        return gain > margin

    def row(self, name: str, baseline: str | None) -> dict[str, Any]:
        predicted, (loss, margin) = self.predictions[name], clustered_mean(self.losses(name), self.clusters)
        bins = np.searchsorted(np.quantile(predicted, np.linspace(0.1, 0.9, 9)), predicted)
        row = {"holdout": self.holdout, "predictor": name, "cells": len(predicted), "baseline": baseline}
        row |= {"log_loss": loss, "low": loss - margin, "high": loss + margin}
        row["brier"] = np.mean((self.scores - predicted) ** 2)
        row["calibration_error"] = np.abs(np.bincount(bins, self.scores - predicted)).sum() / len(predicted)
        binary = bool(np.isin(self.scores, (0, 1)).all())
        for column, groups in (("auc", np.zeros_like(self.models)), ("auc_within_model", self.models)):
            row[column] = _area(self.scores, predicted, groups) if binary else np.nan
        gain, margin = self.gain(name, baseline) if baseline else (np.nan, np.nan)
        return row | {
            "gain": gain,
            "gain_low": gain - margin,
            "gain_high": gain + margin,
            "beats_baseline": gain > margin if baseline else None,
        }


def _area(scores: np.ndarray, predictions: np.ndarray, groups: np.ndarray) -> float:
    """The share of right and wrong pairs within a group that are in the right order."""
    sizes, right = np.bincount(groups), np.bincount(groups, scores)
    ranks = stats.rankdata(2.0 * groups + predictions) - (sizes.cumsum() - sizes)[groups]
    pairs = (right * (sizes - right)).sum()
    return float((ranks @ scores - (right * (right + 1) / 2).sum()) / pairs) if pairs else np.nan
