"""Mantel-Haenszel DIF.

In each stratum of the matching score, A and B count the reference group's right and wrong, C and D the focal group's.
α = Σ(AD/N) / Σ(BC/N), and Δ = −2.35 ln α is positive where the item favours the focal group.

The test sets Σ(AD − BC)/N, which is ΣA less its expectation, against its hypergeometric variance.

A model counts in the tables by its weight, which is 1 unless it has relatives. With relatives, the variance is
multiplied by a design effect from deleting one lineage at a time. That jackknife is of the test's own sum: one of ln α
runs wild where a count is small, and so hides the items with the most DIF.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from itemlake.measure.core.significance import summing
from itemlake.measure.invariance.design_effects import moderated
from itemlake.measure.invariance.item_tests import DELTA_PER_LOGIT, ItemTests, nan_unless
from itemlake.measure.invariance.panel import Panel

_MOST_STRATA = 20
# Of both groups together. Wider strata would leave a difference in ability within them, to be taken for DIF.
_MODELS_PER_STRATUM = 10
# There is a table for each cluster, stratum and item, so items are taken in blocks.
_ITEMS_AT_ONCE = 256
# An item with an infinite odds ratio is still tested if the test's sum has this much variance.
_LEAST_VARIANCE_IF_SEPARATED = 1.0


@dataclass(frozen=True)
class Placement:
    """Each model's stratum, which may depend on how it did on the studied item. Both arrays are (models,)."""

    if_right: np.ndarray
    if_wrong: np.ndarray
    n_strata: int


