"""The Mantel-Haenszel procedure of the BBH DIF study, for replicating it.

A first pass matches models on all the items, and a second on the fifth of them that showed the least DIF. Models are
taken as independent, the studied item is not added to the matching score, and errors are those of one table summed
over the strata.
"""

from dataclasses import dataclass, replace

import numpy as np

from itemlake.measure.invariance.item_tests import DELTA_PER_LOGIT, ItemTests, nan_unless
from itemlake.measure.invariance.mantel_haenszel import Placement, count_tables, from_tables, quantile_edges
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.purification import Screening

_STRATA = 20
# A stratum counts only with this many models of each group.
_LEAST_PER_GROUP = 10
_ANCHOR_SHARE = 0.2


@dataclass(frozen=True)
class _Pass:
    tests: ItemTests
    usable_strata: int


def screen_as_the_study(panel: Panel) -> Screening:
    first = _pass(panel, np.ones(panel.n_items, dtype=bool))
    least_dif_first = np.argsort(np.abs(first.tests.delta), kind="stable")
    n_anchors = max(1, round(_ANCHOR_SHARE * panel.n_items))
    anchors = np.zeros(panel.n_items, dtype=bool)
    anchors[least_dif_first[:n_anchors]] = True

    second = _pass(panel, anchors)
    classes = second.tests.study_classes()
    return Screening(
        tests=second.tests,
        classes=classes,
        flagged=np.isin(classes, ["B", "C"]),
        anchors=anchors,
        rounds=2,
        converged=True,
        usable_strata=second.usable_strata,
    )


def _pass(panel: Panel, anchors: np.ndarray) -> _Pass:
    tables = _tables(panel, anchors)
    a, b, c, d = tables
    usable = np.minimum(a + b, c + d) >= _LEAST_PER_GROUP
    has_empty_cell = (tables == 0).any(axis=0)
    tables = (tables + 0.5 * has_empty_cell) * usable

    tests = from_tables(tables)
    collapsed = tables.sum(axis=1, dtype=np.float64)
    with np.errstate(divide="ignore"):
        woolf_se = DELTA_PER_LOGIT * np.sqrt((1 / collapsed).sum(axis=0))
    tests = replace(tests, se=nan_unless(np.isfinite(tests.delta), woolf_se))
    return _Pass(tests, usable_strata=int(usable.any(axis=1).sum()))


def _tables(panel: Panel, anchors: np.ndarray) -> np.ndarray:
    """(A, B, C, D) × strata × items. A model with gaps is matched on its plain mean."""
    chosen = anchors.astype(np.float32)
    score = (panel.scores @ chosen) / np.maximum(panel.seen @ chosen, 1)
    strata = np.searchsorted(quantile_edges(score, _STRATA), score)
    single_cluster = np.zeros(panel.n_models, dtype=np.int64)
    return count_tables(panel, np.arange(panel.n_items), Placement(strata, strata, _STRATA), single_cluster)[:, 0]
