"""How the analyses' claims fared on the benchmark's own data."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.display.plots import Axis, Plot, Rows
from itemlake.wording import counted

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
    yield Finding("warning" if n_failed else "fine", text, gravity=0.005 * n_failed)


def _plot_coverage(tables: Tables) -> Plot:
    claims = tables["backtests"]
    shown = claims[(claims["stated"] == _COVERAGE) & claims["observed"].notna()].reset_index(drop=True)
    if shown.empty:
        return Plot("These data are too few to test any interval.")
    names = pd.Series([_row_name(row.claim, row.split) for row in shown.itertuples()])
    failed = shown["holds"].eq(False)
    return Plot(
        "Each row hides a part of these data, as real use would. A line shows how far chance could move the share.",
        [
            marks.vertical(_COVERAGE, label="Stated"),
            marks.spans(shown["low"], shown["high"]),
            marks.points(shown["observed"][~failed], shown.index[~failed], "Observed", names[~failed]),
            marks.points(shown["observed"][failed], shown.index[failed], "Failed", names[failed], marks.CROSS),
        ],
        Axis("Share that held", "share", high=1.005),
        Rows(names),
    )


def _row_name(claim: str, split: str) -> str:
    subject = claim.removesuffix("_coverage").removesuffix("_repeats")
    return f"{subject}: {split.removesuffix('_skipped')}".replace("_", " ")


SENTENCES = (Sentences("backtests", _say_record, place=45, topic="backtests"),)
CHARTS = (
    Chart("backtests", "Do the intervals hold?", _plot_coverage, tables=("backtests",), place=25, topic="backtests"),
)
