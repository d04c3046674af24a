"""`drift`: fit each cohort apart, link them, and compare what differs with what shuffled labels give.

`prepare` chooses what can be compared and fits all cohorts together. The pieces of `plan_drift` then fit each cohort,
and each shuffle of the cohorts, and `_join` turns those fits into verdicts, tables, diagnostics and warnings.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, aligned, items_in, labels_for
from itemlake.measure.core.pieces import Pieces
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.significance import effective_count, expected_by_chance
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.drift import tables
from itemlake.measure.drift.cohorts import Cohorts, comparable_cohorts, subtasks_to_compare
from itemlake.measure.drift.evidence import FEW_LINEAGES
from itemlake.measure.drift.linking import Linked
from itemlake.measure.drift.permutations import Null, Statistics, null_statistics, statistics_of
from itemlake.measure.drift.study import Study
from itemlake.measure.drift.units import Units, require_overlap, units_of
from itemlake.measure.drift.verdicts import verdicts_of
from itemlake.measure.irt.batched import Refit
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.irt.selection import LEAST_AGREEMENT, agreement
from itemlake.measure.lineages import relatives_of

LEVELS = ("auto", "subtask", "item")
# A piece of permutations is fitted in batches, and a small batch is nearly all overhead.
_LEAST_A_PIECE = 25
_CELLS_A_PIECE = 1_000_000
# With fewer items than this, rank correlations are coarse.
_ITEMS_FOR_RANKS = 7
# On sparser data, a model's mean score says more about the items that it met than about its ability.
_COVERAGE_FOR_AGREEMENT = 0.5
# A null is a spread of many shuffles, and a few that stopped early hardly move it.
_MOST_UNSETTLED_SHUFFLES = 0.1
# A cohort with fewer lineages to compare can show only a very large drift.
_LINEAGES_FOR_POWER = 10


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Result):
    parameters: pd.DataFrame
    pairs: pd.DataFrame
    items: pd.DataFrame
    abilities: pd.DataFrame
    cohorts: pd.DataFrame
    _shown: ClassVar = {"drift_parameters": "parameters", "drift_items": "items", "drift_pairs": "pairs"}


@dataclass(frozen=True)
class Options:
    level: str
    min_cohort: int
    permutations: int
    fdr: float
    seed: int


@dataclass(frozen=True)
class Plan:
    """What is known before the pieces run."""

    study: Study
    cohorts: Cohorts
    level: str
    fdr: float
    pooled_converged: bool
    warnings: Warnings
    doubts_about_flags: tuple[str, ...]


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

    The null shuffles cohorts between lineages of like ability that share a `within` label: pass families there to test
    time, and quarters to test families. Without `lineages`, they are inferred. Runs that only guess are set aside.

    No flag depends on `seed` or `permutations`, which give the null figures of the whole study and of pairs of cohorts.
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
    permutations_per_piece: int | None = None,
) -> Pieces[Drift]:
    """A piece for each cohort, and then one for each block of permutations."""
    plan = prepare(responses, cohorts, items, within, lineages, options, device)
    study = plan.study
    permutations_per_piece = permutations_per_piece or max(
        _LEAST_A_PIECE, _CELLS_A_PIECE // study.responses.scores.size
    )
    pieces: list[Callable[[str], Any]] = []
    for cohort in range(study.n_cohorts):
        pieces.append(partial(study.fit_cohort, cohort))
    for first in range(0, options.permutations, permutations_per_piece):
        numbers = range(first, min(first + permutations_per_piece, options.permutations))
        pieces.append(partial(null_statistics, study, numbers))
    return Pieces(pieces, partial(_join, plan))


def prepare(
    responses: Responses,
    cohorts: Labels,
    items: pd.DataFrame | None,
    within: "Labels | None",
    lineages: "Labels | None",
    options: Options,
    device: str | None,
) -> Plan:
    """Every refusal comes from here."""
    _check(options)
    subtasks = subtasks_to_compare(options.level, aligned(items, "item", responses.items).get("subtask"))
    level = "item" if subtasks is None else "subtask"

    warnings = Warnings(responses.cautions)
    labels = labels_for(responses.models, cohorts, "cohorts")
    kept = comparable_cohorts(responses, labels, subtasks, options.min_cohort, warnings)
    # All the items and all the models show more of who is related than the compared ones do.
    relatives = relatives_of(responses, lineages)
    warnings.extend(relatives.notes)

    pooled = _fit_pooled(kept.responses, level, device)
    study = _study(kept, pooled, within, relatives.codes[kept.rows], options.seed)
    require_overlap(units_of(study))
    if kept.responses.coverage > _COVERAGE_FOR_AGREEMENT and agreement(pooled) < LEAST_AGREEMENT:
        warnings.add(
            "The fitted ability does not follow the models' scores, so these parameters describe some other habit."
        )
    return Plan(study, kept, level, options.fdr, pooled.solution.converged, warnings, relatives.doubts_about_flags)


def _check(options: Options) -> None:
    if options.level not in LEVELS:
        raise BadInput(f"level={options.level!r} is not known. Choose from {', '.join(LEVELS)}.")
    if options.permutations < 19 or options.min_cohort < 10 or not 0 < options.fdr < 1:
        raise BadInput("Drift needs 19 permutations or more, a min_cohort of 10 or more, and an fdr between 0 and 1.")


def _fit_pooled(responses: Responses, level: str, device: str | None) -> Fit:
    right_or_wrong = responses.is_binary or (level == "item" and responses.is_right_or_wrong)
    kind = "2pl" if right_or_wrong else "beta"
    return fit(responses, Model.suited_to(responses, kind), resolve_device(device))


def _study(cohorts: Cohorts, pooled: Fit, within: "Labels | None", lineages: np.ndarray, seed: int) -> Study:
    """A study travels to the workers, so it holds nothing on a GPU."""
    models = cohorts.responses.models
    controls = labels_for(models, {} if within is None else within, "within")
    return Study(
        responses=cohorts.responses,
        model=pooled.model,
        cohorts=cohorts.codes,
        controls=pd.factorize(controls, sort=True)[0],
        lineages=np.unique(lineages, return_inverse=True)[1],
        pooled_parameters=pooled.solution.parameters.cpu().numpy(),
        pooled_theta=pooled.theta,
        grid=replace(pooled.solution.posterior.grid, device=resolve_device("cpu")),
        seed=seed,
    )


def _join(plan: Plan, values: list[Any]) -> Drift:
    """`values` holds what the pieces returned: each cohort's fit, and then each block's statistics."""
    study = plan.study
    names = plan.cohorts.names
    fits: list[Refit] = values[: study.n_cohorts]
    blocks: list[list[Statistics]] = values[study.n_cohorts :]
    null = Null.of([shuffle for block in blocks for shuffle in block])

    linked = study.link(fits)
    observed = statistics_of(fits, linked)
    units = units_of(study)
    scores = tables.cohort_means(study, plan.cohorts.mean_scores)
    pairs = tables.pairs_table(names, observed, null, scores)
    items = tables.items_table(study, names, linked, null, verdicts_of(study, units, fits, linked, plan.fdr))

    unsettled = _what_did_not_settle(plan, fits, linked, null)
    warnings = Warnings(plan.warnings, unsettled, _doubts_about_cohorts(names, units), _doubts_about_items(items))
    if items["drifted"].any():
        warnings.extend(plan.doubts_about_flags)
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
        effective_models=effective_count(study.lineages),
        models_set_aside=plan.cohorts.n_set_aside,
        items_withheld=items["withheld"].sum(),
        warnings=warnings,
    )
    return Drift(
        diagnostics=diagnostics,
        parameters=tables.parameters_table(study, names, fits, linked),
        pairs=pairs,
        items=items,
        abilities=tables.abilities_table(study, names, fits, linked),
        cohorts=tables.cohorts_table(study, names, fits, linked, scores),
    )


def _what_did_not_settle(plan: Plan, fits: list[Refit], linked: Linked, null: Null) -> list[str]:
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


def _doubts_about_cohorts(names: list[str], units: Units) -> list[str]:
    thin = [name for cohort, name in enumerate(names) if units.comparable_lineages(cohort) < _LINEAGES_FOR_POWER]
    if not thin:
        return []
    return [
        f"Under {_LINEAGES_FOR_POWER} unrelated models of {', '.join(thin)} have a counterpart of like ability in "
        f"another cohort. Drift there could go unseen, since no flag may rest on {FEW_LINEAGES} lineages."
    ]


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
