"""Who leads when scores, rewards and votes are taken together."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, ranking
from itemlake.display.declarations import Chart, Finding, Sentences

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _say_leaders(abilities: pd.DataFrame) -> Iterator[Finding]:
    yield from ranking.say_components(abilities)
    yield ranking.who_leads(abilities, opening="All sources together: ")


def _draw_leaderboard(axes: Axes, tables: Tables) -> str:
    return ranking.draw(axes, tables["joint_abilities"], "Joint ability")


SENTENCES = (Sentences("joint_abilities", _say_leaders, place=30),)
CHARTS = (Chart("joint", "Joint leaderboard", _draw_leaderboard, tables=("joint_abilities",), place=30, height=4.4),)
