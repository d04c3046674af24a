"""The capability index and the time horizons: who leads, and how fast the frontier moves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, has, marks
from itemlake.display.declarations import Finding, named
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_DATED = 5


def say_index(abilities: pd.DataFrame) -> Iterator[Finding]:
    leader = abilities.loc[abilities["theta"].idxmax()]
    name = named(leader["model"])
    n_rivals = abilities["tied_with_leader"].eq(True).sum() - 1
    if n_rivals > 0:
        text = f"{name} is first on the capability index, but cannot be told from {counted(n_rivals, 'other model')}."
    else:
        text = f"{name} leads the capability index."
    interval = f" (95% interval {leader['low']:.2f} to {leader['high']:.2f})" if pd.notna(leader["low"]) else ""
    yield Finding("note", f"{text} It stands at {leader['theta']:.2f}{interval}, where {leader['scale']}.")


def say_index_trend(trend: pd.DataFrame) -> Iterator[Finding]:
    row, subject = _leading_series(trend)
    interval = f"95% interval {row['low']:.2f} to {row['high']:.2f}"
    if row["low"] <= 0:
        yield Finding("note", f"{subject} shows no clear gain: {row['per_year']:.2f} a year ({interval}).")
        return
    yield Finding(
        "note",
        f"{subject} gains {row['per_year']:.2f} a year ({interval}). On a typical benchmark near 50%, that is a pace "
        f"of {row['points_per_year']:.0f} points a year.",
    )


def say_horizons(horizons: pd.DataFrame) -> Iterator[Finding]:
    known = horizons.dropna(subset="minutes_50")
    if known.empty:
        yield Finding("note", "Success hardly falls with the time that an item takes, so no model has a time horizon.")
        return
    row = known.loc[known["minutes_50"].idxmax()]
    upper = f"to {_duration(row['high'])}" if pd.notna(row["high"]) else "or more"
    text = (
        f"The longest time horizon is that of {named(row['model'])}: it solves half of the items that take a person "
        f"{_duration(row['minutes_50'])} (95% interval {_duration(row['low'])} {upper})."
    )
    if n_rivals := (~(known["high"] < row["minutes_50"])).sum() - 1:
        text += f" The intervals of {counted(n_rivals, 'other model')} reach that too."
    if row["extrapolated"]:
        span = f"{_duration(row['shortest_item'])} to {_duration(row['longest_item'])}"
        yield Finding("warning", f"{text} It is a guess beyond the items, which take {span}.")
    else:
        yield Finding("note", text)


def say_doubling(trend: pd.DataFrame) -> Iterator[Finding]:
    row, subject = _leading_series(trend)
    if pd.isna(row["high"]):
        yield Finding("note", f"{subject} shows no clear growth in its time horizon.")
    else:
        interval = f"95% interval {row['low']:,.0f} to {row['high']:,.0f}"
        yield Finding(
            "note", f"{subject} doubles its time horizon every {row['doubling_days']:,.0f} days ({interval})."
        )


def _leading_series(trend: pd.DataFrame) -> tuple[pd.Series, str]:
    frontier = trend[trend["series"] == "frontier"]
    return (frontier.iloc[0], "The frontier") if len(frontier) else (trend.iloc[0], "The average model")


def _duration(minutes: float) -> str:
    return f"{minutes / 60:,.1f} hours" if minutes >= 120 else f"{minutes:.3g} minutes"


def draw_index(axes: Axes, tables: Tables) -> str:
    abilities = tables["capability_index"]
    trend = tables["index_trend"] if has(tables, "index_trend") else None
    if abilities["date"].count() < _LEAST_DATED:
        _ranked(axes, abilities, "theta", "Capability")
        return "The most capable models, with 95% intervals for other benchmarks like these."
    _by_date(axes, abilities, "theta", trend, ["first_value", "last_value"])
    axes.set(ylabel="Capability")
    return "The frontier is the models that led when released. Their bars are 95% intervals for other benchmarks."


def draw_difficulties(axes: Axes, tables: Tables) -> str:
    benchmarks = tables["index_benchmarks"]
    shown = benchmarks[benchmarks["discrimination"] > 0].nlargest(marks.MOST_ROWS, "difficulty")
    at = marks.rows(axes, shown["benchmark"])
    axes.plot(shown["difficulty"], at, "o", color=marks.BLUE, label="Half-way score")
    axes.axvline(tables["capability_index"]["theta"].max(), color=marks.RED, linestyle="--", label="Best model")
    axes.set(xlabel="Capability")
    marks.legend(axes)
    return "The hardest benchmarks, by the capability that scores half-way. Beyond the best model it is extrapolated."


def draw_horizons(axes: Axes, tables: Tables) -> str:
    horizons = tables["time_horizons"]
    known = horizons.dropna(subset="minutes_50")
    known = known.assign(low=known["low"].where(known["low"] > 0))
    ends = horizons[["shortest_item", "longest_item"]].iloc[0]
    title = "Minutes that a person needs"
    if known["date"].count() < _LEAST_DATED:
        _ranked(axes, known, "minutes_50", title)
        axes.axvspan(*ends, color=marks.GREY, alpha=0.12, linewidth=0)
        marks.logarithmic(axes, "x")
    else:
        trend = tables["horizon_trend"] if has(tables, "horizon_trend") else None
        _by_date(axes, known, "minutes_50", trend, ["first_minutes", "last_minutes"])
        axes.axhspan(*ends, color=marks.GREY, alpha=0.12, linewidth=0)
        axes.set(ylabel=title)
        marks.logarithmic(axes, "y")
    return "The length of item that each model solves half of the time. Outside the shaded times it is extrapolated."


def _ranked(axes: Axes, table: pd.DataFrame, column: str, title: str) -> None:
    best = table.sort_values(column, ascending=False).head(marks.MOST_ROWS)
    marks.intervals(axes, marks.rows(axes, best["model"]), best[column], best["low"], best["high"])
    axes.set(xlabel=title)


def _by_date(axes: Axes, table: pd.DataFrame, column: str, trend: pd.DataFrame | None, heights: list[str]) -> None:
    dated = table.assign(date=pd.to_datetime(table["date"])).dropna(subset="date")
    leaders = dated[dated["on_frontier"]]
    others = dated[~dated["on_frontier"]]
    marks.points(axes, others["date"], others[column], "Model")
    axes.vlines(leaders["date"], leaders["low"].astype(float), leaders["high"].astype(float), marks.RED, alpha=0.35)
    marks.points(axes, leaders["date"], leaders[column], "Frontier", marked=True)
    if trend is not None:
        row, _ = _leading_series(trend)
        ends = pd.to_datetime([row["first_date"], row["last_date"]])
        axes.plot(ends, row[heights].astype(float), color=marks.INK, linestyle="--", linewidth=1, label="Trend")
    marks.dates(axes)
    marks.legend(axes, columns=3)
