"""`calibrate_jointly`: one ability from several kinds of evidence, with each kind's own ranking beside it.

The sources are fitted together, the fit is repeated on resampled items for its intervals, and each source is then
fitted alone, to show whether one ability does them justice.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import lineage_codes
from itemlake.measure.core.paired import Estimates
from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.standings import standings_of_estimates
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.joint import forms, held_out
from itemlake.measure.joint.evidence import Evidence
from itemlake.measure.joint.fitting import Bootstrap, JointFit, bootstrap, fit_jointly
from itemlake.measure.joint.objective import Loss
from itemlake.measure.joint.problem import Problem, problem_of
from itemlake.measure.joint.surprises import SURPRISE_COLUMNS, surprises_in
from itemlake.measure.lineages import relatives_of
from itemlake.wording import counted

MODES = ("weighted", "dualeval")
_LEAST_REPLICATES = 20
_FEW_ITEMS = 20
# Sources whose rankings have a Spearman correlation below this are said to disagree.
_DISAGREEMENT = 0.5
# A few replicates that stop short hardly move a standard error.
_MOST_UNCONVERGED_SHARE = 0.1
# Abilities with a smaller SD differ only by where the fit stopped, which scaling to SD 1 would magnify.
_LEAST_SPREAD = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class JointCalibration(Result):
    abilities: pd.DataFrame
    items: pd.DataFrame
    surprises: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=SURPRISE_COLUMNS))
    # These are empty unless they were asked for.
    validation: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=held_out.COLUMNS))
    form: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=forms.FORM_COLUMNS))
    form_check: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=forms.CHECK_COLUMNS))
    _shown: ClassVar = {
        "joint_abilities": "abilities",
        "joint_validation": "validation",
        "joint_form_checks": "form_check",
    }


@dataclass(frozen=True)
class _Alone:
    """One source's own fit."""

    name: str
    # NaN for the models that the source lacks, or cannot join to its largest group.
    theta: np.ndarray
    # The models that it has, but cannot join to that group.
    n_unjoined: int
    converged: bool


@falls_back_to_cpu
def calibrate_jointly(
    data: pd.DataFrame | Responses,
    rewards: pd.DataFrame | None = None,
    battles: pd.DataFrame | None = None,
    *,
    mode: str = "weighted",
    replicates: int = 100,
    holdout: bool = False,
    form_size: float | None = None,
    seed: int = 0,
    device: str | None = None,
) -> JointCalibration:
    """`data` has right/wrong scores. `rewards` has model, item and a score (or `reward`) on any scale.

    An answer is right with the chance p = σ(a(θ − b)), and is preferred to another with the chance σ(γ(p₁ − p₂)).

    `mode="dualeval"` minimises the published loss, which weighs every source alike. The default weighs each by how
    much it says, keeps every pair, has firmer priors on the items, and scales the abilities to mean 0 and SD 1.

    `holdout` tests the fit on hidden answers. `form_size` asks for a short form, as a count or a share below 1.
    """
    if form_size is not None and not form_size > 0:
        raise BadInput("form_size is a count of items and prompts, or a share of them such as 0.1.")
    if mode not in MODES or replicates < _LEAST_REPLICATES:
        raise BadInput(f"mode is one of {', '.join(MODES)}, and a bootstrap needs {_LEAST_REPLICATES} replicates.")
    random = np.random.default_rng(seed)
    responses = as_responses(data)
    problem = problem_of(responses, rewards, battles, mode == "dualeval", random, resolve_device(device))
    fit = fit_jointly(problem)
    refits = bootstrap(problem, fit, replicates, random)
    own_fits = [_fitted_alone(problem, source) for source in problem.sources]

    agreement = {
        f"{first.name}_{second.name}_spearman": rank_correlation(first.theta, second.theta)
        for first, second in combinations(own_fits, 2)
    }
    diagnostics = Diagnostics(
        converged=fit.converged,
        mode=mode,
        replicates=replicates,
        disconnected_replicates=refits.disconnected,
        **_source_constants(problem, fit),
        **agreement,
        warnings=Warnings(responses.cautions, _warnings(problem, fit, refits, own_fits, agreement)),
    )
    items = _item_table(problem, fit)
    unlikely = surprises_in(problem, fit)
    greatest = unlikely.drop_duplicates(["source", "item"])[["source", "item", "surprise"]]
    abilities = _ability_table(problem, fit, refits, own_fits)
    result = JointCalibration(diagnostics, abilities, items.merge(greatest, how="left"), unlikely)
    if holdout:
        result = replace(result, validation=held_out.validation(problem, fit, random))
    if form_size is not None:
        size = int(np.ceil(form_size * len(items) if form_size < 1 else form_size))
        form = forms.short_form(problem, fit, size, _lineages(problem, responses), random)
        result = replace(result, form=form.items, form_check=form.check)
    return result


def _lineages(problem: Problem, responses: Responses) -> np.ndarray:
    """Of all the sources' models, as the right/wrong scores show them."""
    inferred = pd.Series(relatives_of(responses, None).codes, index=responses.models)
    return lineage_codes(problem.models.to_numpy(), inferred)


def _unit(theta: np.ndarray, problem: Problem) -> float:
    """What the reported scale calls 1: the abilities' SD, unless the scale is left as published."""
    if problem.as_published or theta.std() < _LEAST_SPREAD:
        return 1.0
    return float(theta.std())


