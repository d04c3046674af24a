"""The capability index and the time horizons: who leads, and how fast the frontier moves."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Finding, named
from itemlake.display.plots import Axis, Mark, Plot, Rows, Style
from itemlake.wording import counted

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


def plot_index(tables: Tables) -> Plot:
    abilities = tables["capability_index"]
    if abilities["date"].count() < _LEAST_DATED:
        reading = "The most capable models, with 95% intervals for other benchmarks like these."
        return _ranked(reading, abilities, "theta", Axis("Capability"))
    reading = "The frontier is the models that led when released. Their bars are 95% intervals for other benchmarks."
    drawn = _by_date(abilities, "theta", tables.get("index_trend"), ["first_value", "last_value"])
    return Plot(reading, drawn, Axis(kind="date"), Axis("Capability"), leads_to="model")


def plot_difficulties(tables: Tables) -> Plot:
    benchmarks = tables["index_benchmarks"]
    known = benchmarks[benchmarks["discrimination"] > 0].dropna(subset="difficulty")
    if known.empty:
        return Plot("Stronger models do not clearly do better on any benchmark, so none has a difficulty.")
    shown = known.nlargest(marks.MOST_ROWS, "difficulty")
    return Plot(
        "The hardest benchmarks, by the capability that scores half-way. Beyond the best model it is extrapolated.",
        [
            marks.in_rows(shown["difficulty"], shown["benchmark"], "Half-way score"),
            marks.vertical(tables["capability_index"]["theta"].max(), Style(marks.RED, dashes="dashed"), "Best model"),
        ],
        Axis("Capability"),
        Rows(shown["benchmark"]),
        leads_to="benchmark",
    )


def plot_horizons(tables: Tables) -> Plot:
    horizons = tables["time_horizons"]
    known = horizons.dropna(subset="minutes_50")
    known = known.assign(low=known["low"].where(known["low"] > 0))
    shortest, longest = horizons["shortest_item"][:1], horizons["longest_item"][:1]
    minutes = Axis("Minutes that a person needs", "log")
    reading = "The length of item that each model solves half of the time. Outside the shaded times it is extrapolated."
    if known["date"].count() < _LEAST_DATED:
        plot = _ranked(reading, known, "minutes_50", minutes)
        return replace(plot, marks=[Mark("boxes", marks.SHADE, x=shortest, x2=longest), *plot.marks])
    drawn = _by_date(known, "minutes_50", tables.get("horizon_trend"), ["first_minutes", "last_minutes"])
    shade = Mark("boxes", marks.SHADE, y=shortest, y2=longest)
    return Plot(reading, [shade, *drawn], Axis(kind="date"), minutes, leads_to="model")


def _ranked(reading: str, table: pd.DataFrame, column: str, axis: Axis) -> Plot:
    best = table.sort_values(column, ascending=False).head(marks.MOST_ROWS)
    drawn = marks.intervals(best[column], best["low"], best["high"], best["model"])
    return Plot(reading, drawn, axis, Rows(best["model"]), leads_to="model")


def _by_date(table: pd.DataFrame, column: str, trend: pd.DataFrame | None, heights: list[str]) -> list[Mark]:
    dated = table.assign(date=pd.to_datetime(table["date"])).dropna(subset="date")
    leaders = dated[dated["on_frontier"]]
    others = dated[~dated["on_frontier"]]
    drawn = [
        marks.points(others["date"], others[column], "Model", others["model"]),
        marks.uprights(leaders["date"], leaders["low"], leaders["high"]),
        marks.points(leaders["date"], leaders[column], "Frontier", leaders["model"], marks.CROSS),
    ]
    if trend is not None and len(trend):
        row, _ = _leading_series(trend)
        ends = pd.to_datetime([row["first_date"], row["last_date"]])
        drawn.append(Mark("line", Style(marks.INK, dashes="dashed", width=1), ends, row[heights], label="Trend"))
    return drawn
