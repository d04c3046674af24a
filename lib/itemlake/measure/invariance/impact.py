"""How far the choice of items moves the gap between two groups, and the ranking.

A pool is a set of items, such as those that were not flagged. Any smaller pool moves the gap and the ranking a little,
so each is set beside random pools of the same size and spread of difficulty. Several pools are held as one matrix of
shape (items, pools), with 1 where an item is in a pool.

A model with gaps counts with what a Rasch model expects in them, or easier items would pass for a better group.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.significance import Clusters
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.rows import table_of

_MATCHED_POOLS = 200
_MOST_DIFFICULTY_BANDS = 10
# With few items, narrow bands would leave a matched pool no freedom to differ.
_LEAST_ITEMS_IN_A_BAND = 6
_SHORT_FORMS = 500
_SHORT_FORM_ITEMS = 50
_ENDS = [0.025, 0.975]


@dataclass(frozen=True)
class _PoolRow:
    """Gaps are the focal group's mean score less the reference group's, on the metric's own scale."""

    pool: str
    n_items: int
    gap: float
    low: float
    high: float
    # Against the ranking on all the items.
    rank_correlation: float
    largest_rank_shift: float
    # The middle 95% of the gaps on short forms drawn from the pool, if it is longer than they are.
    short_form_low: float | None = None
    short_form_high: float | None = None
    # The middle 95% of the gaps, and the median changes of rank, in the matched random pools.
    random_gap_low: float | None = None
    random_gap_high: float | None = None
    random_rank_correlation: float | None = None
    random_largest_rank_shift: float | None = None


def impact(panel: Panel, pools: dict[str, np.ndarray], seed: int) -> pd.DataFrame:
    """A row for each of `pools` that has any items. Each is a mask of shape (items,)."""
    random = np.random.default_rng(seed)
    bands = _difficulty_bands(panel)
    overall = _mean_scores(panel, np.ones((panel.n_items, 1)))[:, 0]
    ranks = stats.rankdata(overall)
    rows = []
    for name, pool in pools.items():
        if not pool.any():
            continue
        row = _pool_row(panel, name, pool, ranks)
        if not pool.all():
            row = _beside_random_pools(row, panel, _matched_pools(pool, bands, random), ranks)
        if pool.sum() > _SHORT_FORM_ITEMS:
            short_forms = _draw_pools(pool, _SHORT_FORM_ITEMS, _SHORT_FORMS, random)
            low, high = _middle_gaps(panel, _mean_scores(panel, short_forms))
            row = replace(row, short_form_low=low, short_form_high=high)
        rows.append(row)
    return table_of(rows)


def _pool_row(panel: Panel, name: str, pool: np.ndarray, ranks: np.ndarray) -> _PoolRow:
    means = _mean_scores(panel, pool[:, None])[:, 0]
    gap = float(_gaps(panel, means))
    margin = _gap_margin(panel, means)
    correlation, largest_shift = _rank_change(ranks, means)
    return _PoolRow(name, int(pool.sum()), gap, gap - margin, gap + margin, correlation, largest_shift)


def _beside_random_pools(row: _PoolRow, panel: Panel, pools: np.ndarray, ranks: np.ndarray) -> _PoolRow:
    means = _mean_scores(panel, pools)
    low, high = _middle_gaps(panel, means)
    correlation, largest_shift = np.median([_rank_change(ranks, column) for column in means.T], axis=0)
    return replace(
        row,
        random_gap_low=low,
        random_gap_high=high,
        random_rank_correlation=correlation,
        random_largest_rank_shift=largest_shift,
    )


def _difficulty_bands(panel: Panel) -> np.ndarray:
    """Each item's band. The bands are of about equal size, by mean score."""
    margins = panel.responses.margins
    ease = margins.item_sums / np.maximum(margins.item_counts, 1)
    n_bands = max(1, min(_MOST_DIFFICULTY_BANDS, panel.n_items // _LEAST_ITEMS_IN_A_BAND))
    places = np.argsort(np.argsort(ease, kind="stable"))
    return places * n_bands // panel.n_items


def _matched_pools(pool: np.ndarray, bands: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Random pools that take as many items from each band as `pool` does."""
    matched = np.zeros((len(pool), _MATCHED_POOLS), dtype=np.float32)
    for band in np.unique(bands):
        inside = bands == band
        matched += _draw_pools(inside, pool[inside].sum(), _MATCHED_POOLS, random)
    return matched


def _draw_pools(candidates: np.ndarray, size: int, n_pools: int, random: np.random.Generator) -> np.ndarray:
    """Each pool has `size` of the items that `candidates` marks, drawn without replacement."""
    pools = np.zeros((len(candidates), n_pools), dtype=np.float32)
    chosen = np.arange(candidates.sum()) < size
    pools[candidates] = random.permuted(np.repeat(chosen[:, None], n_pools, axis=1), axis=0)
    return pools


def _mean_scores(panel: Panel, pools: np.ndarray) -> np.ndarray:
    """(models, pools)"""
    pools = pools.astype(np.float32, copy=False)
    return ((panel.completed @ pools) / pools.sum(axis=0)).astype(np.float64)


def _gaps(panel: Panel, means: np.ndarray) -> np.ndarray:
    """For each pool, or for the one pool if `means` is (models,)."""
    return (means[panel.focal].mean(axis=0) - means[panel.reference].mean(axis=0)) * panel.points_per_unit


def _middle_gaps(panel: Panel, means: np.ndarray) -> np.ndarray:
    return np.quantile(_gaps(panel, means), _ENDS)


def _gap_margin(panel: Panel, means: np.ndarray) -> float:
    """Half the width of one gap's 95% interval, from deleting one cluster at a time. Every model counts alike."""
    clusters = Clusters.of(panel.lineages, panel.focal)
    gaps = _means_without_each(clusters, means, panel.focal) - _means_without_each(clusters, means, panel.reference)
    se = np.sqrt((clusters.count - 1) * np.var(gaps))
    return float(se * stats.t.ppf(0.975, clusters.degrees_of_freedom) * abs(panel.points_per_unit))


def _means_without_each(clusters: Clusters, means: np.ndarray, group: np.ndarray) -> np.ndarray:
    codes = clusters.codes[group]
    sums = np.bincount(codes, means[group], minlength=clusters.count)
    sizes = np.bincount(codes, minlength=clusters.count)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (sums.sum() - sums) / (sizes.sum() - sizes)


def _rank_change(ranks: np.ndarray, means: np.ndarray) -> tuple[float, float]:
    """Spearman's correlation and the largest move."""
    after = _average_ranks(means)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.corrcoef(ranks, after)[0, 1]
    return float(correlation), float(np.abs(ranks - after).max())


def _average_ranks(values: np.ndarray) -> np.ndarray:
    """As SciPy's `rankdata`, whose stable sort takes several times as long."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (ties.cumsum() - (ties - 1) / 2)[places]
