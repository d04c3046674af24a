"""How much room a benchmark has left, when that will be gone, and how far to trust the forecast."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from itemlake.display import Tables, marks
from itemlake.display.declarations import Finding, named
from itemlake.display.plots import Axis, Mark, Plot, Rows, Style
from itemlake.wording import counted, listed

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
    text = f"It is saturated: {best}{tied}. Ranking stronger models will take harder items."
    return Finding("warning", text, gravity=0.15)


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


def plot_life(tables: Tables) -> Plot:
    summary = tables["benchmark_life"]
    limit = Style(marks.INK, dashes="dotted", width=1)
    if len(summary) > 1:
        shown = summary.nlargest(marks.MOST_ROWS, "best_score")
        return Plot(
            "The benchmarks with the least room left. Past the dotted line they are saturated.",
            [marks.bars(shown["best_score"], shown["benchmark"]), marks.vertical(1 - _LITTLE_ROOM, limit)],
            Axis("Best score", "share", low=0, high=1),
            Rows(shown["benchmark"]),
        )

    row = summary.iloc[0]
    history = tables["benchmark_history"]
    dates = pd.to_datetime([*history["date"], row["as_of"]])
    scores = np.append(history["best_score"], history["best_score"].max())
    drawn = [
        marks.horizontal(1 - _LITTLE_ROOM, limit),
        Mark("steps", Style(marks.BLUE), dates, scores),
        marks.points(dates[:-1], scores[:-1], "Best score", history["model"]),
    ]
    reading = "Each dot is a new record. Above the dotted line, little room is left."
    if row["pace"] > 0 and not row["saturated"]:
        drawn += _forecast(row)
        reading += " The band spans the slowest and the fastest likely pace."
    return Plot(reading, drawn, Axis(kind="date"), Axis("Share of the maximum", "share", low=0, high=1), "model")


def _forecast(row: pd.Series) -> list[Mark]:
    years = np.linspace(0, 2, 25)
    dates = pd.Timestamp(row["as_of"]) + pd.to_timedelta(365.25 * years, unit="D")
    start = logit(max(row["best_score"], 0.005))
    middle, low, high = (expit(start + row[name] * years) for name in ("pace", "slowest_pace", "fastest_pace"))
    return [
        Mark("band", Style(marks.RED, opacity=0.12), dates, low, y2=high),
        Mark("line", Style(marks.RED, dashes="dashed"), dates, middle, label="Forecast"),
    ]


def plot_backtests(tables: Tables) -> Plot:
    tested = tables["life_backtests"]
    errors = 100 * tested[list(_RIVALS)].sub(tested["observed"], axis=0).abs().mean()
    names = list(_RIVALS.values())
    return Plot(
        "Forecasts of the best score from earlier models alone, in "
        f"{counted(len(tested), 'backtest')}. Less is better.",
        [marks.bars(errors, names)],
        Axis(f"Mean error {tested['days_ahead'].max():.0f} days ahead, in points", low=0),
        Rows(names),
    )
