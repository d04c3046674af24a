"""Which tasks are worth watching during training, and which runs differ."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Finding, named
from itemlake.display.plots import Axis, Mark, Plot, Rows
from itemlake.wording import counted, listed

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


def plot_signal(tables: Tables) -> Plot:
    tasks = tables["training_signal"]
    if tasks["snr"].isna().all():
        shown = tasks.sort_values("noise").head(marks.MOST_ROWS)
        reading = "How much each task wobbles between late checkpoints. A second run would show its signal."
        lengths, axis = shown["noise"], Axis("Noise, as a share of the score", "share", low=0)
    else:
        shown = tasks.dropna(subset="snr").nlargest(marks.MOST_ROWS, "snr")
        reading = "The range of the runs' final scores, over the wobble between late checkpoints. Longer is better."
        lengths, axis = shown["snr"], Axis("Signal over noise", low=0)
    return Plot(reading, [marks.bars(lengths, shown["item"])], axis, Rows(shown["item"]), leads_to="item")


def plot_abilities(tables: Tables) -> Plot:
    abilities = tables["training_abilities"].sort_values("step")
    column, title = ("theta", "Ability") if abilities["theta"].notna().any() else ("score", "Score")
    final = abilities.groupby("lineage")[column].last().sort_values(ascending=False)
    evenly_spaced = np.linspace(0, len(final) - 1, min(len(final), 4)).round().astype(int)
    styles = dict(zip(final.index[evenly_spaced], marks.LINE_STYLES, strict=False))
    drawn = []
    for run in sorted(final.index, key=styles.__contains__):
        own = abilities[abilities["lineage"] == run]
        label = run if run in styles else None
        drawn.append(
            Mark("line", styles.get(run, marks.THIN), own["step"], own[column], label=label, names=own["model"])
        )
    reading = (
        "Each line is a run. Ability gives more weight to the tasks that carry signal, so it is smoother than a mean."
    )
    return Plot(reading, drawn, Axis("Step"), Axis(title), leads_to="model")
