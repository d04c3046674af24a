"""`invariance`: which groups to compare, and their results side by side."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import Labels, labels_for, lineage_codes
from itemlake.measure.core.pieces import Pieces
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.invariance.contrast import REPLICATION, Comparison, Options, compare
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.rows import table_of

REST = "rest"
_LEAST_LINEAGES = 3
_LEAST_ITEMS = 4
# With more effective lineages than this for each model, the lineages are as good as unknown.
_UNCLUSTERED_FROM = 0.9
_MOST_NEAR_COPIES = 0.2
# How many names a message lists.
_GROUPS_LISTED = 6
_UNTESTED_LISTED = 8
_ITEMS_LISTED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Invariance(Result):
    items: pd.DataFrame
    tests: pd.DataFrame
    impact: pd.DataFrame
    summary: pd.DataFrame
    _shown: ClassVar = {"item_dif": "items", "dif_summary": "summary"}


@dataclass(frozen=True)
class _Pair:
    """A focal group and its reference. The arrays are masks over all the models."""

    reference: str
    focal: str
    is_focal: np.ndarray
    # The models of the two groups that are tested, and those that are kept for measuring the impact.
    tested: np.ndarray
    held_out: np.ndarray

    def sides(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows & self.is_focal, rows & ~self.is_focal]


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
    codes = lineage_codes(responses.models, None if options.mode == REPLICATION else lineages)
    held_out = np.isin(responses.models, evaluation_models or [])
    sizes = _group_sizes(labels[~held_out])
    reference = _chosen_reference(reference, sizes)

    pairs = []
    too_few_lineages = []
    for focal in sizes.index[sizes.index != reference]:
        pair = _pair(labels, focal, reference, held_out)
        sides = pair.sides(pair.tested)
        if any(side.sum() < options.min_group for side in sides):
            continue
        if any(len(np.unique(codes[side])) < _LEAST_LINEAGES for side in sides):
            too_few_lineages.append(focal)
        else:
            pairs.append(pair)

    warnings = Warnings()
    if too_few_lineages:
        if not pairs:
            raise InsufficientData(_not_tested(too_few_lineages))
        warnings.add(_not_tested(too_few_lineages))
    if not pairs:
        raise InsufficientData(
            f"DIF needs {options.min_group} models in a group and as many to compare them with. "
            f"The groups: {_listed(sizes)}."
        )
    pieces = [partial(_compare, responses, codes, pair, options) for pair in pairs]
    return Pieces(pieces, partial(_join, pairs, warnings, len(sizes), options.mode))


def _check(responses: Responses, options: Options) -> None:
    if options.mode not in ("standard", REPLICATION):
        raise BadInput(f"mode={options.mode!r} is not known. Choose standard or {REPLICATION}.")
    if not 0 < options.fdr < 1 or options.min_group < 6:
        raise BadInput("fdr should lie between 0 and 1, and min_group should be 6 or more.")
    if options.mode == REPLICATION and not responses.is_binary:
        raise InsufficientData(f"The {REPLICATION} mode needs right/wrong scores.")
    n_items = responses.shape[1]
    if n_items < _LEAST_ITEMS:
        raise InsufficientData(f"Matching models on their score needs {_LEAST_ITEMS} items; there are {n_items}.")


def _group_sizes(labels: np.ndarray) -> pd.Series:
    """The largest first, and equal ones by name."""
    by_name = pd.Series(labels).value_counts().sort_index()
    return by_name.sort_values(ascending=False, kind="stable")


def _chosen_reference(asked: str | None, sizes: pd.Series) -> str | None:
    """None means that each group is compared with all the others."""
    if asked is None:
        return sizes.index[0] if len(sizes) == 2 else None
    name = str(asked)
    if name not in sizes:
        raise InsufficientData(f"No model here is in the reference group {name!r}. The groups: {_listed(sizes)}.")
    return name


def _pair(labels: np.ndarray, focal: str, reference: str | None, held_out: np.ndarray) -> _Pair:
    is_focal = labels == focal
    involved = pd.notna(labels) if reference is None else is_focal | (labels == reference)
    return _Pair(
        reference=REST if reference is None else reference,
        focal=focal,
        is_focal=is_focal,
        tested=involved & ~held_out,
        held_out=involved & held_out,
    )


def _listed(sizes: pd.Series) -> str:
    entries = [f"{name} {size}" for name, size in sizes.head(_GROUPS_LISTED).items()]
    if len(sizes) > _GROUPS_LISTED:
        entries.append("...")
    return ", ".join(entries) or "none"


def _not_tested(groups: list[str]) -> str:
    return (
        f"Not tested: {', '.join(groups[:_UNTESTED_LISTED])}. With under {_LEAST_LINEAGES} lineages on a side, "
        "a group's effect cannot be told from a lineage's."
    )


def _compare(responses: Responses, lineages: np.ndarray, pair: _Pair, options: Options, device: str) -> Comparison:
    """The impact falls back on the tested models unless some of each group were held out."""
    everyone = Panel(responses, pair.is_focal, lineages)
    evaluation = None
    if all(side.any() for side in pair.sides(pair.held_out)):
        evaluation = everyone.only(pair.held_out)
    return compare(everyone.only(pair.tested), evaluation, options, device)


def _join(pairs: list[_Pair], planned: Warnings, n_groups: int, mode: str, comparisons: list[Comparison]) -> Invariance:
    summary = _stacked(pairs, [table_of([comparison.summary]) for comparison in comparisons])
    if not summary["items_tested"].any():
        raise InsufficientData(
            "No item could be tested: the groups do not overlap in score, or too few of each met the same items."
        )
    diagnostics = Diagnostics(
        converged=summary["converged"].all(),
        mode=mode,
        groups=n_groups,
        comparisons=len(summary),
        items_tested=summary["items_tested"].sum(),
        items_flagged=summary["items_flagged"].sum(),
        flagged_by_chance=summary["flagged_by_chance"].sum(),
        near_copy_share=summary["near_copy_share"].max(),
        warnings=Warnings(planned, _doubts_about_independence(summary, mode), _what_did_not_settle(comparisons)),
    )
    return Invariance(
        diagnostics=diagnostics,
        items=_stacked(pairs, [comparison.items for comparison in comparisons]),
        tests=_stacked(pairs, [comparison.tests for comparison in comparisons]),
        impact=_stacked(pairs, [comparison.impact for comparison in comparisons]),
        summary=summary,
    )


def _stacked(pairs: list[_Pair], frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Each pair's rows under its names. Empty frames would change the columns' types, so they are a last resort."""
    named = []
    for pair, frame in zip(pairs, frames, strict=True):
        names = pd.DataFrame({"reference": pair.reference, "focal": pair.focal}, index=frame.index)
        named.append(names.join(frame))
    with_rows = [frame for frame in named if len(frame)]
    return pd.concat(with_rows or named, ignore_index=True)


