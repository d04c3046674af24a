"""`explain_ability`: how much of a score is the LLM, how much the scaffold, and so on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.labels import aligned, items_in
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.standings import members_of
from itemlake.measure.core.tidy import require_columns, some_names
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.irt import reports
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.progress import facts
from itemlake.measure.progress.attributes import Design, Factor
from itemlake.measure.progress.engine import ScoreCurve, fit_items, whole_scores
from itemlake.measure.progress.features import feature_effects
from itemlake.measure.progress.shrinkage import Problem, Shrunk, left_out, shrunk

COMBINATION = "combination"
_EACH_MODEL = "model"
_LEAST_MODELS = 4
_EFFECT_COLUMNS = [
    *("factor", "level", "effect", "low", "high", "points", "points_low", "points_high", "n_models", "component"),
]


@dataclass(frozen=True)
class _Regression:
    design: Design
    problem: Problem
    fitted: Shrunk
    curve: ScoreCurve

    def points(self, factor: Factor, shifts: np.ndarray) -> np.ndarray:
        """What each shift of ability adds to these models' mean score, in place of the level that each has."""
        places = self.design.places_of(factor)
        own = self.problem.design[:, places] @ self.fitted.effects[places] if factor.standard is None else 0
        base = self.problem.abilities - own
        return 100 * (self.curve.at(base[:, None] + shifts).mean(0) - self.curve.at(base).mean())


@dataclass(frozen=True, eq=False, repr=False)
class ExplainedAbility(Result):
    """An `effect` is on the scale of a calibration's abilities. `points` are hundredths of the metric's scale."""

    effects: pd.DataFrame
    factors: pd.DataFrame
    held_out: pd.DataFrame
    features: pd.DataFrame
    _regression: _Regression = field(compare=False)
    _shown: ClassVar = {
        "ability_effects": "effects",
        "ability_factors": "factors",
        "ability_held_out": "held_out",
        "feature_effects": "features",
    }

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The expected score, from 0 to 1, of a model with each row's attributes. A new level is an average one."""
        regression = self._regression
        return regression.curve.at(regression.design.matrix(frame) @ regression.fitted.effects)


def explain_ability(
    data: pd.DataFrame | Responses,
    models: pd.DataFrame,
    factors: Sequence[str] | str,
    *,
    items: pd.DataFrame | None = None,
    features: Sequence[str] | str = (),
) -> ExplainedAbility:
    """Split ability by the `factors`, which are columns of `models` such as llm and scaffold.

    A level's effect is against the average of the levels that it can be compared with. Each combination is also
    predicted from the others, beside the mean of its most telling factor's level.

    `features` are columns of `items`, such as a language. Each level of each factor is then tested for doing better on
    some of them than its ability predicts. The factor `model` tests each model by itself.
    """
    factors = list(dict.fromkeys([factors] if isinstance(factors, str) else factors))
    features = list(dict.fromkeys([features] if isinstance(features, str) else features))
    if not factors:
        raise BadInput("factors should name a column of the models, such as ['llm', 'scaffold'].")
    require_columns(models, ["model", *factors], "The models")
    responses = as_responses(data).dense("Splitting ability", _LEAST_MODELS, least_items=2)
    warnings = Warnings(responses.cautions)
    responses, groups = _with_attributes(facts.finished_models(responses, models, warnings), models, factors, warnings)
    require_connected(responses)

    fitted = fit_items(responses)
    attributes = groups.drop(columns=_EACH_MODEL, errors="ignore")
    regression = _regressed(fitted, attributes)
    effects = _effects(regression, fitted, warnings)
    spreads = _spreads(regression, effects)
    held_out = _held_out(regression, attributes, spreads, whole_scores(responses))

    described = aligned(items_in(data, items) if features else None, "item", responses.items)
    require_columns(described, features, "The items")
    slopes = [factor.name for factor in regression.design.factors if factor.standard]
    by_feature = feature_effects(responses, groups.drop(columns=slopes), described[features])
    diagnostics = Diagnostics(
        converged=fitted.solution.converged and regression.fitted.converged,
        n_models=len(groups),
        n_held_out=len(held_out),
        held_out_error=np.sqrt(((held_out["predicted"] - held_out["score"]) ** 2).mean()),
        held_out_error_of_mean=np.sqrt(((held_out["mean_of_level"] - held_out["score"]) ** 2).mean()),
        warnings=warnings,
    )
    return ExplainedAbility(diagnostics, effects, spreads, held_out, by_feature, regression)


def _with_attributes(
    responses: Responses, models: pd.DataFrame, factors: list[str], warnings: Warnings
) -> tuple[Responses, pd.DataFrame]:
    groups = facts.described(models, responses.models).assign(model=responses.models)[factors]
    is_described = groups.notna().all(axis=1).to_numpy()
    if not is_described.all():
        warnings.add(
            f"Left out, since they lack {' or '.join(factors)}: {some_names(responses.models[~is_described])}."
        )
    groups = groups[is_described]
    is_varied = groups.nunique() > 1
    if len(groups) < _LEAST_MODELS or not is_varied.any():
        raise InsufficientData(
            f"Splitting ability needs {_LEAST_MODELS} models that have, and differ in, {' and '.join(factors)}."
        )
    if not is_varied.all():
        warnings.add(f"All the models have the same {' and '.join(groups.columns[~is_varied])}.")
    return responses.select(is_described).dense("Splitting ability", _LEAST_MODELS, 2), groups.loc[:, is_varied]


