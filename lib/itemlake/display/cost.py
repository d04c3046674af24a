"""What a score costs, and which models are worth their price."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Finding, named
from itemlake.display.plots import Axis, Mark, Plot, Style
from itemlake.wording import counted, listed

_MOST_NAMED = 6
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


def plot_frontier(tables: Tables) -> Plot:
    models = tables["cost_frontier"]
    compared = models[models["compared"]].sort_values("cost")
    frontier = compared[compared["on_frontier"]]
    others = compared[~compared["on_frontier"]]
    spent = models["spent"].iloc[0]
    unit = "Dollars" if spent == "cost" else spent.replace("_", " ").capitalize()
    names = listed([named(name) for name in frontier["model"]], _MOST_NAMED)
    return Plot(
        f"No model is both cheaper and better than one on the frontier. From the left, those are {names}. The bars are "
        "95% intervals.",
        [
            marks.points(others["cost"], others["score"], "Model", others["model"]),
            Mark("steps", Style(marks.RED, width=1), frontier["cost"], frontier["score"]),
            marks.uprights(frontier["cost"], frontier["score_low"], frontier["score_high"]),
            marks.points(frontier["cost"], frontier["score"], "Frontier", frontier["model"], marks.CROSS),
        ],
        Axis(f"{unit} for an item", "log" if compared["cost"].min() > 0 else "number"),
        Axis("Score", "share"),
        leads_to="model",
    )
