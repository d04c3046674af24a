"""Drift: one fit for each way of forming cohorts, with a task for each cohort and each block of permutations."""

from functools import partial
from typing import TYPE_CHECKING, Literal

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import Analysis, Inputs, Names, Output, Rate, Seed, Work, no_such_attribute
from itemlake.config import Section
from itemlake.errors import InsufficientData

if TYPE_CHECKING:
    from itemlake.measure.drift import Drift

_QUARTER = "quarter"


class Settings(Section):
    by: Names
    within: dict[str, str | None]
    dates: Names
    lineage: str
    level: Literal["auto", "subtask", "item"]
    min_cohort: int = Field(ge=10)
    permutations: int = Field(ge=19, le=100_000)
    fdr: Rate
    seed: Seed


def _labels(inputs: Inputs, settings: Settings, attribute: str | None) -> pd.Series | None:
    if attribute != _QUARTER or inputs.known(_QUARTER) is not None:
        return inputs.known(attribute) if attribute else None
    for name in settings.dates:
        if (stated := inputs.known(name)) is not None:
            dates = pd.to_datetime(stated.astype(str), format="ISO8601", errors="coerce", utc=True)
            if dates.isna().any():
                raise InsufficientData(f"{name} {stated[dates.isna()].iloc[0]!r} is not a date like 2024-03-25.")
            return dates.dt.tz_localize(None).dt.to_period("Q").astype(str)
    return None


def _fit(inputs: Inputs, settings: Settings) -> Work:
    from itemlake.measure.drift import Options, plan_drift

    parts = []
    for attribute in inputs.cohort.split("+"):
        if (labels := _labels(inputs, settings, attribute)) is None:
            raise no_such_attribute(f"{settings.dates[0]} date" if attribute == _QUARTER else attribute)
        parts.append(labels)
    cohorts = pd.concat(parts, axis=1, join="inner").astype(str).apply(" ".join, axis=1, result_type="reduce")
    within = _labels(inputs, settings, settings.within.get(inputs.cohort))
    options = Options(settings.level, settings.min_cohort, settings.permutations, settings.fdr, settings.seed)
    work = plan_drift(
        inputs.responses, cohorts, inputs.items, within, inputs.known(settings.lineage), options, inputs.device
    )
    return work.then(partial(_output, inputs.cohort))


def _output(grouping: str, result: "Drift") -> Output:
    names = ("parameters", "pairs", "items", "abilities", "cohorts")
    tables = {f"drift_{name}": getattr(result, name).assign(grouped_by=grouping) for name in names}
    return Output(tables, dict(result.diagnostics))


def _model_columns(settings: Settings, cohort: str) -> list[str]:
    named = [*cohort.split("+"), *filter(None, [settings.within.get(cohort)])]
    return [*named, *(settings.dates if _QUARTER in named else []), settings.lineage]


DRIFT = Analysis(
    "drift",
    1,
    Settings,
    _fit,
    cohorts=lambda settings: settings.by,
    lists_cohorts={"by"},
    model_columns=_model_columns,
    item_columns=lambda settings, cohort: ["subtask"],
)
