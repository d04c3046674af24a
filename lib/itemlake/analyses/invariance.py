"""DIF and multi-group fits: one fit for each grouping of the models, with a task for each focal group."""

from functools import partial
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from itemlake.analyses.base import Analysis, Inputs, Names, Output, Rate, Seed, Work, no_such_attribute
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
    import numpy as np

    from itemlake.measure.invariance import Options, discover_groups, plan_invariance

    options = Options(**settings.model_dump(exclude={"by", "reference", "lineage"}))
    responses, lineages, learned = inputs.responses, inputs.known(settings.lineage), None
    if inputs.cohort in _LEARNED:
        families = inputs.known("family")
        learned = discover_groups(
            responses, inputs.items, method=inputs.cohort, families=families, lineages=lineages, seed=settings.seed
        )
        tested = responses.select(columns=np.isin(responses.items, learned.heldout_items))
        groups = learned.groups.set_index("model")["group"]
        work = plan_invariance(tested, groups, None, lineages, options, learned.heldout_models)
    elif (groups := inputs.known(inputs.cohort)) is not None:
        work = plan_invariance(responses, groups, settings.reference, lineages, options)
    else:
        raise no_such_attribute(inputs.cohort)
    return work.then(partial(_output, inputs.cohort, learned))


def _output(grouping: str, learned: "LearnedGroups | None", result: "Invariance") -> Output:
    tables = {
        "item_dif": result.items,
        "invariance_tests": result.tests,
        "dif_impact": result.impact,
        "dif_summary": result.summary,
    }
    diagnostics = dict(result.diagnostics)
    if learned is not None:
        tables["model_groups"] = learned.groups
        diagnostics |= {**learned.diagnostics, "warnings": learned.diagnostics["warnings"] + diagnostics["warnings"]}
    return Output({name: table.assign(grouped_by=grouping) for name, table in tables.items()}, diagnostics)


INVARIANCE = Analysis(
    "invariance",
    1,
    Settings,
    _fit,
    cohorts=lambda settings: settings.by,
    lists_cohorts={"by"},
    model_columns=lambda settings, cohort: ["family" if cohort in _LEARNED else cohort, settings.lineage],
    item_columns=lambda settings, cohort: ["subtask"] if cohort in _LEARNED else [],
)
