"""DIF and multi-group fits: one fit for each grouping of the models, with a task for each focal group."""

from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from itemlake.analyses.base import (
    Analysis,
    Collected,
    Inputs,
    Names,
    Output,
    Rate,
    Reward,
    Seed,
    Work,
    no_such_attribute,
)
from itemlake.config import Section

if TYPE_CHECKING:
    from itemlake.measure.invariance import Invariance, LearnedGroups

_LEARNED = ("skill_profile", "wrong_answers")


class Settings(Section):
    by: Names
    reference: str | None
    lineage: str
    mode: Literal["standard", "bbh-study"]
    fdr: Rate
    min_group: int = Field(ge=6)
    purify: bool
    multigroup: bool
    seed: Seed


def _fit(inputs: Inputs, settings: Settings) -> Work:
    from itemlake.measure.invariance import Options, discover_groups, plan_invariance

    options = Options(**settings.model_dump(exclude={"by", "reference", "lineage"}))
    responses = inputs.responses
    lineages = inputs.known(settings.lineage)
    learned = None
    if inputs.cohort in _LEARNED:
        families = inputs.known("family")
        learned = discover_groups(
            responses, inputs.items, method=inputs.cohort, families=families, lineages=lineages, seed=settings.seed
        )
        # Groups that were learned from some items are tested on the others.
        tested = responses.select(columns=np.isin(responses.items, learned.heldout_items))
        groups = learned.groups.set_index("model")["group"]
        work = plan_invariance(tested, groups, None, lineages, options, learned.heldout_models)
    else:
        groups = inputs.known(inputs.cohort)
        if groups is None:
            raise no_such_attribute(inputs.cohort)
        work = plan_invariance(responses, groups, settings.reference, lineages, options)
    return work.then(partial(_output, inputs.cohort, learned))


def _output(grouping: str, learned: "LearnedGroups | None", result: "Invariance") -> Output:
    collected = Collected()
    if learned is not None:
        collected.add(learned, model_groups=learned.groups)
    collected.add(
        result,
        item_dif=result.items,
        invariance_tests=result.tests,
        dif_impact=result.impact,
        dif_summary=result.summary,
    )
    collected.tables = {name: table.assign(grouped_by=grouping) for name, table in collected.tables.items()}
    return collected.output()


INVARIANCE = Analysis(
    name="invariance",
    version=4,
    settings=Settings,
    fit=_fit,
    cohorts=lambda settings: settings.by,
    lists_cohorts={"by"},
    model_columns=lambda settings, cohort: ["family" if cohort in _LEARNED else cohort, settings.lineage],
    item_columns=lambda settings, cohort: ["subtask"] if cohort in _LEARNED else [],
    reward=Reward(40, "items that favour a family"),
    effort=12,
)
