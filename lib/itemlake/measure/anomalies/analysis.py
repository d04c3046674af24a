"""`person_fit`: models whose pattern of right and wrong is odd, and successes that are hard to believe."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy import stats
from scipy.special import expit, logit

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.irt import em
from itemlake.measure.irt.families import flattening, logit_variance
from itemlake.measure.irt.fitting import Fit, Model, fit

_LEAST_MODELS, _LEAST_ITEMS, _FOLDS = 10, 20, 10
_CUT_OFF = 3.0
# The side of each statistic on which odd patterns lie.
_DIRECTIONS = {"lz_star": -1, "ht": -1, "u3": 1}
_UNLIKELY, _MOST_CELLS = 0.05, 10_000


@dataclass(frozen=True, eq=False, repr=False)
class PersonFit(Result):
    """For triage. An honest model with an unusual skill profile looks the same as one that holds back."""

    models: pd.DataFrame
    cells: pd.DataFrame
    items: pd.DataFrame
    _shown: ClassVar = {"person_fit": "models"}


@falls_back_to_cpu
def person_fit(
    data: pd.DataFrame | Responses, *, baseline: Collection[str] | None = None, seed: int = 0, device: str | None = None
) -> PersonFit:
    """lz*, HT and U3, each model being judged on items calibrated without it.

    `baseline` names trusted models, which then alone set the items and the cut-off. By default all do.
    """
    responses = replace(as_responses(data), answers=None).dense("Person fit", _LEAST_MODELS, _LEAST_ITEMS)
    if not responses.is_right_or_wrong:
        raise InsufficientData("Person fit needs right/wrong scores.")
    require_connected(responses)
    trusted = _trusted(responses.models, baseline)
    scores = responses.scores.astype(np.float64, copy=False)
    chance, lz_star, u3, filled = _cross_fitted(responses, trusted, seed, resolve_device(device))
    table = pd.DataFrame({"model": responses.models, "lz_star": lz_star, "ht": _ht(scores, filled, trusted), "u3": u3})
    table[["lz_star", "ht", "u3"]] = table[["lz_star", "ht", "u3"]].where(
        pd.Series(responses.margins.model_counts >= _LEAST_ITEMS), axis=0
    )
    level = filled.mean(1)
    oddities = pd.DataFrame(
        {name: sign * _beside_peers(table[name].to_numpy(), level, trusted) for name, sign in _DIRECTIONS.items()}
    )
    table["oddity"] = _beside_peers(oddities.mean(axis=1).to_numpy(), np.zeros(len(level)), trusted)
    table["flagged"] = table["oddity"] > _CUT_OFF

    unlikely = (chance < _UNLIKELY) & ~np.isnan(scores)
    surprising = unlikely & (scores > 0.5)
    table["surprises"], table["expected_surprises"] = surprising.sum(1), (chance * unlikely).sum(1)
    residuals = (scores - chance) / np.sqrt(chance * (1 - chance) + 1e-6)
    rows, columns = np.nonzero(surprising)
    cells = pd.DataFrame({"model": responses.models[rows], "item": responses.items[columns]})
    cells = cells.assign(expected=chance[rows, columns], surprise=residuals[rows, columns])
    top = np.nanargmax(residuals, axis=0)
    items = pd.DataFrame(
        {"item": responses.items, "surprise": np.nanmax(residuals, axis=0), "model": responses.models[top]}
    )
    diagnostics = Diagnostics(
        converged=True,
        n_models=len(table),
        models_flagged=table["flagged"].sum(),
        flagged_by_chance=table["oddity"].count() * stats.t.sf(_CUT_OFF, trusted.sum() // 3),
        surprises=len(cells),
        surprises_by_chance=table["expected_surprises"].sum(),
        warnings=responses.cautions,
    )
    return PersonFit(diagnostics, table, cells.nlargest(_MOST_CELLS, "surprise").reset_index(drop=True), items)


def _trusted(models: np.ndarray, baseline: Collection[str] | None) -> np.ndarray:
    names = models if baseline is None else [str(name) for name in baseline]
    if unknown := sorted(set(names) - set(models)):
        raise BadInput(f"The baseline model {unknown[0]!r} is not in the data.")
    if len(set(names)) < _LEAST_MODELS:
        raise InsufficientData(f"Person fit needs {_LEAST_MODELS} baseline models.")
    return np.isin(models, names)


def _cross_fitted(
    responses: Responses, trusted: np.ndarray, seed: int, device: torch.device
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's chance, each model's lz* and U3, and the scores with their gaps filled."""
    scores = responses.scores
    whole = fit(responses.select(trusted), Model("2pl"), device, tolerance=0.3, max_passes=60)
    # The others are in no calibration, so one fold serves them all.
    folds = np.where(trusted, np.random.default_rng(seed).permutation(trusted.sum())[trusted.cumsum() - 1] % _FOLDS, -1)
    chance, (lz, u3) = np.zeros(scores.shape), np.zeros((2, len(scores)))
    for fold in np.unique(folds):
        judged, others = folds == fold, responses.select(trusted & (folds != fold))
        frozen = fit(others, whole.model, device, whole, tolerance=0.5, max_passes=20)
        own = responses.select(judged)
        theta, slopes, logits = _placed(frozen, own)
        weights = frozen.model.weights(own.attempts)
        chance[judged], lz[judged] = expit(logits), lz_star(own.scores, theta, slopes, logits, weights)
        rates = (others.margins.item_sums + 0.5) / (others.margins.item_counts + 1)
        u3[judged] = _u3(own.scores, logit(rates))
    return chance, lz, u3, np.where(np.isnan(scores), chance, scores)


