"""Predictors and their scorecard, then whichever of difficulty, skills and detection the items' attributes allow."""

from typing import Literal

import pandas as pd

from itemlake.analyses.base import Analysis, Collected, Inputs, Names, Output, Reward, Seed
from itemlake.config import Section

_MOST_PREDICTIONS = 2_000_000


class Settings(Section):
    kind: Literal[
        "auto", "rasch", "2pl", "skills", "soft-impute", "factor", "hybrid", "lookup", "lltm", "amortised", "twin-tower"
    ]
    features: Names | None
    skills: str | None
    text_model: str
    lineage: str
    seed: Seed


def _flags(inputs: Inputs) -> pd.DataFrame:
    """In a detection task an item is one subtype of one case, and a right answer is a flag that matches the truth."""
    rows = inputs.responses.to_frame().merge(inputs.items.dropna(subset=["case", "truth"]))
    truth = rows["truth"].astype(str).str.lower().isin(["1", "1.0", "true", "yes"])
    return rows.assign(subtype=rows["subtask"].fillna("all"), truth=truth, flag=truth == (rows["score"] == 1))


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.prediction import explain_difficulty, fit_predictor, profile_skills, rate_detectors

    data = inputs.responses
    items = inputs.items[[name for name, column in inputs.items.items() if name == "item" or column.notna().any()]]
    skills = settings.skills if settings.skills in items else None
    features = settings.features and [name for name in settings.features if name in items]
    seed = settings.seed
    device = inputs.device
    text_model = settings.text_model
    models = inputs.models.assign(lineage=inputs.models.get(settings.lineage))
    collected = Collected()

    predictor = fit_predictor(
        data, items, models, settings.kind, skills=skills, text_model=text_model, seed=seed, device=device
    )
    collected.add(
        predictor,
        predictor_scores=predictor.scores,
        predicted_scores=predictor.ranking,
        predicted_items=predictor.new_items,
    )
    n_models, n_items = data.shape
    n_unseen = n_models * (n_items + len(predictor.new_items)) - data.margins.model_counts.sum()
    if n_unseen <= _MOST_PREDICTIONS:
        collected.tables["predicted_responses"] = predictor.unseen()
    else:
        collected.warnings.add(f"Over {_MOST_PREDICTIONS:,} cells are missing, too many to list.")

    with collected.optional("what makes items hard"):
        explained = explain_difficulty(data, items, features, text_model=text_model, seed=seed, device=device)
        collected.add(explained, difficulty_shares=explained.shares, difficulty_effects=explained.effects)
    with collected.optional("skill profiles"):
        profiled = profile_skills(data, items, skills, seed=seed, device=device)
        collected.add(profiled, skill_profiles=profiled.profiles, skill_tests=profiled.test)
    if {"case", "truth"} <= set(items) and data.is_binary:
        with collected.optional("the rating of detectors"):
            rated = rate_detectors(_flags(inputs), seed=seed)
            collected.add(
                rated, detectors=rated.detectors, detector_subtypes=rated.subtypes, detector_scores=rated.scores
            )
    return collected.output()


PREDICTION = Analysis(
    name="prediction",
    version=4,
    settings=Settings,
    fit=_fit,
    counts_runs_once=True,
    model_columns=lambda settings, cohort: [settings.lineage],
    item_columns=lambda settings, cohort: None,
    reward=Reward(5, "predicted responses"),
    effort=25,
)