def mantel_haenszel(panel: Panel, anchors: np.ndarray) -> ItemTests:
    """Matched on the anchors and the studied item. With lineages, errors come from deleting one at a time."""
    n_strata = max(2, min(_MOST_STRATA, panel.n_models // _MODELS_PER_STRATUM))
    score = panel.matching_score(anchors)
    # An anchor is in the matching score already. Any other item is added to it.
    total = score.mean * score.anchors_met
    for_anchors = _placement_by(score.mean, n_strata)
    for_others = _placement_with_item((total + 1) / (score.anchors_met + 1), total / (score.anchors_met + 1), n_strata)

    clustered = panel.has_lineages and panel.clusters.count > 1
    clusters = panel.clusters.codes if clustered else np.zeros(panel.n_models, dtype=np.int64)
    tables = np.zeros((4, n_strata, panel.n_items), dtype=np.float32)
    jackknife = np.zeros(panel.n_items)
    for chosen, placement in ((anchors, for_anchors), (~anchors, for_others)):
        positions = np.flatnonzero(chosen)
        for start in range(0, len(positions), _ITEMS_AT_ONCE):
            columns = positions[start : start + _ITEMS_AT_ONCE]
            by_cluster = count_tables(panel, columns, placement, clusters)
            whole = by_cluster.sum(axis=1)
            tables[:, :, columns] = whole
            if clustered:
                jackknife[columns] = _jackknife_variance(whole[:, None] - by_cluster)

    plain = from_tables(_with_half_counts(tables))
    if not clustered:
        return plain
    return _allowing_for_clusters(plain, tables, jackknife, panel.clusters.degrees_of_freedom)


def from_tables(tables: np.ndarray) -> ItemTests:
    """`tables` is (A, B, C, D) × strata × items. Robins-Breslow-Greenland errors; continuity-corrected chi-square."""
    a, b, c, d = tables.astype(np.float64)
    total = np.maximum(a + b + c + d, 1)
    r, s = _odds_terms(a, b, c, d)
    sum_r = r.sum(axis=0)
    sum_s = s.sum(axis=0)
    agree = (a + d) / total
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds = np.log(sum_r / sum_s)
        variance = (
            (agree * r).sum(axis=0) / sum_r**2
            + (agree * s + (1 - agree) * r).sum(axis=0) / (sum_r * sum_s)
            + ((1 - agree) * s).sum(axis=0) / sum_s**2
        ) / 2
        chi_square = np.maximum(np.abs(sum_r - sum_s) - 0.5, 0) ** 2 / _null_variance(tables)
    tests = ItemTests(
        delta=-DELTA_PER_LOGIT * log_odds,
        se=DELTA_PER_LOGIT * np.sqrt(variance),
        p_value=stats.chi2.sf(chi_square, 1),
    )
    return tests.only(np.isfinite(log_odds))


def quantile_edges(score: np.ndarray, n_strata: int) -> np.ndarray:
    """Where scores are tied there are fewer edges, and the last strata stay empty."""
    return np.unique(np.quantile(score, np.linspace(0, 1, n_strata + 1)[1:-1]))


def count_tables(panel: Panel, columns: np.ndarray, placement: Placement, clusters: np.ndarray) -> np.ndarray:
    """(A, B, C, D) × clusters × strata × the items at `columns`."""
    n_clusters = int(clusters.max()) + 1
    n_cells = n_clusters * placement.n_strata * 2

    def totals(strata: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """clusters × strata × (reference, focal) × items"""
        cells = (clusters * placement.n_strata + strata) * 2 + panel.focal
        return (summing(cells, n_cells, panel.weights) @ outcomes).reshape(n_clusters, placement.n_strata, 2, -1)

    scores = panel.scores.take(columns, axis=1)
    seen = 1 if panel.responses.is_complete else panel.seen.take(columns, axis=1)
    right = totals(placement.if_right, scores)
    wrong = totals(placement.if_wrong, seen - scores)
    return np.stack([right[:, :, 0], wrong[:, :, 0], right[:, :, 1], wrong[:, :, 1]])


def _placement_by(score: np.ndarray, n_strata: int) -> Placement:
    strata = np.searchsorted(_edges_between_ties(score, n_strata), score)
    return Placement(strata, strata, n_strata)


def _placement_with_item(score_if_right: np.ndarray, score_if_wrong: np.ndarray, n_strata: int) -> Placement:
    edges = _edges_between_ties(np.concatenate([score_if_right, score_if_wrong]), n_strata)
    return Placement(np.searchsorted(edges, score_if_right), np.searchsorted(edges, score_if_wrong), n_strata)


def _edges_between_ties(score: np.ndarray, n_strata: int) -> np.ndarray:
    """Just above the scores that models have, so that rounding does not split a tie."""
    return quantile_edges(score, n_strata) + 1e-9


def _odds_terms(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AD/N and BC/N."""
    total = np.maximum(a + b + c + d, 1)
    return a * d / total, b * c / total


def _departure(tables: np.ndarray) -> np.ndarray:
    """ΣA less its expectation. The last two axes of `tables` are strata and items."""
    r, s = _odds_terms(*tables)
    return (r - s).sum(axis=-2, dtype=np.float64)


def _null_variance(tables: np.ndarray) -> np.ndarray:
    """That of the departure, among independent models and with no DIF."""
    a, b, c, d = tables.astype(np.float64)
    total = np.maximum(a + b + c + d, 1)
    return ((a + b) * (c + d) * (a + c) * (b + d) / (total**2 * np.maximum(total - 1, 1))).sum(axis=0)


def _with_half_counts(tables: np.ndarray) -> np.ndarray:
    """One more stratum, with half a model in each cell of the items that part the groups perfectly."""
    r, s = _odds_terms(*tables)
    is_infinite = (r.sum(axis=0) == 0) | (s.sum(axis=0) == 0)
    separated = is_infinite & (_null_variance(tables) >= _LEAST_VARIANCE_IF_SEPARATED)
    return np.concatenate([tables, np.broadcast_to(0.5 * separated, (4, 1, len(separated)))], axis=1)


def _jackknife_variance(tables_without: np.ndarray) -> np.ndarray:
    """Of the departure. `tables_without` is (A, B, C, D) × deleted cluster × strata × items."""
    departures = _departure(tables_without)
    return (len(departures) - 1) * departures.var(axis=0)


def _allowing_for_clusters(
    plain: ItemTests, tables: np.ndarray, jackknife_variance: np.ndarray, freedom: float
) -> ItemTests:
    """Weighted counts are not whole numbers, so there is no correction for continuity."""
    null_variance = nan_unless(np.isfinite(plain.delta), _null_variance(tables))
    design = moderated(jackknife_variance / null_variance, null_variance, freedom)
    effects = np.maximum(design.effects, 1)
    statistic = np.abs(_departure(tables)) / np.sqrt(null_variance * effects)
    p_value = 2 * stats.t.sf(statistic, design.degrees_of_freedom)
    return ItemTests(plain.delta, plain.se * np.sqrt(effects), p_value, design.degrees_of_freedom)