def _placed(frozen: Fit, responses: Responses) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Abilities, then slopes and logits drawn in for the items' own errors."""
    parameters = frozen.solution.parameters
    family = frozen.model.family(responses, parameters.device).averaged_like(frozen.solution.family)
    theta = em.posterior_of(family, parameters).mean
    shrink = flattening(logit_variance(frozen.solution.covariance, theta)).T
    slopes, logits = shrink * parameters[:, 0], shrink * (theta[:, None] * parameters[:, 0] + parameters[:, 1])
    return theta.cpu().numpy(), slopes.cpu().numpy(), logits.cpu().numpy()


def lz_star(
    scores: np.ndarray, theta: np.ndarray, slopes: np.ndarray, logits: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Snijders's correction for an ability estimated under a N(0, 1) prior."""
    chance, counts = expit(logits), np.nan_to_num(~np.isnan(scores) * (1.0 if weights is None else weights))
    variance = counts * chance * (1 - chance)
    lean = (slopes * variance * logits).sum(1) / (slopes**2 * variance).sum(1)
    spread = np.sqrt(((logits - lean[:, None] * slopes) ** 2 * variance).sum(1))
    return ((counts * np.nan_to_num(scores - chance) * logits).sum(1) - lean * theta) / np.where(
        spread > 0, spread, np.nan
    )


def _u3(scores: np.ndarray, ease: np.ndarray) -> np.ndarray:
    order = np.argsort(-ease)
    scores, ease = scores[:, order], ease[order]
    seen, totals = ~np.isnan(scores), np.nansum(scores, axis=1, keepdims=True)
    before = seen.cumsum(1) - seen
    best, worst = (
        ((totals - ahead).clip(0, 1) * seen) @ ease for ahead in (before, seen.sum(1, keepdims=True) - before - 1)
    )
    return (best - np.nan_to_num(scores) @ ease) / np.where(best - worst > 1e-9, best - worst, np.nan)


def _ht(scores: np.ndarray, filled: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """On the items that each model met. The others' gaps are filled."""
    seen, own = ~np.isnan(scores), np.nanmean(scores, axis=1)
    others = filled[trusted].sum(0) - filled * trusted[:, None]
    covariance, largest = np.nanmean((scores - own[:, None]) * others, axis=1), np.zeros(len(own))
    for rows in np.array_split(np.arange(len(own)), 1 + len(own) // 500):
        theirs = filled.mean(1) if seen.all() else seen[rows] @ filled.T / seen[rows].sum(1, keepdims=True)
        largest[rows] = (np.minimum(own[rows, None], theirs) - own[rows, None] * theirs) @ trusted
    largest -= trusted * own * (1 - own)
    return covariance / np.where(largest > 1e-9, largest, np.nan)


def _beside_peers(values: np.ndarray, level: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Robust z-scores about the trusted models' trend in `level`. Real models all misfit, so no fixed cut-off works."""
    known = trusted & ~np.isnan(values)
    if known.sum() < _LEAST_MODELS // 2:
        return np.full(len(values), np.nan)
    some = np.flatnonzero(known)[:: 1 + known.sum() // 1000]
    slope = stats.theilslopes(values[some], level[some]).slope if np.ptp(level[some]) else 0
    residuals = values - slope * level
    spread = stats.median_abs_deviation(residuals[known], scale="normal")
    return (residuals - np.median(residuals[known])) / (spread or np.nan)
