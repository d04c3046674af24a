"""Factors, item clusters and dependent items, and correlations between subtasks, a suite's benchmarks, and judges."""

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import Analysis, Collected, Inputs, Output, Reward, Seed
from itemlake.config import Section


class Settings(Section):
    max_factors: int = Field(ge=1, le=30)
    lineage: str
    seed: Seed


def _by_trait(inputs: Inputs) -> pd.DataFrame:
    if len(inputs.parts) > 1:
        return pd.concat(part.selected.assign(trait=part.source.benchmark) for part in inputs.parts)
    rows = inputs.parts[0].selected
    return rows.assign(trait=inputs.subtasks_of(rows).fillna(inputs.name))


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.dimensions import dimensions, find_dependence, validity

    lineages = inputs.known(settings.lineage)
    result = dimensions(
        inputs.responses,
        inputs.items,
        max_factors=settings.max_factors,
        lineages=lineages,
        seed=settings.seed,
        device=inputs.device,
    )
    collected = Collected()
    collected.add(
        result,
        item_loadings=result.loadings,
        factor_counts=result.factors,
        factor_scores=result.scores,
        item_clusters=result.clusters,
        cluster_makeup=result.makeup,
    )
    with collected.optional("correlations between subtasks or judges"):
        compared = validity(_by_trait(inputs), "trait", lineages=lineages, seed=settings.seed)
        collected.add(compared, validity_correlations=compared.correlations)
    with collected.optional("the search for dependent items"):
        found = find_dependence(inputs.responses, lineages=lineages, seed=settings.seed, device=inputs.device)
        collected.add(found, dependent_items=found.pairs, dependence_clusters=found.clusters)
    return collected.output()


DIMENSIONS = Analysis(
    name="dimensions",
    version=5,
    settings=Settings,
    fit=_fit,
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: ["subtask", "key"],
    reward=Reward(10, "how many abilities it measures"),
    effort=20,
)
