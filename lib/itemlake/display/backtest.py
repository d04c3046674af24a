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
        rows = claims[chosen].itertuples()
        trials += [Trial(result, row.analysis, row.split.replace("_", " "), row.note) for row in rows]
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
    if shown.empty:
        axes.set_axis_off()
        return "These data are too few to test any interval."
    names = [_row_name(row.claim, row.split) for row in shown.itertuples()]
    at = marks.rows(axes, names)
    failed = shown["holds"].astype("boolean").eq(False).fillna(False).to_numpy(dtype=bool)
    others = shown[~failed]
    marks.intervals(axes, at[~failed], others["observed"], others["low"], others["high"], "Observed")
    axes.hlines(at[failed], shown["low"][failed], shown["high"][failed], color=marks.RED, linewidth=1)
    if failed.any():
        axes.plot(shown["observed"][failed], at[failed], "x", color=marks.RED, markersize=7, label="Failed")
    axes.axvline(_COVERAGE, color=marks.INK, linewidth=0.8, label="Stated")
    axes.set(xlabel="Share that held", xlim=(None, 1.005))
    marks.shares_as_percentages(axes)
    marks.legend(axes, columns=3)
    return "Each row hides a part of these data, as real use would. A line shows how far chance could move the share."


def _row_name(claim: str, split: str) -> str:
    subject = claim.removesuffix("_coverage").removesuffix("_repeats")
    return f"{subject}: {split.removesuffix('_skipped')}".replace("_", " ")


SENTENCES = (Sentences("backtests", _say_record, place=45),)
CHARTS = (Chart("backtests", "Do the intervals hold?", _draw_coverage, tables=("backtests",), place=25),)
