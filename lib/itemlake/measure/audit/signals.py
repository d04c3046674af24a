"""What each item's scores say of it. Nothing here builds an items × items matrix."""

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.results import Z95
from itemlake.measure.irt.fitting import Fit

CURVE_BINS = 6
# A correlation between this and zero marks an item as useless, not as broken.
_BACKWARDS = -0.1
# Tetrachoric correlations are averaged over this many evenly spread items.
_PARTNERS = 256


def rest_scores(scores: np.ndarray, fitted: Fit) -> np.ndarray:
    """Each model's total on the other items or, with gaps, its ability less the item's pull."""
    if fitted.responses.is_complete:
        return scores.sum(1, keepdims=True) - scores
    chance = fitted.predict_matrix()
    residuals, weights = np.nan_to_num(scores - chance), ~np.isnan(scores) * chance * (1 - chance)
    slope = max(float(fitted.solution.parameters[:, 0].mean()), 0.1)
    return fitted.theta[:, None] - slope * residuals / (1 + slope**2 * (weights.sum(1, keepdims=True) - weights))


def item_signals(scores: np.ndarray, rest: np.ndarray, fitted: Fit) -> pd.DataFrame:
    counts, r = (~np.isnan(scores)).sum(0), correlations(scores, rest)
    fisher, error = np.arctanh(r.clip(-0.999, 0.999)), 1 / np.sqrt(np.where(counts > 3, counts - 3, np.nan))
    rates = np.nanmean(scores, axis=0)
    is_binary = fitted.responses.is_binary
    table = pd.DataFrame(
        {
            "n_models": counts,
            "pass_rate": rates,
            **dict(zip(("pass_rate_low", "pass_rate_high"), _rate_interval(scores, is_binary), strict=True)),
            "item_rest_r": r,
            "item_rest_low": np.tanh(fisher - Z95 * error),
            "item_rest_high": np.tanh(fisher + Z95 * error),
            "mokken_h": _mokken(scores, fitted) if is_binary else np.nan,
            "tetrachoric": _mean_tetrachoric(scores) if is_binary else np.nan,
        }
    )
    ranks = table[["item_rest_r", "mokken_h", "tetrachoric"]].rank(ascending=False)
    normal = pd.DataFrame(stats.norm.ppf((ranks - 0.5) / ranks.count()))
    return table.assign(signal_z=normal.mean(axis=1), backwards=_chance_negative(fisher, error))


def _rate_interval(scores: np.ndarray, is_binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's for right/wrong scores, and Student's for others."""
    column = pd.DataFrame(scores)
    count, rate = column.count().to_numpy(), column.mean().to_numpy()
    if not is_binary:
        margin = stats.t.ppf(0.975, count - 1) * column.sem().to_numpy()
        return (rate - margin).clip(0, 1), (rate + margin).clip(0, 1)
    centre, margin = rate + Z95**2 / (2 * count), Z95 * np.sqrt(rate * (1 - rate) / count + (Z95 / (2 * count)) ** 2)
    low, high = (np.array([centre - margin, centre + margin]) / (1 + Z95**2 / count)).round(12).clip(0, 1)
    return low, high


def _chance_negative(fisher: np.ndarray, error: np.ndarray) -> np.ndarray:
    """That the true correlation is clearly negative, under a normal prior fitted to all the items."""
    known = ~np.isnan(fisher + error)
    if known.sum() < 2:
        return np.zeros(len(fisher))
    spread = max(fisher[known].var() - (error[known] ** 2).mean(), 0.01)
    precision = 1 / spread + 1 / error**2
    mean = (fisher[known].mean() / spread + fisher / error**2) / precision
    return np.nan_to_num(stats.norm.cdf((_BACKWARDS - mean) * np.sqrt(precision)))


def _mokken(scores: np.ndarray, fitted: Fit) -> np.ndarray:
    """Σ_j cov(i, j) over its largest possible value. Gaps in the other items are filled by the fit."""
    filled = scores if fitted.responses.is_complete else np.where(np.isnan(scores), fitted.predict_matrix(), scores)
    rates, rest = filled.mean(0), filled.sum(1, keepdims=True) - filled
    covariance = np.nanmean((scores - np.nanmean(scores, axis=0)) * rest, axis=0)
    ordered = np.sort(rates)
    easier_from = np.searchsorted(ordered, rates)
    smaller = np.append(0, ordered.cumsum())[easier_from] + rates * (len(rates) - easier_from)
    largest = smaller - rates * rates.sum() - rates * (1 - rates)
    return covariance / np.where((largest > 1e-9) & (np.nanstd(scores, axis=0) > 0), largest, np.nan)


def _mean_tetrachoric(scores: np.ndarray) -> np.ndarray:
    right, wrong = (scores == 1).astype(np.float32), (scores == 0).astype(np.float32)
    varies = right.any(0) & wrong.any(0)
    partners = np.flatnonzero(varies)[:: max(1, -(-varies.sum() // _PARTNERS))]
    a, b, c, d = (one.T @ other[:, partners] + 0.5 for one in (right, wrong) for other in (right, wrong))
    pairs = np.cos(np.pi / (1 + np.sqrt(a * d / (b * c))))
    pairs[partners, np.arange(len(partners))] = 0
    others = len(partners) - np.isin(np.arange(len(varies)), partners)
    return np.where(varies & (others > 0), pairs.sum(1) / np.maximum(others, 1), np.nan)


def empirical_curves(scores: np.ndarray, rest: np.ndarray, items: np.ndarray) -> pd.DataFrame:
    """Each item's pass rate in equal-sized bins of the rest score, from the weakest."""
    seen = ~np.isnan(scores)
    # Ties are broken by the order of the models' names, which says nothing of this item.
    ranks = np.where(seen, rest, np.inf).argsort(0, kind="stable").argsort(0)
    cells = (np.arange(len(items)) * CURVE_BINS + ranks * CURVE_BINS // seen.sum(0))[seen]
    counts, sums = (np.bincount(cells, weights, len(items) * CURVE_BINS) for weights in (None, scores[seen]))
    used = np.flatnonzero(counts)
    columns = {"bin": used % CURVE_BINS + 1, "n_models": counts[used], "pass_rate": sums[used] / counts[used]}
    return pd.DataFrame({"item": items[used // CURVE_BINS], **columns})