def _doubts_about_independence(summary: pd.DataFrame, mode: str) -> Warnings:
    n_lineages = summary["lineages_reference"] + summary["lineages_focal"]
    n_models = summary["n_reference"] + summary["n_focal"]
    copies = summary.loc[n_lineages > _UNCLUSTERED_FROM * n_models, "near_copy_share"].max()
    warnings = Warnings()
    if mode == REPLICATION:
        warnings.add("This mode treats models as independent and uses the study's errors, so it flags too much.")
    elif copies > _MOST_NEAR_COPIES:
        warnings.add(
            f"Up to {copies:.0%} of the models look like near-copies of another, and their lineages are not known. "
            "They were counted as independent, so too many items are flagged. Give each model a lineage."
        )
    return warnings


def _what_did_not_settle(comparisons: list[Comparison]) -> Warnings:
    warnings = Warnings()
    if not all(comparison.stages_settled for comparison in comparisons):
        warnings.add("Purification or a multi-group fit did not settle; see `converged` in the summary.")
    for comparison in comparisons:
        if comparison.why_no_levels:
            warnings.add(f"A group has no multi-group fits. {comparison.why_no_levels}")
    items = sorted({item for comparison in comparisons for item in comparison.unsettled_items})
    if items:
        warnings.add(
            f"The logistic fits did not settle for {len(items)} of the items, such as "
            f"{', '.join(map(repr, items[:_ITEMS_LISTED]))}. Do not rely on their logistic estimates and tests."
        )
    return warnings
