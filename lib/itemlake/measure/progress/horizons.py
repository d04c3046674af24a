"""`time_horizons`: how long a person needs for the tasks that a model solves half of the time."""

from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import logit

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.labels import aligned, subtasks_of
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.standings import members_of
from itemlake.measure.core.tidy import require_columns
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.progress import facts, trends
from itemlake.measure.progress.engine import fit_items
from itemlake.measure.progress.time_curves import Binned, Curves, SlopePrior, fit_curves

MINUTES = "human_minutes"
_LEAST_TIMED = 10
# With fewer subtasks than this, resampling them would say little, and only the items are resampled.
_LEAST_SUBTASKS = 5
_METR_PRIOR = SlopePrior(mean=0.0, precision=0.1)
_VAGUE_PRIOR = SlopePrior(mean=0.0, precision=0.25)
# Models' slopes are taken to differ by at least this, in logits a doubling.
_LEAST_SLOPE_SPREAD = 0.05
_LEAST_MODELS_TO_POOL = 5
_IMPUTATIONS = 20
# A horizon this many doublings outside the items' times, a factor of a thousand, is not given.
_FARTHEST = 10


@dataclass(frozen=True, eq=False, repr=False)
class TimeHorizons(Result):
    horizons: pd.DataFrame
    trend: pd.DataFrame
    _shown: ClassVar = {"time_horizons": "horizons", "horizon_trend": "trend"}


@dataclass(frozen=True)
class _Items:
    # (items, models), with 0 in the gaps.
    scores: np.ndarray
    is_seen: np.ndarray
    # (items,) each. The times are log2 minutes, or NaN. An item's difficulty is known only where some lack a time.
    times: np.ndarray
    subtasks: np.ndarray
    difficulty: np.ndarray | None

    def binned(self, weights: np.ndarray, random: np.random.Generator, imputations: int) -> Binned:
        """An item with no time gets one from its difficulty, plus the scatter of timed items about that line.

        Without the scatter, time would seem to predict success far better than it does.
        """
        timed = np.isfinite(self.times)
        if self.difficulty is None:
            return Binned.of(self.scores, self.is_seen, self.times, weights)
        # Every timed item keeps a trace of weight, so that any resample has a line.
        own = weights[timed] + 1e-6
        line = np.polyval(np.polyfit(self.difficulty[timed], self.times[timed], 1, w=np.sqrt(own)), self.difficulty)
        scatter = (self.times - line)[timed]
        parts = []
        for _ in range(imputations):
            drawn = line + random.choice(scatter, len(line), p=own / own.sum())
            parts.append(
                Binned.of(self.scores, self.is_seen, np.where(timed, self.times, drawn), weights / imputations)
            )
        return reduce(Binned.beside, parts)


def time_horizons(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame,
    models: pd.DataFrame | None = None,
    mode: str = "standard",
    *,
    seed: int = 0,
) -> TimeHorizons:
    """Find each model's 50% and 80% horizons, from the items' `human_minutes`, and how fast they double.

    `models` gives the dates for the doubling time. The intervals resample subtasks, and then their items. In the
    standard mode, difficulty stands in for a time that is missing. `mode="metr"` follows METR's paper, which uses only
    the timed items, evens out the subtasks' weights in part, and flattens each curve.
    """
    if mode not in ("standard", "metr"):
        raise BadInput(f"mode={mode!r} is not known. Choose standard or metr.")
    responses = as_responses(data).dense("A time horizon", least_models=1, least_items=_LEAST_TIMED)
    warnings = Warnings(responses.cautions)
    responses = facts.finished_models(responses, models, warnings)
    responses, prepared = _prepared(responses, items, mode, warnings)
    random = np.random.default_rng(seed)

    weights = np.ones(len(prepared.times))
    if mode == "metr":
        weights /= np.sqrt(np.bincount(prepared.subtasks))[prepared.subtasks]
    curves = _fitted(prepared.binned(weights, random, _IMPUTATIONS), mode)
    draws = []
    for _ in range(trends.REPLICATES):
        resampled = prepared.binned(weights * _resampled(prepared.subtasks, random), random, imputations=2)
        draws.append(_fitted(resampled, mode).horizon(0.5))

    described = facts.described(models, responses.models)
    years = facts.years_of(described)
    table = _table(responses, prepared, curves, np.array(draws)).assign(date=facts.as_dates(years))
    # A horizon far below the shortest item is mostly the curve's guess, and would set the trend by itself.
    is_used = table["minutes_50"].notna() & ~(table["extrapolated"] & (mode == "standard"))
    used = np.where(is_used, curves.horizon(0.5), np.nan)
    bounded = np.clip(draws, *_reach(prepared))
    trend = trends.trend_table(years, used, np.where(is_used, bounded, np.nan), facts.lineages_of(described), random)
    diagnostics = Diagnostics(converged=True, mode=mode, n_models=len(table), n_items=len(weights), warnings=warnings)
    return TimeHorizons(diagnostics, table.assign(on_frontier=trends.on_frontier(years, used)), _doubling(trend))


