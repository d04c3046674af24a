"""What every leaderboard shares: who leads, who cannot be told from the leader, and the ranks that each could hold.

Models of different components never met, so only the first component, which is the largest, is shown. Rows that were
stored before `tied_with_leader` existed say the same by their first tier, with no correction.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemlake.display import marks
from itemlake.display.declarations import Finding, named
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_RIVALS_NAMED = 3


def largest_component(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["component"] == 1] if "component" in table else table


def best_first(table: pd.DataFrame) -> pd.DataFrame:
    """The largest component, from its leader down."""
    return largest_component(table).sort_values(["rank", "model"], kind="stable")


def is_filled(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def is_tied_with_leader(table: pd.DataFrame) -> pd.Series:
    """True of the leader too."""
    tied = table["tied_with_leader"] if is_filled(table, "tied_with_leader") else table["tier"] == 1
    return tied.astype("boolean").fillna(False).astype(bool)


def what_is_corrected(models: pd.DataFrame) -> str:
    """A sentence on the verdicts of one component."""
    if not is_filled(models, "tied_with_leader"):
        return "This fit is from an earlier version, which corrected for no number of comparisons."
    return f"The tests are at 5%, corrected over each model's {counted(len(models) - 1, 'comparison')}."


def say_components(table: pd.DataFrame) -> Iterator[Finding]:
    if "component" not in table:
        return
    count = table["component"].max()
    if count > 1:
        yield Finding("warning", f"The models fall into {count} groups that cannot be compared. Each is ranked apart.")


def who_leads(table: pd.DataFrame, opening: str = "") -> Finding:
    models = best_first(table)
    if len(models) < len(table):
        opening += "In the largest group: "
    leader = named(models["model"].iloc[0])
    others = models.iloc[1:]
    rivals = others["model"][is_tied_with_leader(others)]
    corrected = what_is_corrected(models)
    if others.empty:
        return Finding("warning", f"{opening}{leader} has no other model to be compared with.")
    if len(rivals) == len(others):
        text = f"None of the {len(models):,} models is clearly below the leader, {leader}."
        return Finding("warning", f"{opening}{text} {corrected}")
    if len(rivals):
        text = (
            f"{leader} is first of {len(models):,}, and its rank could be {_rank_range(models.iloc[0], ' to ')}. "
            f"It cannot be told from {counted(len(rivals), 'other')}: {_some(rivals)}."
        )
        return Finding("note", f"{opening}{text} {corrected}")
    return Finding("fine", f"{opening}{leader} is clearly ahead of {counted(len(others), 'other')}. {corrected}")


def _some(names: pd.Series) -> str:
    shown = ", ".join(named(name) for name in names[:_MOST_RIVALS_NAMED])
    unnamed = len(names) - _MOST_RIVALS_NAMED
    return f"{shown} and {unnamed:,} more" if unnamed > 0 else shown


def _rank_range(model: pd.Series, between: str) -> str:
    if model["rank_low"] == model["rank_high"]:
        return f"{model['rank_low']:,}"
    return f"{model['rank_low']:,}{between}{model['rank_high']:,}"


def draw(
    axes: Axes, table: pd.DataFrame, scale: str, value: str = "theta", low: str = "low", high: str = "high"
) -> str:
    """`scale` names the axis, and the rest name the table's columns."""
    models = best_first(table)
    top = models.head(marks.MOST_ROWS)
    at = marks.rows(axes, top["model"])
    _mark_standings(axes, at, top)
    marks.intervals(axes, at, top[value], top[low], top[high])
    axes.set_xlabel(scale)
    group = " in the largest group" if len(models) < len(table) else ""
    return (
        f"The top {len(top)} of {len(models):,}{group}, with 95% intervals and the ranks that each could hold. Those "
        f"on grey, with a star, cannot be told to be behind the leader. {what_is_corrected(models)}"
    )


def _mark_standings(axes: Axes, at: np.ndarray, top: pd.DataFrame) -> None:
    """The leader and its rivals lie on grey, and each model has its range of ranks in the right margin."""
    for row, (_, model), is_tied in zip(at, top.iterrows(), is_tied_with_leader(top), strict=True):
        if is_tied:
            axes.axhspan(row - 0.5, row + 0.5, color=marks.GREY, alpha=0.16, linewidth=0)
        text = _rank_range(model, "–") + ("*" if is_tied else "")
        axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center", fontsize=marks.SMALL_TEXT)
    axes.text(1.02, 1.01, "ranks", transform=axes.transAxes, fontsize=marks.SMALL_TEXT)
