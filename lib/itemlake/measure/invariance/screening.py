"""From a panel to its flags: the purified test of each item, a check on who carries it, and what could have been seen.

A flag that one lineage carries says something about that lineage, and nothing about its group. So an item stays
flagged only if it would still be significant at 5%, taken alone, without the lineage that adds most to its effect.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats

from itemlake.measure.core.results import Z95
from itemlake.measure.invariance.bbh_study import screen_as_the_study
from itemlake.measure.invariance.contributions import Term
from itemlake.measure.invariance.item_tests import DELTA_PER_LOGIT, MODERATE_DELTA, MOST_FREEDOM, ItemTests
from itemlake.measure.invariance.logistic import logistic_tests
from itemlake.measure.invariance.mantel_haenszel import mantel_haenszel
from itemlake.measure.invariance.options import Options
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.purification import Screening, screen

# A gap is detectable if it is flagged this often.
POWER = 0.8
# The items of middling difficulty are this share of those tested.
_MIDDLING_SHARE = 0.2
_LEAST_P = 1e-300


@dataclass(frozen=True)
class Influence:
    """The lineage that adds most to each item's effect. The arrays are (items,)."""

    # Its code, or −1 where the screening did not flag the item.
    lineages: np.ndarray
    # The share of the effect that goes when it is left out.
    shares: np.ndarray


@dataclass(frozen=True)
class Flags:
    screening: Screening
    shift: Term
    influence: Influence
    # (items,): those that the screening flags and one lineage carries.
    carried: np.ndarray

    @property
    def flagged(self) -> np.ndarray:
        return self.screening.flagged & ~self.carried


def flag_items(panel: Panel, options: Options, device: torch.device) -> Flags:
    """The BBH study had no check on influence, so its mode names the lineage and keeps the flag."""
    screening = _screen(panel, options, device)
    shift = Term.shift(panel, panel.matching_covariate(screening.anchors), device)
    influence = _influence(shift, screening.flagged)
    z_without_it = stats.norm.isf(screening.tests.p_value.clip(min=_LEAST_P) / 2) * (1 - influence.shares)
    carried = screening.flagged & (z_without_it < Z95)
    return Flags(screening, shift, influence, carried & (not options.replicates))


def main_tests(panel: Panel, anchors: np.ndarray, device: torch.device) -> ItemTests:
    if panel.responses.is_binary:
        return mantel_haenszel(panel, anchors)
    return logistic_tests(panel, panel.matching_covariate(anchors), device).uniform


def middling_items(panel: Panel, tests: ItemTests) -> np.ndarray:
    """The positions of the tested items whose mean scores are nearest to a half."""
    margins = panel.responses.margins
    tested = np.flatnonzero(np.isfinite(tests.p_value))
    distances = np.abs(margins.item_sums[tested] / margins.item_counts[tested] - 0.5)
    return tested[np.argsort(distances, kind="stable")[: int(np.ceil(_MIDDLING_SHARE * len(tested)))]]


def detectable_gap(flags: Flags, fdr: float) -> float:
    """How far apart, from 0 to 1, equally able models of the two groups must score on an item for it to be flagged.

    It is for a typical item of middling difficulty that is the only one with DIF, and is flagged as often as `POWER`.
    A gap in logits becomes one in score by the mean slope of the item's curve, p(1 − p).
    """
    panel = flags.shift.panel
    tests = flags.screening.tests
    columns = middling_items(panel, tests)
    if not len(columns):
        return float("nan")
    freedom = min(tests.degrees_of_freedom, MOST_FREEDOM)
    critical = stats.t.isf(fdr / np.isfinite(tests.p_value).sum() / 2, freedom)
    se = tests.se[columns]
    delta = np.maximum(critical * se, MODERATE_DELTA) + stats.t.ppf(POWER, freedom) * se

    chance = flags.shift.chance(columns)
    slopes = np.average(chance * (1 - chance), axis=0, weights=panel.weights[:, None] * panel.seen[:, columns])
    return float(min(np.median(slopes * delta / DELTA_PER_LOGIT), 1))


def _screen(panel: Panel, options: Options, device: torch.device) -> Screening:
    if options.replicates:
        return screen_as_the_study(panel)
    return screen(lambda anchors: main_tests(panel, anchors, device), panel.n_items, options.fdr, options.purify)


def _influence(shift: Term, items: np.ndarray) -> Influence:
    lineages = np.full(len(items), -1)
    shares = np.full(len(items), np.nan)
    for block in shift.contributions(np.flatnonzero(items)):
        pull = block.pulls.sum(axis=0)
        information = block.information.sum(axis=0)
        without_each = (pull - block.pulls) / np.maximum(information - block.information, 1e-9)
        with np.errstate(divide="ignore", invalid="ignore"):
            lost = np.nan_to_num(1 - without_each * information / pull)
        lineages[block.columns] = shift.lineages[lost.argmax(axis=0)]
        shares[block.columns] = lost.max(axis=0).clip(0, 1)
    return Influence(lineages, shares)
