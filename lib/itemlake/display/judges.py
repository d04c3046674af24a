"""Which judges are harsh, noisy or partial, and which agrees best with people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks, ranking
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.wording import counted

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


def _say_correction(scores: pd.DataFrame) -> Iterator[Finding]:
    yield ranking.who_leads(scores, opening="By the humans' standard: ")
    furthest = scores.loc[(scores["judged"] - scores["corrected"]).abs().idxmax()]
    if not furthest["low"] <= furthest["judged"] <= furthest["high"]:
        yield Finding(
            "warning",
            f"The judges give {named(furthest['model'])} {furthest['judged']:.2f}, where the humans would give "
            f"{furthest['corrected']:.2f}. Report the corrected scores.",
        )
    if scores["more_labels"].any():
        yield Finding(
            "note",
            f"With the judges' help, a human label is worth {scores['label_worth'].median():.2f}. Another "
            f"{counted(scores['more_labels'].sum(), 'label')}, at random, would narrow every interval to "
            f"{scores['width'].iloc[0]:.2g}.",
        )


def _draw_correction(axes: Axes, tables: Tables) -> str:
    best = tables["corrected_scores"].sort_values("rank").head(marks.MOST_ROWS)
    at = marks.rows(axes, best["model"])
    marks.intervals(axes, at, best["corrected"], best["general_low"], best["general_high"], "Corrected")
    axes.plot(best["judged"], at, "x", color=marks.RED, label="As judged")
    axes.set_xlabel("Score")
    marks.legend(axes)
    return "What the humans would give, with 95% intervals for more items like these, beside what the judges gave."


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
    Sentences("corrected_scores", _say_correction, place=95),
)
CHARTS = (
    Chart("judges", "Judges", _draw_judges, tables=("judge_quality",), place=130),
    Chart("corrected", "Scores by the humans' standard", _draw_correction, tables=("corrected_scores",), place=132),
)
