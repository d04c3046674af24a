"""Mantel-Haenszel DIF.

In each stratum of the matching score, A and B count the reference group's right and wrong, C and D the focal group's.
α = Σ(AD/N) / Σ(BC/N), and Δ = −2.35 ln α is positive where the item favours the focal group.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from itemlake.measure.core.results import Z95
from itemlake.measure.core.significance import q_values, summing
from itemlake.measure.invariance.panel import Panel

DELTA_PER_LOGIT = 2.35
_ITEMS_AT_ONCE = 256
_STUDY_STRATA, _STUDY_PER_GROUP, _STUDY_ANCHOR_SHARE = 20, 10, 0.2


@dataclass(frozen=True)
class ItemTests:
    """NaN where an item could not be tested."""

    delta: np.ndarray
    se: np.ndarray
    p_value: np.ndarray
    degrees_of_freedom: float = float("inf")

    @property
    def margin(self) -> np.ndarray:
        return self.se * (Z95 if np.isinf(self.degrees_of_freedom) else stats.t.ppf(0.975, self.degrees_of_freedom))

    def ets_classes(self) -> np.ndarray:
        size = np.abs(self.delta)
        large = (size >= 1.5) & (size - 1 > stats.t.ppf(0.95, min(self.degrees_of_freedom, 1e9)) * self.se)
        return _classes(self.p_value, notable=(size >= 1) & (self.p_value <= 0.05), large=large)

    def study_classes(self) -> np.ndarray:
        size = np.abs(self.delta)
        return _classes(self.p_value, notable=(size >= 1) & (q_values(self.p_value) <= 0.05), large=size >= 1.5)

    def flagged(self, level: float) -> np.ndarray:
        return (q_values(self.p_value) <= level) & (np.abs(self.delta) >= 1)


def _classes(p_value: np.ndarray, notable: np.ndarray, large: np.ndarray) -> np.ndarray:
    classes = np.where(notable, np.where(large, "C", "B"), "A").astype(object)
    classes[np.isnan(p_value)] = None
    return classes


def _odds_terms(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    total = np.maximum(a + b + c + d, 1)
    return a * d / total, b * c / total


def from_tables(tables: np.ndarray) -> ItemTests:
    """`tables` is (A, B, C, D) × strata × items. Robins-Breslow-Greenland errors; continuity-corrected chi-square."""
    a, b, c, d = tables.astype(np.float64)
    total = np.maximum(a + b + c + d, 1)
    r, s = _odds_terms(a, b, c, d)
    agree, sum_r, sum_s = (a + d) / total, r.sum(0), s.sum(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_odds = np.log(sum_r / sum_s)
        variance = (
            (agree * r).sum(0) / sum_r**2
            + (agree * s + (1 - agree) * r).sum(0) / (sum_r * sum_s)
            + ((1 - agree) * s).sum(0) / sum_s**2
        ) / 2
        spread = ((a + b) * (c + d) * (a + c) * (b + d) / (total**2 * np.maximum(total - 1, 1))).sum(0)
        chi_square = np.maximum(np.abs(sum_r - sum_s) - 0.5, 0) ** 2 / spread
    usable = np.where(np.isfinite(log_odds), 1, np.nan)
    delta, se = -DELTA_PER_LOGIT * log_odds * usable, DELTA_PER_LOGIT * np.sqrt(variance) * usable
    return ItemTests(delta, se, stats.chi2.sf(chi_square, 1) * usable)


def _quantile_edges(score: np.ndarray, strata: int) -> np.ndarray:
    return np.unique(np.quantile(score, np.linspace(0, 1, strata + 1)[1:-1]))


def _tables(panel: Panel, columns: np.ndarray, right: np.ndarray, wrong: np.ndarray, cells: int) -> np.ndarray:
    """`right` and `wrong` give each model's cell when it gets the item right, and wrong. Even cells are reference."""
    scores = panel.scores.take(columns, axis=1)
    seen = 1 if panel.responses.is_complete else panel.seen.take(columns, axis=1)
    rights = summing(right, cells) @ scores
    wrongs = summing(wrong, cells) @ (seen - scores)
    return np.stack([rights[0::2], wrongs[0::2], rights[1::2], wrongs[1::2]])


