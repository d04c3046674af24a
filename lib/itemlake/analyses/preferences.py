"""Ratings from a benchmark's battles, from all its judges and from each."""

from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import LISTED, Analysis, Collected, Inputs, Output
from itemlake.analyses.scopes import each_set_of_battles
from itemlake.config import Section

# Beyond this many, the judges are voters.
_MOST_JUDGES = 20


class Settings(Section):
    ties: Literal["half", "davidson", "drop"]
    position: bool
    style: Annotated[list[Literal["length"]], LISTED]
    prior_sd: float = Field(gt=0, le=100)
    period: Literal["day", "week", "month"]


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.preferences import rank_preferences

    rows = inputs.parts[0].rows
    result = rank_preferences(rows, **dict(settings))
    collected = Collected()
    collected.add(result, ratings=result.ratings, rating_history=result.history)

    by_judge = {}
    if 1 < rows["judge"].nunique() <= _MOST_JUDGES:
        for judge, own in rows.drop(columns="time").groupby("judge", observed=True):
            with collected.optional(f"the ratings of the judge {judge!r} alone"):
                by_judge[judge] = rank_preferences(own, **dict(settings))
    effects = [result.effects, *(alone.effects.assign(judge=judge) for judge, alone in by_judge.items())]
    collected.tables["preference_effects"] = pd.concat([table for table in effects if len(table)] or effects[:1])
    if by_judge:
        ratings = [alone.ratings.assign(judge=judge) for judge, alone in by_judge.items()]
        collected.tables["ratings_by_judge"] = pd.concat(ratings)
    if len(by_judge) > 1:
        collected.warnings.add(f"These ratings pool {len(by_judge)} judges. ratings_by_judge has each one's.")
    return collected.output()


PREFERENCES = Analysis(name="preferences", version=3, settings=Settings, fit=_fit, scopes=each_set_of_battles)
