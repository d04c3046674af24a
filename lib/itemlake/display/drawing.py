"""Drawing a `Plot` with matplotlib."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis

from itemlake.display.marks import GREY
from itemlake.display.plots import Axis, Mark, Plot, Rows, Values
from itemlake.wording import shortened

_SMALL_TEXT = 9
STYLE = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    # Otherwise everything is measured again to place a title, even an empty one.
    "axes.titley": 1.0,
    "legend.frameon": False,
    "legend.fontsize": _SMALL_TEXT,
    # Names are text, whatever dollar signs they hold.
    "text.parse_math": False,
    # Hinting takes an eighth of the time of drawing, and makes little difference at this size.
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "svg.hashsalt": "itemlake",
}
_MARKERS = {
    None: "",
    "circle": "o",
    "times": "x",
    "square": "s",
    "diamond": "D",
    "triangle": "^",
    "star": "*",
    "plus": "P",
}
# A longer name takes two lines of smaller letters, since two names may differ anywhere.
_LINE_LETTERS = 34
_LONGEST_LABEL = 24
_LEGEND_LETTERS = 44
# Beyond this many, points are drawn as a bitmap, which keeps an SVG file small.
_MOST_VECTOR_POINTS = 1500


def draw(plot: Plot, axes: Axes) -> None:
    if not plot.marks:
        axes.set_axis_off()
        axes.text(0.5, 0.5, textwrap.fill(plot.reading, 50), ha="center")
        return
    legend = {}
    for mark in plot.marks:
        if len(mark.y if mark.x is None else mark.x):
            drawn = _draw_mark(mark, axes)
            if mark.label is not None:
                legend[shortened(mark.label, _LONGEST_LABEL)] = drawn
    _set_axis(plot.x, axes, axes.xaxis)
    if isinstance(plot.y, Rows):
        _set_rows(plot.y, axes)
    else:
        _set_axis(plot.y, axes, axes.yaxis)
    if legend:
        # Above the plot and against its right edge, where it covers nothing and has room beside long names.
        columns = min(len(legend), max(2, _LEGEND_LETTERS // (4 + max(map(len, legend)))))
        spacing = {"borderaxespad": 0.2, "columnspacing": 1, "handletextpad": 0.4}
        axes.legend(legend.values(), legend, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, **spacing)


def _as_array(values: Values) -> Any:
    if values is None:
        return None
    column = pd.Series(values)
    return column.to_numpy() if column.dtype.kind == "M" else column.to_numpy(dtype=float, na_value=np.nan)


def _draw_mark(mark: Mark, axes: Axes) -> Any:
    x, y, x2, y2 = map(_as_array, (mark.x, mark.y, mark.x2, mark.y2))
    style = mark.style
    fill: dict[str, Any] = {"color": style.colour, "alpha": style.opacity, "linewidth": 0}
    stroke: dict[str, Any] = fill | {"linewidth": style.width, "linestyle": style.dashes}
    marker = _MARKERS[style.symbol]
    match mark.kind:
        case "dots":
            sizes: dict[str, Any] = {"markersize": style.width, "markeredgewidth": float(style.symbol == "times")}
            return axes.plot(x, y, marker=marker, rasterized=len(x) > _MOST_VECTOR_POINTS, **sizes, **fill)[0]
        case "line" | "steps":
            drawstyle = "steps-post" if mark.kind == "steps" else "default"
            return axes.plot(x, y, drawstyle=drawstyle, marker=marker, markersize=3.5, **stroke)[0]
        case "segments":
            return axes.plot(_with_breaks(x, x2), _with_breaks(y, y2), solid_capstyle="butt", **stroke)[0]
        case "band":
            return axes.fill_between(x, y, y2, **fill)
        case "rule":
            return axes.axhline(y[0], **stroke) if x is None else axes.axvline(x[0], **stroke)
    if x is None:
        return [axes.axhspan(*ends, **fill) for ends in zip(y, y2, strict=True)][-1]
    if y is None:
        return axes.axvspan(x[0], x2[0], **fill)
    return axes.fill_between(_with_breaks(x, x2), _with_breaks(y, y), _with_breaks(y2, y2), **fill)


def _with_breaks(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each start, its end and a gap. So one artist draws them all, far sooner than one for each would."""
    gaps = np.full_like(starts, "NaT" if starts.dtype.kind == "M" else np.nan)
    return np.column_stack([starts, ends, gaps]).ravel()


def _set_axis(axis: Axis, axes: Axes, drawn: DrawnAxis) -> None:
    which = "x" if drawn is axes.xaxis else "y"
    drawn.set_label_text(axis.title)
    if axis.kind == "share":
        drawn.set_major_formatter(ticker.PercentFormatter(xmax=1))
    elif axis.kind == "date":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        drawn.set_major_locator(locator)
        drawn.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif axis.kind == "log":
        axes.set(**{f"{which}scale": "log"})
        low, high = drawn.get_view_interval()
        if high < 100 * low:
            drawn.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high > 4 * low else "all"))
        # Plain numbers, since the style leaves mathematics unread.
        drawn.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
        drawn.set_minor_formatter(ticker.NullFormatter())
    if which == "x" and axis.kind in ("number", "share"):
        axes.locator_params(axis="x", nbins=5)
    if axis.low is not None or axis.high is not None:
        axes.set(**{f"{which}lim": (axis.low, axis.high)})


def _set_rows(rows: Rows, axes: Axes) -> None:
    names = [shortened(name, 2 * _LINE_LETTERS) for name in rows.names]
    is_long = any(len(name) > _LINE_LETTERS for name in names)
    size = 6.5 if is_long else _SMALL_TEXT
    # Plain texts, since ticks take several times as long to make and to lay out.
    axes.set_yticks([])
    axes.set_ylim(len(names) - 0.4, -0.6)
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center_baseline"}
    for row, name in enumerate(names):
        axes.text(-0.02, row, textwrap.fill(name, _LINE_LETTERS), ha="right", size=size, linespacing=0.9, **beside)
    for row, note in enumerate(rows.notes):
        axes.text(1.02, row, note, size=_SMALL_TEXT, **beside)
