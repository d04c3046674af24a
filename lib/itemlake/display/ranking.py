"""What calibration, preferences and the joint fit share: models in order, and in tiers.

No model is clearly below the first of its tier. Models of different components never met, so only the first component,
which is the largest, is shown.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemlake.display import marks
from itemlake.display.declarations import Finding, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def largest_component(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["component"] == 1] if "component" in table else table


def say_components(table: pd.DataFrame) -> Iterator[Finding]:
    if "component" not in table:
        return
    count = table["component"].max()
    if count > 1:
        yield Finding("warning", f"The models fall into {count} groups that cannot be compared. This is the largest.")


def who_leads(table: pd.DataFrame, opening: str = "") -> Finding:
    models = largest_component(table)
    leader = named(models.loc[models["rank"].idxmin(), "model"])
    tiers = models["tier"].max()
    if tiers == 1:
        return Finding("warning", f"{opening}None of the {len(models):,} models is clearly below the leader, {leader}.")
    tied = (models["tier"] == 1).sum()
    spread = f"The {len(models):,} models form {tiers} tiers."
    if tied > 1:
        return Finding("note", f"{opening}The top {tied:,} models cannot be told apart; {leader} is first. {spread}")
    return Finding("fine", f"{opening}{leader} is clearly ahead. {spread}")


def draw(
    axes: Axes, table: pd.DataFrame, scale: str, value: str = "theta", low: str = "low", high: str = "high"
) -> str:
    """`scale` names the axis, and the rest name the table's columns."""
    top = largest_component(table).sort_values("rank", kind="stable").head(marks.MOST_ROWS)
    at = marks.rows(axes, top["model"])
    _shade_tiers(axes, at, top["tier"].to_numpy())
    marks.intervals(axes, at, top[value], top[low], top[high])
    axes.set_xlabel(scale)
    return f"The top {len(top)} of {len(table):,}, with 95% intervals. No model is clearly below the first of its tier."


def _shade_tiers(axes: Axes, at: np.ndarray, tiers: np.ndarray) -> None:
    """Every other tier is grey, and each has its number in the right margin."""
    for tier, rows in pd.Series(at).groupby(tiers):
        shade = 0.16 if tier % 2 else 0.0
        axes.axhspan(rows.min() - 0.5, rows.max() + 0.5, color=marks.GREY, alpha=shade, linewidth=0)
        axes.text(
            1.02, rows.min(), str(tier), transform=axes.get_yaxis_transform(), va="center", fontsize=marks.SMALL_TEXT
        )
    axes.text(1.0, 1.01, "tier", transform=axes.transAxes, fontsize=marks.SMALL_TEXT)
