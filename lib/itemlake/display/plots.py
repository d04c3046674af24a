"""A chart as data. matplotlib draws it for `plot()` and MLflow, and the report's chart library draws the same."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

# A column of numbers or dates.
Values: TypeAlias = Any
Subject: TypeAlias = Literal["model", "item", "benchmark"]


@dataclass(frozen=True)
class Style:
    colour: str
    symbol: Literal["circle", "times", "square", "diamond", "triangle", "star", "plus"] | None = None
    dashes: Literal["solid", "dashed", "dotted"] = "solid"
    # In points: of a line, or of a symbol where there is no line.
    width: float = 1.5
    opacity: float = 1.0


@dataclass(frozen=True)
class Mark:
    """One layer. A segment or a box runs from (x, y) to (x2, y2), and a band from y to y2.

    A rule or a box that lacks x or y spans that whole axis.
    """

    kind: Literal["dots", "line", "steps", "segments", "boxes", "band", "rule"]
    style: Style
    x: Values = None
    y: Values = None
    _: KW_ONLY
    x2: Values = None
    y2: Values = None
    # In the legend.
    label: str | None = None
    # What each point is called. The report shows that on hover and focus.
    names: Values = None


@dataclass(frozen=True)
class Axis:
    title: str = ""
    kind: Literal["number", "share", "log", "date"] = "number"
    _: KW_ONLY
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Rows:
    """A vertical axis of names. The first is on top, at y = 0."""

    names: Values
    # In the right margin.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Plot:
    # A sentence or two on how to read it.
    reading: str
    marks: Sequence[Mark] = ()
    x: Axis = field(default_factory=Axis)
    y: Axis | Rows = field(default_factory=Axis)
    # What the points' names are, if the report has a page for each.
    leads_to: Subject | None = None
