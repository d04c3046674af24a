"""What an analysis's file declares: the sentences that its tables give, and the charts that they allow.

A page mixes the analyses. So each declaration has a `topic`, which is its section there, and a `place`, of which a
lower one comes earlier. Sentences and charts are numbered apart, in tens, which leaves room between any two.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from itemlake.display import Tables
from itemlake.display.plots import Plot
from itemlake.wording import shortened

Level: TypeAlias = Literal["warning", "note", "fine"]
Topic: TypeAlias = Literal[
    "leaders", "room", "cost", "items", "groups", "drift", "judges", "noise", "progress", "backtests", "details"
]

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Finding:
    """`text` says in plain words what it means and what to do. A term of art belongs in `detail`, which explains it."""

    level: Level
    text: str
    _: KW_ONLY
    detail: str = ""
    # Roughly the share of the benchmark's worth that it puts in doubt. The report lists the worst benchmarks first.
    gravity: float = 0.0
    # The column of the view `item_flags` that marks the items which it speaks of.
    flag: str | None = None
    # That of its `Sentences`, which `findings` fills in.
    topic: Topic = "details"

    @property
    def in_full(self) -> str:
        return f"{self.text} {self.detail}".strip()


@dataclass(frozen=True)
class Sentences:
    """`say` gets `table` and then those in `also`, and yields any number of findings.

    Each table has at least one row, and is indexed from 0.
    """

    table: str
    say: Callable[..., Iterator[Finding]]
    _: KW_ONLY
    place: int
    topic: Topic = "details"
    also: tuple[str, ...] = ()
    # The claims behind its first finding. Where a backtest of one has failed, the finding says so.
    rests_on: tuple[str, ...] = ()
    # Whether other tables answer the same question, so that these are not said.
    unless: Callable[[Tables], bool] = lambda tables: False


@dataclass(frozen=True)
class Chart:
    """It is offered when all of its `tables` have rows. The report credits it to the fit that made the first."""

    name: str
    title: str
    plot: Callable[[Tables], Plot]
    _: KW_ONLY
    tables: tuple[str, ...]
    place: int
    # None for a leaderboard, which the report shows as a table.
    topic: Topic | None = "details"
    height: float = 3.6  # inches


def named(name: object) -> str:
    """A name from the data, made fit to stand in a sentence."""
    return shortened(name, _LONGEST_NAME)
