"""Which judges are harsh, noisy or partial, and which agrees best with people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Every judge is tested for self-preference, so the bar is the end of a 99% interval.
_ERRORS_IN_99 = 2.576


def _say_biases(judges: pd.DataFrame) -> Iterator[Finding]:
    furthest = judges.loc[judges["severity"].abs().idxmax()]
    if furthest["severity_low"] > 0 or furthest["severity_high"] < 0:
        side = "below" if furthest["severity"] > 0 else "above"
        distance = f"{abs(furthest['severity']):.2g} {side} {_reference(judges)}"
        yield Finding("note", f"The judge {named(furthest['judge'])} rates {distance}.")
    partial = judges["self_preference"] > _ERRORS_IN_99 * judges["self_preference_se"]
    for row in judges[partial].itertuples():
        yield Finding(
            "warning", f"The judge {named(row.judge)} adds {row.self_preference:.2g} to its own family's answers."
        )


def _say_best_agreement(agreement: pd.DataFrame) -> Iterator[Finding]:
    if agreement["correlation"].notna().any():
        best = agreement.loc[agreement["correlation"].idxmax()]
        yield Finding("note", f"{named(best['judge'])} agrees best with the humans, at r = {best['correlation']:.2f}.")


def _draw_judges(axes: Axes, tables: Tables) -> str:
    judges = tables["judge_quality"].sort_values("severity").head(marks.MOST_ROWS)
    at = marks.rows(axes, judges["judge"])
    marks.intervals(axes, at, judges["severity"], judges["severity_low"], judges["severity_high"], "Severity")
    axes.plot(judges["noise"], at, "x", color=marks.RED, label="Noise")
    marks.zero_line(axes)
    axes.set_xlabel("In points of the score")
    marks.legend(axes)
    return f"Severity is how far a judge rates below {_reference(judges)}."


def _reference(judges: pd.DataFrame) -> str:
    """Whose severity is 0."""
    return "the humans" if judges["human"].any() else "the mean judge"


SENTENCES = (
    Sentences("judge_quality", _say_biases, place=90),
    Sentences("judge_agreement", _say_best_agreement, place=100),
)
CHARTS = (Chart("judges", "Judges", _draw_judges, tables=("judge_quality",), place=130),)
