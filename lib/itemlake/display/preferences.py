"""Who leads by the votes, and what sways the voters besides merit."""

from collections.abc import Iterator

import pandas as pd
from scipy.special import expit

from itemlake.display import Tables, ranking
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Plot
from itemlake.wording import listed

_SIGNIFICANT = 0.01
_MOST_JUDGES = 3


def _say_leaders(ratings: pd.DataFrame) -> Iterator[Finding]:
    yield from ranking.say_components(ratings)
    yield ranking.who_leads(ratings)


def _say_leaders_by_judge(ratings: pd.DataFrame, by_judge: pd.DataFrame) -> Iterator[Finding]:
    leader = ranking.best_first(ratings)["model"].iloc[0]
    own = by_judge[by_judge["model"] == leader]
    lower = own[own["rank"] > 1].sort_values("rank", ascending=False)
    if lower.empty:
        yield Finding("fine", f"Each of the {len(own)} judges, alone, also puts it first.")
        return
    views = []
    for row in lower.itertuples():
        favourite = ranking.best_first(by_judge[by_judge["judge"] == row.judge])["model"].iloc[0]
        views.append(f"{named(row.judge)} puts {named(favourite)} first, and {named(leader)} at {row.rank:,}")
    is_clear = not ranking.is_tied_with_leader(lower).all()
    doubt = "Choose whose votes you trust." if is_clear else "No judge has enough votes to put it clearly behind."
    text = f"Who leads depends on the judge: {'; '.join(views[:_MOST_JUDGES])}. {doubt}"
    yield Finding("warning", text, gravity=0.1 if is_clear else 0.03)


def _say_biases(effects: pd.DataFrame) -> Iterator[Finding]:
    """Only those that the ratings do not already control for. Where some judges have one, it is laid to them alone."""
    uncontrolled = effects[~effects["controlled"].astype(bool)].reindex(
        columns=["judge", "effect", "estimate", "p_value"]
    )
    for effect, rows in uncontrolled.groupby("effect"):
        by_judge = rows.dropna(subset="judge")
        swayed = by_judge[by_judge["p_value"] < _SIGNIFICANT]
        others = listed([named(judge) for judge in by_judge["judge"].drop(swayed.index)])
        chosen = swayed if len(swayed) else rows[rows["p_value"] < _SIGNIFICANT]
        leanings = [
            f"{'The votes favour' if pd.isna(row.judge) else f'The judge {named(row.judge)} favours'} the "
            f"{_favoured_answer(effect, row.estimate)}, which wins {expit(abs(row.estimate)):.0%} of even matches."
            for row in chosen.itertuples()
        ]
        if leanings:
            exception = [f"The votes of {others} show no such lean."] if len(swayed) and others else []
            setting = "position" if effect == "position" else "style"
            action = f"The setting preferences.{setting} takes it out of the ratings."
            yield Finding("warning", " ".join([*leanings, *exception, action]), gravity=0.03)


def _favoured_answer(effect: str, estimate: float) -> str:
    if effect == "position":
        return "answer shown first" if estimate > 0 else "answer shown second"
    return f"answer with more {effect}" if estimate > 0 else f"answer with less {effect}"


def _plot_ratings(tables: Tables) -> Plot:
    return ranking.plot(tables["ratings"], "Rating, on the Elo scale", value="elo", low="elo_low", high="elo_high")


SENTENCES = (
    Sentences("ratings", _say_leaders, place=20, topic="leaders"),
    Sentences("ratings", _say_leaders_by_judge, place=21, topic="leaders", also=("ratings_by_judge",)),
    Sentences("preference_effects", _say_biases, place=110, topic="judges"),
)
CHARTS = (Chart("ratings", "Ratings from votes", _plot_ratings, tables=("ratings",), place=20, topic=None, height=4.4),)
