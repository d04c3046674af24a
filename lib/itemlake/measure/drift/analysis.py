"""`drift`: fit each cohort apart, link them, and compare what differs with what shuffled labels give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, aligned, items_in, labels_for, lineage_codes
from itemlake.measure.core.pieces import Pieces
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.significance import expected_by_chance
from itemlake.measure.drift import tables
from itemlake.measure.drift.study import Study, summarise
from itemlake.measure.irt.fitting import Model, fit
from itemlake.measure.irt.selection import LEAST_AGREEMENT, agreement

LEVELS = ("auto", "subtask", "item")
# Two items go into the link, so fewer than four leave nothing to compare. Under seven, ranks are coarse.
_LEAST_ITEMS, _ITEMS_FOR_RANKS = 4, 7
_PERMUTATIONS_PER_PIECE = 25
_LEAST_MOVABLE = 0.3
# A subtask's mean counts only if the model met this share of it.
_LEAST_MET = 0.5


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

    Mean scores get a Beta-2PL and right/wrong items a 2PL. The null shuffles cohorts between models of like ability
    that share a `within` label: pass families there to test time, and quarters to test families.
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
    """A piece for each cohort, and one for each block of permutations."""
    if options.level not in LEVELS:
        raise BadInput(f"level={options.level!r} is not known. Choose from {', '.join(LEVELS)}.")
    if options.permutations < 19 or options.min_cohort < 10 or not 0 < options.fdr < 1:
        raise BadInput("Drift needs 19 permutations or more, a min_cohort of 10 or more, and an fdr between 0 and 1.")
    responses, level = _at_level(responses, aligned(items, "item", responses.items).get("subtask"), options.level)
    responses, names, codes, warnings = _comparable(
        responses, labels_for(responses.models, cohorts, "cohorts"), options
    )
    right_or_wrong = responses.is_binary or (level == "item" and responses.is_right_or_wrong)
    pooled = fit(responses, Model.suited_to(responses, "2pl" if right_or_wrong else "beta"), resolve_device(device))
    controls = labels_for(responses.models, {} if within is None else within, "within")
    study = Study(
        replace(responses, answers=None),
        pooled.model,
        codes,
        pd.factorize(controls, sort=True)[0],
        lineage_codes(responses.models, lineages),
        pooled.solution.parameters.cpu().numpy(),
        pooled.theta,
        replace(pooled.solution.posterior.grid, device=resolve_device(None)),
        options.seed,
    )
    _require_overlap(study)
    if responses.coverage > 0.5 and agreement(pooled) < LEAST_AGREEMENT:
        warnings.append(
            "The fitted ability does not follow the models' scores, so these parameters describe some other habit."
        )
    numbers = range(options.permutations)
    blocks = [numbers[start : start + permutations_per_piece] for start in numbers[::permutations_per_piece]]
    pieces: list[Callable[[str], Any]] = [
        *(partial(study.fit_cohort, codes == cohort) for cohort in range(len(names))),
        *(partial(study.null_statistics, block) for block in blocks),
    ]
    return Pieces(pieces, partial(_join, study, names, level, warnings, options.fdr))


def _at_level(responses: Responses, subtasks: pd.Series | None, level: str) -> tuple[Responses, str]:
    count = 0 if subtasks is None else subtasks.nunique()
    if level == "item" or (level == "auto" and not _LEAST_ITEMS <= count < responses.shape[1]):
        return responses, "item"
    if subtasks is None or count < _LEAST_ITEMS:
        raise InsufficientData(f"Drift by subtask needs {_LEAST_ITEMS} subtasks; the items name {count}.")
    by_subtask = pd.DataFrame(responses.matrix().T).groupby(subtasks.astype("string").to_numpy(na_value=None))
    means, counts = by_subtask.mean(), by_subtask.count()
    scores = means.where(counts.ge(_LEAST_MET * by_subtask.size(), axis=0)).to_numpy(dtype=float).T
    # Item counts say how far a mean of right/wrong scores must move off an exact 0 or 1.
    attempts = np.where(np.isnan(scores), np.nan, counts.to_numpy().T) if responses.is_binary else None
    return Responses(responses.models, means.index.to_numpy(), scores, attempts), "subtask"


def _comparable(
    responses: Responses, labels: np.ndarray, options: Options
) -> tuple[Responses, list[str], np.ndarray, list[str]]:
    """The cohorts that are large enough, and the items that enough of each one met."""
    labels[responses.margins.model_counts < 2] = None
    sizes = pd.Series(labels).value_counts()
    names = sorted(sizes.index[sizes >= options.min_cohort])
    if len(names) < 2:
        largest = ", ".join(f"{name} {size}" for name, size in sizes.head(4).items()) or "none"
        raise InsufficientData(f"Drift needs two cohorts of {options.min_cohort} models. The largest: {largest}.")
    codes = pd.Index(names).get_indexer(labels)
    seen = ~np.isnan(responses.matrix())
    met = np.all([seen[codes == cohort].sum(0) >= options.min_cohort / 2 for cohort in range(len(names))], axis=0)
    # An item on which all models score alike has no parameters to compare.
    varies = np.fmax.reduce(responses.matrix()[codes >= 0]) > np.fmin.reduce(responses.matrix()[codes >= 0])
    if (met & varies).sum() < _LEAST_ITEMS:
        raise InsufficientData(
            f"Drift needs {_LEAST_ITEMS} items or subtasks that {options.min_cohort / 2:.0f} models of each cohort met;"
            f" there are {(met & varies).sum()}."
        )
    warnings = []
    if len(sizes) > len(names):
        warnings.append(f"Cohorts of under {options.min_cohort} models were left out.")
    if not met.all():
        warnings.append(f"Items that too few models of some cohort met were left out ({(~met).sum()} of {len(met)}).")
    kept = (codes >= 0) & seen[:, met & varies].any(1)
    return responses.select(kept, met & varies), names, codes[kept], warnings


def _require_overlap(study: Study) -> None:
    """Shuffling within strata that hold one cohort each changes nothing, and the test would find nothing."""
    _, cohorts, strata = study.strata()
    mixed = pd.Series(cohorts).groupby(strata).transform("nunique") > 1
    if mixed.mean() < _LEAST_MOVABLE or mixed.sum() < 6:
        raise InsufficientData(
            "The cohorts hardly overlap: few models have a counterpart in another cohort, of like ability and with "
            "the same controlled attribute, or there are too few lineages. Their effect cannot be told apart."
        )


def _join(study: Study, names: list[str], level: str, warnings: list[str], fdr: float, values: list[Any]) -> Drift:
    fits, null = values[: len(names)], [one for block in values[len(names) :] for one in block]
    linked = study.linked(fits)
    observed = summarise(linked)
    pairs, items = tables.pairs_table(names, observed, null), tables.items_table(study, names, linked, null, fdr)
    null_means = np.array([tables.dissociation(one).mean() for one in null])
    null_totals = np.array([one.disagreement.sum() for one in null])
    middle = np.ptp(np.quantile(items["difficulty"], [0.1, 0.9]))
    span = min(1.0, np.ptp(items["difficulty"][items["anchor"]]) / middle) if items["anchor"].any() else 0.0
    converged = all(one.converged for one in fits)
    conditions = {
        "A cohort's fit did not settle.": not converged,
        f"With under {_ITEMS_FOR_RANKS} items or subtasks, rank correlations are coarse.": len(items)
        < _ITEMS_FOR_RANKS,
        "The anchors cover under half of the range of difficulty.": 0 < span < 0.5,
        "Most items drifted, so the link between cohorts, and their abilities, are in doubt.": items["drifted"].mean()
        > 0.5,
    }
    diagnostics = Diagnostics(
        converged=converged,
        kind=study.model.kind,
        level=level,
        n_cohorts=len(names),
        n_models=study.responses.shape[0],
        n_items=len(items),
        items_drifted=items["drifted"].sum(),
        drifted_by_chance=expected_by_chance(items["p_value"].to_numpy(), items["drifted"].to_numpy()),
        p_value=tables.permutation_p(observed.disagreement.sum(), null_totals),
        anchors=items["anchor"].sum(),
        anchor_span=span,
        mean_dissociation=pairs["dissociation"].mean(),
        null_dissociation=null_means.mean(),
        dissociation_p_value=tables.permutation_p(pairs["dissociation"].mean(), null_means),
        warnings=warnings + [warning for warning, holds in conditions.items() if holds],
    )
    by_cohort = (study, names, fits, linked)
    return Drift(
        diagnostics,
        tables.parameters_table(*by_cohort),
        pairs,
        items,
        tables.abilities_table(*by_cohort),
        tables.cohorts_table(*by_cohort),
    )
