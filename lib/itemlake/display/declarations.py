"""What an analysis's file declares: the sentences that its tables give, and the charts that they allow.

A page mixes the analyses, with the leaderboards first and the details last. So each declaration has a `place`, and a
lower place comes earlier. Sentences and charts are numbered apart, in tens, which leaves room between any two.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import pandas as pd

from itemlake.display import Tables
from itemlake.wording import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Level: TypeAlias = Literal["warning", "note", "fine"]

_LONGEST_NAME = 60


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str


@dataclass(frozen=True)
class Sentences:
    """`say` gets the table, which has at least one row and is indexed from 0, and yields any number of findings."""

    table: str
    say: Callable[[pd.DataFrame], Iterator[Finding]]
    _: KW_ONLY
    place: int
    # The claims behind its first finding. Where a backtest of one has failed, the finding says so.
    rests_on: tuple[str, ...] = ()
    # A table that answers the same question more fully. Where it has rows, these are not said.
    unless: str | None = None


@dataclass(frozen=True)
class Chart:
    """`draw` draws on one pair of axes, and returns a sentence or two on how to read them.

    The chart is offered when all of its `tables` have rows. The report credits it to the fit that made the first.
    """

    name: str
    title: str
    draw: Callable[[Axes, Tables], str]
    _: KW_ONLY
    tables: tuple[str, ...]
    place: int
    height: float = 3.6  # inches


def named(name: object) -> str:
    """A name from the data, made fit to stand in a sentence."""
    return shortened(name, _LONGEST_NAME)
