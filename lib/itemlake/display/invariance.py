"""Which items favour a group of models over others of equal ability.

The lake's tables may hold several groupings, such as family and size, told apart by `grouped_by`. A result has one.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Axis, Plot, Rows

_MOST_GROUPS = 10
# An item that tilts still measures something.
_GRAVITY = 0.5
# In rows, on each side.
_JITTER = 0.33


def _say_tilted_items(summary: pd.DataFrame, items: pd.DataFrame) -> Iterator[Finding]:
    if "grouped_by" not in summary:
        summary = summary.assign(grouped_by="group")
        items = items.assign(grouped_by="group")
    for grouping, groups in summary.groupby("grouped_by"):
        own = items[items["grouped_by"] == grouping]
        yield _with_flags(grouping, groups, own) if groups["items_flagged"].any() else _without_flags(grouping, groups)


def _with_flags(grouping: str, groups: pd.DataFrame, items: pd.DataFrame) -> Finding:
    flagged = items[items["flagged"].astype(bool)]
    n_flagged = flagged["item"].nunique()
    n_tested = items["item"].nunique()
    worst = groups.loc[groups["items_flagged"].idxmax()]
    deltas = flagged["delta"][flagged["focal"] == worst["focal"]]
    chance = "under 1" if worst["flagged_by_chance"] < 1 else f"{worst['flagged_by_chance']:,.0f}"
    return Finding(
        "warning",
        f"Of {n_tested:,} items, {n_flagged:,} tilt for or against one {grouping}: they are "
        "easier or harder for it than "
        f"for other models of equal ability. The most are for {named(worst['focal'])}, with "
        f"{(deltas > 0).sum():,} easier "
        f"and {(deltas < 0).sum():,} harder, against {chance} by chance. Look for a format or a topic that they share.",
        detail="This is known as differential item functioning, or DIF.",
        gravity=_GRAVITY * n_flagged / n_tested,
        flag="tilted",
    )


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


def _plot_deltas(tables: Tables) -> Plot:
    """A row for each group, along which its items are scattered."""
    items = tables["item_dif"].dropna(subset="delta")
    groups = _most_flagged_groups(items)
    if not groups:
        return Plot("No item could be tested.")
    shown = pd.concat(groups)
    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(shown))
    shown = shown.assign(height=np.repeat(np.arange(len(groups)), [len(group) for group in groups]) + jitter)
    is_flagged = shown["flagged"].astype(bool)
    kinds = [("Item", shown[~is_flagged], marks.DOT), ("Flagged", shown[is_flagged], marks.CROSS)]
    return Plot(
        "Each item, for each group against other models of equal ability. At 1.5, the odds of passing nearly double. "
        "The count of flagged items is in brackets.",
        [
            marks.vertical(0),
            *(marks.points(own["delta"], own["height"], name, own["item"], style) for name, own, style in kinds),
        ],
        Axis("Hinders the group, or favours it"),
        Rows([f"{group['focal'].iloc[0]} ({group['flagged'].sum():,})" for group in groups]),
        leads_to="item",
    )


def _most_flagged_groups(items: pd.DataFrame) -> list[pd.DataFrame]:
    keys = ["grouped_by", "focal"] if "grouped_by" in items else ["focal"]
    groups = [group for _, group in items.groupby(keys)]
    groups.sort(key=lambda group: group["flagged"].sum(), reverse=True)
    return groups[:_MOST_GROUPS]


SENTENCES = (
    Sentences(
        "dif_summary",
        _say_tilted_items,
        place=70,
        topic="groups",
        also=("item_dif",),
        rests_on=("false_flags", "dif_found"),
    ),
)
CHARTS = (Chart("dif", "Items that favour a group", _plot_deltas, tables=("item_dif",), place=70, topic="groups"),)
