"""`adjust_scores`: what each model would average on the whole benchmark."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from scipy import stats
from scipy.special import expit

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import components, describe_parts
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import aligned
from itemlake.measure.core.responses import MOST_DENSE_CELLS, Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.text import TFIDF
from itemlake.measure.irt import selection
from itemlake.measure.irt.families import logit_variance, logits
from itemlake.measure.irt.fitting import Fit, fit
from itemlake.measure.missingness import estimators, verdict
from itemlake.measure.missingness.features import Features, describe
from itemlake.measure.missingness.propensity import Propensity, area_under_curve
from itemlake.measure.prediction import Outcome, best_outcome

_FOLDS = 5
_PROPENSITY_FLOOR = 0.05
# With fewer effective items, weighting a handful of residuals adds more error than it removes.
_LEAST_EFFECTIVE_ITEMS = 10
_MOST_UNSUPPORTED = 0.1
_MOST_DRIVERS = 20
_IN_SCORE_UNITS = ("naive", "ipw", "irt", "dr")
_INTERVALS = (("low", "high"), ("sensitivity_low", "sensitivity_high"), ("worst_low", "worst_high"))


@dataclass(frozen=True, eq=False, repr=False)
class AdjustedScores(Result):
    scores: pd.DataFrame
    drivers: pd.DataFrame
    verdict: pd.DataFrame
    _shown: ClassVar = {"adjusted_scores": "scores", "score_verdicts": "verdict"}


@falls_back_to_cpu
def adjust_scores(
    data: pd.DataFrame | Responses,
    models: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
    *,
    text_model: str = TFIDF,
    outcome: str = "irt",
    sensitivity: float = 1.0,
    seed: int = 0,
    device: str | None = None,
) -> AdjustedScores:
    """Naive, inverse-propensity, IRT and doubly robust means over all the items that any model met.

    Every column of `models` and `items` may explain which cells are missing. `text_model` is "tfidf" or the name of a
    sentence-transformers model. The sensitivity band shifts the missing cells' logits by ±`sensitivity`.
    `outcome` is "irt", or "best" for the predictor that `fit_predictor` would choose.
    """
    if not 0 <= sensitivity < np.inf:
        raise BadInput("sensitivity is a shift in logits, of 0 or more.")
    if outcome not in ("irt", "best"):
        raise BadInput(f"outcome={outcome!r} is not known. Choose irt or best.")
    everything, where = as_responses(data), resolve_device(device)
    if everything.shape[0] * everything.shape[1] > MOST_DENSE_CELLS and not everything.is_complete:
        raise InsufficientData(
            f"Adjusting scores takes at most {MOST_DENSE_CELLS:,} cells, models times items, observed or not."
        )
    margins, (parts, item_parts) = everything.margins, components(everything)
    rows, columns = (parts == 1) & (margins.model_counts > 0), (item_parts == 1) & (margins.item_counts > 0)
    responses = everything if rows.all() and columns.all() else everything.select(rows, columns)

    facts: dict[str, Any] = {"converged": True, "coverage": responses.coverage, "warnings": []}
    if responses.is_complete:
        scores, judged = _complete(responses), dict(verdict.COMPLETE)
        drivers = pd.DataFrame(columns=["model_attribute", "item_attribute", "logit_sd"])
    else:
        tables = aligned(models, "model", responses.models), aligned(items, "item", responses.items)
        scores, drivers, judged = _adjusted(responses, *tables, text_model, outcome, sensitivity, seed, where, facts)
    scores = _for_everyone(scores, everything, rows)
    if parts.max() > 1:
        reason = describe_parts(everything.models, parts) + " Only part 1 is adjusted, on its own items."
        judged |= {"verdict": "disconnected", "reason": reason}
        facts["warnings"].append(reason)
    extrapolated = int(scores["extrapolated"].sum())
    if extrapolated:
        facts["warnings"].append(
            f"{extrapolated:,} of {len(scores):,} scores are extrapolated: they rest on the item response model, "
            "because those models met few items, or none like some that they missed."
        )
    diagnostics = Diagnostics(**facts, verdict=judged["verdict"], n_models=len(scores), extrapolated=extrapolated)
    return AdjustedScores(diagnostics, scores, drivers, pd.DataFrame([judged]))


def _complete(responses: Responses) -> pd.DataFrame:
    columns = dict.fromkeys([*_IN_SCORE_UNITS, *(end for ends in _INTERVALS for end in ends)], responses.model_means)
    constants = {"dr_se": 0.0, "exposure_bias": 0.0, "unsupported": 0.0, "extrapolated": False}
    return pd.DataFrame(columns | constants | {"effective_items": float(responses.shape[1])})


def _adjusted(
    responses: Responses,
    models: pd.DataFrame,
    items: pd.DataFrame,
    text_model: str,
    outcome: str,
    sensitivity: float,
    seed: int,
    device: torch.device,
    facts: dict[str, Any],
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """Adds its diagnostics to `facts`."""
    model, _, _ = selection.choose(responses, True, None, seed, device, richest="2pl")
    whole = fit(responses, model, device)
    features = describe(models), describe(items, text_model, seed)
    kind, predict = (
        best_outcome(responses, items, text_model, seed, device) if outcome == "best" else (model.kind, None)
    )
    held_out, propensity, drivers, misfit = _cross_fitted(whole, predict, *features, seed, device)
    scores = responses.matrix().astype(np.float64)
    predicted = whole.predict_matrix() if predict is None else predict(np.zeros(responses.shape, dtype=bool))
    missing = np.isnan(scores)

    # In a thin matrix every propensity is small, so the floor follows each model's coverage down.
    floor = np.minimum(_PROPENSITY_FLOOR, (~missing).mean(1, keepdims=True) / 5)
    weighted = estimators.doubly_robust(scores, held_out, np.maximum(propensity, floor))
    blocks = pd.factorize(items["subtask"])[0] + 1 if "subtask" in items else np.zeros(responses.shape[1], dtype=int)
    membership = np.eye(blocks.max() + 1, dtype=np.float32)[blocks]
    # A whole subtask that a model never met is beyond its data, unless the subtask is small enough to miss by luck.
    absent = ((~missing @ membership == 0) & (membership.sum(0) * (~missing).mean(1, keepdims=True) > 5))[:, blocks]
    unsupported = missing & ((propensity < floor) | absent)
    few = (weighted.effective_items < _LEAST_EFFECTIVE_ITEMS) & missing.any(1)
    by_model = np.where(few[:, None], missing, unsupported)

    irt = np.where(missing, predicted, scores).mean(1)
    leaning = estimators.block_variance(scores - held_out, blocks)
    variance = np.where(few, 0, weighted.dr_variance) + max(1.0, misfit) * _model_variance(whole, by_model)
    variance += leaning * ((by_model @ membership) ** 2).sum(1) / responses.shape[1] ** 2
    worst_low, worst_high = (np.where(missing, end, scores).mean(1) for end in (0, 1))
    dr = np.where(few, irt, weighted.dr).clip(worst_low, worst_high)
    margin = np.sqrt(variance) * stats.t.ppf(0.975, np.maximum(weighted.effective_items, _LEAST_EFFECTIVE_ITEMS) - 1)
    ends = {"low": dr - margin, "high": dr + margin}
    ends["sensitivity_low"] = ends["low"] + estimators.shifted_by(-sensitivity, scores, predicted)
    ends["sensitivity_high"] = ends["high"] + estimators.shifted_by(sensitivity, scores, predicted)
    judged, exposure = verdict.judge(whole, predicted, seed)
    table = pd.DataFrame(
        {
            "naive": responses.model_means,
            "ipw": weighted.ipw,
            "irt": irt,
            "dr": dr,
            "dr_se": np.sqrt(variance),
            **{name: end.clip(worst_low, worst_high) for name, end in ends.items()},
            "worst_low": worst_low,
            "worst_high": worst_high,
            "exposure_bias": exposure,
            "effective_items": weighted.effective_items,
            "unsupported": unsupported.mean(1),
            "extrapolated": few | (unsupported.mean(1) > _MOST_UNSUPPORTED),
        }
    )
    facts |= {
        "converged": whole.solution.converged,
        "outcome_model": kind,
        "outcome_rmse": float(np.sqrt(np.nanmean((scores - held_out) ** 2))) * responses.scale.width,
        "outcome_error_ratio": misfit,
        "propensity_auc": area_under_curve(~missing, propensity),
        "median_effective_items": np.median(weighted.effective_items),
    }
    return table, drivers, judged


def _cross_fitted(
    whole: Fit, predict: Outcome | None, models: Features, items: Features, seed: int, device: torch.device
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame, float]:
    """Each cell's prediction and propensity, from fits that saw neither its score nor whether it has one.

    Then what drives the propensity, and the ratio of the predictions' squared errors to what the model expects.
    """
    responses = whole.responses
    observed = ~np.isnan(responses.matrix())
    folds = np.random.default_rng(seed).integers(_FOLDS, size=responses.shape, dtype=np.int8)
    predicted, propensity = np.zeros((2, *responses.shape))
    penalty, expected_error = None, 0.0
    for fold in range(_FOLDS):
        hidden = folds == fold
        training = responses.without(hidden if responses.index is None else hidden[responses.index])
        outcome = fit(training, whole.model, device, whole, tolerance=0.2)
        expected = outcome.predict_matrix() if predict is None else predict(hidden)
        expected_error += outcome.expected_squared_error(*np.nonzero(hidden & observed)).sum()
        # Strong models meeting hard items is the commonest pattern, whether or not any metadata shows it.
        chance = Propensity(
            observed, models.adding("ability", expected.mean(1)), items.adding("difficulty", -expected.mean(0)), device
        )
        penalty = penalty or chance.choose_penalty(~hidden)
        predicted[hidden], propensity[hidden] = expected[hidden], expit(chance.fit(~hidden, penalty)[hidden])
    misfit = float(np.nansum((responses.matrix() - predicted) ** 2) / expected_error)
    return predicted, propensity, chance.drivers().head(_MOST_DRIVERS), misfit


def _model_variance(result: Fit, cells: np.ndarray) -> np.ndarray:
    """Of the part of each mean that is predicted for `cells`: errors of ability and items, and cells' noise."""
    parameters, posterior, family = result.solution.parameters, result.solution.posterior, result.solution.family
    logit, weights = logits(parameters, posterior.grid.nodes), posterior.weights.cpu().numpy()
    error = logit_variance(result.solution.covariance, posterior.grid.nodes).sqrt()
    from_item = (family.mean(parameters, logit + error) - family.mean(parameters, logit - error)) ** 2 / 4
    curves = family.mean(parameters, logit), family.variance(parameters, logit) + from_item
    totals, noise = (cells @ curve.cpu().numpy() for curve in curves)
    spread = (weights * totals**2).sum(1) - (weights * totals).sum(1) ** 2
    return np.maximum(spread + (weights * noise).sum(1), 0) / cells.shape[1] ** 2


def _for_everyone(scores: pd.DataFrame, responses: Responses, adjusted: np.ndarray) -> pd.DataFrame:
    """A row for every model, on the metric's own scale. One that could not be adjusted keeps its plain mean alone."""
    scale = responses.scale
    scores = scores.set_axis(np.flatnonzero(adjusted)).reindex(range(len(adjusted)))
    scores["naive"] = responses.model_means
    scores["extrapolated"] = scores["extrapolated"].eq(True)
    for name in _IN_SCORE_UNITS:
        scores[name] = scale.from_unit(scores[name])
    for low, high in _INTERVALS:
        scores[low], scores[high] = scale.interval(scores[low], scores[high])
    scores["dr_se"] *= scale.width
    scores["exposure_bias"] *= scale.from_unit(1) - scale.from_unit(0)
    coverage = responses.margins.model_counts / responses.shape[1]
    return pd.DataFrame({"model": responses.models, "coverage": coverage}).join(scores)
