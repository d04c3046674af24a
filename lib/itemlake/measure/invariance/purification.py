"""Purifying the matching score.

Items with DIF bias the score on which models are matched, and that makes sound items look as if they had DIF the other
way. So the flagged items leave the score and every item is tested again, until the flags repeat.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from itemlake.measure.invariance.item_tests import ItemTests

_MOST_ROUNDS = 10
# Matching on fewer items than this would add more error than purifying removes.
_LEAST_ANCHORS = 3
_LEAST_ANCHOR_SHARE = 0.2
# Among thousands of items, a few on the threshold change sides for ever. This share of them may.
_WAVERING_SHARE = 0.005


@dataclass(frozen=True)
class Screening:
    """The main test of every item, and how its matching score was reached. The arrays are (items,)."""

    tests: ItemTests
    classes: np.ndarray
    flagged: np.ndarray
    # The items on which `tests` matched the models.
    anchors: np.ndarray
    rounds: int
    converged: bool
    # Only the BBH study's procedure counts these.
    usable_strata: int | None = None


def screen(test: Callable[[np.ndarray], ItemTests], n_items: int, fdr: float, purify: bool) -> Screening:
    """`test` takes a mask of anchors, and tests every item."""
    history = [np.ones(n_items, dtype=bool)]
    while True:
        tests = test(history[-1])
        proposed = _next_anchors(tests, fdr)
        converged = not purify or _repeats(proposed, history)
        if converged or len(history) == _MOST_ROUNDS:
            break
        history.append(proposed)
    return Screening(
        tests=tests,
        classes=tests.ets_classes(),
        flagged=tests.flagged(fdr),
        anchors=history[-1],
        rounds=len(history),
        converged=converged,
    )


def _next_anchors(tests: ItemTests, fdr: float) -> np.ndarray:
    """The items that are not flagged and, if those are too few, the flagged ones with the least DIF."""
    anchors = ~tests.flagged(fdr)
    least = max(_LEAST_ANCHORS, round(_LEAST_ANCHOR_SHARE * len(anchors)))
    if anchors.sum() < least:
        sizes = np.where(anchors, 0, np.abs(tests.delta))
        anchors[np.argsort(sizes, kind="stable")[:least]] = True
    return anchors


def _repeats(anchors: np.ndarray, history: list[np.ndarray]) -> bool:
    """Whether these are the last anchors again, or nearly those of any round that was already purified."""
    if (anchors == history[-1]).all():
        return True
    return any((anchors != earlier).mean() <= _WAVERING_SHARE for earlier in history[1:])
