"""Everything about one focal group against its reference."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.significance import effective_count, expected_by_chance, q_values
from itemlake.measure.invariance.impact import impact
from itemlake.measure.invariance.levels import invariance_levels
from itemlake.measure.invariance.logistic import LogisticTests, logistic_tests, matching_covariate
from itemlake.measure.invariance.mantel_haenszel import ItemTests, mantel_haenszel, study_tests
from itemlake.measure.invariance.near_copies import near_copy_share
from itemlake.measure.invariance.panel import Panel

REPLICATION = "bbh-study"
_MOST_ROUNDS = 10
# Matching on fewer items than this would add more error than purifying removes.
_LEAST_ANCHOR_SHARE, _LEAST_ANCHORS = 0.2, 3


@dataclass(frozen=True)
class Options:
    mode: str
    fdr: float
    min_group: int
    purify: bool
    multigroup: bool
    seed: int


@dataclass(frozen=True)
class Comparison:
    items: pd.DataFrame
    tests: pd.DataFrame
    impact: pd.DataFrame
    summary: dict[str, Any]


def compare(panel: Panel, evaluation: Panel | None, options: Options, device: str) -> Comparison:
    """`evaluation` holds other models, on which to measure the impact."""
    where, count = resolve_device(device), panel.responses.shape[1]
    # An item that few of a group met gives a wild estimate with a tame-looking error.
    enough = np.where(panel.group_counts.min(0) >= options.min_group / 2, 1, np.nan)

    def test(anchors: np.ndarray) -> ItemTests:
        if panel.responses.is_binary:
            tests = mantel_haenszel(panel, anchors)
        else:
            tests = logistic_tests(panel, matching_covariate(panel, anchors), where).uniform
        return ItemTests(tests.delta * enough, tests.se * enough, tests.p_value * enough, tests.degrees_of_freedom)

    summary: dict[str, Any]
    if options.mode == REPLICATION:
        tests, anchors, strata = study_tests(panel)
        classes, summary = tests.study_classes(), {"rounds": 2, "usable_strata": strata, "converged": True}
        flagged = np.isin(classes, ["B", "C"])
    else:
        tests, anchors, summary = _purified(test, count, options)
        classes, flagged = tests.ets_classes(), tests.flagged(options.fdr)
    logistic = logistic_tests(panel, matching_covariate(panel, anchors), where)
    items = pd.DataFrame(
        {
            "item": panel.responses.items,
            "delta": tests.delta,
            "delta_se": tests.se,
            "low": tests.delta - tests.margin,
            "high": tests.delta + tests.margin,
            "p_value": tests.p_value,
            "q_value": q_values(tests.p_value),
            "ets_class": classes,
            "flagged": flagged,
            "logistic_delta": logistic.uniform.delta * enough,
            "logistic_delta_se": logistic.uniform.se * enough,
            "slope_difference": logistic.slope_difference * enough,
            "slope_difference_se": logistic.slope_difference_se * enough,
            "r2_change": logistic.r2_change * enough,
        }
    )
    for name, p in (
        ("uniform", logistic.uniform.p_value),
        ("nonuniform", logistic.p_nonuniform),
        ("either", logistic.p_either),
    ):
        items[f"p_{name}"], items[f"q_{name}"] = p * enough, q_values(p * enough)
    summary |= {
        "method": "mantel-haenszel" if panel.responses.is_binary else "logistic",
        "n_reference": int((~panel.focal).sum()),
        "n_focal": int(panel.focal.sum()),
        "lineages_reference": effective_count(panel.lineages[~panel.focal]),
        "lineages_focal": effective_count(panel.lineages[panel.focal]),
        "near_copy_share": near_copy_share(panel),
        "items_tested": int(np.isfinite(tests.p_value).sum()),
        "items_flagged": int(flagged.sum()),
        "flagged_by_chance": expected_by_chance(tests.p_value, flagged),
    }
    table = pd.DataFrame(columns=["level"])
    if options.multigroup and summary["items_tested"]:

        def flag(half: Panel) -> np.ndarray:
            return _to_free(logistic_tests(half, matching_covariate(half, anchors), where), options.fdr)

        try:
            levels = invariance_levels(panel, flagged | _to_free(logistic, options.fdr), flag, options.seed, where)
            table = levels.table
            summary |= {
                "supported_level": levels.supported,
                "curve_gap": levels.curve_gap,
                "curve_gap_at": levels.curve_gap_at,
            }
            summary["converged"] = summary["converged"] and levels.converged
        except InsufficientData:
            # The item tests stand without these fits.
            summary["converged"] = False
    pools = {
        "all": np.ones(count, dtype=bool),
        "unflagged": ~flagged,
        "favours_focal": flagged & (tests.delta > 0),
        "favours_reference": flagged & (tests.delta < 0),
    }
    return Comparison(items, table, impact(evaluation or panel, pools, options.seed), summary)


def _to_free(tests: LogisticTests, fdr: float) -> np.ndarray:
    """Items that are shifted, and those whose slopes differ."""
    return tests.uniform.flagged(fdr) | (q_values(tests.p_nonuniform) <= fdr)


def _purified(
    test: Callable[[np.ndarray], ItemTests], count: int, options: Options
) -> tuple[ItemTests, np.ndarray, dict[str, Any]]:
    """Take flagged items out of the matching score until the flags repeat."""
    least = min(count, max(_LEAST_ANCHORS, round(_LEAST_ANCHOR_SHARE * count)))
    history = [np.ones(count, dtype=bool)]
    while True:
        tests = test(history[-1])
        anchors = ~tests.flagged(options.fdr)
        if anchors.sum() < least:
            anchors[np.argsort(np.where(anchors, 0, np.abs(tests.delta)), kind="stable")[:least]] = True
        # Among thousands of items, a few on the threshold change sides for ever.
        settled = not options.purify or any((anchors != earlier).mean() <= 0.005 for earlier in history[1:])
        settled = settled or bool((anchors == history[-1]).all())
        if settled or len(history) == _MOST_ROUNDS:
            return tests, history[-1], {"rounds": len(history), "converged": settled}
        history.append(anchors)
