"""The look of the charts, and the marks that they share. Nothing is told by colour alone."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from itemlake.wording import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

BLUE = "#0072b2"
RED = "#d55e00"
GREY = "#8a8f98"
INK = "#222222"

SMALL_TEXT = 9
STYLE = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "legend.fontsize": SMALL_TEXT,
    # Names are text, whatever dollar signs they hold.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "itemlake",
}

MOST_ROWS = 20
_LONGEST_ROW_LABEL = 28
# Beyond this many, points are drawn as a bitmap, which keeps an SVG file small.
_MOST_VECTOR_POINTS = 1500
# From this many, points are faint, so that one shows through another.
_CROWD = 100
_ZERO_WIDTH_SPACE = "\u200b"


@dataclass(frozen=True)
class LineStyle:
    colour: str
    marker: str
    dashes: str


LINE_STYLES = (
    LineStyle(BLUE, "o", "-"),
    LineStyle(RED, "s", "--"),
    LineStyle("#009e73", "D", "-."),
    LineStyle(INK, "^", ":"),
    LineStyle("#cc79a7", "v", "-"),
    LineStyle("#e69f00", "P", "--"),
)


def label(name: object, most: int) -> str:
    """A name from the data, made fit to stand in a chart."""
    text = shortened(name, most)
    if str(name).startswith("_"):
        # A legend drops a label that starts with an underscore.
        return _ZERO_WIDTH_SPACE + text
    return text


def rows(axes: Axes, names: Iterable[object]) -> np.ndarray:
    """Labels one row for each name, the first on top, and returns the rows' positions."""
    labels = _row_labels([str(name) for name in names])
    axes.set_yticks(range(len(labels)), labels, fontsize=SMALL_TEXT)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    return np.arange(len(labels))


def _row_labels(names: list[str]) -> list[str]:
    """Where names are too long, an organisation's prefix is the first thing to go, if they differ without it."""
    too_long = any(len(name) > _LONGEST_ROW_LABEL for name in names)
    bare = [name.rpartition("/")[2] for name in names]
    if too_long and len(set(bare)) == len(names):
        names = bare
    return [label(name, _LONGEST_ROW_LABEL) for name in names]


def intervals(
    axes: Axes, at: np.ndarray, value: pd.Series, low: pd.Series, high: pd.Series, name: str | None = None
) -> None:
    """In each row, a dot on a line from `low` to `high`."""
    axes.hlines(at, low.astype(float), high.astype(float), color=BLUE, linewidth=1.5)
    axes.plot(value, at, "o", color=BLUE, markersize=4.5, label=name)


def bars(axes: Axes, at: np.ndarray, lengths: pd.Series) -> None:
    axes.barh(at, lengths, height=0.65, color=BLUE, alpha=0.7)


def line(axes: Axes, x: ArrayLike, y: ArrayLike, style: LineStyle, name: str, marker_size: float = 4.5) -> None:
    axes.plot(x, y, color=style.colour, marker=style.marker, linestyle=style.dashes, markersize=marker_size, label=name)


def points(axes: Axes, x: pd.Series, y: pd.Series, name: str, marked: bool = False) -> None:
    """Blue dots, or red crosses for those that are `marked`. An empty set gets no place in the legend."""
    if len(x) == 0:
        return
    (drawn,) = axes.plot(x, y, linestyle="", label=name)
    if marked:
        drawn.set(marker="x", color=RED)
    else:
        drawn.set(marker="o", color=BLUE, markeredgewidth=0)
    if len(x) > _MOST_VECTOR_POINTS:
        drawn.set(markersize=2, alpha=0.25, rasterized=True)
    elif len(x) >= _CROWD and not marked:
        drawn.set(markersize=4, alpha=0.45)
    else:
        drawn.set(markersize=4, alpha=0.85)


def zero_line(axes: Axes) -> None:
    axes.axvline(0, color=INK, linewidth=0.8)


def shares_as_percentages(axes: Axes) -> None:
    """On the horizontal axis."""
    from matplotlib.ticker import PercentFormatter

    axes.xaxis.set_major_formatter(PercentFormatter(xmax=1, decimals=0))


def dates(axes: Axes) -> None:
    """On the horizontal axis, few enough to stay apart."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def logarithmic(axes: Axes, which: Literal["x", "y"]) -> None:
    """With plain numbers, since the style leaves mathematics unread."""
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    if high < 100 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 4 * low else "all"))
    axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def legend(axes: Axes, columns: int = 2) -> None:
    """Above the plot and against its right edge, where it covers nothing and has room beside long row names."""
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0.2, columnspacing=1, handletextpad=0.4
    )
