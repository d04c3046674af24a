"""Mantel-Haenszel DIF.

In each stratum of the matching score, A and B count the reference group's right and wrong, C and D the focal group's.
α = Σ(AD/N) / Σ(BC/N), and Δ = −2.35 ln α is positive where the item favours the focal group.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from itemlake.measure.core.significance import summing
from itemlake.measure.invariance.item_tests import DELTA_PER_LOGIT, ItemTests
from itemlake.measure.invariance.panel import Panel

_MOST_STRATA = 20
# Of the smaller group.
_MODELS_PER_STRATUM = 10
# There is a table for each cluster, stratum and item, so items are taken in blocks.
_ITEMS_AT_ONCE = 256
# Added to both sums of the odds ratio, which deleting a cluster can leave at zero.
_JACKKNIFE_SMOOTHING = 0.01


@dataclass(frozen=True)
class Placement:
    """Each model's stratum, which may depend on how it did on the studied item. Both arrays are (models,)."""

    if_right: np.ndarray
    if_wrong: np.ndarray
    n_strata: int


def mantel_haenszel(panel: Panel, anchors: np.ndarray) -> ItemTests:
    """Matched on the anchors and the studied item. With lineages, errors come from deleting one at a time."""
    n_strata = max(2, min(_MOST_STRATA, panel.smaller_group // _MODELS_PER_STRATUM))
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

    plain = from_tables(tables)
    if not clustered:
        return plain
    return _allowing_for_clusters(plain, jackknife, panel.clusters.degrees_of_freedom)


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
        # ΣA less its expectation is Σr − Σs, and each A is hypergeometric.
        null_variance = ((a + b) * (c + d) * (a + c) * (b + d) / (total**2 * np.maximum(total - 1, 1))).sum(axis=0)
        chi_square = np.maximum(np.abs(sum_r - sum_s) - 0.5, 0) ** 2 / null_variance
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
        return (summing(cells, n_cells) @ outcomes).reshape(n_clusters, placement.n_strata, 2, -1)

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


def _jackknife_variance(tables_without: np.ndarray) -> np.ndarray:
    """(A, B, C, D) × deleted cluster × strata × items. An effect that rests on one lineage gets a very wide error."""
    r, s = _odds_terms(*tables_without)
    log_odds = np.log((r.sum(axis=1) + _JACKKNIFE_SMOOTHING) / (s.sum(axis=1) + _JACKKNIFE_SMOOTHING))
    return (len(log_odds) - 1) * log_odds.var(axis=0, dtype=np.float64)


def _allowing_for_clusters(plain: ItemTests, jackknife_variance: np.ndarray, freedom: float) -> ItemTests:
    """The wider of the two errors, and the plain chi-square deflated by the design effect."""
    se = np.maximum(plain.se, DELTA_PER_LOGIT * np.sqrt(jackknife_variance))
    plain_z = stats.norm.isf(np.maximum(plain.p_value, 1e-300) / 2)
    statistic = plain_z * plain.se / se
    return ItemTests(plain.delta, se, 2 * stats.t.sf(statistic, freedom), freedom)
