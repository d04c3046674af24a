"""Whether the plain average is safe to rank by, when models met different items."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More intervals than this would hide the points.
_MOST_INTERVALS = 500


def _say_verdict(verdicts: pd.DataFrame) -> Iterator[Finding]:
    row = verdicts.iloc[0]
    if row["verdict"] == "safe":
        yield Finding("fine", f"The plain average is safe to rank by. {row['reason']}")
    elif row["verdict"] == "unsafe" and not row["models_beyond_error"]:
        yield Finding("note", f"Missing responses move the plain average a little. {row['reason']}")
    else:
        yield Finding("warning", f"The plain average is not safe to rank by. {row['reason']}")


def _say_skippers(scores: pd.DataFrame) -> Iterator[Finding]:
    n_adjusted = int((scores["dr_se"] > 0).sum())
    if n_adjusted:
        yield Finding("fine", f"Scores are adjusted for missing items for {counted(n_adjusted, 'model')}.")
    unlike = scores[scores["unlike_complete"].eq(True)]
    if len(unlike):
        yield Finding(
            "warning",
            f"The adjusted score may be off by more than its interval for {counted(len(unlike), 'model')}, such as "
            f"{named(unlike['model'].iloc[0])}. Each skipped whole blocks of items, and scores above or below every "
            "model that skipped none.",
        )


def _draw_adjustments(axes: Axes, tables: Tables) -> str:
    scores = tables["adjusted_scores"].dropna(subset=["naive", "dr"])
    plain = scores["naive"]
    adjusted = scores["dr"]
    both = scores[["naive", "dr"]]
    diagonal = [both.min(axis=None), both.max(axis=None)]
    axes.plot(diagonal, diagonal, color=marks.GREY, linewidth=1)
    if len(scores) <= _MOST_INTERVALS:
        axes.vlines(plain, scores["low"], scores["high"], color=marks.GREY, alpha=0.4, linewidth=0.8)

    extrapolated = scores["extrapolated"].astype(bool)
    marks.points(axes, plain[~extrapolated], adjusted[~extrapolated], "Model")
    marks.points(axes, plain[extrapolated], adjusted[extrapolated], "Extrapolated", marked=True)
    axes.set(xlabel="Plain average of the items met", ylabel="Adjusted score on all items")
    marks.legend(axes)
    return "A model below the line met easier items than most, and one above it harder ones."


SENTENCES = (
    Sentences("score_verdicts", _say_verdict, place=50),
    Sentences("adjusted_scores", _say_skippers, place=55, rests_on=("adjusted_coverage",)),
)
CHARTS = (Chart("adjusted", "Plain against adjusted scores", _draw_adjustments, tables=("adjusted_scores",), place=90),)
