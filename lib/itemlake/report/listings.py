"""A table as the report's script shows it. The script sorts, filters, pages and downloads it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from itemlake.display.plots import Values


@dataclass(frozen=True)
class Column:
    heading: str
    values: Values
    # The decimals of a number. None for text.
    digits: int | None = None
    _: KW_ONLY
    unit: str = ""
    # It makes each cell a range, from `values` to this.
    upper: Values = None
    # It draws that range, with a dot here.
    centre: Values = None
    # `rival` leads to the comparison of the row's model with the first row's.
    link: Literal["model", "item", "rival"] | None = None
    # A phone leaves out a minor column, and gives prose a line of its own.
    is_minor: bool = False
    is_prose: bool = False


@dataclass(frozen=True)
class Listing:
    # It is part of the page's address.
    name: str
    title: str
    columns: Sequence[Column]
    note: str = ""
    # The rows to shade.
    marked: Values = None
    # Whether it shows only a few rows at a time.
    is_brief: bool = False


def percent(heading: str, shares: Values, is_minor: bool = False) -> Column:
    return Column(heading, 100 * shares, 0, unit="%", is_minor=is_minor)


def interval(low: Values, high: Values, digits: int, centre: Values = None) -> Column:
    return Column("95% interval", low, digits, upper=high, centre=centre, is_minor=True)
