import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from itemlake import Responses, dimensions, validity
from itemlake.measure.dimensions import low_rank, parallel_analysis, rotation
from tests.simulated import factors, tidy, two_pl


def test_one_factor_is_one_despite_uneven_difficulties_and_noise_is_none():
    assert dimensions(two_pl(200, 100, 0, observed=0.8, slope=2).responses).n_factors == 1
    noise = dimensions(Responses.from_matrix(np.random.default_rng(0).random((60, 80)) < 0.5))
    assert noise.n_factors == 0 and "No factor" in noise.diagnostics["warnings"][0]


def test_three_factors_are_recovered_and_traced_to_the_answer_key():
    scores, home = factors(0, 3)
    items = pd.DataFrame({"item": range(120), "key": np.array(list("ABC"))[home], "subtask": np.arange(120) // 60})
    result = dimensions(Responses.from_matrix(scores), items)
    assert result.n_factors == 3 and adjusted_rand_score(home, result.clusters["cluster"]) > 0.85
    assert result.loadings["loading"].corr(result.loadings["svd_loading"]) > 0.8
    assert "answer key explains" in result.diagnostics["warnings"][0]


@pytest.mark.parametrize("follows_judge", [False, True])
def test_validity_tells_traits_from_methods(follows_judge):
    random = np.random.default_rng(0)
    abilities = random.normal(size=(2, 40, 1))
    frame = pd.concat(
        tidy(abilities[judge if follows_judge else trait] + random.normal(size=(40, 20))).assign(
            benchmark=trait, judge=judge
        )
        for trait in range(2)
        for judge in range(2)
    )
    result = validity(frame)
    convergent = result.correlations.query("kind == 'convergent'").iloc[0]
    means = frame.query("benchmark == 0").pivot_table("score", "model", "judge")
    assert convergent["r"] == pytest.approx(means[0].corr(means[1]))
    assert (convergent["low"] < 0.5) == follows_judge == bool(result.diagnostics["warnings"])


@pytest.mark.parametrize(
    ("module", "limit", "doubt"),
    [
        (parallel_analysis, "_MOST_PASSES", "their count may be off"),
        (low_rank, "_MOST_PASSES", "their count may be off"),
        (rotation, "_MOST_STEPS", "the loadings may be off"),
    ],
)
def test_a_search_that_stops_at_its_limit_is_reported(module, limit, doubt, monkeypatch):
    responses = Responses.from_matrix(factors(0, 2, 120, 40)[0])
    ordinary = dimensions(responses).diagnostics
    assert ordinary["converged"] is True and not ordinary["warnings"]
    monkeypatch.setattr(module, limit, 1)
    cut_short = dimensions(responses).diagnostics
    assert cut_short["converged"] is False and doubt in cut_short["warnings"][0]


def test_subtasks_too_many_to_compare_with_the_clusters_get_a_reason():
    items = pd.DataFrame({"item": range(120), "subtask": range(120)})
    result = dimensions(Responses.from_matrix(factors(0, 2)[0]), items)
    assert result.makeup.empty and "over 100 subtasks" in result.diagnostics["warnings"][0]


def test_pairs_of_measures_that_are_left_out_are_counted():
    scores = two_pl(20, 30, 0).scores
    scores[5:, 20:] = np.nan
    frame = tidy(scores)
    result = validity(frame.assign(benchmark=frame["item"].astype(int) // 10))
    assert len(result.correlations) == 1 and result.diagnostics["warnings"][0].endswith("no correlation: 2 of 3.")
