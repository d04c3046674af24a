"""Which subtasks or items changed from one cohort of models to the next.

The lake's tables may hold several groupings, such as quarter and family, told apart by `grouped_by`. A result has one.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks, ranking
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Axis, Mark, Plot, Rows, Style
from itemlake.display.points import Points
from itemlake.wording import listed

# A subtask that drifts still measures something.
_GRAVITY = 0.2
_MOST_NAMED_IN_CHART = len(marks.LINE_STYLES)
_MOST_STEADY_LINES = 40


def _say_drifted(items: pd.DataFrame) -> Iterator[Finding]:
    for grouping, tested in _with_grouping(items).groupby("grouped_by"):
        by = str(grouping).replace("+", " and ")
        drifted = tested["item"][tested["drifted"].astype(bool)].tolist()
        if not drifted:
            yield Finding("fine", f"No drift by {by} is shown.")
            continue
        yield Finding(
            "warning",
            f"Drift by {by} shows in {len(drifted):,} of {len(tested):,} {_unit(tested)}: "
            f"{listed(list(map(named, drifted)))}. They are easier or harder for some of those models than for others "
            "of equal ability, as after a leak or training on like tasks. Take care in comparing across them.",
            gravity=_GRAVITY * len(drifted) / len(tested),
            flag="drifted",
        )


def _unit(tested: pd.DataFrame) -> str:
    """Older fits and Python results do not say."""
    return f"{tested['level'].iloc[0]}s" if ranking.is_filled(tested, "level") else "subtasks or items"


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
        f"{Points().change(last['score_difference'])} points ({Points().span(last['score_low'], last['score_high'])}).",
    )


def _plot_paths(tables: Tables) -> Plot:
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

    def path(item: str, style: Style, label: str) -> Mark:
        return Mark("line", style, paths[item], np.arange(len(paths)), label=label, names=[item] * len(paths))

    steady = _best_measured(parameters[~parameters["item"].isin(drifted["item"])], parameter)
    drawn = [path(item, marks.THIN, "No drift shown") for item in steady]
    drawn += [path(item, style, item) for item, style in zip(clearest["item"], marks.LINE_STYLES, strict=False)]
    return Plot(
        f"The {_unit(items)} by {grouping}, for models of equal ability. The grey ones wander no "
        "more than chance allows.",
        drawn,
        Axis("How sharply it parts models, over its mean" if in_slope else "Easier or harder than its mean"),
        Rows(paths.index),
        leads_to="item" if _unit(items) == "items" else None,
    )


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
    Sentences("drift_items", _say_drifted, place=80, topic="drift", rests_on=("false_drift", "drift_found")),
    Sentences("drift_pairs", _say_progress, place=85, topic="drift"),
)
CHARTS = (
    Chart("drift", "Drift by cohort", _plot_paths, tables=("drift_parameters", "drift_items"), place=80, topic="drift"),
)
