"""How well unseen responses are predicted, what makes items hard, and how skills and detection differ."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from itemlake.display import Tables, marks
from itemlake.display.declarations import Chart, Finding, Sentences, named

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIGNIFICANT = 0.05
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
            yield Finding("note", f"{what} are predicted no better than by the baseline, {row.predictor}.")
        elif not is_baseline and row.beats_baseline:
            baseline_loss = row.gain + row.log_loss
            saving = f"{row.gain / baseline_loss:.0%} less log loss than {row.baseline}"
            yield Finding("fine", f"{what} are predicted by the {row.predictor} model, with {saving}.")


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


def _draw_predictors(axes: Axes, tables: Tables) -> str:
    compared = tables["predictor_scores"].dropna(subset="baseline")
    names = []
    for row in compared.itertuples():
        tick = " ✓" if row.used else ""
        names.append(f"{row.holdout}: {row.predictor}{tick}")
    at = marks.rows(axes, names)
    marks.intervals(axes, at, compared["gain"], compared["gain_low"], compared["gain_high"])
    marks.zero_line(axes)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("Log loss saved, against the baseline")
    holdouts = compared.drop_duplicates("holdout")
    baselines = ", ".join(f"{row.baseline} for {row.holdout}" for row in holdouts.itertuples())
    return f"By what was held out, with 95% intervals. A tick marks those in use. The baselines: {baselines}."


def _draw_shares(axes: Axes, tables: Tables) -> str:
    shares = tables["difficulty_shares"].sort_values("position").head(marks.MOST_ROWS)
    at = marks.rows(axes, shares["features"])
    marks.intervals(axes, at, shares["share"], shares["low"], shares["high"])
    marks.shares_as_percentages(axes)
    axes.set(xlabel="Share of the variance in difficulty", xlim=(-0.02, 1))
    return "What each group of features adds to those above it, with 95% intervals."


def _draw_leaders_skills(axes: Axes, tables: Tables) -> str:
    profiles = tables["skill_profiles"]
    leader = profiles.groupby("model")["expected_score"].mean().idxmax()
    skills = profiles[profiles["model"] == leader].sort_values("edge", ascending=False)
    if len(skills) > marks.MOST_ROWS:
        half = marks.MOST_ROWS // 2
        skills = pd.concat([skills.head(half), skills.tail(half)])
    at = marks.rows(axes, skills["skill"])
    marks.intervals(axes, at, skills["edge"], skills["low"], skills["high"])
    marks.zero_line(axes)
    axes.set_xlabel("Edge over its ability, in logits")
    name = marks.label(leader, most=60)
    return f"The strongest and weakest skills of {name}. The table skill_profiles has every model's."


SENTENCES = (
    Sentences("predictor_scores", _say_predictors, place=160),
    Sentences("difficulty_shares", _say_explanation, place=170),
    Sentences("skill_tests", _say_skills, place=180),
    Sentences("detector_scores", _say_detection, place=190),
)
CHARTS = (
    Chart("predictors", "Predicting what was not run", _draw_predictors, tables=("predictor_scores",), place=160),
    Chart("explained", "What makes items hard", _draw_shares, tables=("difficulty_shares",), place=170, height=2.4),
    Chart("skills", "A skill profile", _draw_leaders_skills, tables=("skill_profiles",), place=180, height=4.4),
)
