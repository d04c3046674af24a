"""How well unseen responses are predicted, what makes items hard, and how skills and detection differ."""

from collections.abc import Iterator

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named
from itemlake.display.plots import Axis, Plot, Rows

_SIGNIFICANT = 0.05
_HIDDEN = {"cells": "missing responses", "items": "new items", "models": "new models"}
_PREDICTORS = {
    "model-mean": "the model's mean",
    "item-mean": "the item's mean",
    "rasch": "difficulty alone",
    "2pl": "difficulty and sharpness",
    "skills": "labelled skills",
    "soft-impute": "matrix completion",
    "factor": "hidden factors",
    "hybrid": "factors and attributes",
    "lookup": "similar items",
    "lltm": "items' attributes",
    "amortised": "a neural network",
    "twin-tower": "two networks",
}
_DETECTION_FAMILIES = {
    "common": "Each model detects all subtypes about equally well.",
    "by-subtype": "Models detect some subtypes better than others.",
    "cascade": "Models raise more false flags when some other subtype is present.",
}


def _say_predictors(scores: pd.DataFrame) -> Iterator[Finding]:
    """Of the predictor in use for held-out cells, and of that for held-out items."""
    in_use = scores[scores["used"].astype(bool) & (scores["holdout"] != "models")]
    for row in in_use.itertuples():
        what = "Missing responses" if row.holdout == "cells" else "New items"
        is_baseline = pd.isna(row.baseline)
        rivals = (scores["holdout"] == row.holdout).sum() - 1
        if is_baseline and rivals > 1:
            yield Finding("note", f"{what} are predicted no better than by {_in_words(row.predictor)}.")
        elif not is_baseline and row.beats_baseline:
            baseline_loss = row.gain + row.log_loss
            saving = f"{row.gain / baseline_loss:.0%} less error than by {_in_words(row.baseline)}"
            detail = f"The error is log loss. The lake calls these predictors {row.predictor} and {row.baseline}."
            yield Finding("fine", f"{what} are predicted by {_in_words(row.predictor)}, with {saving}.", detail=detail)


def _say_explanation(shares: pd.DataFrame) -> Iterator[Finding]:
    clear = shares[shares["p_value"] < _SIGNIFICANT]
    if clear.empty:
        yield Finding("note", "No attribute of the items is shown to explain their difficulty.")
        return
    best = clear.loc[clear["share"].idxmax()]
    share = f"{best['share']:.0%} ({best['low']:.0%} to {best['high']:.0%})"
    yield Finding("note", f"The items' {named(best['features'])} can explain {share} of the variance in difficulty.")


def _say_skills(tests: pd.DataFrame) -> Iterator[Finding]:
    count = tests["skills"].iloc[0]
    p_value = tests["p_value"].iloc[0]
    if p_value <= _SIGNIFICANT:
        yield Finding("note", f"Models differ across the {count} skills by more than chance (p = {p_value:.2g}).")
    else:
        yield Finding("fine", f"The {count} skill labels add nothing clear to one ability.")


def _say_detection(scores: pd.DataFrame) -> Iterator[Finding]:
    family = scores["predictor"][scores["used"].astype(bool)].iloc[0]
    yield Finding("note", _DETECTION_FAMILIES[family])


def _plot_predictors(tables: Tables) -> Plot:
    compared = tables["predictor_scores"].dropna(subset="baseline")
    names = [f"{_HIDDEN[row.holdout]}: {_in_words(row.predictor)}{' ✓' * row.used}" for row in compared.itertuples()]
    holdouts = compared.drop_duplicates("holdout")
    baselines = "; ".join(f"{_in_words(row.baseline)} for {_HIDDEN[row.holdout]}" for row in holdouts.itertuples())
    return Plot(
        "Ways of predicting what was hidden, with 95% intervals. Log loss is the error of a predicted chance. A tick "
        f"marks those in use. The baselines are {baselines}.",
        [marks.vertical(0), *marks.intervals(compared["gain"], compared["gain_low"], compared["gain_high"], names)],
        Axis("Log loss saved, against the baseline"),
        Rows(names),
    )


def _in_words(predictor: str) -> str:
    return _PREDICTORS.get(predictor, predictor)


def _plot_shares(tables: Tables) -> Plot:
    shares = tables["difficulty_shares"].sort_values("position").head(marks.MOST_ROWS)
    return Plot(
        "What each group of features adds to those above it, with 95% intervals.",
        marks.intervals(shares["share"], shares["low"], shares["high"], shares["features"]),
        Axis("Share of the variance in difficulty", "share", low=-0.02, high=1),
        Rows(shares["features"]),
    )


def _plot_leaders_skills(tables: Tables) -> Plot:
    profiles = tables["skill_profiles"]
    leader = profiles.groupby("model")["expected_score"].mean().idxmax()
    skills = profiles[profiles["model"] == leader].sort_values("edge", ascending=False)
    if len(skills) > marks.MOST_ROWS:
        half = marks.MOST_ROWS // 2
        skills = pd.concat([skills.head(half), skills.tail(half)])
    return Plot(
        f"The strongest and weakest skills of {named(leader)}. At 0.7, its odds of passing are twice what its overall "
        "ability would give.",
        [marks.vertical(0), *marks.intervals(skills["edge"], skills["low"], skills["high"], skills["skill"])],
        Axis("Weaker or stronger than its ability"),
        Rows(skills["skill"]),
    )


SENTENCES = (
    Sentences("predictor_scores", _say_predictors, place=160),
    Sentences("difficulty_shares", _say_explanation, place=170),
    Sentences("skill_tests", _say_skills, place=180),
    Sentences("detector_scores", _say_detection, place=190),
)
CHARTS = (
    Chart("predictors", "Predicting what was not run", _plot_predictors, tables=("predictor_scores",), place=160),
    Chart("explained", "What makes items hard", _plot_shares, tables=("difficulty_shares",), place=170, height=2.4),
    Chart("skills", "A skill profile", _plot_leaders_skills, tables=("skill_profiles",), place=180, height=4.4),
)