def mantel_haenszel(panel: Panel, anchors: np.ndarray, strata: int | None = None) -> ItemTests:
    """Matched on the anchors and the studied item. With lineages, errors come from deleting one at a time."""
    strata = strata or max(2, min(20, panel.smaller_group // 10))
    score, counts = panel.matching_score(anchors)
    clusters = panel.clusters.codes if panel.has_lineages else np.zeros(len(score), dtype=np.int64)
    # Cut between the totals that models have, so that adding the studied item does not split a tie.
    edges = _quantile_edges(score, strata) + 1e-9
    with_item = [(score * counts + outcome) / (counts + 1) for outcome in (1, 0)]
    shifted_edges = _quantile_edges(np.concatenate(with_item), strata) + 1e-9
    placements = [
        (anchors, [np.searchsorted(edges, score)] * 2),
        (~anchors, [np.searchsorted(shifted_edges, one) for one in with_item]),
    ]

    count = int(clusters.max()) + 1
    tables = np.zeros((4, strata, len(anchors)), dtype=np.float32)
    jackknife = np.zeros(len(anchors))
    for chosen, placement in placements:
        right, wrong = ((clusters * strata + stratum) * 2 + panel.focal for stratum in placement)
        positions = np.flatnonzero(chosen)
        for start in range(0, len(positions), _ITEMS_AT_ONCE):
            columns = positions[start : start + _ITEMS_AT_ONCE]
            by_cluster = _tables(panel, columns, right, wrong, 2 * count * strata).reshape(4, count, strata, -1)
            tables[:, :, columns] = whole = by_cluster.sum(1)
            if count > 1:
                jackknife[columns] = _jackknife_variance(whole[:, None] - by_cluster)
    plain = from_tables(tables)
    if count == 1:
        return plain
    freedom = panel.clusters.degrees_of_freedom
    se = np.maximum(plain.se, DELTA_PER_LOGIT * np.sqrt(jackknife))
    # The plain chi-square, deflated by the design effect.
    statistic = stats.norm.isf(np.maximum(plain.p_value, 1e-300) / 2) * plain.se / se
    return ItemTests(plain.delta, se, 2 * stats.t.sf(statistic, freedom), freedom)


def _jackknife_variance(tables_without: np.ndarray) -> np.ndarray:
    """(A, B, C, D) × deleted cluster × strata × items. An effect that rests on one lineage gets a very wide error."""
    r, s = (terms.sum(1) for terms in _odds_terms(*tables_without))
    estimates = np.log((r + 0.01) / (s + 0.01))
    return (len(estimates) - 1) * estimates.var(0, dtype=np.float64)


def study_tests(panel: Panel) -> tuple[ItemTests, np.ndarray, int]:
    """The BBH DIF study's procedure: its tests, its anchors and its count of usable strata."""
    first, _ = _study_pass(panel, np.ones(panel.responses.shape[1], dtype=bool))
    anchors = np.zeros(len(first.delta), dtype=bool)
    anchors[np.argsort(np.abs(first.delta), kind="stable")[: max(1, round(_STUDY_ANCHOR_SHARE * len(anchors)))]] = True
    second, usable = _study_pass(panel, anchors)
    return second, anchors, usable


def _study_pass(panel: Panel, anchors: np.ndarray) -> tuple[ItemTests, int]:
    chosen = anchors.astype(np.float32)
    score = (panel.scores @ chosen) / np.maximum(panel.seen @ chosen, 1)
    cells = np.searchsorted(_quantile_edges(score, _STUDY_STRATA), score) * 2 + panel.focal
    tables = _tables(panel, np.arange(len(anchors)), cells, cells, 2 * _STUDY_STRATA)
    usable = np.minimum(tables[0] + tables[1], tables[2] + tables[3]) >= _STUDY_PER_GROUP
    tables = (tables + 0.5 * (tables == 0).any(0)) * usable
    tests = from_tables(tables)
    with np.errstate(divide="ignore"):
        collapsed_se = DELTA_PER_LOGIT * np.sqrt((1 / tables.sum(1, dtype=np.float64)).sum(0))
    return ItemTests(tests.delta, collapsed_se + 0 * tests.delta, tests.p_value), int(usable.any(1).sum())
