"""`rank_preferences`: who wins head to head.

Like votes are counted together and fitted twice: with the covariates that the caller wants removed, for the ratings,
and with all that can be measured, for the effects. Where the votes have times, Glicko-2 follows the ratings as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.tidy import require_columns
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.preferences.battles import Battles
from itemlake.measure.preferences.bradley_terry import PairedFit, fit_paired
from itemlake.measure.preferences.effects import POSITION, cannot_tell, covariates_of, effect_table
from itemlake.measure.preferences.glicko import PERIODS, glicko_history
from itemlake.measure.preferences.ratings import rating_table

TIES = ("half", "davidson", "drop")
_MOST_MODELS = 3000
_FEW_PROMPTS = 20
_BIAS_LEVEL = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Preferences(Result):
    # The strongest first. Strengths sum to zero within each component.
    ratings: pd.DataFrame
    effects: pd.DataFrame
    # Glicko-2, where the votes have a time.
    history: pd.DataFrame
    _shown: ClassVar = {"ratings": "ratings", "preference_effects": "effects"}


def rank_preferences(
    battles: pd.DataFrame,
    *,
    ties: str = "half",
    position: bool = False,
    style: Sequence[str] = (),
    prior_sd: float = 2.0,
    period: str = "week",
) -> Preferences:
    """From columns model_a, model_b, winner and, optionally, item, weight and time.

    The first model wins with the chance σ(s₁ − s₂ + x·β), for strengths s in logits and the vote's covariates x. The
    strengths have a N(0, `prior_sd`²) prior, and sum to zero among models that are joined by battles.

    `position` removes the advantage of being shown first. `style` removes that of features such as "length", read from
    `length_a` and `length_b`. Position and length are measured, and warned of, even where they are not removed.
    """
    if ties not in TIES or period not in PERIODS or not 0 < prior_sd <= 100:
        raise BadInput(f"ties is one of {', '.join(TIES)}; period one of {', '.join(PERIODS)}; prior_sd up to 100.")
    require_columns(battles, [], "The battles")
    style = [style] if isinstance(style, str) else list(style)
    features = _features(battles, style)
    every = Battles.from_frame(battles, features)
    if len(every.models) > _MOST_MODELS:
        raise InsufficientData(f"Ratings take at most {_MOST_MODELS:,} models, not {len(every.models):,}.")
    votes = every.counted()
    used = votes.take(~votes.is_tie) if ties == "drop" else votes
    if not len(used):
        raise InsufficientData("No vote tells two different models apart.")

    covariates = covariates_of(used, features)
    controlled = [POSITION, *style] if position else style
    for name in controlled:
        if name not in covariates.usable:
            raise InsufficientData(cannot_tell(name))
    measured = controlled + [name for name in covariates.usable if name not in controlled]
    davidson = ties == "davidson" and bool(used.is_tie.any())
    fit = fit_paired(used, covariates.usable[controlled].to_numpy(), davidson, prior_sd)
    full_fit = fit
    if measured != controlled:
        full_fit = fit_paired(used, covariates.usable[measured].to_numpy(), davidson, prior_sd, rated=fit)

    n_prompts = len(np.unique(used.prompt))
    ratings = rating_table(votes, used, fit)
    effects = effect_table(full_fit, [*measured, "tie"] if davidson else measured, controlled, n_prompts)
    converged = fit.converged and full_fit.converged
    warnings = _warnings(ratings, effects, n_prompts, fit, converged)
    history = glicko_history(every, battles.get("time"), period, warnings)
    diagnostics = Diagnostics(
        converged=converged,
        n_models=len(ratings),
        n_votes=int(votes.votes.sum()),
        n_prompts=n_prompts,
        votes_left_out=len(battles) - int(used.votes.sum()),
        tie_share=votes.votes @ votes.is_tie / votes.votes.sum(),
        clustered=fit.clustered is not None,
        components=ratings["component"].max(),
        log_loss=fit.log_loss,
        # Many files do not record the order shown, so this is no cause for a warning.
        **{f"{name}_not_measured": reason for name, reason in covariates.left_out.items()},
        warnings=warnings,
    )
    return Preferences(diagnostics, ratings, effects, history)


def _features(battles: pd.DataFrame, style: list[str]) -> list[str]:
    """Those asked for, and length wherever a vote has both answers' lengths."""
    features = list(dict.fromkeys(style))
    if "length" not in features and "length_a" in battles and "length_b" in battles:
        has_both = battles["length_a"].notna() & battles["length_b"].notna()
        if has_both.any():
            features.append("length")
    return features


def _warnings(
    ratings: pd.DataFrame, effects: pd.DataFrame, n_prompts: int, fit: PairedFit, converged: bool
) -> Warnings:
    warnings = Warnings()
    n_parts = ratings["component"].max()
    if n_parts > 1:
        warnings.add(
            f"The models fall into {n_parts} groups that never met. Ranks and strengths hold within a group only."
        )
    n_flagged = ratings["flagged"].sum()
    if n_flagged:
        warnings.add(f"{n_flagged} of the models are flagged: their ratings rest largely on the prior.")
    if fit.clustered is None:
        warnings.add("The votes name too few prompts to cluster by, so the errors take every vote as independent.")
    elif n_prompts < _FEW_PROMPTS:
        warnings.add(f"With {n_prompts} prompts, the clustered errors are rough.")
    biases = effects["effect"][~effects["controlled"] & (effects["p_value"] < _BIAS_LEVEL)]
    if len(biases):
        warnings.add(
            f"The votes depend on {' and '.join(biases)}, which the ratings do not allow for. See the effects."
        )
    if not converged:
        warnings.add("The fit did not converge.")
    return warnings
