"""Everything about one focal group against its reference.

The items are screened for DIF, which also settles the anchors. Logistic tests on those anchors add non-uniform DIF,
the spread of the items' differences gives the level of invariance, multi-group fits describe each level, and the
impact says whether any of it moves a score.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from itemlake.errors import InsufficientData
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.significance import effective_count, expected_by_chance, q_values
from itemlake.measure.invariance.contributions import Term
from itemlake.measure.invariance.impact import impact
from itemlake.measure.invariance.levels import Levels, invariance_levels
from itemlake.measure.invariance.logistic import LogisticTests, logistic_tests
from itemlake.measure.invariance.near_copies import near_copy_share
from itemlake.measure.invariance.options import Options
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.screening import Flags, detectable_gap, flag_items, main_tests
from itemlake.measure.invariance.spread import Verdict, judge_level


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
    flags_withheld: int
    detectable_gap: float
    supported_level: str
    items_differ: str
    spread: float
    spread_low: float
    spread_high: float
    most_influential: str | None
    spread_without_it: float
    slope_spread: float
    slope_spread_low: float
    slope_spread_high: float
    # From the multi-group fits, where there are any.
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
    flags = flag_items(panel, options, device)
    screening = flags.screening
    tested = np.isfinite(screening.tests.p_value)
    covariate = panel.matching_covariate(screening.anchors)
    logistic = logistic_tests(panel, covariate, device)
    verdict = judge_level(flags.shift, Term.slope(panel, covariate, device), tested, flags.flagged)

    levels = None
    why_no_levels = None
    stages_settled = screening.converged
    if options.multigroup and tested.any():
        try:
            levels = _levels(panel, flags, options, device)
            stages_settled = stages_settled and levels.converged
        except InsufficientData as reason:
            why_no_levels = str(reason)

    converged = stages_settled and why_no_levels is None and not logistic.unsettled.any()
    summary = _summary(panel, flags, verdict, options, converged)
    if levels is not None:
        summary = replace(summary, curve_gap=levels.curve_gap, curve_gap_at=levels.curve_gap_at)
    return Comparison(
        items=_items_table(panel, flags, logistic),
        tests=pd.DataFrame(columns=["level"]) if levels is None else levels.table,
        impact=impact(evaluation or panel, _pools(flags), options.seed),
        summary=summary,
        stages_settled=stages_settled,
        unsettled_items=list(panel.responses.items[logistic.unsettled]),
        why_no_levels=why_no_levels,
    )


def _levels(panel: Panel, flags: Flags, options: Options, device: torch.device) -> Levels:
    def flag(half: Panel) -> np.ndarray:
        return main_tests(half, flags.screening.anchors, device).flagged(options.fdr)

    return invariance_levels(panel, flags.flagged, flag, options.seed, device)


def _pools(flags: Flags) -> dict[str, np.ndarray]:
    flagged = flags.flagged
    delta = flags.screening.tests.delta
    return {
        "all": np.ones_like(flagged),
        "unflagged": ~flagged,
        "favours_focal": flagged & (delta > 0),
        "favours_reference": flagged & (delta < 0),
    }


def _items_table(panel: Panel, flags: Flags, logistic: LogisticTests) -> pd.DataFrame:
    tests = flags.screening.tests
    return pd.DataFrame(
        {
            "item": panel.responses.items,
            "delta": tests.delta,
            "delta_se": tests.se,
            "low": tests.delta - tests.margin,
            "high": tests.delta + tests.margin,
            "p_value": tests.p_value,
            "q_value": q_values(tests.p_value),
            "ets_class": flags.screening.classes,
            "flagged": flags.flagged,
            "most_influential": [panel.lineage_names.get(code) for code in flags.influence.lineages],
            "influence": flags.influence.shares,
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


def _summary(panel: Panel, flags: Flags, verdict: Verdict, options: Options, converged: bool) -> Summary:
    screening = flags.screening
    return Summary(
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
        items_flagged=int(flags.flagged.sum()),
        flagged_by_chance=expected_by_chance(screening.tests.p_value, flags.flagged),
        flags_withheld=int(flags.carried.sum()),
        detectable_gap=detectable_gap(flags, options.fdr),
        supported_level=verdict.level,
        items_differ=verdict.items_differ,
        spread=verdict.shifts.estimate,
        spread_low=verdict.shifts.low,
        spread_high=verdict.shifts.high,
        most_influential=panel.lineage_names.get(verdict.shifts.lineage),
        spread_without_it=verdict.shifts.without_it,
        slope_spread=verdict.slopes.estimate,
        slope_spread_low=verdict.slopes.low,
        slope_spread_high=verdict.slopes.high,
    )
