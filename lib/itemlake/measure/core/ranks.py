"""Ranks, their intervals, and tiers of models that cannot be told apart."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from itemlake.measure.core.responses import blocks
from itemlake.measure.core.results import Z95


def rank_table(theta: np.ndarray, se: np.ndarray, parts: np.ndarray) -> pd.DataFrame:
    """Within each part. A model's interval spans every rank held by a model that is not clearly above or below it."""
    table = np.zeros((len(theta), 4), dtype=np.int64)
    for part in np.unique(parts):
        inside = np.flatnonzero(parts == part)
        ability, variance = theta[inside], se[inside] ** 2
        above, below = clearly_apart(ability, variance, ability, variance)
        # Equal scores give abilities that differ only by rounding.
        rank = rankdata(-ability.round(5), method="min")
        table[inside] = np.column_stack([rank, 1 + above, len(inside) - below, _tiers(ability, variance)])
    return pd.DataFrame(table, columns=["rank", "rank_low", "rank_high", "tier"])


def correlated_rank_table(theta: np.ndarray, reach: np.ndarray, parts: np.ndarray) -> pd.DataFrame:
    """`rank_table`, where `reach` holds the half-width of the interval of each pair's difference."""
    gaps = np.where(parts[:, None] == parts, theta - theta[:, None], np.nan)
    tiers = np.zeros(len(theta), dtype=np.int64)
    leaders: dict[int, int] = {}
    for model in np.argsort(-theta, kind="stable").tolist():
        leader = leaders.setdefault(parts[model], model)
        tiers[model] = max(tiers[leader], 1)
        if gaps[model, leader] > reach[model, leader]:
            tiers[model], leaders[parts[model]] = tiers[leader] + 1, model
    lowest = np.bincount(parts)[parts] - (-gaps > reach).sum(1)
    ranks = {"rank": 1 + (gaps > 1e-7).sum(1), "rank_low": 1 + (gaps > reach).sum(1), "rank_high": lowest}
    return pd.DataFrame(ranks | {"tier": tiers})


def gap_variances(covariance: np.ndarray) -> np.ndarray:
    return (covariance.diagonal() + covariance.diagonal()[:, None] - 2 * covariance).clip(0)


def clearly_apart(
    theta: np.ndarray, variance: np.ndarray, others: np.ndarray, other_variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `theta`, how many of `others` are significantly above it and how many below."""
    above, below = [], []
    others, other_variance = others.astype(np.float32), other_variance.astype(np.float32)
    pairs = np.broadcast_to(np.arange(len(theta))[:, None], (len(theta), len(others)))
    for block in blocks(pairs):
        rows = block[:, 0]
        z = (others - theta[rows, None].astype(np.float32)) / np.sqrt(
            other_variance + variance[rows, None].astype(np.float32)
        )
        above.append(np.count_nonzero(z > Z95, axis=1))
        below.append(np.count_nonzero(z < -Z95, axis=1))
    return np.concatenate(above), np.concatenate(below)


def _tiers(theta: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Going down the ranking, a new tier starts at the first model clearly below the current tier's leader."""
    tiers = np.zeros(len(theta), dtype=np.int64)
    order = np.argsort(-theta).tolist()
    tier, leader = 1, order[0]
    for model in order:
        if theta[leader] - theta[model] > Z95 * (variance[leader] + variance[model]) ** 0.5:
            tier, leader = tier + 1, model
        tiers[model] = tier
    return tiers


def rank_correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Spearman's, over the pairs with no NaN. NaN where either side is constant."""
    known = ~np.isnan(one + other)
    first, second = (ranks - ranks.mean() for ranks in (rankdata(one[known]), rankdata(other[known])))
    size = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / size) if size else float("nan")


def reversed_pairs(before: np.ndarray, after: np.ndarray) -> int:
    return int(
        sum(((before > one + 1e-12) & (after < other - 1e-12)).sum() for one, other in zip(before, after, strict=True))
    )


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's, column by column, over the rows where both are known. NaN where either is constant."""
    known = ~np.isnan(first + second)
    count = np.maximum(known.sum(0), 1)
    one, other = (np.where(known, side - np.where(known, side, 0).sum(0) / count, 0) for side in (first, second))
    size = np.sqrt((one**2).sum(0) * (other**2).sum(0))
    return (one * other).sum(0) / np.where(size > 1e-9, size, np.nan)
