"""How far the choice of items moves the gap between two groups, and the ranking."""

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.invariance.panel import Panel

_MATCHED_POOLS, _DIFFICULTY_BANDS = 200, 10
_SHORT_FORMS, _SHORT_FORM_ITEMS = 500, 50
_ENDS = [0.025, 0.975]


def impact(panel: Panel, pools: dict[str, np.ndarray], seed: int) -> pd.DataFrame:
    """Each pool of items beside random pools of the same size and spread of difficulty."""
    random = np.random.default_rng(seed)
    margins, scale = panel.responses.margins, panel.responses.scale
    ease = margins.item_sums / np.maximum(margins.item_counts, 1)
    # With few items, narrow bands would leave a matched pool no freedom to differ.
    band_count = max(1, min(_DIFFICULTY_BANDS, len(ease) // 6))
    bands = np.argsort(np.argsort(ease, kind="stable")) * band_count // len(ease)
    overall = _means(panel, np.ones((len(ease), 1)))[:, 0]
    ranks = stats.rankdata(overall, nan_policy="omit")
    per_unit = scale.from_unit(1) - scale.from_unit(0)
    rows = []
    for name, pool in pools.items():
        if not pool.any():
            continue
        means = _means(panel, pool[:, None])[:, 0]
        gap, margin = _gap_with_margin(panel, means)
        row = {"pool": name, "n_items": int(pool.sum()), "gap": gap * per_unit}
        row["low"], row["high"] = sorted([(gap - margin) * per_unit, (gap + margin) * per_unit])
        row["rank_correlation"], row["largest_rank_shift"] = _rank_change(ranks, means)
        if not pool.all():
            matched = _means(panel, _matched_pools(pool, bands, random))
            changes = np.array([_rank_change(ranks, column) for column in matched.T])
            row["random_gap_low"], row["random_gap_high"] = np.quantile(_gaps(panel, matched) * per_unit, _ENDS)
            row["random_rank_correlation"], row["random_largest_rank_shift"] = np.median(changes, axis=0)
        if pool.sum() > _SHORT_FORM_ITEMS:
            short = _means(panel, _draws(np.flatnonzero(pool), _SHORT_FORM_ITEMS, len(pool), _SHORT_FORMS, random))
            row["short_form_low"], row["short_form_high"] = np.quantile(_gaps(panel, short) * per_unit, _ENDS)
        rows.append(row)
    return pd.DataFrame(rows)


def _draws(candidates: np.ndarray, size: int, items: int, count: int, random: np.random.Generator) -> np.ndarray:
    pools = np.zeros((items, count), dtype=np.float32)
    chosen = np.arange(len(candidates)) < size
    pools[candidates] = random.permuted(np.repeat(chosen[:, None], count, axis=1), axis=0)
    return pools


def _matched_pools(pool: np.ndarray, bands: np.ndarray, random: np.random.Generator) -> np.ndarray:
    inside = [bands == band for band in np.unique(bands)]
    return np.sum(
        [_draws(np.flatnonzero(band), pool[band].sum(), len(pool), _MATCHED_POOLS, random) for band in inside], axis=0
    )


def _means(panel: Panel, pools: np.ndarray) -> np.ndarray:
    """models × pools, NaN where a model met none of a pool."""
    pools = pools.astype(np.float32, copy=False)
    counts = pools.sum(0) if panel.responses.is_complete else panel.seen @ pools
    return ((panel.scores @ pools) / np.where(counts > 0, counts, np.nan)).astype(np.float64)


def _gaps(panel: Panel, means: np.ndarray) -> np.ndarray:
    return (pd.DataFrame(means[panel.focal]).mean() - pd.DataFrame(means[~panel.focal]).mean()).to_numpy()


def _gap_with_margin(panel: Panel, means: np.ndarray) -> tuple[float, float]:
    """Focal less reference, with a 95% margin from deleting one cluster at a time."""
    known, count = ~np.isnan(means), panel.clusters.count
    without = []
    for side in (panel.focal & known, ~panel.focal & known):
        sums, sizes = (np.bincount(panel.clusters.codes[side], weights, count) for weights in (means[side], None))
        with np.errstate(invalid="ignore", divide="ignore"):
            without.append((sums.sum() - sums) / (sizes.sum() - sizes))
    error = np.sqrt((count - 1) * np.var(without[0] - without[1]))
    return float(_gaps(panel, means)[0]), float(error * stats.t.ppf(0.975, panel.clusters.degrees_of_freedom))


def _rank_change(ranks: np.ndarray, means: np.ndarray) -> tuple[float, float]:
    """Spearman's correlation and the largest move, among the models that have a mean."""
    known = ~np.isnan(means)
    before = ranks if known.all() else stats.rankdata(ranks[known])
    # rankdata's stable sort takes several times as long.
    _, places, ties = np.unique(means[known], return_inverse=True, return_counts=True)
    after = (ties.cumsum() - (ties - 1) / 2)[places]
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.corrcoef(before, after)[0, 1]), float(np.abs(before - after).max(initial=0))