def _fewest_items(problem: Problem) -> int:
    """The bootstrap is only as good as the source that has the least to resample."""
    return min(len(np.unique(source.item)) for source in problem.sources)


def _fitted_alone(problem: Problem, source: Evidence) -> _Alone:
    problem = replace(problem, sources=[source])
    fit = fit_jointly(problem)
    parts = problem.parts(problem.each_item_once)
    joined = parts == np.bincount(parts).argmax()
    theta = np.where(joined, fit.theta - fit.theta[joined].mean(), np.nan)
    n_unjoined = int((~joined[np.unique(source.model)]).sum())
    return _Alone(source.name, theta / _unit(theta[joined], problem), n_unjoined, fit.converged)


def _covariance(problem: Problem, refits: Bootstrap) -> np.ndarray:
    """Of the reported abilities."""
    covariance = np.cov([theta / _unit(theta, problem) for theta in refits.theta], rowvar=False)
    if not problem.as_published:
        # A replicate carries the error twice, so scaling it to SD 1 shrinks it too much.
        covariance *= 1 + covariance.diagonal().mean()
    # Resampling n items understates a variance by (n − 1) / n.
    n_items = _fewest_items(problem)
    return covariance * n_items / max(n_items - 1, 1)


def _ability_table(problem: Problem, fit: JointFit, refits: Bootstrap, own_fits: list[_Alone]) -> pd.DataFrame:
    theta = fit.theta / _unit(fit.theta, problem)
    freedom = max(min(_fewest_items(problem), len(refits.theta)) - 1, 2)
    estimates = Estimates(theta, _covariance(problem, refits), freedom)
    table = pd.DataFrame({"model": problem.models, "theta": theta, "se": estimates.se})
    table["low"] = theta - estimates.reach
    table["high"] = theta + estimates.reach
    table = table.join(standings_of_estimates(problem.models, [estimates]))
    for own in own_fits:
        table[f"{own.name}_theta"] = own.theta
        # Equal scores give abilities that differ only by rounding.
        rounded = pd.Series(own.theta).round(5)
        table[f"{own.name}_rank"] = rounded.rank(method="min", ascending=False).astype("Int64")
    return table


def _item_table(problem: Problem, fit: JointFit) -> pd.DataFrame:
    """A row for each item and prompt that has data. The errors take every other parameter as known."""
    unit = _unit(fit.theta, problem)
    loss = Loss(problem, fit.weights)
    curvatures = loss.curvatures(fit.parameters)
    sharpness = np.exp(fit.parameters.log_sharpness.cpu().numpy()) * unit
    table = pd.concat(
        [
            pd.DataFrame({"item": source.items, "source": source.name, "is_real": source.has_prompts})
            for source in problem.sources
        ],
        ignore_index=True,
    )
    table["difficulty"] = fit.parameters.difficulty.cpu().numpy() / unit
    table["difficulty_se"] = curvatures.difficulty.rsqrt().cpu().numpy() / unit
    table["sharpness"] = sharpness
    table["sharpness_se"] = sharpness * curvatures.log_sharpness.rsqrt().cpu().numpy()
    table["information"] = loss.item_information(fit.parameters) * unit**2
    if problem.as_published:
        # That loss is no likelihood, so its curvature gives no errors.
        table[["difficulty_se", "sharpness_se"]] = np.nan
    shown = table.pop("is_real") & table["information"].notna()
    return table[shown].reset_index(drop=True)


def _source_constants(problem: Problem, fit: JointFit) -> dict[str, float]:
    """Each source's weight, and then the γ of each that has pairs."""
    constants = {f"{source.name}_weight": weight for source, weight in zip(problem.sources, fit.weights, strict=True)}
    for source, log_gamma in zip(problem.sources, fit.parameters.log_gamma, strict=True):
        if source.has_pairs:
            constants[f"{source.name}_gamma"] = float(log_gamma.exp())
    return constants


def _warnings(
    problem: Problem, fit: JointFit, refits: Bootstrap, own_fits: list[_Alone], agreement: dict[str, float]
) -> Warnings:
    warnings = Warnings()
    if any(correlation < _DISAGREEMENT for correlation in agreement.values()):
        warnings.add("The sources rank the models differently, so one ability hides much. Read each one's own rank.")
    n_items = _fewest_items(problem)
    if n_items < _FEW_ITEMS:
        warnings.add(f"One source has only {n_items} items to resample, so the intervals are rough.")
    replicates = len(refits.theta)
    if refits.disconnected:
        warnings.add(
            f"{refits.disconnected} of {replicates} replicates left some model unconnected, "
            "so its interval leans on the prior."
        )
    if not fit.converged:
        warnings.add("The fit did not converge.")
    if refits.unconverged > _MOST_UNCONVERGED_SHARE * replicates:
        warnings.add(
            f"{refits.unconverged} of {replicates} replicates did not converge, so the intervals may be too narrow."
        )
    for own in own_fits:
        if not own.converged:
            warnings.add(f"The fit behind {own.name}_rank did not converge.")
        if own.n_unjoined:
            warnings.add(
                f"{own.name}_rank is empty for {counted(own.n_unjoined, 'model')} "
                "that this source alone does not join to the rest."
            )
    return warnings
