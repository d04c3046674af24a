"""What each item's scores say of it.

On a sound item, models that do well on the rest of the benchmark do better. Three signals measure that: the item-rest
correlation, Mokken's H and the mean tetrachoric correlation. None should be negative.

`scores` and `rest` are (models, items), and `scores` has NaN for a gap. Nothing here builds an items × items matrix.
"""

import math

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.audit.kinship import Kinship
from itemlake.measure.core.intervals import wilson_interval
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.results import Z95
from itemlake.measure.irt.fitting import Fit

_CURVE_BINS = 6
# A correlation between this and zero marks an item as useless, not as broken.
_BACKWARDS = -0.1
# Fisher's z is infinite at 1.
_LARGEST_R = 0.999
_LEAST_PRIOR_VARIANCE = 0.01
_LEAST_SLOPE = 0.1
# Tetrachoric correlations are averaged over at most this many evenly spread items.
_MOST_PARTNERS = 256


def rest_scores(scores: np.ndarray, fitted: Fit) -> np.ndarray:
    """Each model's total on the other items.

    With gaps, totals cannot be compared. The model's ability stands in, less one Newton step for the item's own pull.
    """
    if fitted.responses.is_complete:
        return scores.sum(1, keepdims=True) - scores
    chance = fitted.predict_matrix()
    residuals = np.nan_to_num(scores - chance)
    variances = ~np.isnan(scores) * chance * (1 - chance)
    slope = max(float(fitted.solution.parameters[:, 0].mean()), _LEAST_SLOPE)
    precision_without_item = 1 + slope**2 * (variances.sum(1, keepdims=True) - variances)
    return fitted.theta[:, None] - slope * residuals / precision_without_item


def item_signals(scores: np.ndarray, rest: np.ndarray, fitted: Fit, kinship: Kinship) -> pd.DataFrame:
    """A row for each item. `backwards` is the chance that its true item-rest correlation is clearly negative."""
    is_binary = fitted.responses.is_binary
    n_models = (~np.isnan(scores)).sum(0)
    pass_rates = np.nanmean(scores, axis=0)
    if is_binary:
        rate_low, rate_high = wilson_interval(pass_rates, n_models / kinship.of_scores)
    else:
        rate_low, rate_high = _student_interval(scores, kinship.of_scores)
    r = correlations(scores, rest)
    fisher_z = np.arctanh(r.clip(-_LARGEST_R, _LARGEST_R))
    fisher_error = np.sqrt(kinship.of_residuals / np.where(n_models > 3, n_models - 3, np.nan))
    table = pd.DataFrame(
        {
            "n_models": n_models,
            "pass_rate": pass_rates,
            "pass_rate_low": rate_low,
            "pass_rate_high": rate_high,
            "item_rest_r": r,
            "item_rest_low": np.tanh(fisher_z - Z95 * fisher_error),
            "item_rest_high": np.tanh(fisher_z + Z95 * fisher_error),
            "mokken_h": _mokken_h(scores, fitted) if is_binary else np.nan,
            "tetrachoric": _mean_tetrachoric(scores) if is_binary else np.nan,
        }
    )
    table["signal_z"] = _mean_normal_score(table[["item_rest_r", "mokken_h", "tetrachoric"]])
    table["backwards"] = _chance_backwards(fisher_z, fisher_error)
    return table


def _student_interval(scores: np.ndarray, design_effect: float) -> tuple[np.ndarray, np.ndarray]:
    by_item = pd.DataFrame(scores)
    means = by_item.mean().to_numpy()
    error = by_item.sem().to_numpy() * math.sqrt(design_effect)
    half_width = stats.t.ppf(0.975, by_item.count().to_numpy() - 1) * error
    return (means - half_width).clip(0, 1), (means + half_width).clip(0, 1)


def _mean_normal_score(signals: pd.DataFrame) -> pd.Series:
    """Each signal's rank among the items as a normal quantile, averaged. The worst items score highest."""
    ranks = signals.rank(ascending=False)
    return pd.DataFrame(stats.norm.ppf((ranks - 0.5) / ranks.count())).mean(axis=1)


