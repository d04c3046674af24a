"""The quality of each judge of a metric."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from itemlake.analyses.base import LISTED, Analysis, Collected, Inputs, Names, Output, Seed
from itemlake.analyses.scopes import Scopes, Source, Suites, each_metric
from itemlake.config import Section
from itemlake.errors import InsufficientData


class Settings(Section):
    humans: Names | None
    families: dict[str, str]
    features: Annotated[list[str], LISTED]
    width: float | None = Field(gt=0)
    seed: Seed


def _scopes(sources: Sequence[Source], suites: Suites, settings: Settings) -> Scopes:
    """Each metric, with those of its benchmark that are features of the answers."""
    features = [source for source in sources if source.metric in settings.features and not source.is_battles]
    return {
        (benchmark, metric): [*own, *(source for source in features if source.benchmark == benchmark)]
        for (benchmark, metric), own in each_metric(sources, suites, settings).items()
        if metric not in settings.features
    }


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.judges import correct_scores, rate_judges

    rated = inputs.parts[0]
    rows = rated.upward
    judges = set(rows["judge"].unique())
    if len(judges) < 2:
        raise InsufficientData("One judge cannot be rated. Ingest scores of the same answers with a judge column.")
    features = _features(inputs, settings, rows)
    stated_families = inputs.known("family")
    families = ({} if stated_families is None else stated_families.to_dict()) | settings.families
    humans = None if settings.humans is None else [name for name in settings.humans if name in judges]
    result = rate_judges(
        rows.assign(**features),
        humans=humans,
        families=families if families.keys() & judges else None,
        features=list(features),
        scale=(rated.scale.minimum, rated.scale.maximum) if rated.scale else None,
        seed=settings.seed,
        device=inputs.device,
    )
    collected = Collected()
    collected.add(
        result,
        judge_quality=result.judges,
        judge_agreement=result.agreement,
        judge_effects=result.effects,
        corrected_rates=result.corrected,
        calibrated_ratings=result.calibrated,
        ideal_scores=result.models,
    )
    if 0 < result.diagnostics["n_humans"] < result.diagnostics["n_judges"]:
        with collected.optional("the corrected scores"):
            corrected = correct_scores(rows, humans, width=settings.width)
            collected.add(corrected, corrected_scores=corrected.scores, corrected_differences=corrected.differences)
    for name in settings.features:
        if name not in features:
            collected.warnings.add(f"No metric or item attribute here is called {name}.")
    return collected.output()


def _features(inputs: Inputs, settings: Settings, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each row: attributes of its item, and the other metrics of its answer."""
    features = {}
    items = inputs.items.set_index("item")
    for name in settings.features:
        if name in items and items[name].notna().any():
            features[name] = pd.to_numeric(rows["item"].astype(object).map(items[name]), errors="coerce").to_numpy()
    for part in inputs.parts[1:]:
        means = part.rows.groupby(["model", "item"], observed=True)["score"].mean()
        features[part.source.metric] = means.reindex(pd.MultiIndex.from_frame(rows[["model", "item"]])).to_numpy()
    return features


JUDGES = Analysis(
    name="judges",
    version=5,
    settings=Settings,
    fit=_fit,
    counts_runs_once=True,
    model_columns=lambda settings, cohort: ["family"],
    item_columns=lambda settings, cohort: settings.features,
    scopes=_scopes,
)
