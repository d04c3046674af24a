"""Who leads when scores, rewards and votes are taken together."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, ranking
from itemlake.display.declarations import Chart, Finding, Sentences
from itemlake.display.plots import Plot


def _say_leaders(abilities: pd.DataFrame) -> Iterator[Finding]:
    yield from ranking.say_components(abilities)
    yield ranking.who_leads(abilities, opening="All sources together: ")


def _say_validation(sources: pd.DataFrame) -> Iterator[Finding]:
    kinds = sources["source"].replace({"static": "right/wrong scores"})
    if len(misled := kinds[sources["gain_high"] < 0]):
        yield Finding("warning", f"Hidden {' and '.join(misled)} are predicted better without the other sources.")
    elif len(helped := kinds[sources["gain_low"] > 0]):
        yield Finding("fine", f"Joining the sources helps to predict hidden {' and '.join(helped)}.")
    else:
        yield Finding("note", "Joining the sources makes no clear difference in predicting hidden answers.")


def _say_form(checks: pd.DataFrame) -> Iterator[Finding]:
    row = checks.iloc[0]
    yield Finding(
        "note",
        f"A joint short form of {row['size']:,.0f} ranks new models with a correlation of {row['spearman']:.2f} to "
        f"the whole, where a random one gets {row['random_spearman']:.2f}.",
    )


def _plot_leaderboard(tables: Tables) -> Plot:
    return ranking.plot(tables["joint_abilities"], "Joint ability")


SENTENCES = (
    Sentences("joint_abilities", _say_leaders, place=30, topic="leaders"),
    Sentences("joint_validation", _say_validation, place=31, topic="leaders"),
    Sentences("joint_form_checks", _say_form, place=134),
)
CHARTS = (
    Chart(
        "joint", "Joint leaderboard", _plot_leaderboard, tables=("joint_abilities",), place=30, topic=None, height=4.4
    ),
)
