"""Whether the plain average is safe to rank by, when models met different items."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Axis, Mark, Plot
from itemlake.wording import counted

# More intervals than this would hide the points.
_MOST_INTERVALS = 500


def _say_verdict(verdicts: pd.DataFrame) -> Iterator[Finding]:
    row = verdicts.iloc[0]
    if pd.isna(row.get("models_beyond_error")):
        yield Finding("fine", row["reason"])
    elif row["verdict"] == "safe":
        yield Finding("fine", "Missing responses hardly move the plain averages.", detail=row["reason"])
    elif not row["models_beyond_error"]:
        yield Finding("note", "Missing responses move the plain averages a little.", detail=row["reason"])
    else:
        text = "The models met different items, so the plain average is not safe to rank by. Use the adjusted scores."
        yield Finding("warning", text, detail=row["reason"], gravity=0.05)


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


def _plot_adjustments(tables: Tables) -> Plot:
    scores = tables["adjusted_scores"].dropna(subset=["naive", "dr"])
    both = scores[["naive", "dr"]]
    diagonal = [both.min(axis=None), both.max(axis=None)]
    drawn = [Mark("line", marks.THIN, diagonal, diagonal)]
    if len(scores) <= _MOST_INTERVALS:
        drawn.append(marks.uprights(scores["naive"], scores["low"], scores["high"]))
    is_guess = scores["extrapolated"].astype(bool)
    kinds = [("Model", scores[~is_guess], marks.DOT), ("Extrapolated", scores[is_guess], marks.CROSS)]
    drawn += [marks.points(own["naive"], own["dr"], name, own["model"], style) for name, own, style in kinds]
    return Plot(
        "A model below the line met easier items than most, and one above it harder ones.",
        drawn,
        Axis("Plain average of the items met"),
        Axis("Adjusted score on all items"),
        leads_to="model",
    )


SENTENCES = (
    Sentences("score_verdicts", _say_verdict, place=50, topic="leaders"),
    Sentences("adjusted_scores", _say_skippers, place=55, topic="leaders", rests_on=("adjusted_coverage",)),
)
CHARTS = (Chart("adjusted", "Plain against adjusted scores", _plot_adjustments, tables=("adjusted_scores",), place=90),)
