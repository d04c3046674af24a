"""No analysis compares models, or judges, that met nothing in common. Each says what overlap would mend that."""

import numpy as np
import pandas as pd
import pytest

import itemlake
from itemlake import InsufficientData
from tests.real import table
from tests.simulated_designs import blocks_of_items, judges_by_model

APART = blocks_of_items(0).drop(columns="true")
ITEMS = pd.DataFrame({"item": range(400), "subtask": np.arange(400) % 5})


@pytest.mark.parametrize(
    "analysis",
    [
        itemlake.audit,
        itemlake.dimensions,
        lambda data: itemlake.generalizability(data, ["item"]),
        lambda data: itemlake.select_items(data, 20),
        lambda data: itemlake.explain_difficulty(data, ITEMS),
        lambda data: itemlake.profile_skills(data, ITEMS),
    ],
)
def test_models_that_share_no_items_are_refused(analysis):
    with pytest.raises(InsufficientData, match=r"To join them.* 20 items of each"):
        analysis(APART)


def test_groups_that_share_no_items_are_refused():
    data = blocks_of_items(0, ability_sd=1, models=80, blocks=2).drop(columns="true")
    with pytest.raises(InsufficientData, match="run 20 models of each side on the same 20 items"):
        itemlake.invariance(data, {model: model % 2 for model in range(80)})


def test_a_little_overlap_gives_the_true_reliability():
    def coefficient(seed, ability_sd):
        data = blocks_of_items(seed, ability_sd, shared=20).drop(columns="true")
        return itemlake.generalizability(data, ["item"]).diagnostics["generalizability"]

    assert np.median([coefficient(seed, 1.0) for seed in range(5)]) == pytest.approx(0.95, abs=0.03)
    assert coefficient(0, 0.0) < 0.5


def test_judges_of_different_models_are_refused():
    with pytest.raises(InsufficientData, match="give every model one judge in common"):
        itemlake.generalizability(judges_by_model(0), ["item", "judge"])
    in_pairs = pd.concat([judges_by_model(0), judges_by_model(1).eval("judge = judge + 4")])
    with pytest.raises(InsufficientData, match="Have both rate the same 10 answers"):
        itemlake.rate_judges(in_pairs)


def test_judged_models_that_share_no_items_get_no_scores():
    ratings = judges_by_model(0, shared=60, models=4)
    ratings = ratings[ratings["model"] % 2 == ratings["item"] % 2]
    report = itemlake.rate_judges(ratings.assign(score=ratings["score"].round().clip(-2, 2)))
    assert report.models.empty and len(report.judges) == 4
    assert any("The models get no scores" in warning for warning in report.diagnostics["warnings"])


def test_the_observed_design_counts_the_ratings_that_exist():
    ratings = table("hanna-judges", metric="relevance")
    if ratings is None:
        pytest.skip("The real data are absent.")
    observed = itemlake.generalizability(ratings, ["item", "judge", "condition"]).designs.iloc[0]
    assert observed["cost"] == ratings["score"].count() and observed["n_condition"] < 3
