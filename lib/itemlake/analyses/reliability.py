"""Variance components, decision studies and repeat sampling."""

from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import LISTED, Analysis, Collected, Inputs, Output, Rate, Reward, Seed
from itemlake.analyses.scopes import each_metric
from itemlake.config import Section
from itemlake.errors import InsufficientData
from itemlake.measure.core.selection import with_setups_as_conditions

_Facet = Literal["model", "item", "subtask", "judge", "condition", "trial"]
_Facets = Annotated[list[_Facet], LISTED]
_Component = Annotated[str, Field(pattern=r"^(score|((^|:)(model|item|subtask|judge|condition|trial))+)$")]


class Settings(Section):
    target: Literal["model", "item"]
    facets: _Facets
    fixed: _Facets
    nested: dict[_Facet, _Facets]
    method: Literal["auto", "henderson", "reml"]
    likelihood: Literal["linear", "binomial", "ordinal", "ordinal-by-judge"]
    goal: Rate
    costs: dict[_Component, Annotated[float, Field(ge=0)]]
    lineage: str
    seed: Seed


def _fit(inputs: Inputs, settings: Settings) -> Output:
    """Repeat sampling is about one model at a time, so it stands even where the models support no study."""
    collected = Collected()
    rows = inputs.parts[0].rows
    try:
        _add_study(collected, inputs, settings)
    except InsufficientData as refusal:
        _add_repeats(collected, rows, settings)
        if not collected.tables:
            raise
        collected.warnings.add(f"Left out: the reliability of the ranking. {refusal}")
    else:
        _add_repeats(collected, rows, settings)
    return collected.output()


def _add_study(collected: Collected, inputs: Inputs, settings: Settings) -> None:
    from itemlake.measure.reliability import generalizability

    rows = inputs.parts[0].upward
    if "condition" in settings.facets:
        rows = with_setups_as_conditions(rows).rows
    rows = rows.assign(subtask=inputs.subtasks_of(rows).fillna("(none)").astype("category"))
    # One configuration serves every benchmark, so whatever names a facet that does not vary here is passed over.
    facets = [name for name in settings.facets if name != settings.target and rows[name].nunique() > 1]
    present = {settings.target, *facets}
    if not facets or (settings.likelihood == "ordinal-by-judge" and "judge" not in facets):
        raise InsufficientData(f"This study needs several levels of {'judge' if facets else 'some facet'}.")
    nested: dict[str, list[str]] = {
        inner: [name for name in outer if name in present]
        for inner, outer in settings.nested.items()
        if inner in present
    }
    study = generalizability(
        rows,
        facets,
        settings.target,
        fixed=[name for name in settings.fixed if name in facets],
        nested=nested,
        method=settings.method,
        likelihood=settings.likelihood,
        goal=settings.goal,
        costs={name: price for name, price in settings.costs.items() if set(name.split(":")) <= present | {"score"}},
        lineages=inputs.known(settings.lineage) if settings.target == "model" else None,
        seed=settings.seed,
        device=inputs.device,
    )
    collected.add(
        study,
        variance_components=study.components,
        study_designs=study.designs,
        rank_flips=study.flips,
        reliability_decisions=study.decisions,
        reliability_by_difficulty=study.quartiles,
    )


def _add_repeats(collected: Collected, rows: pd.DataFrame, settings: Settings) -> None:
    from itemlake.measure.reliability import repeat_sampling

    if rows["trial"].nunique() > 1 or rows["attempts"].gt(1).any():
        with collected.optional("the worth of repeated samples"):
            item_cost = settings.costs.get("item", 0)
            sample_cost = settings.costs.get("score") or 1
            sampling = repeat_sampling(rows, item_cost=item_cost, sample_cost=sample_cost)
            collected.add(sampling, trial_variance=sampling.models, repeat_gains=sampling.repeats)


RELIABILITY = Analysis(
    name="reliability",
    version=5,
    settings=Settings,
    fit=_fit,
    counts_runs_once=True,
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: ["subtask"],
    scopes=each_metric,
    reward=Reward(3, "the ranking's reliability"),
)
