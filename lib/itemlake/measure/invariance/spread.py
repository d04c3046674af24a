"""The level of invariance, from how far the items' differences between the groups spread.

Few lineages may be unable to name one shifted item, and yet show that many are shifted: two lineages of a group then
depart from the other group on the same items. For an item whose true difference is δ, the pulls of two lineages have
E[u·u′] = δ²·I·I′. Summing over pairs and items gives τ², the mean of δ² with each item weighted by its information. No
lineage is paired with itself, so its own quirks add nothing. Errors come from leaving out one lineage at a time.

A level is supported only if the spread of what it shares is shown to be negligible, and the stricter levels are shown
to fail. Failing to find a difference supports nothing. No random number is drawn.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from itemlake.measure.invariance.contributions import Contributions, Term
from itemlake.measure.invariance.item_tests import DELTA_PER_LOGIT, MODERATE_DELTA

UNDECIDED = "undecided"
# At this spread, 19 items in 20 have a difference that ETS calls negligible.
NEGLIGIBLE_SPREAD = MODERATE_DELTA / 2
_MOST_LEVERAGE = 0.75


@dataclass(frozen=True)
class Spread:
    """τ on the delta scale, with a 95% interval for these items and other lineages like these. NaN if unknown."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    # The code of the lineage that adds most to it, and the estimate without that lineage.
    lineage: int = -1
    without_it: float = np.nan

    @property
    def is_negligible(self) -> bool:
        return self.high < NEGLIGIBLE_SPREAD

    @property
    def is_material(self) -> bool:
        """Beyond chance, and more than negligible whichever lineage is left out."""
        return self.low > 0 and self.without_it >= NEGLIGIBLE_SPREAD and not self.is_negligible


@dataclass(frozen=True)
class Verdict:
    # Over all the tested items.
    shifts: Spread
    slopes: Spread
    # Over those that were not flagged.
    other_shifts: Spread
    any_flagged: bool

    @property
    def level(self) -> str:
        if self.slopes.is_material:
            return "configural"
        if self.slopes.is_negligible and self.other_shifts.is_negligible:
            return "partial" if self.any_flagged else "scalar"
        if self.slopes.is_negligible and self.shifts.is_material:
            return "metric"
        return UNDECIDED

    @property
    def items_differ(self) -> str:
        """Whether the items as a whole work differently in the two groups. It may be known where the level is not."""
        if self.shifts.is_material or self.slopes.is_material:
            return "yes"
        if self.shifts.is_negligible and self.slopes.is_negligible:
            return "no"
        return UNDECIDED


def judge_level(shift: Term, slope: Term, tested: np.ndarray, flagged: np.ndarray) -> Verdict:
    """`tested` and `flagged` are masks of shape (items,)."""
    among_flagged = _pair_sums(shift, flagged)
    among_others = _pair_sums(shift, tested & ~flagged)
    return Verdict(
        shifts=_spread(shift, among_flagged + among_others),
        slopes=_spread(slope, _pair_sums(slope, tested)),
        other_shifts=_spread(shift, among_others),
        any_flagged=bool(flagged.any()),
    )


def _pair_sums(term: Term, items: np.ndarray) -> np.ndarray:
    """(2, lineages): each lineage's part in the numerator of τ², and in its denominator."""
    sums = np.zeros((2, len(term.lineages)))
    for block in term.contributions(np.flatnonzero(items), with_leverages=True):
        sums[0] += _with_the_others(block.pulls, block)
        sums[1] += _with_the_others(block.information, block)
    return sums


def _with_the_others(values: np.ndarray, block: Contributions) -> np.ndarray:
    """Each lineage's values times the other lineages' total, over the item's information, summed over the items.

    Fitting a curve shrinks a lineage's own square by its leverage, and passes what it took into the products with the
    others. Taking out the square at its full size undoes that.
    """
    assert block.leverages is not None
    own = values / (1 - block.leverages.clip(0, _MOST_LEVERAGE))
    products = values * (values.sum(axis=0) - own)
    return products @ (1 / np.maximum(block.information.sum(axis=0), 1e-9))


def _spread(term: Term, sums: np.ndarray) -> Spread:
    """A lineage is in each of its pairs twice, so leaving it out takes away twice its part."""
    numerator, denominator = sums.sum(axis=1)
    numerators, denominators = sums.sum(axis=1, keepdims=True) - 2 * sums
    if (denominators <= 0).any():
        return Spread()
    square = numerator / denominator
    without_each = numerators / denominators
    se = np.sqrt((len(without_each) - 1) * without_each.var())
    margin = se * stats.t.ppf(0.975, term.panel.clusters.degrees_of_freedom)
    return Spread(
        estimate=_as_delta(square),
        low=_as_delta(square - margin),
        # An estimate below zero is luck, and must not pull the upper end down with it.
        high=_as_delta(max(square, 0) + margin),
        lineage=int(term.lineages[without_each.argmin()]),
        without_it=_as_delta(without_each.min()),
    )


def _as_delta(square: float) -> float:
    return float(DELTA_PER_LOGIT * np.sqrt(max(square, 0)))
