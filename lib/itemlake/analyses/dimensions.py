"""Factors and item clusters, and correlations between subtasks, a suite's benchmarks, and judges."""

from contextlib import suppress

import pandas as pd
from pydantic import Field

from itemlake.analyses.base import Analysis, Inputs, Output, Seed
from itemlake.config import Section
from itemlake.errors import InsufficientData


class Settings(Section):
    max_factors: int = Field(ge=1, le=30)
    seed: Seed


def _by_trait(inputs: Inputs) -> pd.DataFrame:
    if len(inputs.parts) > 1:
        return pd.concat(part.upward.assign(trait=part.source.benchmark) for part in inputs.parts)
    rows = inputs.parts[0].upward
    return rows.assign(trait=inputs.subtasks_of(rows).fillna(inputs.name))


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.dimensions import dimensions, validity

    result = dimensions(inputs.responses, inputs.items, device=inputs.device, **dict(settings))
    tables = {
        "item_loadings": result.loadings,
        "factor_counts": result.factors,
        "factor_scores": result.scores,
        "item_clusters": result.clusters,
        "cluster_makeup": result.makeup,
    }
    # One trait under one judge has nothing to be correlated with.
    with suppress(InsufficientData):
        compared = validity(_by_trait(inputs), "trait", seed=settings.seed)
        tables["validity_correlations"] = compared.correlations
        return Output.joined(tables, result.diagnostics, compared.diagnostics)
    return Output(tables, dict(result.diagnostics))


DIMENSIONS = Analysis("dimensions", 1, Settings, _fit, item_columns=lambda settings, cohort: ["subtask", "key"])
