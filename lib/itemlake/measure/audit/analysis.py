"""`audit`: a review queue of items, and a summary of the benchmark.

The simplest item response model that suits the scores is fitted once. It gives abilities, fills gaps, and simulates a
sound benchmark to compare with. The rest is read from the scores themselves.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.measure.audit.kinship import Kinship
from itemlake.measure.audit.learning import LEVEL_COLUMNS, learned
from itemlake.measure.audit.omega import Omega, omega_h
from itemlake.measure.audit.options import option_table
from itemlake.measure.audit.review_queue import SUSPECT, after_verdicts, review_queue
from itemlake.measure.audit.reweighting import Reweighting, reweight
from itemlake.measure.audit.saturation import Saturation, saturation_of
from itemlake.measure.audit.signals import empirical_curves, item_signals, rest_scores
from itemlake.measure.audit.wrong_keys import WrongKeys, find_wrong_keys
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.consistency import coefficient_alpha
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.editions import verdicts_in
from itemlake.measure.core.labels import Labels, aligned, items_in, lineage_codes, subtasks_of
from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt import reports, selection
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.lineages import relatives_of

_LEAST_MODELS = 5
_LEAST_ITEMS = 3
_FEW_MODELS = 30
# A subtask is called reliable from this alpha up.
_RELIABLE = 0.7
_SIMULATED_CELLS = 1_000_000
_MOST_SIMULATIONS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    # The most suspect first.
    items: pd.DataFrame
    summary: pd.DataFrame
    curves: pd.DataFrame
    options: pd.DataFrame
    subtasks: pd.DataFrame
    weightings: pd.DataFrame
    reweighted: pd.DataFrame
    # By level of suspicion, and empty without reviews.
    faults_left: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=LEVEL_COLUMNS))
    _shown: ClassVar = {"faults_left": "faults_left", "item_audit": "items", "benchmark_audit": "summary"}


@falls_back_to_cpu
def audit(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    *,
    weights: Mapping[str, float] | None = None,
    lineages: "Labels | None" = None,
    reviews: pd.DataFrame | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Audit:
    """Rank the items for review, and say how reliable and how saturated the benchmark is.

    An `answer` column makes the queue far better. `items` gives subtasks and keys. `weights` maps subtasks to weights.
    `lineages` maps models to sets of relatives, which are otherwise inferred. `reviews` has verdicts by item. Those
    items leave the queue, which learns from them where the other faults are likely to be.
    """
    everyone = as_responses(data).dense("An audit", _LEAST_MODELS, _LEAST_ITEMS)
    items = items_in(data, items)
    # A run that guesses passes hard items that good models fail, as if their keys were wrong.
    outliers = find_outliers(everyone)
    responses = everyone
    if outliers.names:
        responses = everyone.select(~outliers.mask).dense("An audit", _LEAST_MODELS, _LEAST_ITEMS)
    require_connected(responses)
    relatives = relatives_of(responses, lineages)
    known = aligned(items, "item", responses.items)
    subtasks = subtasks_of(known)
    scores = responses.scores.astype(np.float64, copy=False)
    kind, _ = selection.kind_by_type(responses)
    fitted = fit(responses, Model.suited_to(responses, kind), resolve_device(device))
    reweighting = reweight(everyone, subtasks_of(aligned(items, "item", everyone.items)), weights, seed)

    rest = rest_scores(scores, fitted)
    options = option_table(responses, fitted.theta)
    kinship = Kinship.of(scores, fitted, relatives.codes)
    signals = item_signals(scores, rest, fitted, kinship).join(reports.item_fit(fitted))
    wrong_keys = _wrong_keys(fitted, options, subtasks, kinship)
    signals["wrong_key"] = wrong_keys.chance
    queue = review_queue(signals, options, known)
    faults_left = pd.DataFrame(columns=LEVEL_COLUMNS)
    if reviews is not None and len(verdicts := verdicts_in(reviews)):
        lesson = learned(queue, known.reindex(columns=["subtask"])["subtask"], verdicts, seed)
        queue = after_verdicts(queue, verdicts, lesson.fault_chance if lesson else None)
        faults_left = lesson.levels if lesson else faults_left

    omega = omega_h(scores, subtasks, relatives.codes, seed)
    saturation = saturation_of(scores, fitted, lineage_codes(responses.models, lineages))
    summary = _summary(scores, relatives.codes, queue, omega, saturation, _negative_by_chance(fitted, seed))
    diagnostics = Diagnostics(
        converged=fitted.solution.converged and wrong_keys.converged,
        **summary,
        effective_models=relatives.effective_models,
        warnings=Warnings(_warnings(responses, wrong_keys, saturation, reweighting), outliers.notes, relatives.notes),
    )
    options["item"] = responses.items[options["column"]]
    return Audit(
        diagnostics,
        items=queue,
        summary=pd.DataFrame([summary]),
        curves=empirical_curves(scores, rest, responses.items),
        options=options[["item", "answer", "is_key", "n_models", "share", "mean_ability"]],
        subtasks=_subtask_table(scores, subtasks, relatives.codes),
        weightings=reweighting.schemes,
        reweighted=reweighting.scores,
        faults_left=faults_left,
    )


def _wrong_keys(fitted: Fit, options: pd.DataFrame, subtasks: np.ndarray | None, kinship: Kinship) -> WrongKeys:
    responses = fitted.responses
    if not responses.is_right_or_wrong:
        # Such scores have no key.
        return WrongKeys(chance=np.full(responses.shape[1], np.nan), converged=True)
    return find_wrong_keys(responses, fitted.theta * reports.unit(fitted), options, subtasks, kinship.of_residuals)


def _negative_by_chance(fitted: Fit, seed: int) -> int:
    """How many item-rest correlations are negative, on average, in benchmarks simulated from the fit."""
    random = np.random.default_rng(seed)
    # A large benchmark's count is steady from one simulation.
    n_simulations = int(np.clip(_SIMULATED_CELLS // fitted.responses.scores.size, 1, _MOST_SIMULATIONS))
    counts = []
    for drawn in fitted.simulations(random, n_simulations):
        simulated = drawn.scores
        counts.append((correlations(simulated, rest_scores(simulated, fitted)) < 0).sum())
    return round(float(np.mean(counts)))


def _summary(
    scores: np.ndarray,
    lineages: np.ndarray,
    queue: pd.DataFrame,
    omega: Omega,
    saturation: Saturation,
    negative_by_chance: int,
) -> dict[str, object]:
    """The benchmark's row. A figure that could not be computed is left out."""
    row = {
        "n_models": scores.shape[0],
        "n_items": scores.shape[1],
        **asdict(coefficient_alpha(scores, lineages)),
        "omega_h": omega.estimate,
        "omega_h_low": omega.low,
        "omega_h_high": omega.high,
        "omega_basis": omega.basis,
        "suspect_items": int((queue["suspicion"][queue["review_rank"].notna()] > SUSPECT).sum()),
        "negative_items": int((queue["item_rest_r"] < 0).sum()),
        "negative_by_chance": negative_by_chance,
        "passed_by_none": int((queue["pass_rate"] == 0).sum()),
        "passed_by_all": int((queue["pass_rate"] == 1).sum()),
        **asdict(saturation),
    }
    return {name: value for name, value in row.items() if value is not None}


