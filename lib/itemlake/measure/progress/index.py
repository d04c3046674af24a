"""`capability_index`: one ability for models that met different benchmarks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import components
from itemlake.measure.core.labels import positions
from itemlake.measure.core.paired import Estimates
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.standings import places, standings_of_estimates
from itemlake.measure.core.tidy import require_columns, some_names
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.progress import epoch, facts, trends
from itemlake.measure.progress.anchors import anchored
from itemlake.measure.progress.engine import fit_totals, slope_errors, slopes_and_intercepts
from itemlake.measure.progress.index_errors import errors_of
from itemlake.measure.progress.index_predictions import Likeness, Predictions, predictions_of
from itemlake.measure.progress.totals import Benchmarks, benchmarks_in, table_of

LEAST_BENCHMARKS = 3
LEAST_MODELS = 5
# A benchmark's line takes two models, and a third shows how well it fits.
_LEAST_MODELS_A_BENCHMARK = 3
_MOST_CELLS = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class CapabilityIndex(Result):
    """Above a benchmark's chance floor, a score is σ(discrimination × (theta − difficulty)). Scores run from 0 to 1."""

    abilities: pd.DataFrame
    benchmarks: pd.DataFrame
    trend: pd.DataFrame
    # Every model on every benchmark, in the order of the two tables above.
    predictions: pd.DataFrame
    _shown: ClassVar = {
        "capability_index": "abilities",
        "index_benchmarks": "benchmarks",
        "index_trend": "trend",
        "index_predictions": "predictions",
    }

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The expected score of each row's model on its benchmark, which a table of totals names under `item`."""
        return self.predict_intervals(frame)["predicted"].to_numpy()

    def predict_intervals(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`predicted`, with the `low` and `high` that should hold 95% of such scores. It has the frame's index."""
        require_columns(frame, ["model"])
        known = self.benchmarks["benchmark"].to_numpy()
        names = frame["benchmark" if "benchmark" in frame or "item" not in frame else "item"].astype(str)
        if "item" in frame:
            names = names.where(names.isin(known), frame["item"].astype(str))
        rows = positions(frame, "model", self.abilities["model"].to_numpy())
        columns = positions(names.to_frame("benchmark"), "benchmark", known)
        return self.predictions.iloc[rows * len(known) + columns][["predicted", "low", "high"]].set_axis(frame.index)


@dataclass(frozen=True)
class _Estimates:
    """What either mode gives, on the index's scale."""

    theta: np.ndarray
    se: np.ndarray
    draws: np.ndarray
    is_anchor: np.ndarray
    # The models that the trend goes through.
    is_placed: np.ndarray
    difficulty: np.ndarray
    discrimination: np.ndarray
    predictions: Predictions
    diagnostics: dict[str, Any]


def capability_index(
    data: Benchmarks,
    models: pd.DataFrame | None = None,
    mode: str = "standard",
    *,
    anchors: Mapping[str, float] | None = None,
    chance: Mapping[str, float] | None = None,
    totals: Collection[str] | None = None,
    seed: int = 0,
) -> CapabilityIndex:
    """Put models on one scale by their scores on whichever benchmarks they ran.

    `data` is a tidy frame of several benchmarks, or a mapping from their names to frames or `Responses`. `totals` names
    those whose items are themselves benchmarks; by default their shape decides. `models` gives release dates, for the
    trend and the scale, and families, for the predictions. `anchors` gives two or more models their values, in place of
    the default scale. `chance` gives benchmarks the score that guessing earns.

    `mode="epoch"` follows Epoch AI's paper, which has no intervals, anchor models or chance floors.
    """
    if mode not in ("standard", "epoch"):
        raise BadInput(f"mode={mode!r} is not known. Choose standard or epoch.")
    warnings = Warnings()
    table = table_of(benchmarks_in(data, totals, warnings, needs_several=True))
    table = table[facts.are_finished(facts.described(models, table.index.to_numpy()), warnings)]
    table = linked_part(table, warnings)
    described = facts.described(models, table.index.to_numpy())
    years = facts.years_of(described)
    random = np.random.default_rng(seed)

    floors = _floors(table, chance if mode == "standard" else None, warnings)
    found = _as_epoch(table) if mode == "epoch" else _standard(table, floors, described, anchors, random, warnings)

    placed = np.where(found.is_placed, found.theta, np.nan)
    draws = np.where(found.is_placed, found.draws, np.nan)
    trend = trends.trend_table(years, placed, draws, facts.lineages_of(described), random)
    # A logistic curve is steepest at its middle, where a logit is a quarter of the scale.
    trend["points_per_year"] = 25 * np.median(found.discrimination) * trend["per_year"]
    if not found.diagnostics["converged"]:
        warnings.add("The fit had not settled.")
    diagnostics = Diagnostics(
        **found.diagnostics,
        mode=mode,
        n_models=len(table),
        n_benchmarks=table.shape[1],
        coverage=table.notna().to_numpy().mean(),
        warnings=warnings,
    )
    abilities = _abilities(table, found, years).assign(on_frontier=trends.on_frontier(years, placed))
    return CapabilityIndex(diagnostics, abilities, _benchmarks(table, found, floors), trend, _cells(table, found))


def linked_part(table: pd.DataFrame, warnings: Warnings) -> pd.DataFrame:
    """The largest set of models and benchmarks that chains of scores join."""
    if table.size > _MOST_CELLS:
        raise InsufficientData(f"An index takes at most {_MOST_CELLS:,} cells, models times benchmarks.")
    is_kept = table.count() >= _LEAST_MODELS_A_BENCHMARK
    if not is_kept.all():
        warnings.add(f"Left out, with under three models: {some_names(table.columns[~is_kept])}.")
    linked = table.loc[:, is_kept].dropna(how="all")
    if linked.size:
        model_parts, benchmark_parts = components(Responses.from_matrix(linked.to_numpy()))
        linked = linked.loc[model_parts == 1, benchmark_parts == 1]
    n_linking = (linked.count(axis=1) > 1).sum()
    if linked.shape[1] < LEAST_BENCHMARKS or n_linking < LEAST_MODELS:
        raise InsufficientData(
            f"An index needs {LEAST_BENCHMARKS} benchmarks that share models, and {LEAST_MODELS} models that ran more "
            f"than one. These data have {linked.shape[1]} and {n_linking}."
        )
    if len(linked) < len(table):
        apart = some_names(table.index.difference(linked.index))
        warnings.add(f"Left out, since no benchmark links them to the rest: {apart}.")
    return linked


def _floors(table: pd.DataFrame, chance: Mapping[str, float] | None, warnings: Warnings) -> np.ndarray:
    stated = pd.Series({} if chance is None else chance, dtype=object)
    floors = pd.to_numeric(stated, errors="coerce")
    if not floors.between(0, 1, inclusive="left").all():
        raise BadInput("chance should give each benchmark a number from 0 to below 1, such as 0.25 for four options.")
    unknown = stated.index.difference(table.columns)
    if len(unknown):
        warnings.add(f"A chance floor is given for a benchmark that the index does not have: {some_names(unknown)}.")
    return floors.reindex(table.columns).fillna(0).to_numpy(dtype=float)


def _standard(
    table: pd.DataFrame,
    floors: np.ndarray,
    models: pd.DataFrame,
    anchors: Mapping[str, float] | None,
    random: np.random.Generator,
    warnings: Warnings,
) -> _Estimates:
    scores = ((table.to_numpy() - floors) / (1 - floors)).clip(0, 1)
    fitted = fit_totals(scores)
    years = facts.years_of(models)
    scale = anchored(fitted, table.index.to_numpy(), years, anchors, warnings)
    errors = errors_of(fitted, scores)
    families = pd.factorize(models["family"])[0] if "family" in models else np.full(len(models), -1)
    above_floors = predictions_of(fitted, scores, Likeness(families, years), random)
    slopes, intercepts = slopes_and_intercepts(fitted)
    # A difficulty is a ratio, and could be anything if its slope could be 0.
    is_flat = slopes <= Z95 * slope_errors(fitted)
    if is_flat.any():
        flat = some_names(table.columns[is_flat])
        warnings.add(f"No difficulty is given where stronger models do not clearly do better: {flat}.")
    return _Estimates(
        theta=scale.on_index(fitted.theta),
        se=scale.unit * errors.se,
        draws=scale.on_index(fitted.theta + errors.draws(trends.REPLICATES, random)),
        is_anchor=scale.is_anchor,
        # The value of a model with one score is half the prior's.
        is_placed=table.count(axis=1).to_numpy() > 1,
        difficulty=np.where(is_flat, np.nan, scale.on_index(-intercepts / slopes)),
        discrimination=slopes / scale.unit,
        predictions=_from_floors(above_floors, floors),
        diagnostics={
            "converged": fitted.solution.converged,
            "scale": scale.description,
            "holdout_squared_error": above_floors.squared_error,
            "holdout_squared_error_of_curves": above_floors.squared_error_of_curves,
        },
    )


def _from_floors(above: Predictions, floors: np.ndarray) -> Predictions:
    def lifted(shares: np.ndarray) -> np.ndarray:
        return floors + (1 - floors) * shares

    # A score can fall below chance, and the fit has seen any such as lying on the floor.
    low = np.where(above.low > 0, lifted(above.low), 0)
    return replace(above, expected=lifted(above.expected), low=low, high=lifted(above.high))


def _as_epoch(table: pd.DataFrame) -> _Estimates:
    anchor = epoch.ANCHOR if epoch.ANCHOR in table else table.count().idxmax()
    fitted = epoch.fit_as_epoch(table.to_numpy(), list(table.columns).index(anchor))
    unknown = np.full(table.shape, np.nan)
    return _Estimates(
        theta=fitted.capabilities,
        se=unknown[:, 0],
        draws=np.tile(fitted.capabilities, (trends.REPLICATES, 1)),
        is_anchor=np.zeros(len(table), dtype=bool),
        is_placed=np.ones(len(table), dtype=bool),
        difficulty=fitted.difficulties,
        discrimination=fitted.slopes,
        predictions=Predictions(fitted.predict_matrix(), unknown, unknown),
        diagnostics={"converged": fitted.converged, "scale": f"{anchor} has difficulty 0 and discrimination 1"},
    )


def _abilities(table: pd.DataFrame, found: _Estimates, years: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "model": table.index,
            "theta": found.theta,
            "se": found.se,
            "low": found.theta - Z95 * found.se,
            "high": found.theta + Z95 * found.se,
            "rank": places(found.theta, found.theta),
            "tied_with_leader": _tied_with_leader(found),
            "n_benchmarks": table.count(axis=1).to_numpy(),
            "date": facts.as_dates(years),
            "is_anchor": found.is_anchor,
            "scale": found.diagnostics["scale"],
        }
    )


def _tied_with_leader(found: _Estimates) -> np.ndarray | None:
    if np.isnan(found.se).all():
        return None
    estimates = Estimates(found.theta, found.se**2)
    return standings_of_estimates(np.arange(len(found.theta)), [estimates])["tied_with_leader"].to_numpy()


def _benchmarks(table: pd.DataFrame, found: _Estimates, floors: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "benchmark": table.columns,
            "difficulty": found.difficulty,
            "discrimination": found.discrimination,
            "chance": floors,
            "n_models": table.count().to_numpy(),
            "best_score": table.max().to_numpy(),
        }
    )


def _cells(table: pd.DataFrame, found: _Estimates) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "model": np.repeat(table.index, table.shape[1]),
            "benchmark": np.tile(table.columns, len(table)),
            "observed": table.to_numpy().ravel(),
            "predicted": found.predictions.expected.ravel(),
            "low": found.predictions.low.ravel(),
            "high": found.predictions.high.ravel(),
        }
    )
