"""The tables of `fit_predictor`: the scorecard, the models' ranking, and the new items' pass rates."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95
from itemlake.measure.prediction.problem import Fitted
from itemlake.measure.prediction.scorecard import Scored
from itemlake.measure.prediction.setting import Setting

_SCORECARD_COLUMNS = [
    "holdout",
    "predictor",
    "used",
    "cells",
    "log_loss",
    "low",
    "high",
    "brier",
    "auc",
    "auc_within_model",
    "calibration_error",
    "baseline",
    "gain",
    "gain_low",
    "gain_high",
    "beats_baseline",
    "factors",
    "paraphrase_gap",
]
# Keeps the logit of a pass rate finite.
_LEAST_RATE = 1e-4


def scorecard(contest_tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(contest_tables, ignore_index=True)[_SCORECARD_COLUMNS]


def ranking(responses: Responses, matrix: np.ndarray, parts: np.ndarray) -> pd.DataFrame:
    """By the mean prediction over all the items, within each connected part of the design.

    The interval takes a model's items to be a random draw of them.
    """
    predicted = matrix.mean(1, dtype=float)
    n_items = responses.margins.model_counts
    score_variance = (matrix * (1 - matrix)).mean(1)
    if not responses.is_binary:
        # Fractions vary less than right/wrong scores do, so the variances are scaled to match the residuals.
        score_variance = score_variance * np.nanmean((responses.scores - matrix) ** 2) / score_variance.mean()
    margin = Z95 * np.sqrt(score_variance / np.maximum(n_items, 1))
    low, high = responses.scale.interval((predicted - margin).clip(min=0), (predicted + margin).clip(max=1))
    ranks = pd.Series(predicted).groupby(parts).rank(method="min", ascending=False)
    return pd.DataFrame(
        {
            "model": responses.models,
            "component": parts,
            "predicted_score": responses.scale.from_unit(predicted),
            "low": low,
            "high": high,
            "rank": ranks.astype(int),
            "observed_score": responses.scale.from_unit(responses.model_means),
            "n_items": n_items.astype(int),
        }
    )


def new_items(setting: Setting, name: str, fitted: Fitted, held_out: Scored) -> pd.DataFrame:
    """Each new item's mean score over the models. Its interval spans the errors that `name` made on held-out items."""
    responses = setting.problem.responses
    new = setting.table[responses.shape[1] :]
    if setting.encoder.blocks:
        # Where predictions rest on attributes, an item that has none cannot be predicted.
        new = new[new.notna().any(axis=1)]
    rates = np.zeros(0)
    if len(new):
        assert fitted.on_new is not None
        rates = fitted.on_new(setting.encoder.describe(new)).mean(0).clip(_LEAST_RATE, 1 - _LEAST_RATE)
    low_error, high_error = _error_range(held_out, name)
    low, high = responses.scale.interval(expit(logit(rates) + low_error), expit(logit(rates) + high_error))
    return pd.DataFrame({"item": new.index, "pass_rate": responses.scale.from_unit(rates), "low": low, "high": high})


def _error_range(held_out: Scored, name: str) -> np.ndarray:
    """The central 95% of the errors in the held-out items' pass rates, in logits. Paraphrases count as one item."""
    counts = np.bincount(held_out.clusters)

    def rate_logits(values: np.ndarray) -> np.ndarray:
        rates = (np.bincount(held_out.clusters, values) + 0.5) / (counts + 1)
        return logit(rates[counts > 0])

    errors = rate_logits(held_out.scores) - rate_logits(held_out.predictions[name])
    # As in conformal prediction, few items call for a slightly wider quantile.
    level = min(1.0, 0.975 * (1 + 1 / len(errors)))
    return np.quantile(errors, [1 - level, level])
