"""How the analyses' claims fared on the benchmark's own data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COVERAGE = 0.95
# In the order in which they are listed.
_RESULTS = {False: "▲ failed", True: "✓ held", None: "● cannot tell"}


@dataclass(frozen=True)
class Trial:
    """A row of `backtests`, as a page lists it."""

    result: str
    analysis: str
    split: str
    note: str


def track_record(claims: pd.DataFrame) -> list[Trial]:
    """The failures first."""
    trials = []
    for holds, result in _RESULTS.items():
        chosen = claims["holds"].isna() if holds is None else claims["holds"].eq(holds)
        trials += [Trial(result, row.analysis, row.split, row.note) for row in claims[chosen].itertuples()]
    return trials


def _say_record(claims: pd.DataFrame) -> Iterator[Finding]:
    holds = claims["holds"].astype("boolean")
    n_decided = holds.count()
    n_failed = n_decided - holds.sum()
    if not n_decided:
        yield Finding(
            "note", "There are too few models or items to backtest any claim, so nobody can tell if they hold."
        )
        return
    outcome = f"{n_failed} failed" if n_failed else "none failed"
    text = f"Of {counted(n_decided, 'backtest')} of the intervals and flags on these data, {outcome}."
    if n_decided < len(claims):
        text += f" Another {len(claims) - n_decided} had too few cases to tell."
    yield Finding("warning" if n_failed else "fine", text)


def _draw_coverage(axes: Axes, tables: Tables) -> str:
    claims = tables["backtests"]
    shown = claims[(claims["stated"] == _COVERAGE) & claims["observed"].notna()]
    names = [f"{row.claim.removesuffix('_coverage')}: {row.split}".replace("_", " ") for row in shown.itertuples()]
    at = marks.rows(axes, names)
    marks.intervals(axes, at, shown["observed"], shown["low"], shown["high"], "Observed")
    failed = shown["holds"].astype("boolean").eq(False).fillna(False).to_numpy()
    marks.points(axes, shown["observed"][failed], pd.Series(at[failed]), "Failed", marked=True)
    axes.axvline(_COVERAGE, color=marks.INK, linewidth=0.8, label="Stated")
    axes.set(xlabel="Share of the 95% intervals that held the truth", xlim=(None, 1.005))
    marks.shares_as_percentages(axes)
    marks.legend(axes, columns=3)
    return "Each row hides a part of these data, as real use would. A line shows how far chance could move the share."


SENTENCES = (Sentences("backtests", _say_record, place=45),)
CHARTS = (Chart("backtests", "Do the intervals hold?", _draw_coverage, tables=("backtests",), place=25),)
