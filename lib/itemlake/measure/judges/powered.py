"""Prediction-powered means, tuned. For one model, x is the judges' rating of N items and y the humans' of a random n.

    corrected = mean y + λ (mean of x over N − mean of x over n)

This is fair for any λ, so the judges may err in another way for each model. A good λ only narrows the interval, and
the models share one, since a few labels each would estimate it badly. The error is that of the mean of y − λx.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# Two models' errors are taken as unrelated unless they share this many labelled items.
_LEAST_SHARED = 5


@dataclass(frozen=True)
class Powered:
    slope: float
    # (models,)
    judged: np.ndarray
    labelled: np.ndarray
    corrected: np.ndarray
    n_items: np.ndarray
    n_labels: np.ndarray
    # The variance of one label, and how many errors the labelled items' mean x lies from that of all.
    label_variance: np.ndarray
    imbalance: np.ndarray
    # (models, models): the covariances of one item's y − λx, of the estimates on these items, and on more like them.
    residual: np.ndarray
    on_these: np.ndarray
    in_general: np.ndarray


def powered_means(judged: np.ndarray, labels: np.ndarray, step: float) -> Powered:
    """Both are (models, items), with NaN for a gap. `step` is the least by which two labels can differ."""
    is_labelled = ~np.isnan(labels)
    is_met = is_labelled | ~np.isnan(judged)
    n_labels = is_labelled.sum(1)
    n_items = is_met.sum(1)
    judged_mean = np.nanmean(judged, axis=1)
    # An item that no judge rated is taken to be an average one.
    x = np.nan_to_num(judged - judged_mean[:, None])
    labelled_x = np.where(is_labelled, x, np.nan)
    slope = _shared_slope(_centred(labelled_x), _centred(labels))

    residual = _covariances(labels - slope * labelled_x, step)
    of_labels = _covariances(labels, step)
    shared_items = _overlap(is_met)
    on_these = residual * (_overlap(is_labelled) - shared_items)
    x_error = np.sqrt((x**2).sum(1) / (n_items - 1) * (1 / n_labels - 1 / n_items))
    return Powered(
        slope=slope,
        judged=judged_mean,
        labelled=np.nanmean(labels, axis=1),
        corrected=np.nanmean(labels - slope * labelled_x, axis=1),
        n_items=n_items,
        n_labels=n_labels,
        label_variance=of_labels.diagonal(),
        imbalance=np.nanmean(labelled_x, axis=1) / np.where(x_error > 0, x_error, np.inf),
        residual=residual,
        on_these=on_these,
        in_general=on_these + of_labels * shared_items,
    )


def _centred(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))


def _shared_slope(x: np.ndarray, y: np.ndarray) -> float:
    """Shrunk by its own error, so that a useless judge adds no noise."""
    products = (x * y).sum()
    squares = (x**2).sum()
    if not (products > 0 and squares > 0):
        return 0.0
    slope = products / squares
    variance = ((x * (y - slope * x)).sum(0) ** 2).sum() / squares**2
    return float(max(slope - variance / slope, 0))


def _covariances(values: np.ndarray, step: float) -> np.ndarray:
    """Each model gets one more deviation of a step, as in Agresti and Min, so unanimous labels leave some doubt."""
    deviations = _centred(values)
    squares = (deviations**2).sum(1)
    freedom = (~np.isnan(values)).sum(1) - 1
    correlations = pd.DataFrame(values.T).corr(min_periods=_LEAST_SHARED).fillna(0).to_numpy()
    spreads = np.sqrt(squares / freedom)
    covariances = correlations * np.outer(spreads, spreads)
    np.fill_diagonal(covariances, (squares + step**2) / freedom)
    return covariances


def _overlap(is_used: np.ndarray) -> np.ndarray:
    """What turns a covariance on one item into that of two means, each over its own items."""
    shares = is_used / is_used.sum(1, keepdims=True)
    return shares @ shares.T
