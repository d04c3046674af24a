"""How much room a benchmark has left, when that will be gone, and how far to trust the forecast."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from itemlake.display import Tables, marks
from itemlake.display.declarations import Finding, named
from itemlake.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LITTLE_ROOM = 0.1
_IN_USE = pd.Timedelta(days=90)
_RIVALS = {"forecast": "Forecast", "no_change": "No change", "line": "Straight line"}


def room_left(verdict: str, headroom: float) -> Finding:
    best = f"the best score is {1 - headroom:.1%} of the maximum"
    if verdict == "noisy":
        return Finding(
            "note", f"It is not saturated: {best}. Its leaders cannot be told apart, but more items would do that."
        )
    if verdict == "open":
        return Finding("fine", f"It is not saturated: {best}.")
    tied = "" if round(headroom, 9) <= _LITTLE_ROOM else ", and the leaders can no longer be told apart"
    return Finding("warning", f"It is saturated: {best}{tied}. Ranking stronger models will take harder items.")


def say_life(summary: pd.DataFrame) -> Iterator[Finding]:
    waiting = summary[~summary["saturated"]]
    if len(summary) == 1:
        yield room_left(summary["verdict"].iloc[0], summary["headroom"].iloc[0])
    else:
        spent = [named(name) for name in summary["benchmark"][summary["saturated"]]]
        names = f": {listed(spent)}" if spent else ""
        yield Finding("note", f"Saturated are {len(spent):,} of {len(summary):,} benchmarks{names}.")
    if waiting.empty:
        return

    # A benchmark that newer models no longer run will not move, whatever its forecast.
    last_run = pd.to_datetime(summary["as_of"])
    is_in_use = last_run >= last_run.max() - _IN_USE
    coming = pd.to_datetime(waiting["saturates_on"])[is_in_use].dropna()
    if len(coming):
        row = waiting.loc[coming.idxmin()]
        subject = "Its best score" if len(summary) == 1 else f"Next is {named(row['benchmark'])}, whose best score"
        latest = f"or as late as {row['latest']:%B %Y}" if pd.notna(row["latest"]) else "or in decades"
        when = f"around {row['saturates_on']:%B %Y}, though it could be as soon as {row['earliest']:%B %Y} {latest}"
        yield _with_track_record(f"{subject} is on course to reach 90% {when}.", summary)
    elif waiting["pace"].isna().all():
        yield Finding("note", "The dates span too little to forecast when it will be saturated.")
    elif len(summary) == 1:
        yield Finding("note", "No saturation is in sight: the best score has hardly been rising.")


def _with_track_record(forecast: str, summary: pd.DataFrame) -> Finding:
    tested = summary[summary["n_backtests"] > 0]
    if tested.empty:
        return Finding("note", f"{forecast} There is too little history to test such a forecast.")
    own, no_change, line = (
        100 * np.average(tested[f"error_of_{rival}"], weights=tested["n_backtests"]) for rival in _RIVALS
    )
    record = (
        f"In {counted(tested['n_backtests'].sum(), 'backtest')} {tested['days_ahead'].max():.0f} days ahead, the "
        f"forecast erred by {own:.1f} points, no change by {no_change:.1f}, and a straight line by {line:.1f}."
    )
    if own < no_change:
        return Finding("note", f"{forecast} {record}")
    return Finding("warning", f"{forecast} Do not rely on that date. {record}")


def draw_life(axes: Axes, tables: Tables) -> str:
    summary = tables["benchmark_life"]
    if len(summary) > 1:
        shown = summary.nlargest(marks.MOST_ROWS, "best_score")
        marks.bars(axes, marks.rows(axes, shown["benchmark"]), shown["best_score"])
        axes.axvline(1 - _LITTLE_ROOM, color=marks.INK, linestyle=":")
        axes.set(xlim=(0, 1), xlabel="Best score")
        marks.shares_as_percentages(axes)
        return "The benchmarks with the least room left. Past the dotted line they are saturated."

    row = summary.iloc[0]
    history = tables["benchmark_history"]
    dates = pd.to_datetime([*history["date"], row["as_of"]])
    scores = 100 * np.append(history["best_score"], history["best_score"].max())
    axes.plot(dates, scores, drawstyle="steps-post", color=marks.BLUE, label="Best score")
    axes.plot(dates[:-1], scores[:-1], "o", color=marks.BLUE, markersize=3)
    is_forecast = row["pace"] > 0 and not row["saturated"]
    if is_forecast:
        _draw_forecast(axes, row)
    axes.axhline(100 * (1 - _LITTLE_ROOM), color=marks.INK, linestyle=":", linewidth=1)
    axes.set(ylim=(0, 100), ylabel="% of the maximum")
    marks.dates(axes)
    marks.legend(axes)
    band = " The band spans the slowest and the fastest likely pace." if is_forecast else ""
    return f"Each dot is a new record. Above the dotted line, little room is left.{band}"


def _draw_forecast(axes: Axes, row: pd.Series) -> None:
    years = np.linspace(0, 2, 25)
    dates = pd.Timestamp(row["as_of"]) + pd.to_timedelta(365.25 * years, unit="D")
    start = logit(max(row["best_score"], 0.005))
    middle, low, high = (100 * expit(start + row[name] * years) for name in ("pace", "slowest_pace", "fastest_pace"))
    axes.fill_between(dates, low, high, color=marks.RED, alpha=0.12, linewidth=0)
    axes.plot(dates, middle, color=marks.RED, linestyle="--", label="Forecast")


def draw_backtests(axes: Axes, tables: Tables) -> str:
    tested = tables["life_backtests"]
    errors = 100 * tested[list(_RIVALS)].sub(tested["observed"], axis=0).abs().mean()
    marks.bars(axes, marks.rows(axes, _RIVALS.values()), errors)
    axes.set(xlabel=f"Mean error {tested['days_ahead'].max():.0f} days ahead, in points")
    return (
        f"Forecasts of the best score from earlier models alone, in {counted(len(tested), 'backtest')}. Less is better."
    )
