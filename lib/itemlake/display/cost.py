"""What a score costs, and which models are worth their price."""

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

_MOST_LABELLED = 6
_UNSURE_BELOW = 0.8


def amount(value: float, spent: str) -> str:
    """Such as "$0.15", "$0.0032" and "1,200 tokens"."""
    if spent != "cost":
        return f"{value:,.0f} {spent.replace('_', ' ')}" if value >= 100 else f"{value:.3g} {spent.replace('_', ' ')}"
    return f"${value:,.2f}" if value >= 0.1 else f"${np.format_float_positional(value, 2, fractional=False, trim='-')}"


def say_cost(models: pd.DataFrame) -> Iterator[Finding]:
    spent = models["spent"].iloc[0]
    frontier = models[models["on_frontier"]].sort_values("cost", ascending=False)
    entries = [f"{named(row.model)} ({row.score:.1%} at {amount(row.cost, spent)})" for row in frontier.itertuples()]
    text = (
        f"Of {counted(models['compared'].sum(), 'model')}, no other is both cheaper for an item and better than "
        f"{listed(entries, 4)}."
    )
    if unsure := [named(name) for name in frontier["model"][frontier["frontier_probability"] < _UNSURE_BELOW]]:
        text += f" On other items, that might not hold for {listed(unsure)}."
    yield Finding("note", text)

    best = models.loc[models["rank"].idxmin()]
    for row in models[models["cheapest_tied"]].head(1).itertuples():
        solved = (
            f", or {amount(row.cost_per_solved, spent)} for each one solved" if pd.notna(row.cost_per_solved) else ""
        )
        price = f"{amount(row.cost, spent)} an item{solved}"
        if row.model == best["model"]:
            yield Finding("note", f"Every cheaper model is clearly behind {named(row.model)}, which takes {price}.")
        else:
            yield Finding(
                "note",
                f"The cheapest that cannot be told from the best is {named(row.model)}, at {price}. It is "
                f"{100 * row.behind_best:.1f} points behind, and could be {100 * row.behind_best_high:.1f}.",
            )


def draw_frontier(axes: Axes, tables: Tables) -> str:
    models = tables["cost_frontier"]
    compared = models[models["compared"]].sort_values("cost")
    frontier = compared[compared["on_frontier"]]
    others = compared[~compared["on_frontier"]]
    marks.points(axes, others["cost"], 100 * others["score"], "Model")
    axes.plot(frontier["cost"], 100 * frontier["score"], drawstyle="steps-post", color=marks.RED, linewidth=1)
    axes.vlines(frontier["cost"], 100 * frontier["score_low"], 100 * frontier["score_high"], marks.RED, alpha=0.35)
    marks.points(axes, frontier["cost"], 100 * frontier["score"], "Frontier", marked=True)
    if compared["cost"].min() > 0:
        marks.logarithmic(axes, "x")
    labelled = frontier.nlargest(_MOST_LABELLED, "frontier_probability").sort_values("cost")
    for number, row in enumerate(labelled.itertuples(), start=1):
        place = (row.cost, 100 * row.score)
        axes.annotate(str(number), place, xytext=(-9, 3), textcoords="offset points", fontsize=marks.SMALL_TEXT)
    spent = models["spent"].iloc[0]
    unit = "Dollars" if spent == "cost" else spent.replace("_", " ").capitalize()
    axes.set(xlabel=f"{unit} for an item", ylabel="Score (%)")
    marks.legend(axes)
    key = ", ".join(f"{number} is {named(name)}" for number, name in enumerate(labelled["model"], start=1))
    return f"No model is both cheaper and better than one on the frontier. The bars are 95% intervals. {key}."
