"""Ratings from a benchmark's battles, from all its judges and from each."""

from contextlib import suppress
from typing import Annotated, Literal

import pandas as pd
from pydantic import BeforeValidator, Field

from itemlake.analyses.base import Analysis, Inputs, Output, listed
from itemlake.analyses.scopes import each_set_of_battles
from itemlake.config import Section
from itemlake.errors import InsufficientData

# Beyond this many, the judges are voters.
_MOST_JUDGES = 20


class Settings(Section):
    ties: Literal["half", "davidson", "drop"]
    position: bool
    style: Annotated[list[Literal["length"]], BeforeValidator(listed)]
    prior_sd: float = Field(gt=0, le=100)
    period: Literal["day", "week", "month"]


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.preferences import rank_preferences

    rows = inputs.parts[0].rows
    result = rank_preferences(rows, **dict(settings))
    tables, ratings, effects = {"ratings": result.ratings, "rating_history": result.history}, [], [result.effects]
    if 1 < rows["judge"].nunique() <= _MOST_JUDGES:
        for judge, own in rows.drop(columns="time").groupby("judge", observed=True):
            with suppress(InsufficientData):
                alone = rank_preferences(own, **dict(settings))
                ratings.append(alone.ratings.assign(judge=judge))
                effects.append(alone.effects.assign(judge=judge))
    tables["preference_effects"] = pd.concat([one for one in effects if len(one)] or effects[:1])
    if ratings:
        tables["ratings_by_judge"] = pd.concat(ratings)
    pooled = [f"These ratings pool {len(ratings)} judges. ratings_by_judge has each one's."] * (len(ratings) > 1)
    return Output.joined(tables, result.diagnostics, {"warnings": pooled})


PREFERENCES = Analysis("preferences", 1, Settings, _fit, scopes=each_set_of_battles)
