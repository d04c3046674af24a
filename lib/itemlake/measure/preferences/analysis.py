"""`rank_preferences`: who wins head to head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsqr

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.ranks import correlated_rank_table, gap_variances
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.tidy import crossed, representatives, require_columns
from itemlake.measure.preferences.battles import LOSS, TIE, WIN, Battles
from itemlake.measure.preferences.bradley_terry import PairedFit, fit_paired, gap_design
from itemlake.measure.preferences.glicko import CENTRE, ELO_PER_LOGIT, PERIODS, glicko_history

TIES = ("half", "davidson", "drop")
_MOST_MODELS, _FEW_VOTES, _FEW_PROMPTS = 3000, 10, 20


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

    `position` removes the advantage of being shown first. `style` removes that of features such as "length", read from
    `length_a` and `length_b`. Position and length are measured, and warned of, even where they are not removed.
    """
    if ties not in TIES or period not in PERIODS or not 0 < prior_sd <= 100:
        raise BadInput(f"ties is one of {', '.join(TIES)}; period one of {', '.join(PERIODS)}; prior_sd up to 100.")
    require_columns(battles, [], "The battles")
    style = [style] if isinstance(style, str) else list(style)
    has_lengths = {"length_a", "length_b"} <= set(battles) and battles[["length_a", "length_b"]].notna().all(
        axis=1
    ).any()
    features = list(dict.fromkeys([*style, *["length"] * bool(has_lengths)]))
    every = Battles.from_frame(battles, features)
    if len(every.models) > _MOST_MODELS:
        raise InsufficientData(f"Ratings take at most {_MOST_MODELS:,} models, not {len(every.models):,}.")
    votes = every.counted()
    used = votes.take(votes.outcome < TIE) if ties == "drop" else votes
    if not len(used.first):
        raise InsufficientData("No vote tells two different models apart.")

    covariates, wanted = _covariates(used, features), [*["position"] * position, *style]
    if unusable := [name for name in wanted if name not in covariates]:
        raise InsufficientData(f"These votes cannot tell an effect of {unusable[0]} from the models' strengths.")
    davidson = ties == "davidson" and bool((used.outcome >= TIE).any())
    fit = fit_paired(used, covariates[wanted].to_numpy(), davidson, prior_sd)
    full, names = fit, wanted + [name for name in covariates if name not in wanted]
    if names != wanted:
        full = fit_paired(used, covariates[names].to_numpy(), davidson, prior_sd)
    prompts = len(np.unique(used.prompt))
    ratings, effects = _ratings(votes, used, fit), _effects(full, len(used.models), names, davidson, prompts)
    effects["controlled"] = effects["effect"].isin([*wanted, "tie"])
    diagnostics = Diagnostics(
        converged=fit.converged,
        n_models=len(ratings),
        n_votes=int(votes.votes.sum()),
        n_prompts=prompts,
        votes_left_out=len(battles) - int(used.votes.sum()),
        tie_share=votes.votes @ (votes.outcome >= TIE) / votes.votes.sum(),
        clustered=fit.clustered is not None,
        components=ratings["component"].max(),
        log_loss=fit.log_loss,
        warnings=_warnings(ratings, effects, prompts, fit),
    )
    return Preferences(diagnostics, ratings, effects, glicko_history(every, battles.get("time"), period))


def _covariates(battles: Battles, features: list[str]) -> pd.DataFrame:
    """Those that the votes can tell from strength. A style effect is for one standard deviation."""
    columns = dict(zip(features, battles.style.T, strict=True))
    # Sides that follow the names, or the result, are the file's order and not what the judge saw.
    if np.ptp(1 * (battles.first < battles.second)) and {WIN, LOSS} <= set(np.unique(battles.outcome)):
        columns = {"position": np.ones(len(battles.first)), **columns}
    gaps, usable = gap_design(battles), {}
    for name, values in columns.items():
        explained = gaps @ lsqr(gaps, values, atol=1e-10, btol=1e-10)[0]
        if np.abs(values - explained).max() > 1e-4:
            usable[name] = values / np.sqrt(np.average(values**2, weights=battles.votes))
    return pd.DataFrame(usable, index=range(len(battles.first)))


