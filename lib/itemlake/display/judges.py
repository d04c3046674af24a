"""Which judges are harsh, noisy or partial, and which agrees best with people."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, marks, ranking
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Axis, Plot, Rows
from itemlake.wording import counted, listed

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
            "warning",
            f"The judge {named(row.judge)} adds {row.self_preference:.2g} to its own family's answers. "
            "Do not let it judge them.",
            gravity=0.05,
        )


def _say_agreement(agreement: pd.DataFrame, quality: pd.DataFrame) -> Iterator[Finding]:
    """A judge is best only if it is clearly ahead in correlation, and no other has a smaller error."""
    known = agreement.dropna(subset="correlation").sort_values("correlation", ascending=False)
    is_human = known["judge"].isin(quality["judge"][quality["human"].astype(bool)])
    judges = known[~is_human]
    if judges.empty:
        return
    first = judges.iloc[0]
    close = judges[~(judges["correlation_high"] < first["correlation_low"])]
    closest = judges.loc[judges["mean_absolute_error"].idxmin()]
    if len(judges) == 1:
        text = f"The ratings of {named(first['judge'])} correlate {first['correlation']:.2f} with the humans'."
    elif len(close) > 1:
        text = (
            "No judge clearly agrees best with the humans. The correlations of "
            f"{listed(list(map(named, close['judge'])))} "
            f"run from {close['correlation'].min():.2f} to {first['correlation']:.2f}, and their intervals overlap."
        )
    elif closest["judge"] != first["judge"]:
        text = (
            f"{named(first['judge'])} follows the humans' order best, with a correlation of "
            f"{first['correlation']:.2f}, "
            f"but {named(closest['judge'])} comes closest to their ratings."
        )
    else:
        text = f"{named(first['judge'])} agrees best with the humans, with a correlation of {first['correlation']:.2f}."
    if is_human.any():
        text += f" One human's ratings correlate {known['correlation'][is_human].mean():.2f} with the other humans'."
    yield Finding("note", text)


def _say_correction(scores: pd.DataFrame) -> Iterator[Finding]:
    yield ranking.who_leads(scores, opening="By the humans' standard: ")
    furthest = scores.loc[(scores["judged"] - scores["corrected"]).abs().idxmax()]
    if not furthest["low"] <= furthest["judged"] <= furthest["high"]:
        yield Finding(
            "warning",
            f"The judges give {named(furthest['model'])} {furthest['judged']:.2f}, where the humans would give "
            f"{furthest['corrected']:.2f}. Report the corrected scores.",
            gravity=0.05,
        )
    if scores["more_labels"].any():
        yield Finding(
            "note",
            f"With the judges' help, a human label is worth {scores['label_worth'].median():.2f}. Another "
            f"{counted(scores['more_labels'].sum(), 'label')}, at random, would narrow every interval to "
            f"{scores['width'].iloc[0]:.2g}.",
        )


def _plot_correction(tables: Tables) -> Plot:
    best = tables["corrected_scores"].sort_values("rank").head(marks.MOST_ROWS)
    return Plot(
        "What the humans would give, with 95% intervals for more items like these, beside what the judges gave.",
        [
            *marks.intervals(best["corrected"], best["general_low"], best["general_high"], best["model"], "Corrected"),
            marks.in_rows(best["judged"], best["model"], "As judged", marks.CROSS),
        ],
        Axis("Score"),
        Rows(best["model"]),
        leads_to="model",
    )


def _plot_judges(tables: Tables) -> Plot:
    every = tables["judge_quality"]
    judges = every.loc[every["severity"].abs().nlargest(marks.MOST_ROWS).index].sort_values("severity")
    chosen = f" These are the {len(judges)} furthest off, of {len(every):,}." if len(judges) < len(every) else ""
    return Plot(
        f"Severity is how far a judge rates below {_reference(every)}, and noise is the scatter of one rating.{chosen}",
        [
            marks.vertical(0),
            *marks.intervals(
                judges["severity"], judges["severity_low"], judges["severity_high"], judges["judge"], "Severity"
            ),
            marks.in_rows(judges["noise"], judges["judge"], "Noise", marks.CROSS),
        ],
        Axis("In the units of the score"),
        Rows(judges["judge"]),
    )


def _reference(judges: pd.DataFrame) -> str:
    """Whose severity is 0."""
    return "the humans" if judges["human"].any() else "the mean judge"


SENTENCES = (
    Sentences("judge_agreement", _say_agreement, place=88, topic="judges", also=("judge_quality",)),
    Sentences("judge_quality", _say_biases, place=90, topic="judges"),
    Sentences("corrected_scores", _say_correction, place=95, topic="judges"),
)
CHARTS = (
    Chart("judges", "Judges", _plot_judges, tables=("judge_quality",), place=130, topic="judges"),
    Chart(
        "corrected",
        "Scores by the humans' standard",
        _plot_correction,
        tables=("corrected_scores",),
        place=132,
        topic="judges",
    ),
)
