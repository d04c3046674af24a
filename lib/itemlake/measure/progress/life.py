"""`benchmark_life`: the best score by date, the room left, and when that will be gone."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.saturation import LITTLE_ROOM, SATURATED, Room, room_above, room_above_totals
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.progress import facts
from itemlake.measure.progress.forecasts import Forecast, backtests, paces_of
from itemlake.measure.progress.totals import Benchmark, Benchmarks, benchmarks_in, table_of
from itemlake.measure.progress.trends import on_frontier
from itemlake.wording import counted

_LEAST_MODELS = 3
# In years: the least span of dates from which a forecast is made, and how far ahead a date is given.
_SHORTEST_HISTORY = 0.5
_FARTHEST = 50


@dataclass(frozen=True, eq=False, repr=False)
class BenchmarkLife(Result):
    """Scores run from 0 (worst) to 1 (best). Each table names its benchmark, since the data may hold several."""

    history: pd.DataFrame
    summary: pd.DataFrame
    backtests: pd.DataFrame
    _shown: ClassVar = {"benchmark_life": "summary", "benchmark_history": "history", "life_backtests": "backtests"}


def benchmark_life(data: Benchmarks, models: pd.DataFrame, *, totals: Collection[str] | None = None) -> BenchmarkLife:
    """Say whether a benchmark is saturated and, if not, forecast when its best score will reach 90%.

    `models` gives `released` or `submitted` dates. `data` and `totals` are as for `capability_index`: one benchmark, or
    several, which then share a trend. The forecast is backtested against no change and a straight line.
    """
    warnings = Warnings()
    rooms: dict[str, Room] = {}
    found = []
    for benchmark in benchmarks_in(data, totals, warnings):
        found.append(benchmark)
        if benchmark.responses is not None or benchmark.name not in rooms:
            rooms[benchmark.name] = _room(benchmark, models)
    whole = table_of(iter(found))
    described = facts.described(models, whole.index.to_numpy())
    is_finished = facts.are_finished(described, warnings)
    years = facts.years_of(described)
    is_dated = np.isfinite(years) & is_finished
    table = whole[is_dated].loc[:, lambda dated: dated.count() >= _LEAST_MODELS]
    if table.empty:
        raise InsufficientData(f"A benchmark's life needs {_LEAST_MODELS} models with a released or submitted date.")
    if n_undated := (is_finished & ~is_dated).sum():
        warnings.add(f"With no date, {counted(n_undated, 'model')} count towards the room left but not the history.")

    years = years[is_dated]
    paces = paces_of(table, years)
    tested = backtests(table, years, paces)
    history = pd.concat([_history(scores, years) for _, scores in table.items()], ignore_index=True)
    rows = []
    for name, scores in table.items():
        own_years = years[scores.notna()]
        pace = paces(years.max())[name] if np.ptp(years) >= _SHORTEST_HISTORY else np.nan
        forecast = Forecast(own_years.max(), whole[name].max(), pace)
        records = history[history["benchmark"] == name]
        rows.append(
            {"benchmark": name, "n_models": whole[name].count(), "best_model": whole[name].idxmax()}
            | _outlook(rooms[str(name)], forecast, records)
            | _track_record(tested[tested["benchmark"] == name])
        )
    diagnostics = Diagnostics(converged=True, n_models=len(table), **_track_record(tested), warnings=warnings)
    return BenchmarkLife(diagnostics, history, pd.DataFrame(rows), tested)


def _room(benchmark: Benchmark, models: pd.DataFrame) -> Room:
    scores = benchmark.scores.to_numpy()
    if benchmark.responses is None:
        return room_above_totals(scores)
    lineages = facts.lineages_of(facts.described(models, benchmark.responses.models))
    return room_above(benchmark.responses, scores, lineages)


def _history(scores: pd.Series, years: np.ndarray) -> pd.DataFrame:
    is_record = on_frontier(years, scores.to_numpy())
    records = scores[is_record]
    dates = facts.as_dates(years[is_record])
    table = pd.DataFrame({"benchmark": scores.name, "date": dates, "model": records.index, "best_score": records.array})
    return table.astype({"best_score": float}).sort_values("date")


def _outlook(room: Room, forecast: Forecast, records: pd.DataFrame) -> dict[str, Any]:
    if room.verdict == SATURATED:
        # Where the leaders' ties decide, it has been so since the newest record at the latest.
        since = records["date"][records["best_score"] >= 1 - LITTLE_ROOM]
        dates = [since.min() if len(since) else records["date"].max()] * 3
    else:
        reached = np.array([one.reaching(1 - LITTLE_ROOM) for one in (forecast, forecast.fastest, forecast.slowest)])
        dates = list(facts.as_dates(np.where(reached <= forecast.start + _FARTHEST, reached, np.nan)))
    return {
        "best_score": forecast.best,
        "as_of": facts.as_dates(forecast.start),
        "headroom": room.headroom,
        "n_tied": room.n_tied,
        "verdict": room.verdict,
        "saturated": room.verdict == SATURATED,
        **dict(zip(("saturates_on", "earliest", "latest"), dates, strict=True)),
        "pace": forecast.pace,
        "slowest_pace": forecast.slowest.pace,
        "fastest_pace": forecast.fastest.pace,
        "best_in_a_year": forecast.after(1),
    }


def _track_record(tested: pd.DataFrame) -> dict[str, float]:
    record: dict[str, float] = {"n_backtests": len(tested), "days_ahead": tested["days_ahead"].astype(float).max()}
    for rival in ("forecast", "no_change", "line"):
        record[f"error_of_{rival}"] = (tested[rival] - tested["observed"]).astype(float).abs().mean()
    return record
