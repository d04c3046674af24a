"""Who leads, and where on the scale of ability the items lie."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from itemlake.display import Tables, marks, ranking
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Below this rank correlation with the plain averages, abilities measure something other than doing well.
_LEAST_AGREEMENT = 0.8
_FEWEST_MODELS_TO_CORRELATE = 5
# The item map spans at least this far on each side of 0.
_REACH = 5.0
_MOST_MODEL_TICKS = 200


def _say_leaders(abilities: pd.DataFrame) -> Iterator[Finding]:
    yield from ranking.say_components(abilities)
    if _strays_from_averages(ranking.largest_component(abilities)):
        yield Finding("warning", "The abilities do not follow the models' averages, so they are no leaderboard.")
    else:
        yield ranking.who_leads(abilities)


def _strays_from_averages(abilities: pd.DataFrame) -> bool:
    if len(abilities) < _FEWEST_MODELS_TO_CORRELATE:
        return False
    # Averages over very different numbers of items need not agree with anything.
    if abilities["n_items"].min() <= abilities["n_items"].max() / 2:
        return False
    ranks = abilities[["theta", "observed_score"]].rank()
    return abs(ranks.corr().iloc[0, 1]) < _LEAST_AGREEMENT


def _draw_leaderboard(axes: Axes, tables: Tables) -> str:
    return ranking.draw(axes, tables["abilities"], "Ability")


def _draw_item_map(axes: Axes, tables: Tables) -> str:
    """Items, models and the test's information, on their one scale."""
    items = tables["item_parameters"]
    theta = tables["abilities"]["theta"]
    curve = tables["test_information"].query("subtask == '(all)'").sort_values("theta")
    low = min(-_REACH, theta.min() - 0.5)
    high = max(_REACH, theta.max() + 0.5)
    shown = items[items["difficulty"].between(low, high)]

    if items["discrimination"].nunique() == 1:
        axes.hist(shown["difficulty"], bins=40, range=(low, high), color=marks.BLUE, alpha=0.6, label="Items")
        axes.set_ylabel("Items")
    else:
        _scatter_items(axes, shown)
    _tick_models(axes, theta)
    _trace_information(axes, curve)
    axes.set(xlabel="Difficulty and ability", xlim=(low, high))
    marks.legend(axes, columns=4)

    reading = f"The benchmark measures best at an ability of {_peak(curve)}."
    if len(shown) < len(items):
        reading += f" Beyond these axes: {counted(len(items) - len(shown), 'item')}."
    return reading


def _scatter_items(axes: Axes, items: pd.DataFrame) -> None:
    backwards = items["discrimination"] < 0
    marks.points(axes, items["difficulty"][~backwards], items["discrimination"][~backwards], "Items")
    marks.points(axes, items["difficulty"][backwards], items["discrimination"][backwards], "Backwards", marked=True)
    axes.set_ylabel("Discrimination")


def _tick_models(axes: Axes, theta: pd.Series) -> None:
    """Along the foot of the chart. Quantiles stand in for a large panel."""
    count = min(len(theta), _MOST_MODEL_TICKS)
    ticks = np.quantile(theta, np.linspace(0, 1, count))
    heights = np.full(count, 0.015)
    axes.plot(ticks, heights, "|", color=marks.INK, alpha=0.5, transform=axes.get_xaxis_transform(), label="Models")


def _trace_information(axes: Axes, curve: pd.DataFrame) -> None:
    twin = axes.twinx()
    twin.plot(curve["theta"], curve["information"], color=marks.INK)
    twin.set(ylabel="Test information", ylim=(0, None))
    # The legend lists only what is on the first axes.
    axes.plot([], [], color=marks.INK, label="Information")


def _peak(curve: pd.DataFrame) -> str:
    """The ability with the most information. At an end of the curve, the true peak may lie beyond it."""
    best = int(curve["information"].argmax())
    ability = f"{curve['theta'].iloc[best]:.1f}"
    if best == len(curve) - 1:
        return f"{ability} or above"
    if best == 0:
        return f"{ability} or below"
    return ability


SENTENCES = (Sentences("abilities", _say_leaders, place=10),)
CHARTS = (
    Chart("leaderboard", "Leaderboard", _draw_leaderboard, tables=("abilities",), place=10, height=4.4),
    Chart(
        "item_map",
        "Item map",
        _draw_item_map,
        tables=("item_parameters", "test_information", "abilities"),
        place=40,
        height=4.4,
    ),
)
