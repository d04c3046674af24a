"""Drift: one fit for each way of forming cohorts, with a task for each cohort and each block of permutations."""

from functools import partial
from typing import TYPE_CHECKING, Literal

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import Analysis, Inputs, Names, Output, Rate, Reward, Seed, Work, no_such_attribute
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


def _labels(inputs: Inputs, settings: Settings, attribute: str) -> pd.Series | None:
    """Each model's value. A quarter that no model states is worked out from a date."""
    stated = inputs.known(attribute)
    if stated is None and attribute == _QUARTER:
        return _quarters(inputs, settings)
    return stated


def _quarters(inputs: Inputs, settings: Settings) -> pd.Series | None:
    for name in settings.dates:
        stated = inputs.known(name)
        if stated is None:
            continue
        dates = pd.to_datetime(stated.astype(str), format="ISO8601", errors="coerce", utc=True)
        if dates.isna().any():
            raise InsufficientData(f"{name} {stated[dates.isna()].iloc[0]!r} is not a date like 2024-03-25.")
        return dates.dt.tz_localize(None).dt.to_period("Q").astype(str)
    return None


def _cohorts(inputs: Inputs, settings: Settings) -> pd.Series:
    """By `family+quarter`, a model's cohort is such as "llama 2024Q2"."""
    parts = []
    for attribute in inputs.cohort.split("+"):
        labels = _labels(inputs, settings, attribute)
        if labels is None:
            raise no_such_attribute(f"{settings.dates[0]} date" if attribute == _QUARTER else attribute)
        parts.append(labels)
    return pd.concat(parts, axis=1, join="inner").astype(str).apply(" ".join, axis=1, result_type="reduce")


def _fit(inputs: Inputs, settings: Settings) -> Work:
    from itemlake.measure.drift import Options, plan_drift

    cohorts = _cohorts(inputs, settings)
    held_equal = settings.within.get(inputs.cohort)
    within = _labels(inputs, settings, held_equal) if held_equal else None
    lineages = inputs.known(settings.lineage)
    options = Options(settings.level, settings.min_cohort, settings.permutations, settings.fdr, settings.seed)
    work = plan_drift(inputs.responses, cohorts, inputs.items, within, lineages, options, inputs.device)
    return work.then(partial(_output, inputs.cohort))


def _output(grouping: str, result: "Drift") -> Output:
    names = ("parameters", "pairs", "items", "abilities", "cohorts")
    tables = {f"drift_{name}": getattr(result, name).assign(grouped_by=grouping) for name in names}
    for name in ("drift_items", "drift_parameters"):
        tables[name]["level"] = result.diagnostics["level"]
    return Output(tables, dict(result.diagnostics))


def _model_columns(settings: Settings, cohort: str) -> list[str]:
    named = [*cohort.split("+"), *filter(None, [settings.within.get(cohort)])]
    return [*named, *(settings.dates if _QUARTER in named else []), settings.lineage]


DRIFT = Analysis(
    name="drift",
    version=5,
    settings=Settings,
    fit=_fit,
    counts_runs_once=True,
    cohorts=lambda settings: settings.by,
    lists_cohorts={"by"},
    model_columns=_model_columns,
    item_columns=lambda settings, cohort: ["subtask"],
    reward=Reward(60, "drift over time"),
    effort=15,
)
