"""Which subtasks or items changed from one cohort of models to the next.

The lake's tables may hold several groupings, such as quarter and family, told apart by `grouped_by`. A result has one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED_IN_WORDS = 3
_MOST_NAMED_IN_CHART = len(marks.LINE_STYLES)
_MOST_STEADY_LINES = 40


def _say_drifted(items: pd.DataFrame) -> Iterator[Finding]:
    for grouping, tested in _with_grouping(items).groupby("grouped_by"):
        by = str(grouping).replace("+", " and ")
        drifted = tested["item"][tested["drifted"].astype(bool)].tolist()
        if not drifted:
            yield Finding("fine", f"No drift by {by} is shown.")
            continue
        names = ", ".join(named(item) for item in drifted[:_MOST_NAMED_IN_WORDS])
        if len(drifted) > _MOST_NAMED_IN_WORDS:
            names += " and others"
        yield Finding(
            "warning", f"Drift by {by} shows in {len(drifted):,} of {len(tested):,} subtasks or items: {names}."
        )


def _say_progress(pairs: pd.DataFrame) -> Iterator[Finding]:
    """Of the last two quarters, which come last among the pairs."""
    by_quarter = _with_grouping(pairs).query("grouped_by == 'quarter'").dropna(subset="score_low")
    if by_quarter.empty:
        return
    last = by_quarter.sort_values(["cohort_a", "cohort_b"]).iloc[-1]
    change = "cannot be told from"
    if last["score_low"] > 0 or last["score_high"] < 0:
        change = "score above" if last["score_difference"] > 0 else "score below"
    yield Finding(
        "note",
        f"The models of {named(last['cohort_b'])} {change} those of {named(last['cohort_a'])}: the mean moved by "
        f"{last['score_difference']:+.3f} ({last['score_low']:+.3f} to {last['score_high']:+.3f}).",
    )


def _draw_paths(axes: Axes, tables: Tables) -> str:
    """A row for each cohort, and a line down the rows for each item, in whichever parameter drifted more."""
    items = _with_grouping(tables["drift_items"])
    parameters = _with_grouping(tables["drift_parameters"])
    grouping = _grouping_with_most_drift(items)
    items = items[items["grouped_by"] == grouping]
    parameters = parameters[parameters["grouped_by"] == grouping]
    drifted = items[items["drifted"].astype(bool)]
    clearest = drifted.nlargest(_MOST_NAMED_IN_CHART, "statistic")

    in_slope = clearest["log_discrimination_range"].sum() > clearest["difficulty_range"].sum()
    parameter = "discrimination" if in_slope else "difficulty"
    paths = parameters.pivot(index="cohort", columns="item", values=parameter)
    paths = paths / paths.mean() if in_slope else paths - paths.mean()

    at = marks.rows(axes, paths.index)
    steady = _best_measured(parameters[~parameters["item"].isin(drifted["item"])], parameter)
    if len(steady):
        lines = axes.plot(paths[steady].to_numpy(), at, color=marks.GREY, alpha=0.5, linewidth=0.8)
        lines[0].set_label("No drift shown")
    for item, style in zip(clearest["item"], marks.LINE_STYLES, strict=False):
        marks.line(axes, paths[item], at, style, marks.label(item, most=22))
    axes.set_xlabel("Discrimination over its mean" if in_slope else "Difficulty less its mean")
    marks.legend(axes)
    return f"Subtasks or items by {grouping}, on a linked scale. Up to {_MOST_NAMED_IN_CHART} that drifted are named."


def _with_grouping(table: pd.DataFrame) -> pd.DataFrame:
    return table if "grouped_by" in table else table.assign(grouped_by="cohort")


def _grouping_with_most_drift(items: pd.DataFrame) -> str:
    """A tie goes to the last by name."""
    counts = items.groupby("grouped_by")["drifted"].sum()
    return counts.iloc[::-1].idxmax()


def _best_measured(parameters: pd.DataFrame, parameter: str) -> pd.Index:
    """The items with the smallest errors. One with a flat curve has a wild difficulty, which would set the axis."""
    worst_errors = parameters.groupby("item")[f"{parameter}_se"].max()
    return worst_errors.nsmallest(_MOST_STEADY_LINES).index


SENTENCES = (
    Sentences("drift_items", _say_drifted, place=80, rests_on=("false_drift", "drift_found")),
    Sentences("drift_pairs", _say_progress, place=85),
)
CHARTS = (Chart("drift", "Drift by cohort", _draw_paths, tables=("drift_parameters", "drift_items"), place=80),)
