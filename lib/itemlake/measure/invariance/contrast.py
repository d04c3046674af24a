"""Everything about one focal group against its reference.

The items are screened for DIF, which also settles the anchors. Logistic tests on those anchors add non-uniform DIF,
multi-group fits ask how much the groups can share, and the impact says whether any of it moves a score.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from itemlake.errors import InsufficientData
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.significance import effective_count, expected_by_chance, q_values
from itemlake.measure.invariance.bbh_study import screen_as_the_study
from itemlake.measure.invariance.impact import impact
from itemlake.measure.invariance.item_tests import ItemTests
from itemlake.measure.invariance.levels import Levels, invariance_levels
from itemlake.measure.invariance.logistic import LogisticTests, logistic_tests
from itemlake.measure.invariance.mantel_haenszel import mantel_haenszel
from itemlake.measure.invariance.near_copies import near_copy_share
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.purification import Screening, screen

REPLICATION = "bbh-study"


@dataclass(frozen=True)
class Options:
    mode: str
    fdr: float
    min_group: int
    purify: bool
    multigroup: bool
    seed: int


@dataclass(frozen=True)
class Summary:
    """A row of the result's `summary`."""

    rounds: int
    usable_strata: int | None
    converged: bool
    method: str
    n_reference: int
    n_focal: int
    lineages_reference: float
    lineages_focal: float
    near_copy_share: float
    items_tested: int
    items_flagged: int
    flagged_by_chance: float
    # From the multi-group fits, where there are any.
    supported_level: str | None = None
    curve_gap: float | None = None
    curve_gap_at: float | None = None


@dataclass(frozen=True)
class Comparison:
    items: pd.DataFrame
    tests: pd.DataFrame
    impact: pd.DataFrame
    summary: Summary
    # The rest say why `summary.converged` may be false. The stages are purification and the multi-group fits, and the
    # items are those whose logistic fits ran out of steps.
    stages_settled: bool
    unsettled_items: list[str]
    # Why there are no multi-group fits, where the scores did not suit them. The item tests stand without them.
    why_no_levels: str | None


def compare(panel: Panel, evaluation: Panel | None, options: Options, device_name: str) -> Comparison:
    """`evaluation` holds other models, on which to measure the impact."""
    device = resolve_device(device_name)
    # An item that few of a group met gives a wild estimate with a tame-looking error.
    well_met = panel.fewest_met >= options.min_group / 2
    screening = _screen(panel, well_met, options, device)
    logistic = _logistic_on(panel, screening.anchors, device)
    reported = logistic.only(well_met)

    levels = None
    why_no_levels = None
    stages_settled = screening.converged
    if options.multigroup and np.isfinite(screening.tests.p_value).any():
        try:
            levels = _levels(panel, screening, logistic, options, device)
            stages_settled = stages_settled and levels.converged
        except InsufficientData as reason:
            why_no_levels = str(reason)

    converged = stages_settled and why_no_levels is None and not reported.unsettled.any()
    return Comparison(
        items=_items_table(panel, screening, reported),
        tests=pd.DataFrame(columns=["level"]) if levels is None else levels.table,
        impact=impact(evaluation or panel, _pools(screening), options.seed),
        summary=_summary(panel, screening, levels, converged),
        stages_settled=stages_settled,
        unsettled_items=list(panel.responses.items[reported.unsettled]),
        why_no_levels=why_no_levels,
    )


def _screen(panel: Panel, well_met: np.ndarray, options: Options, device: torch.device) -> Screening:
    if options.mode == REPLICATION:
        return screen_as_the_study(panel)

    def test(anchors: np.ndarray) -> ItemTests:
        if panel.responses.is_binary:
            return mantel_haenszel(panel, anchors).only(well_met)
        return _logistic_on(panel, anchors, device).uniform.only(well_met)

    return screen(test, panel.n_items, options.fdr, options.purify)


def _logistic_on(panel: Panel, anchors: np.ndarray, device: torch.device) -> LogisticTests:
    return logistic_tests(panel, panel.matching_covariate(anchors), device)


def _levels(
    panel: Panel, screening: Screening, logistic: LogisticTests, options: Options, device: torch.device
) -> Levels:
    halves_settled = []

    def flag(half: Panel) -> np.ndarray:
        tests = _logistic_on(half, screening.anchors, device)
        flagged = tests.flagged(options.fdr)
        halves_settled.append(not (tests.unsettled & flagged).any())
        return flagged

    levels = invariance_levels(panel, screening.flagged | logistic.flagged(options.fdr), flag, options.seed, device)
    # A half's logistic fits only choose what to free, so they matter where an item was freed on an unsettled one.
    return replace(levels, converged=levels.converged and all(halves_settled))


def _pools(screening: Screening) -> dict[str, np.ndarray]:
    flagged = screening.flagged
    return {
        "all": np.ones_like(flagged),
        "unflagged": ~flagged,
        "favours_focal": flagged & (screening.tests.delta > 0),
        "favours_reference": flagged & (screening.tests.delta < 0),
    }


def _items_table(panel: Panel, screening: Screening, logistic: LogisticTests) -> pd.DataFrame:
    tests = screening.tests
    return pd.DataFrame(
        {
            "item": panel.responses.items,
            "delta": tests.delta,
            "delta_se": tests.se,
            "low": tests.delta - tests.margin,
            "high": tests.delta + tests.margin,
            "p_value": tests.p_value,
            "q_value": q_values(tests.p_value),
            "ets_class": screening.classes,
            "flagged": screening.flagged,
            "logistic_delta": logistic.uniform.delta,
            "logistic_delta_se": logistic.uniform.se,
            "slope_difference": logistic.slope_difference,
            "slope_difference_se": logistic.slope_difference_se,
            "r2_change": logistic.r2_change,
            "p_uniform": logistic.uniform.p_value,
            "q_uniform": q_values(logistic.uniform.p_value),
            "p_nonuniform": logistic.p_nonuniform,
            "q_nonuniform": q_values(logistic.p_nonuniform),
            "p_either": logistic.p_either,
            "q_either": q_values(logistic.p_either),
        }
    )


def _summary(panel: Panel, screening: Screening, levels: Levels | None, converged: bool) -> Summary:
    summary = Summary(
        rounds=screening.rounds,
        usable_strata=screening.usable_strata,
        converged=converged,
        method="mantel-haenszel" if panel.responses.is_binary else "logistic",
        n_reference=int(panel.reference.sum()),
        n_focal=int(panel.focal.sum()),
        lineages_reference=effective_count(panel.lineages[panel.reference]),
        lineages_focal=effective_count(panel.lineages[panel.focal]),
        near_copy_share=near_copy_share(panel),
        items_tested=int(np.isfinite(screening.tests.p_value).sum()),
        items_flagged=int(screening.flagged.sum()),
        flagged_by_chance=expected_by_chance(screening.tests.p_value, screening.flagged),
    )
    if levels is None:
        return summary
    return replace(
        summary, supported_level=levels.supported, curve_gap=levels.curve_gap, curve_gap_at=levels.curve_gap_at
    )
