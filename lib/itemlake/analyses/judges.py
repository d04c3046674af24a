"""The quality of each judge of a metric."""

from collections.abc import Sequence
from typing import Annotated

import pandas as pd
from pydantic import BeforeValidator

from itemlake.analyses.base import Analysis, Inputs, Names, Output, Seed, listed
from itemlake.analyses.scopes import Scopes, Source, Suites, each_metric
from itemlake.config import Section
from itemlake.errors import InsufficientData


class Settings(Section):
    humans: Names | None
    families: dict[str, str]
    features: Annotated[list[str], BeforeValidator(listed)]
    seed: Seed


def _scopes(sources: Sequence[Source], suites: Suites, settings: Settings) -> Scopes:
    """Each metric, with those of its benchmark that are features of the answers."""
    features = [one for one in sources if one.metric in settings.features and not one.is_battles]
    return {
        (benchmark, metric): [*own, *(one for one in features if one.benchmark == benchmark)]
        for (benchmark, metric), own in each_metric(sources, suites, settings).items()
        if metric not in settings.features
    }


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.judges import rate_judges

    rated, *measured = inputs.parts
    rows, judges = rated.upward, set(rated.rows["judge"].unique())
    if len(judges) < 2:
        raise InsufficientData("One judge cannot be rated. Ingest scores of the same answers with a judge column.")
    features = {
        name: pd.to_numeric(rows["item"].astype(object).map(inputs.items.set_index("item")[name]), errors="coerce")
        for name in settings.features
        if name in inputs.items and inputs.items[name].notna().any()
    }
    for part in measured:
        means = part.rows.groupby(["model", "item"], observed=True)["score"].mean()
        features[part.source.metric] = means.reindex(pd.MultiIndex.from_frame(rows[["model", "item"]])).to_numpy()
    families = {**dict(() if (known := inputs.known("family")) is None else known.items()), **settings.families}
    result = rate_judges(
        rows.assign(**features),
        humans=None if settings.humans is None else [name for name in settings.humans if name in judges],
        families=families if families.keys() & judges else None,
        features=list(features),
        scale=(rated.scale.minimum, rated.scale.maximum) if rated.scale else None,
        seed=settings.seed,
        device=inputs.device,
    )
    tables = {
        "judge_quality": result.judges,
        "judge_agreement": result.agreement,
        "judge_effects": result.effects,
        "corrected_rates": result.corrected,
        "calibrated_ratings": result.calibrated,
        "ideal_scores": result.models,
    }
    absent = [
        f"No metric or item attribute here is called {name}." for name in settings.features if name not in features
    ]
    return Output.joined(tables, result.diagnostics, {"warnings": absent})


JUDGES = Analysis(
    "judges",
    1,
    Settings,
    _fit,
    model_columns=lambda settings, cohort: ["family"],
    item_columns=lambda settings, cohort: settings.features,
    scopes=_scopes,
)