def _ratings(votes: Battles, used: Battles, fit: PairedFit) -> pd.DataFrame:
    count, parts = len(used.models), _parts(used)
    sizes = np.bincount(parts)[parts]
    centring = np.eye(count) - (parts[:, None] == parts) / sizes
    covariances = [centring @ one[:count, :count] @ centring for one in fit.covariances]
    strength, freedom = (
        centring @ fit.estimates[:count],
        _freedom(used) if fit.clustered is not None else np.full(count, np.inf),
    )
    quantiles = [stats.t.ppf(0.975, one) for one in (np.full(count, np.inf), freedom)]
    # Few prompts estimate the clustered error badly, so the one for independent votes is its floor.
    both = list(zip(covariances, quantiles, strict=False))
    reach = np.max([own * np.sqrt(one.diagonal().clip(0)) for one, own in both], axis=0)
    gaps = np.max([np.maximum(own, own[:, None]) * np.sqrt(gap_variances(one)) for one, own in both], axis=0)
    ends = {"strength": strength, "low": strength - reach, "high": strength + reach}
    wins, losses, ties = (
        votes.by_model(votes.votes * (votes.points == points), votes.votes * (votes.points == 1 - points)).astype(
            np.int64
        )
        for points in (1, 0, 0.5)
    )
    table = pd.DataFrame({"model": used.models, **ends}).join(correlated_rank_table(strength, gaps, parts))
    table.insert(2, "se", np.sqrt(np.max([one.diagonal() for one in covariances], axis=0).clip(0)))
    table[["elo", "elo_low", "elo_high"]] = CENTRE + ELO_PER_LOGIT * table[list(ends)]
    table = table.assign(wins=wins, losses=losses, ties=ties, component=parts)
    table["flag"] = _flags(used, table)
    return table.assign(flagged=table["flag"].notna()).sort_values(
        ["component", "rank"], kind="stable", ignore_index=True
    )


def _graph(count: int, sources: np.ndarray, targets: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(count, count))


def _parts(battles: Battles) -> np.ndarray:
    """Numbered from 1 by size."""
    labels = connected_components(_graph(len(battles.models), battles.first, battles.second), directed=False)[1]
    return 1 + np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _freedom(battles: Battles) -> np.ndarray:
    """For each model: its effective number of prompts, less one."""
    models, mass = np.append(battles.first, battles.second), np.tile(battles.votes * battles.weight, 2)
    cells = crossed(models, np.tile(battles.prompt, 2))
    sizes, owners = np.bincount(cells, mass), models[representatives(cells)]
    totals, squares = (np.bincount(owners, sizes**power, len(battles.models)) for power in (1, 2))
    return np.maximum(totals**2 / np.maximum(squares, 1e-300) - 1, 2)


def _flags(battles: Battles, table: pd.DataFrame) -> list[str | None]:
    held, lost = battles.points > 0, battles.points < 1
    sources, targets = (
        np.append(battles.first[held], battles.second[lost]),
        np.append(battles.second[held], battles.first[lost]),
    )
    circles = connected_components(_graph(len(table), sources, targets), connection="strong")[1]
    sizes = pd.Series(np.bincount(circles)[circles])
    unbeaten, winless = (table["losses"] == 0) & (table["wins"] > 0), (table["wins"] == 0) & (table["losses"] > 0)
    by_part = sizes.groupby(table["component"])
    outside = pd.Series(circles) != circles[by_part.transform("idxmax")]
    marks = {
        "unbeaten": unbeaten,
        "winless": winless,
        "one-sided": outside & ~unbeaten & ~winless,
        "rarely seen": table["wins"] + table["losses"] + table["ties"] < _FEW_VOTES,
        "disconnected": table["component"] > 1,
    }
    return [", ".join(np.array(list(marks))[row]) or None for row in pd.DataFrame(marks).to_numpy()]


def _effects(fit: PairedFit, count: int, names: list[str], davidson: bool, prompts: int) -> pd.DataFrame:
    estimate, se = fit.estimates[count:], np.sqrt(np.max([one.diagonal()[count:] for one in fit.covariances], axis=0))
    law = stats.t(np.inf if fit.clustered is None else prompts - 1)
    table = pd.DataFrame(
        {"effect": pd.Series(names + ["tie"] * davidson, dtype=object), "estimate": estimate, "se": se}
    )
    table = table.assign(low=estimate - law.ppf(0.975) * se, high=estimate + law.ppf(0.975) * se)
    return table.assign(p_value=np.where(table["effect"] == "tie", np.nan, 2 * law.sf(np.abs(estimate / se))))


def _warnings(ratings: pd.DataFrame, effects: pd.DataFrame, prompts: int, fit: PairedFit) -> list[str]:
    biases = effects[~effects["controlled"] & (effects["p_value"] < 0.01)]["effect"]
    flagged, parts = ratings["flagged"].sum(), ratings["component"].max()
    conditions = {
        f"The models fall into {parts} groups that never met. Ranks and strengths hold within a group only.": parts > 1,
        f"{flagged} of the models are flagged: their ratings rest largely on the prior.": flagged,
        "The votes name too few prompts to cluster by, so the errors take every vote as independent.": fit.clustered
        is None,
        f"With {prompts} prompts, the clustered errors are rough.": fit.clustered is not None
        and prompts < _FEW_PROMPTS,
        f"The votes depend on {' and '.join(biases)}, which the ratings do not allow for. See the effects.": len(
            biases
        ),
        "The fit did not converge.": not fit.converged,
    }
    return [warning for warning, holds in conditions.items() if holds]