def _regressed(fitted: Fit, attributes: pd.DataFrame) -> _Regression:
    # The engine has drawn each ability towards the mean. That is undone, since the regression does its own.
    variance = fitted.theta_variance.numpy().clip(max=0.9)
    design = Design.of(attributes)
    problem = Problem(
        fitted.theta / (1 - variance), variance / (1 - variance), design.matrix(attributes), design.factor_of
    )
    return _Regression(design, problem, shrunk(problem), ScoreCurve.of(fitted))


def _effects(regression: _Regression, fitted: Fit, warnings: Warnings) -> pd.DataFrame:
    unit = reports.unit(fitted)
    tables = []
    for factor in regression.design.factors:
        contrasts, parts = regression.design.contrasts(factor, regression.problem.design)
        effects = contrasts @ regression.fitted.effects
        variance = ((contrasts @ regression.fitted.covariance) * contrasts).sum(1)
        reach = Z95 * np.sqrt(variance + _shared_item_variance(regression, fitted, contrasts))
        ends = np.array([effects, effects - reach, effects + reach])
        counts = (regression.problem.design[:, regression.design.places_of(factor)] != 0).sum(0)
        points = [regression.points(factor, shifts) for shifts in ends]
        columns = [factor.name, factor.levels, *(unit * ends), *points, counts, parts]
        tables.append(pd.DataFrame(dict(zip(_EFFECT_COLUMNS, columns, strict=True))))
        if np.isnan(effects).any():
            confounded = some_names(np.array(factor.levels)[np.isnan(effects)])
            warnings.add(
                f"No effect is given for the {factor.name} {confounded}: it cannot be told from the other factors. "
                f"Run it and another {factor.name} with all else the same."
            )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_EFFECT_COLUMNS)


def _shared_item_variance(regression: _Regression, fitted: Fit, contrasts: np.ndarray) -> np.ndarray:
    """Models of one level are lucky on the same items, so their errors do not average out as independent ones would."""
    responses = fitted.responses
    sensitivity = responses.margins.model_counts * regression.curve.slope_at(fitted.theta).clip(1e-3)
    pulls = np.nan_to_num(responses.matrix() - fitted.predict_matrix()) / sensitivity[:, None]
    influence = contrasts @ regression.fitted.influence
    return (((influence @ pulls) ** 2).sum(1) - influence**2 @ (pulls**2).sum(1)).clip(0)


def _spreads(regression: _Regression, effects: pd.DataFrame) -> pd.DataFrame:
    """A factor none of whose levels can be compared has no share of its own."""
    factors = regression.design.shrunk_factors
    names = [*(factor.name for factor in factors), COMBINATION]
    sds = regression.fitted.sds
    points_a_unit = 100 * regression.curve.slope_at(regression.problem.abilities).mean()
    table = pd.DataFrame({"factor": names, "sd_points": points_a_unit * sds, "share": sds**2 / (sds**2).sum()})
    is_told_apart = table["factor"].isin([*effects.dropna(subset="effect")["factor"], COMBINATION])
    table.loc[~is_told_apart, ["sd_points", "share"]] = np.nan
    return table.assign(n_levels=[*(len(factor.levels) for factor in factors), None])


def _held_out(
    regression: _Regression, attributes: pd.DataFrame, spreads: pd.DataFrame, scores: np.ndarray
) -> pd.DataFrame:
    """Each combination whose levels all occur in others too, predicted without it."""
    columns = ["model", "score", "predicted", "low", "high", "mean_of", "mean_of_level"]
    shares = spreads.set_index("factor")["share"].drop(COMBINATION).dropna()
    if shares.empty or attributes.shape[1] < 2:
        return pd.DataFrame(columns=columns).astype(dict.fromkeys(["score", "predicted", "mean_of_level"], float))
    problem = regression.problem
    main = attributes[shares.idxmax()].astype(str).to_numpy()
    has_level = problem.design[:, problem.factor_of >= 0]
    rows = []
    for members in members_of(attributes.astype(str).groupby(list(attributes)).ngroup().to_numpy()):
        if (has_level[members].sum(0) == has_level.sum(0)).any():
            continue
        expected, sd = left_out(problem, regression.fitted, members)
        ends = regression.curve.at(np.array([expected, expected - Z95 * sd, expected + Z95 * sd]))
        peers = np.setdiff1d(np.flatnonzero(main == main[members[0]]), members)
        for member, own in zip(members, ends.T, strict=True):
            rows.append([attributes.index[member], scores[member], *own, shares.idxmax(), scores[peers].mean()])
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(["score", "predicted", "mean_of_level"], float))
