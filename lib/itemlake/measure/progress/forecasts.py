"""Where a benchmark's best score is heading, and how such forecasts have done before.

The best score's logit rises at a steady pace, so the score itself slows as it nears the top. The pace is that of the
frontier: on the index where several benchmarks make one, and otherwise on the benchmark itself.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from itemlake.errors import InsufficientData
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.progress.engine import fit_totals, slopes_and_intercepts
from itemlake.measure.progress.facts import DAYS_A_YEAR, as_dates
from itemlake.measure.progress.index import linked_part
from itemlake.measure.progress.trends import ALL, FRONTIER, on_frontier, slope_of

# Real paces stray far more than any line's standard error, and a benchmark that has stood still can leap. These bounds
# were set on the backtests of real leaderboards. The leap is in logits a year.
_SLOWDOWN = 10
_SPEED_UP = 2
_LEAP = 3.0
_LEAST_MODELS = 5
_LEAST_NEW_MODELS = 3
_SHORTEST_HORIZON = 0.1
_CUTS_A_HORIZON = 4
_MOST_CUTS = 12
# A smaller slope is rounding.
_FLAT = 1e-9
_EDGE = 0.005
_BACKTEST_COLUMNS = ["benchmark", "made_on", "days_ahead", "observed", "forecast", "low", "high", "no_change", "line"]

# From a date in years: each benchmark's pace in logits a year, by the models up to that date. NaN if they show none.
Paces = Callable[[float], pd.Series]


@dataclass(frozen=True)
class Forecast:
    # The date in years, and the best score by then.
    start: float
    best: float
    pace: float

    @property
    def slowest(self) -> "Forecast":
        return replace(self, pace=self.pace / _SLOWDOWN)

    @property
    def fastest(self) -> "Forecast":
        return replace(self, pace=_SPEED_UP * self.pace + _LEAP)

    def after(self, years: float) -> float:
        return float(np.maximum(self.best, expit(_logits(self.best) + self.pace * years)))

    def reaching(self, score: float) -> float:
        """The date in years."""
        return self.start + float(_logits(score) - _logits(self.best)) / self.pace if self.pace > 0 else np.nan


def paces_of(table: pd.DataFrame, years: np.ndarray) -> Paces:
    """`table` is models by benchmarks, and `years` their dates."""

    @cache
    def up_to(date: float) -> pd.Series:
        known = table[years <= date]
        dates = pd.Series(years[years <= date], index=known.index)
        own = known.apply(lambda scores: _own_pace(dates.to_numpy(), scores.to_numpy()), result_type="reduce")
        try:
            return _paces_on_index(known, dates).combine_first(own)
        except InsufficientData:
            return own

    return up_to


def _own_pace(years: np.ndarray, scores: np.ndarray) -> float:
    if np.isfinite(scores).sum() < _LEAST_MODELS or np.ptp(years[np.isfinite(scores)]) < _SHORTEST_HORIZON:
        return np.nan
    return _frontier_pace(years, _logits(scores))


def _frontier_pace(years: np.ndarray, values: np.ndarray) -> float:
    """The slope of a line through the records, from the fifth model's date to the last one's.

    The first few models set records just by being first, and a record that still stands shows a stall.
    """
    is_known = np.isfinite(values)
    in_order = np.sort(years[is_known])
    start = in_order[: min(_LEAST_MODELS, len(in_order) // 2)][-1]
    years = np.maximum(years, start)
    is_record = on_frontier(years, values)
    dates = np.append(years[is_record], in_order[-1])
    slope = slope_of(dates, np.append(values[is_record], np.nanmax(values)), ALL)
    return slope if slope > _FLAT else 0.0


def _paces_on_index(table: pd.DataFrame, dates: pd.Series) -> pd.Series:
    linked = linked_part(table, Warnings())
    fitted = fit_totals(linked.to_numpy())
    abilities = np.where(linked.count(axis=1) > 1, fitted.theta, np.nan)
    growth = _frontier_pace(dates[linked.index].to_numpy(), abilities)
    return pd.Series(slopes_and_intercepts(fitted)[0].clip(0) * growth, index=linked.columns)


def backtests(table: pd.DataFrame, years: np.ndarray, paces: Paces) -> pd.DataFrame:
    """Forecasts made from the models up to earlier dates: a year ahead, or half of the data's span if that is less."""
    first = np.sort(years)[:_LEAST_MODELS][-1]
    horizon = min(1.0, (years.max() - first) / 2)
    cuts = years.max() - horizon * (1 + np.arange(_MOST_CUTS) / _CUTS_A_HORIZON)
    rows = []
    for cut in cuts[cuts >= first][::-1] if horizon >= _SHORTEST_HORIZON else ():
        is_past = years <= cut
        is_next = ~is_past & (years <= cut + horizon + 1e-9)
        for name, scores in table.items():
            if scores[is_past].count() < _LEAST_MODELS or scores[is_next].count() < _LEAST_NEW_MODELS:
                continue
            forecast = Forecast(cut, scores[is_past].max(), paces(cut)[name])
            expected = [one.after(horizon) for one in (forecast, forecast.slowest, forecast.fastest)]
            line = _on_straight_line(years[is_past], scores[is_past].to_numpy(), cut + horizon)
            observed = scores[is_past | is_next].max()
            rows.append([name, as_dates(cut), round(horizon * DAYS_A_YEAR), observed, *expected, forecast.best, line])
    return pd.DataFrame(rows, columns=_BACKTEST_COLUMNS).dropna(subset="forecast").reset_index(drop=True)


def _on_straight_line(years: np.ndarray, scores: np.ndarray, date: float) -> float:
    """Through the records so far, and held between the best of them and the top of the scale."""
    is_record = on_frontier(years, scores)
    slope = np.nan_to_num(slope_of(years, scores, FRONTIER))
    return float(np.clip(scores[is_record].mean() + slope * (date - years[is_record].mean()), np.nanmax(scores), 1))


def _logits(scores: np.ndarray | float) -> np.ndarray:
    return logit(np.clip(scores, _EDGE, 1 - _EDGE))
