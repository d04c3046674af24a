"""`drift`: fit each cohort apart, link them, and compare what differs with what shuffled labels give.

`plan_drift` prepares the data and fits all cohorts together. Its pieces then fit each cohort, and each shuffle of the
cohorts, and `_join` turns those fits into tables, diagnostics and warnings.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, aligned, items_in, labels_for, lineage_codes
from itemlake.measure.core.pieces import Pieces
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.significance import expected_by_chance
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.drift import tables
from itemlake.measure.drift.cohorts import Cohorts, comparable_cohorts, is_by_subtask, subtask_means
from itemlake.measure.drift.linking import Linked
from itemlake.measure.drift.permutations import Null, Statistics, null_statistics, require_overlap, statistics_of
from itemlake.measure.drift.study import Study
from itemlake.measure.irt.batched import Refit
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.irt.selection import LEAST_AGREEMENT, agreement

LEVELS = ("auto", "subtask", "item")
_PERMUTATIONS_PER_PIECE = 25
# With fewer items than this, rank correlations are coarse.
_ITEMS_FOR_RANKS = 7
# On sparser data, a model's mean score says more about the items that it met than about its ability.
_COVERAGE_FOR_AGREEMENT = 0.5
# A null is a spread of many shuffles, and a few that stopped early hardly move it.
_MOST_UNSETTLED_SHUFFLES = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Result):
    parameters: pd.DataFrame
    pairs: pd.DataFrame
    items: pd.DataFrame
    abilities: pd.DataFrame
    cohorts: pd.DataFrame
    _shown: ClassVar = {"drift_parameters": "parameters", "drift_items": "items"}


@dataclass(frozen=True)
class Options:
    level: str
    min_cohort: int
    permutations: int
    fdr: float
    seed: int


@dataclass(frozen=True)
class _Plan:
    """What is known before the pieces run."""

    study: Study
    names: list[str]
    level: str
    fdr: float
    pooled_converged: bool
    warnings: Warnings


@falls_back_to_cpu
def drift(
    data: pd.DataFrame | Responses,
    cohorts: Labels,
    *,
    items: pd.DataFrame | None = None,
    within: "Labels | None" = None,
    lineages: "Labels | None" = None,
    level: str = "auto",
    min_cohort: int = 30,
    permutations: int = 99,
    fdr: float = 0.05,
    seed: int = 0,
    device: str | None = None,
) -> Drift:
    """Whether items, or the subtasks named in `items`, keep their parameters from cohort to cohort.

    In each cohort, an item's expected score is σ(a·θ + d). Mean scores get a Beta-2PL and right/wrong items a 2PL.
    The cohorts are linked to a scale on which all their models together have mean 0 and SD 1.

    The null shuffles cohorts between models of like ability that share a `within` label: pass families there to test
    time, and quarters to test families.
    """
    items = items_in(data, items)
    options = Options(level, min_cohort, permutations, fdr, seed)
    return plan_drift(as_responses(data), cohorts, items, within, lineages, options, device).run(device)


def plan_drift(
    responses: Responses,
    cohorts: Labels,
    items: pd.DataFrame | None,
    within: "Labels | None",
    lineages: "Labels | None",
    options: Options,
    device: str | None,
    permutations_per_piece: int = _PERMUTATIONS_PER_PIECE,
) -> Pieces[Drift]:
    """A piece for each cohort, and then one for each block of permutations."""
    _check(options)
    subtasks = aligned(items, "item", responses.items).get("subtask")
    level = "item"
    if is_by_subtask(options.level, subtasks):
        level = "subtask"
        responses = subtask_means(responses, subtasks)

    warnings = Warnings()
    labels = labels_for(responses.models, cohorts, "cohorts")
    kept = comparable_cohorts(responses, labels, options.min_cohort, warnings)
    pooled = _fit_pooled(kept.responses, level, device)
    study = _study(kept, pooled, within, lineages, options.seed)
    require_overlap(study)
    if kept.responses.coverage > _COVERAGE_FOR_AGREEMENT and agreement(pooled) < LEAST_AGREEMENT:
        warnings.add(
            "The fitted ability does not follow the models' scores, so these parameters describe some other habit."
        )

    pieces: list[Callable[[str], Any]] = []
    for cohort in range(study.n_cohorts):
        pieces.append(partial(study.fit_cohort, cohort))
    for first in range(0, options.permutations, permutations_per_piece):
        numbers = range(first, min(first + permutations_per_piece, options.permutations))
        pieces.append(partial(null_statistics, study, numbers))
    plan = _Plan(study, kept.names, level, options.fdr, pooled.solution.converged, warnings)
    return Pieces(pieces, partial(_join, plan))


def _check(options: Options) -> None:
    if options.level not in LEVELS:
        raise BadInput(f"level={options.level!r} is not known. Choose from {', '.join(LEVELS)}.")
    if options.permutations < 19 or options.min_cohort < 10 or not 0 < options.fdr < 1:
        raise BadInput("Drift needs 19 permutations or more, a min_cohort of 10 or more, and an fdr between 0 and 1.")


def _fit_pooled(responses: Responses, level: str, device: str | None) -> Fit:
    right_or_wrong = responses.is_binary or (level == "item" and responses.is_right_or_wrong)
    kind = "2pl" if right_or_wrong else "beta"
    return fit(responses, Model.suited_to(responses, kind), resolve_device(device))


def _study(cohorts: Cohorts, pooled: Fit, within: "Labels | None", lineages: "Labels | None", seed: int) -> Study:
    """A study travels to the workers, so it holds nothing on a GPU and leaves the chosen answers behind."""
    models = cohorts.responses.models
    controls = labels_for(models, {} if within is None else within, "within")
    return Study(
        responses=replace(cohorts.responses, answers=None),
        model=pooled.model,
        cohorts=cohorts.codes,
        controls=pd.factorize(controls, sort=True)[0],
        lineages=lineage_codes(models, lineages),
        pooled_parameters=pooled.solution.parameters.cpu().numpy(),
        pooled_theta=pooled.theta,
        grid=replace(pooled.solution.posterior.grid, device=resolve_device("cpu")),
        seed=seed,
    )


def _join(plan: _Plan, values: list[Any]) -> Drift:
    """`values` holds what the pieces returned: each cohort's fit, and then each block's statistics."""
    study = plan.study
    fits: list[Refit] = values[: study.n_cohorts]
    blocks: list[list[Statistics]] = values[study.n_cohorts :]
    null = Null.of([shuffle for block in blocks for shuffle in block])

    linked = study.link(fits)
    observed = statistics_of(fits, linked)
    pairs = tables.pairs_table(plan.names, observed, null)
    items = tables.items_table(study, plan.names, linked, null, plan.fdr)

    unsettled = _what_did_not_settle(plan, fits, linked, null)
    diagnostics = Diagnostics(
        converged=not unsettled,
        kind=study.model.kind,
        level=plan.level,
        n_cohorts=study.n_cohorts,
        n_models=study.responses.shape[0],
        n_items=len(items),
        items_drifted=items["drifted"].sum(),
        drifted_by_chance=expected_by_chance(items["p_value"].to_numpy(), items["drifted"].to_numpy()),
        p_value=tables.permutation_p(observed.disagreement.sum(), null.disagreement.sum(axis=1)),
        anchors=items["anchor"].sum(),
        anchor_span=_anchor_span(items),
        mean_dissociation=pairs["dissociation"].mean(),
        null_dissociation=null.dissociation.mean(),
        dissociation_p_value=tables.permutation_p(pairs["dissociation"].mean(), null.dissociation.mean(axis=1)),
        warnings=Warnings(plan.warnings, unsettled, _doubts_about_items(items)),
    )
    return Drift(
        diagnostics=diagnostics,
        parameters=tables.parameters_table(study, plan.names, fits, linked),
        pairs=pairs,
        items=items,
        abilities=tables.abilities_table(study, plan.names, fits, linked),
        cohorts=tables.cohorts_table(study, plan.names, fits, linked),
    )


def _what_did_not_settle(plan: _Plan, fits: list[Refit], linked: Linked, null: Null) -> list[str]:
    """A sentence for each iteration that ran out of steps."""
    warnings = Warnings()
    if not plan.pooled_converged:
        warnings.add("The fit of all cohorts together did not settle.")
    if not all(cohort.converged for cohort in fits):
        warnings.add("A cohort's fit did not settle.")
    if not linked.converged:
        warnings.add("The link between the cohorts did not settle.")
    unsettled = ~null.converged
    if unsettled.mean() > _MOST_UNSETTLED_SHUFFLES:
        warnings.add(f"{unsettled.sum()} of {len(unsettled)} permutations did not settle, so the p-values are rough.")
    return list(warnings)


def _doubts_about_items(items: pd.DataFrame) -> Warnings:
    warnings = Warnings()
    if len(items) < _ITEMS_FOR_RANKS:
        warnings.add(f"With under {_ITEMS_FOR_RANKS} items or subtasks, rank correlations are coarse.")
    if 0 < _anchor_span(items) < 0.5:
        warnings.add("The anchors cover under half of the range of difficulty.")
    if items["drifted"].mean() > 0.5:
        warnings.add("Most items drifted, so the link between cohorts, and their abilities, are in doubt.")
    return warnings


def _anchor_span(items: pd.DataFrame) -> float:
    """The anchors' range of difficulty, as a share of the range of the middle 80% of all items. It is at most 1."""
    if not items["anchor"].any():
        return 0.0
    anchor_range = np.ptp(items.loc[items["anchor"], "difficulty"])
    middle_range = np.ptp(np.quantile(items["difficulty"], [0.1, 0.9]))
    return min(1.0, anchor_range / middle_range)
