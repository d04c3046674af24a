"""How a candidate differs from its baseline, and how a few models differ from each other."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from itemlake.display import Tables, marks, ranking
from itemlake.display.declarations import Chart, Finding, Level, Sentences, named
from itemlake.display.plots import Axis, Plot, Rows
from itemlake.display.points import Points, p_text
from itemlake.wording import FEW_MODELS, counted

_MOST_CASES = 3


def _plot_differences(tables: Tables) -> Plot:
    benchmarks = tables["comparison"].head(marks.MOST_ROWS)
    names = benchmarks["benchmark"]
    if benchmarks["candidate"].nunique() > 1:
        names = benchmarks["candidate"] + " on " + names
    drawn = [
        marks.vertical(0),
        *marks.intervals(benchmarks["difference"], benchmarks["low"], benchmarks["high"], names),
    ]
    return Plot("Paired differences, with 95% intervals.", drawn, Axis("B − A"), Rows(names))


def overall_sentence(overall: Any, is_weighted: bool = False) -> str:
    """From a row of a comparison's `overall`."""
    points = Points(overall.in_points)
    if overall.difference == 0:
        change = "The scores are equal"
    else:
        change = (
            f"The candidate is {points.amount(overall.difference)} {'ahead' if overall.difference > 0 else 'behind'}"
        )
    if overall.verdict == "incomplete" or overall.n_benchmarks == 1:
        change += f" on the {counted(overall.n_items, 'item')} that both have"
    else:
        change += (
            f" over {overall.n_benchmarks} benchmarks, {'with your weights' if is_weighted else 'weighed equally'}"
        )
    if pd.isna(overall.low):
        return f"{change}."
    return f"{change} (95% interval {points.span(overall.low, overall.high)}, {p_text(overall.holm_p_value)})."


def _say_overall(overall: pd.DataFrame) -> Iterator[Finding]:
    for row in overall.itertuples():
        level: Level = "warning" if row.verdict in ("worse", "incomplete") else "note"
        yield Finding(level, f"{named(row.candidate)}: {row.verdict}. {overall_sentence(row)}")


def points_of(scores: pd.DataFrame) -> Points:
    """From `model_scores`."""
    return Points(are_shares=scores["scale_width"].iloc[0] == 1)


def _say_scores(scores: pd.DataFrame) -> Iterator[Finding]:
    if len(scores) <= FEW_MODELS:
        points = points_of(scores)
        each = [
            f"{named(row.model)} {points.score(row.score)} ({points.range(row.low, row.high)})"
            for row in scores.itertuples()
        ]
        yield Finding("note", f"Scores, with 95% intervals for more items like these: {'; '.join(each)}.")


def _say_profiles(subtasks: pd.DataFrame) -> Iterator[Finding]:
    if subtasks["model"].nunique() < 2:
        return
    notable = subtasks[subtasks["stands_out"].notna()].sort_values("p_value")
    if notable.empty:
        count = subtasks["subtask"].nunique()
        yield Finding("fine", f"For its level, no model is clearly strong or weak on any of the {count:,} subtasks.")
        return
    cases = [
        f"{named(row.model)} is {row.stands_out} on {named(row.subtask)}" for row in notable[:_MOST_CASES].itertuples()
    ]
    rest = f", and there are {len(notable) - _MOST_CASES:,} more such cases" if len(notable) > _MOST_CASES else ""
    yield Finding("note", f"For its level, {'; '.join(cases)}{rest}.")


def _say_consensus(items: pd.DataFrame) -> Iterator[Finding]:
    if items["n_models"].max() > FEW_MODELS:
        return
    text = f"Every model fails {counted(len(items), 'item')}."
    n_agreed = items["agree"].eq(True).sum()
    if n_agreed:
        chance = items["chance_of_agreeing"].iloc[0]
        text += f" On {n_agreed:,} of them they all give the same answer"
        if pd.notna(chance):
            text += f", where models as alike as these would on about {chance * len(items):,.0f}"
        text += ". Check those keys first."
    yield Finding("note", text, flag="failed_by_all")


def _say_leaders(scores: pd.DataFrame) -> Iterator[Finding]:
    if ranking.is_filled(scores, "rank"):
        yield ranking.who_leads(scores)
        if len(scores) > FEW_MODELS:
            yield from ranking.say_precision(scores)


def _plot_scores(tables: Tables) -> Plot:
    scores = tables["model_scores"]
    factor = 100 if points_of(scores).are_shares else 1
    shown = factor * scores[["score", "low", "high"]]
    return Plot(
        "With 95% intervals for more items like these. Two that overlap may still differ: see the pairs.",
        marks.intervals(shown["score"], shown["low"], shown["high"], scores["model"]),
        Axis("Score, in points" if factor == 100 else "Score"),
        Rows(scores["model"]),
    )


SENTENCES = (
    Sentences("overall_comparison", _say_overall, place=3),
    Sentences(
        "model_scores",
        _say_leaders,
        place=9,
        topic="leaders",
        rests_on=("rank_range_coverage", "behind_leader_repeats"),
    ),
    Sentences("model_scores", _say_scores, place=12),
    Sentences("subtask_scores", _say_profiles, place=14, topic="leaders"),
    Sentences("consensus_items", _say_consensus, place=16, topic="items"),
)
CHARTS = (
    Chart(
        "scores", "Scores", _plot_scores, tables=("model_scores", "model_differences"), place=5, topic=None, height=2.6
    ),
    Chart("differences", "Differences", _plot_differences, tables=("comparison",), place=190, height=3.0),
)
