"""Predictors and their scorecard, then whichever of difficulty, skills and detection the items' attributes allow."""

from contextlib import suppress
from typing import Literal

import pandas as pd

from itemlake.analyses.base import Analysis, Inputs, Names, Output, Seed
from itemlake.config import Section
from itemlake.errors import InsufficientData

_MOST_PREDICTIONS = 2_000_000


class Settings(Section):
    kind: Literal[
        "auto", "rasch", "2pl", "skills", "soft-impute", "factor", "hybrid", "lookup", "lltm", "amortised", "twin-tower"
    ]
    features: Names | None
    skills: str | None
    text_model: str
    seed: Seed


def _flags(inputs: Inputs) -> pd.DataFrame:
    """In a detection task an item is one subtype of one case, and a right answer is a flag that matches the truth."""
    rows = inputs.responses.to_frame().merge(inputs.items.dropna(subset=["case", "truth"]))
    truth = rows["truth"].astype(str).str.lower().isin(["1", "1.0", "true", "yes"])
    return rows.assign(subtype=rows["subtask"].fillna("all"), truth=truth, flag=truth == (rows["score"] == 1))


def _fit(inputs: Inputs, settings: Settings) -> Output:
    from itemlake.measure.prediction import explain_difficulty, fit_predictor, profile_skills, rate_detectors

    data, seed, device = inputs.responses, settings.seed, inputs.device
    items = inputs.items[[name for name, column in inputs.items.items() if name == "item" or column.notna().any()]]
    skills, text_model = settings.skills if settings.skills in items else None, settings.text_model
    fit = fit_predictor(
        data, items, inputs.models, settings.kind, skills=skills, text_model=text_model, seed=seed, device=device
    )
    tables = {"predictor_scores": fit.scores, "predicted_scores": fit.ranking, "predicted_items": fit.new_items}
    diagnostics = [dict(fit.diagnostics)]
    if data.shape[0] * (data.shape[1] + len(fit.new_items)) - data.margins.model_counts.sum() <= _MOST_PREDICTIONS:
        tables["predicted_responses"] = fit.unseen()
    else:
        diagnostics.append({"warnings": [f"Over {_MOST_PREDICTIONS:,} cells are missing, too many to list."]})
    with suppress(InsufficientData):
        features = settings.features and [name for name in settings.features if name in items]
        explained = explain_difficulty(data, items, features, text_model=text_model, seed=seed, device=device)
        tables |= {"difficulty_shares": explained.shares, "difficulty_effects": explained.effects}
        diagnostics.append(dict(explained.diagnostics))
    with suppress(InsufficientData):
        profiled = profile_skills(data, items, skills, seed=seed, device=device)
        tables |= {"skill_profiles": profiled.profiles, "skill_tests": profiled.test}
        diagnostics.append(dict(profiled.diagnostics))
    if {"case", "truth"} <= set(items) and data.is_binary:
        with suppress(InsufficientData):
            rated = rate_detectors(_flags(inputs), seed=seed)
            tables |= {
                "detectors": rated.detectors,
                "detector_subtypes": rated.subtypes,
                "detector_scores": rated.scores,
            }
            diagnostics.append(dict(rated.diagnostics))
    return Output.joined(tables, *diagnostics)


PREDICTION = Analysis(
    "prediction",
    1,
    Settings,
    _fit,
    model_columns=lambda settings, cohort: ["lineage"],
    item_columns=lambda settings, cohort: None,
)
