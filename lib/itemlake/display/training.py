"""Which tasks are worth watching during training, and which runs differ."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Finding, named
from itemlake.wording import counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 3


def say_signal(tasks: pd.DataFrame) -> Iterator[Finding]:
    best = tasks.dropna(subset="snr").sort_values("snr", ascending=False).head(_MOST_NAMED)
    if len(best):
        row = best.iloc[0]
        text = (
            f"The runs are best told apart by {listed([named(item) for item in best['item']])}. On the first, their "
            f"range is {row['snr']:.0f} times the wobble between checkpoints."
        )
        if pd.notna(row["decides_from"]):
            text += f" From step {row['decides_from']:,.0f} it puts most of them in their final order."
        yield Finding("note", text)
    if n_flat := tasks["rises_from"].isna().sum():
        yield Finding(
            "note", f"Of {counted(len(tasks), 'task')}, {n_flat:,} never clearly rose above the first step's score."
        )


def say_differences(pairs: pd.DataFrame) -> Iterator[Finding]:
    if len(pairs) > 1:
        yield Finding("note", f"Of {len(pairs):,} pairs of runs, {pairs['differ'].sum():,} differ by more than noise.")
        return
    row = pairs.iloc[0]
    gap = f"{100 * row['difference']:+.1f} points (95% interval {100 * row['low']:+.1f} to {100 * row['high']:+.1f})"
    verdict = "more than noise" if row["differ"] else "within noise"
    yield Finding("note", f"Against {named(row['run_a'])}, {named(row['run_b'])} ends at {gap}, which is {verdict}.")


def draw_signal(axes: Axes, tables: Tables) -> str:
    tasks = tables["training_signal"]
    if tasks["snr"].isna().all():
        steadiest = tasks.sort_values("noise").head(marks.MOST_ROWS)
        marks.bars(axes, marks.rows(axes, steadiest["item"]), 100 * steadiest["noise"].astype(float))
        axes.set(xlabel="Noise, as % of the score")
        return "How much each task wobbles between late checkpoints. A second run would show its signal."
    best = tasks.dropna(subset="snr").nlargest(marks.MOST_ROWS, "snr")
    marks.bars(axes, marks.rows(axes, best["item"]), best["snr"])
    axes.set(xlabel="Signal over noise")
    return "The range of the runs' final scores, over the wobble between late checkpoints. Longer bars tell runs apart."


def draw_abilities(axes: Axes, tables: Tables) -> str:
    abilities = tables["training_abilities"].sort_values("step")
    column, title = ("theta", "Ability") if abilities["theta"].notna().any() else ("score", "Score")
    final = abilities.groupby("lineage")[column].last().sort_values(ascending=False)
    evenly_spaced = np.linspace(0, len(final) - 1, min(len(final), 4)).round().astype(int)
    styles = dict(zip(final.index[evenly_spaced], marks.LINE_STYLES, strict=False))
    for run in final.index:
        own = abilities[abilities["lineage"] == run]
        if run in styles:
            marks.line(axes, own["step"], own[column], styles[run], marks.label(run, 22), marker_size=3)
        else:
            axes.plot(own["step"], own[column], color=marks.GREY, linewidth=0.5, zorder=1)
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel="Step", ylabel=title)
    marks.legend(axes)
    return (
        "Each line is a run. Ability gives more weight to the tasks that carry signal, so it is smoother than a mean."
    )
