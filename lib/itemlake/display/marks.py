"""The look of the charts, and the marks that they share. Nothing is told by colour alone."""

from dataclasses import replace

import numpy as np

from itemlake.display.plots import Mark, Style, Values

BLUE = "#0072b2"
RED = "#d55e00"
GREY = "#8a8f98"
INK = "#222222"

DOT = Style(BLUE, "circle", width=4.5)
CROSS = Style(RED, "times", width=5)
RULE = Style(INK, width=0.8)
THIN = Style(GREY, width=0.8, opacity=0.6)
SHADE = Style(GREY, opacity=0.16)
LINE_STYLES = (
    Style(BLUE, "circle"),
    Style(RED, "square", "dashed"),
    Style("#009e73", "diamond", "dotted"),
    Style(INK, "triangle", "dashed"),
    Style("#cc79a7", "star"),
    Style("#e69f00", "plus", "dotted"),
)

MOST_ROWS = 20
# From these many, points are fainter and smaller, so that one shows through another.
_CROWD = 100
_THRONG = 1500
_BAR_HEIGHT = 0.65


def points(x: Values, y: Values, label: str, names: Values = None, style: Style = DOT) -> Mark:
    if len(x) > _THRONG:
        style = replace(style, width=2.5, opacity=0.3)
    elif len(x) >= _CROWD and style == DOT:
        style = replace(style, width=4, opacity=0.45)
    return Mark("dots", style, x, y, label=label, names=names)


def in_rows(x: Values, names: Values, label: str | None = None, style: Style = DOT) -> Mark:
    return Mark("dots", style, x, np.arange(len(x)), label=label, names=names)


def spans(low: Values, high: Values, style: Style = DOT, label: str | None = None) -> Mark:
    """In each row, a line from `low` to `high`."""
    rows = np.arange(len(low))
    line = replace(style, symbol=None, width=1.5) if style.symbol else style
    return Mark("segments", line, low, rows, x2=high, y2=rows, label=label)


def intervals(value: Values, low: Values, high: Values, names: Values, label: str | None = None) -> list[Mark]:
    """In each row, a dot on its interval."""
    return [spans(low, high), in_rows(value, names, label)]


def uprights(x: Values, low: Values, high: Values, style: Style = THIN) -> Mark:
    return Mark("segments", style, x, low, x2=x, y2=high)


def boxes(start: Values, stop: Values, rows: Values, style: Style, label: str | None = None) -> Mark:
    middles = np.asarray(rows)
    return Mark("boxes", style, start, middles - _BAR_HEIGHT / 2, x2=stop, y2=middles + _BAR_HEIGHT / 2, label=label)


def bars(lengths: Values, names: Values) -> Mark:
    rows = np.arange(len(lengths))
    return replace(boxes(np.zeros(len(rows)), lengths, rows, Style(BLUE, opacity=0.7)), names=names)


def vertical(x: float, style: Style = RULE, label: str | None = None) -> Mark:
    return Mark("rule", style, x=[x], label=label)


def horizontal(y: float, style: Style = RULE) -> Mark:
    return Mark("rule", style, y=[y])
