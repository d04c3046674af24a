"""Coefficient alpha: the share of a total score's variance that its items have in common."""

from dataclasses import dataclass

import numpy as np
import scipy


@dataclass(frozen=True)
class Alpha:
    """The fields are named as the lake's columns are. All are NaN where the scores cannot give an alpha."""

    alpha: float = np.nan
    alpha_low: float = np.nan
    alpha_high: float = np.nan


def coefficient_alpha(scores: np.ndarray, lineages: np.ndarray | None = None) -> Alpha:
    """α = k·c / (v + (k − 1)·c), for k items of mean variance v and mean covariance c, with Feldt's 95% interval.

    `scores` is (models, items), with NaN for a gap. With gaps, c comes from the pairs of items that each model met.
    `lineages` has a code for each model, and the interval counts each lineage once.
    """
    n_items = scores.shape[1]
    items_met = (~np.isnan(scores)).sum(1)
    centred = np.nan_to_num(scores - np.nanmean(scores, axis=0))
    squares = (centred**2).sum(1)
    cross_products = centred.sum(1) ** 2 - squares
    n_pairs = (items_met * (items_met - 1)).sum()
    mean_covariance = cross_products.sum() / max(n_pairs, 1)
    mean_variance = squares.sum() / items_met.sum()
    total = mean_variance + (n_items - 1) * mean_covariance

    informative = items_met > 1
    n_models = int(informative.sum())
    if n_models < 3 or total <= 1e-12:
        return Alpha()
    alpha = n_items * mean_covariance / total
    n_independent = n_models if lineages is None else max(len(np.unique(lineages[informative])), 2)
    error_freedom = (n_independent - 1) * (items_met[informative].mean() - 1)
    low, high = 1 - (1 - alpha) * scipy.stats.f.ppf([0.975, 0.025], n_independent - 1, error_freedom)
    return Alpha(alpha, low, high)