def _chance_backwards(fisher_z: np.ndarray, error: np.ndarray) -> np.ndarray:
    """By empirical Bayes: the true values of Fisher's z are normal over items, with moments fitted to all of them."""
    known = ~np.isnan(fisher_z + error)
    if known.sum() < 2:
        return np.zeros(len(fisher_z))
    prior_mean = fisher_z[known].mean()
    prior_variance = max(fisher_z[known].var() - (error[known] ** 2).mean(), _LEAST_PRIOR_VARIANCE)
    precision = 1 / prior_variance + 1 / error**2
    mean = (prior_mean / prior_variance + fisher_z / error**2) / precision
    return np.nan_to_num(stats.norm.cdf((_BACKWARDS - mean) * np.sqrt(precision)))


def _mokken_h(scores: np.ndarray, fitted: Fit) -> np.ndarray:
    """H_i = Σ cov(i, j) / Σ (min(p_i, p_j) − p_i·p_j), over the other items j, whose gaps are filled by the fit."""
    filled = scores if fitted.responses.is_complete else np.where(np.isnan(scores), fitted.predict_matrix(), scores)
    rest = filled.sum(1, keepdims=True) - filled
    covariance = np.nanmean((scores - np.nanmean(scores, axis=0)) * rest, axis=0)

    rates = filled.mean(0)
    with_itself = rates * (1 - rates)
    largest = _sums_of_minima(rates) - rates * rates.sum() - with_itself
    is_defined = (largest > 1e-9) & (np.nanstd(scores, axis=0) > 0)
    return covariance / np.where(is_defined, largest, np.nan)


def _sums_of_minima(rates: np.ndarray) -> np.ndarray:
    """Σ_j min(p_i, p_j) for each i. A harder item j gives its own rate, and every other gives p_i."""
    ascending = np.sort(rates)
    n_harder = np.searchsorted(ascending, rates)
    sum_of_harder = np.append(0, ascending.cumsum())[n_harder]
    return sum_of_harder + rates * (len(rates) - n_harder)


def _mean_tetrachoric(scores: np.ndarray) -> np.ndarray:
    """With the other items, each by cos(π / (1 + √odds ratio)). Half is added to every count of the 2 × 2 tables."""
    # float32 holds these counts exactly, and multiplies faster.
    right = (scores == 1).astype(np.float32)
    wrong = (scores == 0).astype(np.float32)
    varies = right.any(0) & wrong.any(0)
    stride = max(1, math.ceil(varies.sum() / _MOST_PARTNERS))
    partners = np.flatnonzero(varies)[::stride]

    # Each is (items, partners).
    both_right = right.T @ right[:, partners] + 0.5
    both_wrong = wrong.T @ wrong[:, partners] + 0.5
    only_item_right = right.T @ wrong[:, partners] + 0.5
    only_partner_right = wrong.T @ right[:, partners] + 0.5
    odds_ratios = both_right * both_wrong / (only_item_right * only_partner_right)
    tetrachoric = np.cos(np.pi / (1 + np.sqrt(odds_ratios)))

    # An item that is a partner is not counted with itself.
    tetrachoric[partners, np.arange(len(partners))] = 0
    n_others = np.full(len(varies), len(partners))
    n_others[partners] -= 1
    return np.where(varies & (n_others > 0), tetrachoric.sum(1) / np.maximum(n_others, 1), np.nan)


def empirical_curves(scores: np.ndarray, rest: np.ndarray, items: np.ndarray) -> pd.DataFrame:
    """Each item's pass rate in equal-sized bins of the rest score, from the weakest."""
    seen = ~np.isnan(scores)
    # Ties are broken by the order of the models' names, which says nothing of this item.
    ranks = np.where(seen, rest, np.inf).argsort(0, kind="stable").argsort(0)
    # One number for each pair of item and bin lets one count serve all the items.
    slots = (np.arange(len(items)) * _CURVE_BINS + ranks * _CURVE_BINS // seen.sum(0))[seen]
    counts = np.bincount(slots)
    sums = np.bincount(slots, weights=scores[seen])
    used = np.flatnonzero(counts)
    columns, bins = np.divmod(used, _CURVE_BINS)
    return pd.DataFrame(
        {"item": items[columns], "bin": bins + 1, "n_models": counts[used], "pass_rate": sums[used] / counts[used]}
    )
