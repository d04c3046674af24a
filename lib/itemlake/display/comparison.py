"""How two models differ on each benchmark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _draw_differences(axes: Axes, tables: Tables) -> str:
    benchmarks = tables["comparison"].head(marks.MOST_ROWS)
    at = marks.rows(axes, benchmarks["benchmark"])
    marks.intervals(axes, at, benchmarks["difference"], benchmarks["low"], benchmarks["high"])
    marks.zero_line(axes)
    axes.set_xlabel("B − A")
    return "Paired differences, with 95% intervals."


SENTENCES = ()
CHARTS = (Chart("differences", "Differences", _draw_differences, tables=("comparison",), place=190, height=3.0),)
