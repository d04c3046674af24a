"""How two models differ on each benchmark."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Level, Sentences, named
from itemlake.display.points import Points, p_text
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _draw_differences(axes: Axes, tables: Tables) -> str:
    benchmarks = tables["comparison"].head(marks.MOST_ROWS)
    names = benchmarks["benchmark"]
    if benchmarks["candidate"].nunique() > 1:
        names = benchmarks["candidate"] + " on " + names
    at = marks.rows(axes, names)
    marks.intervals(axes, at, benchmarks["difference"], benchmarks["low"], benchmarks["high"])
    marks.zero_line(axes)
    axes.set_xlabel("B − A")
    return "Paired differences, with 95% intervals."


def overall_sentence(overall: Any, is_weighted: bool = False) -> str:
    """From a row of a comparison's `overall`."""
    points = Points(overall.in_points)
    if overall.difference == 0:
        change = "The scores are equal"
    else:
        change = (
            f"The candidate is {points.amount(overall.difference)} {'ahead' if overall.difference > 0 else 'behind'}"
        )
    if overall.verdict == "incomplete" or overall.n_benchmarks == 1:
        change += f" on the {counted(overall.n_items, 'item')} that both have"
    else:
        change += (
            f" over {overall.n_benchmarks} benchmarks, {'with your weights' if is_weighted else 'weighed equally'}"
        )
    if pd.isna(overall.low):
        return f"{change}."
    return f"{change} (95% interval {points.span(overall.low, overall.high)}, {p_text(overall.holm_p_value)})."


def _say_overall(overall: pd.DataFrame) -> Iterator[Finding]:
    for row in overall.itertuples():
        level: Level = "warning" if row.verdict in ("worse", "incomplete") else "note"
        yield Finding(level, f"{named(row.candidate)}: {row.verdict}. {overall_sentence(row)}")


SENTENCES = (Sentences("overall_comparison", _say_overall, place=3),)
CHARTS = (Chart("differences", "Differences", _draw_differences, tables=("comparison",), place=190, height=3.0),)
