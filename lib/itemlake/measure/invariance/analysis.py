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
from itemlake.measure.invariance.contrast import REPLICATION, Comparison, Options, compare
from itemlake.measure.invariance.panel import Panel

REST = "rest"
_LEAST_LINEAGES, _LEAST_ITEMS = 3, 4
_NEAR_COPY_SHARE = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Invariance(Result):
    items: pd.DataFrame
    tests: pd.DataFrame
    impact: pd.DataFrame
    summary: pd.DataFrame
    _shown: ClassVar = {"item_dif": "items", "dif_summary": "summary"}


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
    sizes = pd.Series(labels[~held_out]).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if reference is not None and (reference := str(reference)) not in sizes:
        raise InsufficientData(f"No model here is in the reference group {reference!r}. The groups: {_listed(sizes)}.")
    if reference is None and len(sizes) == 2:
        reference = sizes.index[0]

    pieces, names, left_out = [], [], []
    for focal in sizes.index[sizes.index != reference]:
        is_focal = labels == focal
        involved = is_focal | (pd.notna(labels) if reference is None else labels == reference)
        sides = [involved & ~held_out & side for side in (is_focal, ~is_focal)]
        if min(side.sum() for side in sides) < options.min_group:
            continue
        if min(len(np.unique(codes[side])) for side in sides) < _LEAST_LINEAGES:
            left_out.append(focal)
            continue
        evaluation = involved & held_out
        both_held_out = 0 < (evaluation & is_focal).sum() < evaluation.sum()
        rows = involved & ~held_out, evaluation if both_held_out else None
        pieces.append(partial(_compare, responses, is_focal, codes, *rows, options))
        names.append({"reference": REST if reference is None else reference, "focal": focal})
    warnings = []
    if left_out:
        warnings.append(
            f"Not tested: {', '.join(left_out[:8])}. With under {_LEAST_LINEAGES} lineages on a side, a group's effect "
            "cannot be told from a lineage's."
        )
    if not pieces:
        needs = f"DIF needs {options.min_group} models in a group and as many to compare them with."
        raise InsufficientData(warnings[0] if warnings else f"{needs} The groups: {_listed(sizes)}.")
    return Pieces(pieces, partial(_join, names, warnings, len(sizes), options))


def _check(responses: Responses, options: Options) -> None:
    if options.mode not in ("standard", REPLICATION):
        raise BadInput(f"mode={options.mode!r} is not known. Choose standard or {REPLICATION}.")
    if not 0 < options.fdr < 1 or options.min_group < 6:
        raise BadInput("fdr should lie between 0 and 1, and min_group should be 6 or more.")
    if options.mode == REPLICATION and not responses.is_binary:
        raise InsufficientData(f"The {REPLICATION} mode needs right/wrong scores.")
    if responses.shape[1] < _LEAST_ITEMS:
        raise InsufficientData(
            f"Matching models on their score needs {_LEAST_ITEMS} items; there are {responses.shape[1]}."
        )


def _listed(sizes: pd.Series) -> str:
    return (
        ", ".join(f"{name} {size}" for name, size in sizes.head(6).items()) + (", ..." if len(sizes) > 6 else "")
        or "none"
    )


def _compare(
    responses: Responses,
    focal: np.ndarray,
    lineages: np.ndarray,
    tested: np.ndarray,
    held_out: np.ndarray | None,
    options: Options,
    device: str,
) -> Comparison:
    everyone = Panel(responses, focal, lineages)
    return compare(everyone.only(tested), None if held_out is None else everyone.only(held_out), options, device)


def _join(
    names: list[dict[str, str]], warnings: list[str], groups: int, options: Options, comparisons: list[Comparison]
) -> Invariance:
    def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
        named = [pd.DataFrame(name, index=frame.index).join(frame) for name, frame in zip(names, frames, strict=True)]
        return pd.concat([frame for frame in named if len(frame)] or named, ignore_index=True)

    summary = stacked([pd.DataFrame([one.summary]) for one in comparisons])
    if not summary["items_tested"].any():
        raise InsufficientData(
            "No item could be tested: the groups do not overlap in score, or too few of each met the same items."
        )
    warnings = list(warnings)
    unclustered = summary["lineages_reference"] + summary["lineages_focal"] > 0.9 * (
        summary["n_reference"] + summary["n_focal"]
    )
    copies = summary.loc[unclustered, "near_copy_share"].max()
    if options.mode == REPLICATION:
        warnings.append("This mode treats models as independent and uses the study's errors, so it flags too much.")
    elif copies > _NEAR_COPY_SHARE:
        warnings.append(
            f"Up to {copies:.0%} of the models look like near-copies of another, and their lineages are not known. "
            "They were counted as independent, so too many items are flagged. Give each model a lineage."
        )
    if not summary["converged"].all():
        warnings.append("Purification or a multi-group fit did not settle; see `converged` in the summary.")
    diagnostics = Diagnostics(
        converged=summary["converged"].all(),
        mode=options.mode,
        groups=groups,
        comparisons=len(summary),
        items_tested=summary["items_tested"].sum(),
        items_flagged=summary["items_flagged"].sum(),
        flagged_by_chance=summary["flagged_by_chance"].sum(),
        near_copy_share=summary["near_copy_share"].max(),
        warnings=warnings,
    )
    tables = (stacked([getattr(one, name) for one in comparisons]) for name in ("items", "tests", "impact"))
    return Invariance(diagnostics, next(tables), next(tables), next(tables), summary)
