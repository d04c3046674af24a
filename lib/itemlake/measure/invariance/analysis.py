"""`invariance`: the comparison of each group with its reference, side by side."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import Labels, labels_for
from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.pieces import Pieces
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.significance import effective_count
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.invariance.cautions import cautions_about, not_tested
from itemlake.measure.invariance.contrast import Comparison, compare
from itemlake.measure.invariance.options import REPLICATION, Options
from itemlake.measure.invariance.pairs import LEAST_ITEMS, Pair, Refusal, pairs_of
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.rows import table_of
from itemlake.measure.lineages import Relatives, relatives_of

_LEAST_LINEAGES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Invariance(Result):
    items: pd.DataFrame
    tests: pd.DataFrame
    impact: pd.DataFrame
    summary: pd.DataFrame
    _shown: ClassVar = {"item_dif": "items", "dif_summary": "summary"}


@dataclass(frozen=True)
class _Plan:
    """What was settled before any item was tested."""

    items: np.ndarray
    pairs: list[Pair]
    relatives: Relatives
    n_groups: int
    n_set_aside: int
    options: Options
    warnings: Warnings


@falls_back_to_cpu
def invariance(
    data: pd.DataFrame | Responses,
    groups: Labels,
    reference: str | None = None,
    lineages: "Labels | None" = None,
    *,
    mode: str = "standard",
    fdr: float = 0.05,
    min_group: int = 20,
    purify: bool = True,
    multigroup: bool = True,
    evaluation_models: "list[str] | None" = None,
    seed: int = 0,
    device: str | None = None,
) -> Invariance:
    """Test every group of `min_group` models or more against `reference`, or against all other labelled models.

    An item's `delta` is 2.35 times the log odds ratio of a right answer, focal to reference, among models with the same
    score on the anchor items. Taking the anchors to be free of DIF is what fixes its zero.

    Models without `lineages` get those that their responses show, and runs near chance are set aside.

    With two groups and no reference, the larger is the reference. `mode="bbh-study"` repeats that study's procedure.
    `evaluation_models` are kept out of the tests, and the impact is measured on them alone.
    """
    options = Options(mode, fdr, min_group, purify, multigroup, seed)
    return plan_invariance(as_responses(data), groups, reference, lineages, options, evaluation_models).run(device)


def plan_invariance(
    responses: Responses,
    groups: Labels,
    reference: str | None,
    lineages: "Labels | None",
    options: Options,
    evaluation_models: "list[str] | None" = None,
) -> Pieces[Invariance]:
    """A piece for each focal group."""
    _check(responses, options)
    labels = labels_for(responses.models, groups, "groups")
    labels[responses.margins.model_counts == 0] = None
    warnings = Warnings(responses.cautions)
    n_set_aside = 0
    if not options.replicates:
        outliers = find_outliers(responses)
        labels[outliers.mask] = None
        n_set_aside = len(outliers.names)
        warnings.extend(outliers.notes)
    held_out = np.isin(responses.models, evaluation_models or [])
    candidates = pairs_of(responses, labels, reference, held_out, options.min_group)
    _require_a_pair(candidates)

    relatives = Relatives(np.arange(len(labels)), inferred=False)
    if not options.replicates:
        relatives = relatives_of(responses, lineages)
    candidates = [_unless_too_few_lineages(candidate, relatives) for candidate in candidates]
    _require_a_pair(candidates)
    warnings.extend(relatives.notes)
    warnings.extend(not_tested([candidate for candidate in candidates if isinstance(candidate, Refusal)]))

    pairs = [candidate for candidate in candidates if isinstance(candidate, Pair)]
    n_groups = pd.Series(labels[~held_out]).nunique()
    plan = _Plan(responses.items, pairs, relatives, n_groups, n_set_aside, options, warnings)
    pieces = [partial(_compare, responses, relatives.codes, pair, options) for pair in pairs]
    return Pieces(pieces, partial(_join, plan))


def _check(responses: Responses, options: Options) -> None:
    if options.replicates and not responses.is_binary:
        raise InsufficientData(f"The {REPLICATION} mode needs right/wrong scores.")
    n_items = responses.shape[1]
    if n_items < LEAST_ITEMS:
        raise InsufficientData(f"Matching models on their score needs {LEAST_ITEMS} items; there are {n_items}.")


def _require_a_pair(candidates: list[Pair | Refusal]) -> None:
    refusals = [candidate for candidate in candidates if isinstance(candidate, Refusal)]
    if len(refusals) == len(candidates):
        raise InsufficientData(" ".join(not_tested(refusals)))


def _unless_too_few_lineages(pair: Pair | Refusal, relatives: Relatives) -> Pair | Refusal:
    if isinstance(pair, Refusal):
        return pair
    if all(len(np.unique(relatives.codes[side])) >= _LEAST_LINEAGES for side in pair.sides(pair.tested)):
        return pair
    lineages = "inferred lineages" if relatives.inferred else "lineages"
    reason = f"With under {_LEAST_LINEAGES} {lineages} on a side, a group's effect cannot be told from a lineage's."
    return Refusal(pair.focal, reason)


def _compare(responses: Responses, lineages: np.ndarray, pair: Pair, options: Options, device: str) -> Comparison:
    """The impact falls back on the tested models unless some of each group were held out."""
    everyone = Panel(responses, pair.is_focal, lineages)
    evaluation = None
    if all(side.any() for side in pair.sides(pair.held_out)):
        evaluation = everyone.only(pair.held_out, pair.items)
    return compare(everyone.only(pair.tested, pair.items), evaluation, options, device)


def _join(plan: _Plan, comparisons: list[Comparison]) -> Invariance:
    pairs = plan.pairs
    summary = _stacked(pairs, [table_of([comparison.summary]) for comparison in comparisons])
    if not summary["items_tested"].any():
        raise InsufficientData("No item could be tested: the groups do not overlap in score, or no item's scores vary.")
    summary["lineages_inferred"] = plan.relatives.inferred
    tested = np.any([pair.tested for pair in pairs], axis=0)
    doubts = plan.relatives.doubts_about_flags if summary["items_flagged"].any() else ()
    diagnostics = Diagnostics(
        converged=summary["converged"].all(),
        mode=plan.options.mode,
        groups=plan.n_groups,
        comparisons=len(summary),
        items_tested=summary["items_tested"].sum(),
        items_flagged=summary["items_flagged"].sum(),
        flagged_by_chance=summary["flagged_by_chance"].sum(),
        near_copy_share=summary["near_copy_share"].max(),
        lineages_inferred=plan.relatives.inferred,
        effective_models=effective_count(plan.relatives.codes[tested]),
        runs_set_aside=plan.n_set_aside,
        warnings=Warnings(plan.warnings, cautions_about(summary, comparisons, len(plan.items), plan.options), doubts),
    )
    return Invariance(
        diagnostics=diagnostics,
        items=_stacked(pairs, [_with_every_item(comparison.items, plan.items) for comparison in comparisons]),
        tests=_stacked(pairs, [comparison.tests for comparison in comparisons]),
        impact=_stacked(pairs, [comparison.impact for comparison in comparisons]),
        summary=summary,
    )


def _with_every_item(table: pd.DataFrame, items: np.ndarray) -> pd.DataFrame:
    """The items that the groups did not share get rows with no test."""
    if len(table) == len(items):
        return table
    full = table.set_index("item").reindex(pd.Index(items, name="item")).reset_index()
    return full.assign(flagged=full["flagged"].eq(True))


def _stacked(pairs: list[Pair], frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Each pair's rows under its names. Empty frames would change the columns' types, so they are a last resort."""
    named = []
    for pair, frame in zip(pairs, frames, strict=True):
        names = pd.DataFrame({"reference": pair.reference, "focal": pair.focal}, index=frame.index)
        named.append(names.join(frame))
    with_rows = [frame for frame in named if len(frame)]
    return pd.concat(with_rows or named, ignore_index=True)
