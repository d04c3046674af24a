"""Which items favour a group of models over others of equal ability.

The lake's tables may hold several groupings, such as family and size, told apart by `grouped_by`. A result has one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 10
# In rows, on each side.
_JITTER = 0.33


def _say_tilted_items(summary: pd.DataFrame) -> Iterator[Finding]:
    if "grouped_by" not in summary:
        summary = summary.assign(grouped_by="group")
    for grouping, groups in summary.groupby("grouped_by"):
        yield _worst_group(grouping, groups)


def _worst_group(grouping: str, groups: pd.DataFrame) -> Finding:
    worst = groups.loc[groups["items_flagged"].idxmax()]
    if worst["items_flagged"] == 0:
        return _without_flags(grouping, groups)
    chance = "under 1" if worst["flagged_by_chance"] < 1 else f"{worst['flagged_by_chance']:,.0f}"
    text = (
        f"{counted(worst['items_flagged'], 'item')} of {worst['items_tested']:,} tilt for or against "
        f"the {grouping} {named(worst['focal'])}, against {chance} by chance."
    )
    others = int((groups["items_flagged"] > 0).sum()) - 1
    if others > 0:
        verb = "has" if others == 1 else "have"
        text += f" {counted(others, 'other group')} also {verb} some."
    return Finding("warning", text)


def _without_flags(grouping: str, groups: pd.DataFrame) -> Finding:
    text = f"No item is shown to favour one {grouping}."
    differing = groups[groups["items_differ"] == "yes"]
    if len(differing):
        focal = named(differing["focal"].iloc[0])
        return Finding("note", f"{text} Taken together, though, the items work differently for {focal}.")
    gap = groups["detectable_gap"].max()
    if pd.notna(gap):
        text += f" A gap of under {gap:.0%} on one item could have been missed."
    return Finding("fine", text)


def _draw_deltas(axes: Axes, tables: Tables) -> str:
    """A row for each group, along which its items are scattered."""
    items = tables["item_dif"].dropna(subset="delta")
    groups = _most_flagged_groups(items)
    at = marks.rows(axes, [_row_name(group) for group in groups])
    shown = pd.concat(groups) if groups else items
    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(shown))
    shown = shown.assign(height=np.repeat(at, [len(group) for group in groups]) + jitter)

    flagged = shown["flagged"].astype(bool)
    marks.points(axes, shown["delta"][~flagged], shown["height"][~flagged], "Item")
    marks.points(axes, shown["delta"][flagged], shown["height"][flagged], "Flagged", marked=True)
    marks.zero_line(axes)
    axes.set_xlabel("ETS delta: above 0 favours the group")
    marks.legend(axes)
    return "Each item, for each group against models of equal ability. The count of flagged items is in brackets."


def _most_flagged_groups(items: pd.DataFrame) -> list[pd.DataFrame]:
    keys = ["grouped_by", "focal"] if "grouped_by" in items else ["focal"]
    groups = [group for _, group in items.groupby(keys)]
    groups.sort(key=lambda group: group["flagged"].sum(), reverse=True)
    return groups[:_MOST_GROUPS]


def _row_name(group: pd.DataFrame) -> str:
    name = marks.label(group["focal"].iloc[0], most=16)
    return f"{name} ({group['flagged'].sum():,})"


SENTENCES = (Sentences("dif_summary", _say_tilted_items, place=70, rests_on=("false_flags", "dif_found")),)
CHARTS = (Chart("dif", "Items that favour a group", _draw_deltas, tables=("item_dif",), place=70),)