def _subtask_table(scores: np.ndarray, subtasks: np.ndarray | None, lineages: np.ndarray) -> pd.DataFrame:
    rows = []
    if subtasks is not None:
        for name, columns in pd.Series(subtasks).groupby(subtasks).indices.items():
            part = scores[:, columns]
            alpha = coefficient_alpha(part, lineages)
            rows.append({"subtask": name, "n_items": len(columns), "pass_rate": np.nanmean(part), **asdict(alpha)})
    table = pd.DataFrame(rows, columns=["subtask", "n_items", "pass_rate", "alpha", "alpha_low", "alpha_high"])
    return table.assign(reliable=table["alpha"] >= _RELIABLE)


def _warnings(
    responses: Responses, wrong_keys: WrongKeys, saturation: Saturation, reweighting: Reweighting
) -> Warnings:
    warnings = Warnings(responses.cautions)
    if responses.shape[0] < _FEW_MODELS:
        warnings.add(f"With under {_FEW_MODELS} models, an item's correlation is mostly noise.")
    if not wrong_keys.converged:
        warnings.add("The chances of a wrong key did not converge, so the review queue may be out of order.")
    if saturation.leaders_separation is None:
        warnings.add("The best models have too few items in common to say how well they are told apart.")
    if not reweighting.schemes.empty and (reweighting.schemes["n_models"] == 0).all():
        warnings.add("No model met every subtask, so rankings under other weights cannot be compared.")
    return warnings