def _prepared(responses: Responses, items: pd.DataFrame, mode: str, warnings: Warnings) -> tuple[Responses, _Items]:
    require_columns(items, ["item", MINUTES], "The items")
    described = aligned(items, "item", responses.items)
    minutes = facts.amounts_in(described, MINUTES)
    if (minutes == 0).any():
        raise BadInput(f"{MINUTES} is 0 for {responses.items[minutes == 0][0]!r}. Leave an unknown time empty.")
    timed = np.isfinite(minutes)
    if timed.sum() < _LEAST_TIMED or np.ptp(np.log2(minutes[timed])) < 1:
        raise InsufficientData(
            f"A time horizon needs {_LEAST_TIMED} items with {MINUTES}, some twice as long as others."
        )

    difficulty = None
    if not timed.all() and mode == "standard" and responses.shape[0] >= _LEAST_MODELS_TO_POOL:
        difficulty = -logit(fit_items(responses).predict_matrix().mean(0).clip(1e-3, 1 - 1e-3))
        agreement = np.corrcoef(difficulty[timed], np.log(minutes[timed]))[0, 1]
        warnings.add(
            f"{(~timed).sum():,} items have no time, and their difficulty stands in. It correlates {agreement:.2f} "
            "with log time on the others."
        )
    elif not timed.all():
        warnings.add(f"Left out: {(~timed).sum():,} items with no time.")
        responses = responses.select(columns=timed).dense("A time horizon", least_models=1, least_items=1)
        described = described[timed]
        minutes = minutes[timed]

    subtasks = subtasks_of(described)
    codes = np.zeros(len(minutes), dtype=np.int64) if subtasks is None else pd.factorize(subtasks, sort=True)[0]
    scores = np.ascontiguousarray(responses.matrix().T)
    return responses, _Items(np.nan_to_num(scores), np.isfinite(scores) * 1.0, np.log2(minutes), codes, difficulty)


def _fitted(binned: Binned, mode: str) -> Curves:
    if mode == "metr":
        totals = binned.trials.sum(1, keepdims=True).clip(1e-12)
        return fit_curves(Binned(binned.times, binned.successes / totals, binned.trials / totals), _METR_PRIOR)
    alone = fit_curves(binned, _VAGUE_PRIOR)
    if len(alone.slope) < _LEAST_MODELS_TO_POOL:
        return alone
    weights = 1 / (alone.slope_variance + _LEAST_SLOPE_SPREAD**2)
    typical = float(np.average(alone.slope, weights=weights))
    spread = np.average((alone.slope - typical) ** 2 - alone.slope_variance, weights=weights)
    return fit_curves(binned, SlopePrior(typical, 1 / max(spread, _LEAST_SLOPE_SPREAD**2)))


def _resampled(subtasks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(items,): how often each is drawn."""
    groups = members_of(subtasks)
    if len(groups) >= _LEAST_SUBTASKS:
        groups = [groups[at] for at in random.integers(len(groups), size=len(groups))]
    drawn = np.concatenate([members[random.integers(len(members), size=len(members))] for members in groups])
    return np.bincount(drawn, minlength=len(subtasks))


def _reach(items: _Items) -> tuple[float, float]:
    return np.nanmin(items.times) - _FARTHEST, np.nanmax(items.times) + _FARTHEST


def _table(responses: Responses, items: _Items, curves: Curves, draws: np.ndarray) -> pd.DataFrame:
    lowest, highest = _reach(items)

    def in_minutes(times: np.ndarray) -> np.ndarray:
        return 2 ** np.where((lowest < times) & (times < highest), times, np.nan)

    half = curves.horizon(0.5)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "model": responses.models,
            "minutes_50": in_minutes(half),
            "low": np.where(low <= lowest, 0, in_minutes(np.minimum(low, half))),
            "high": in_minutes(np.maximum(high, half)),
            "minutes_80": in_minutes(curves.horizon(0.8)),
            "extrapolated": (half < np.nanmin(items.times)) | (half > np.nanmax(items.times)),
            "slope": curves.slope,
            "score": responses.model_means,
            "shortest_item": 2 ** np.nanmin(items.times),
            "longest_item": 2 ** np.nanmax(items.times),
        }
    )


def _doubling(trend: pd.DataFrame) -> pd.DataFrame:
    """From doublings a year to days a doubling. A trend that may be flat has no upper end."""

    def in_days(per_year: pd.Series) -> pd.Series:
        return facts.DAYS_A_YEAR / per_year.astype(float).where(per_year > 0)

    return pd.DataFrame(
        {
            "series": trend["series"],
            "doubling_days": in_days(trend["per_year"]),
            "low": in_days(trend["high"]),
            "high": in_days(trend["low"]),
            "n_models": trend["n_models"],
            "first_date": trend["first_date"],
            "last_date": trend["last_date"],
            "first_minutes": 2 ** trend["first_value"].astype(float),
            "last_minutes": 2 ** trend["last_value"].astype(float),
        }
    )
