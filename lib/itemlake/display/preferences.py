"""Who leads by the votes, and what sways the voters besides merit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, ranking
from itemlake.display.declarations import Chart, Finding, Sentences, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIGNIFICANT = 0.01


def _say_leaders(ratings: pd.DataFrame) -> Iterator[Finding]:
    yield from ranking.say_components(ratings)
    yield ranking.who_leads(ratings)


def _say_biases(effects: pd.DataFrame) -> Iterator[Finding]:
    """Only those that the ratings do not already control for."""
    uncontrolled = ~effects["controlled"].astype(bool)
    significant = effects["p_value"] < _SIGNIFICANT
    for row in effects[significant & uncontrolled].to_dict("records"):
        who = "The votes favour" if pd.isna(row.get("judge")) else f"The judge {named(row['judge'])} favours"
        answer = _favoured_answer(row["effect"], row["estimate"])
        yield Finding("warning", f"{who} the {answer}, by {abs(row['estimate']):.2f} logits.")


def _favoured_answer(effect: str, estimate: float) -> str:
    if effect == "position":
        return "answer shown first" if estimate > 0 else "answer shown second"
    return f"answer with more {effect}" if estimate > 0 else f"answer with less {effect}"


def _draw_ratings(axes: Axes, tables: Tables) -> str:
    return ranking.draw(
        axes, tables["ratings"], "Rating, on the Elo scale", value="elo", low="elo_low", high="elo_high"
    )


SENTENCES = (
    Sentences("ratings", _say_leaders, place=20),
    Sentences("preference_effects", _say_biases, place=110),
)
CHARTS = (Chart("ratings", "Ratings from votes", _draw_ratings, tables=("ratings",), place=20, height=4.4),)
