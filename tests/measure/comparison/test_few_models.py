import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.proportion import proportion_confint

import itemlake
from itemlake import Responses, compare_models
from itemlake.analyses import ANALYSES
from itemlake.analyses.base import WHOLE, Inputs
from itemlake.config import load_config
from itemlake.runner.plan import choose
from tests.promises.pinned_cases import described, scores
from tests.simulated import tidy, two_pl


def test_intervals_agree_with_statsmodels_and_verdicts_with_the_leaderboard():
    frame = tidy(two_pl(6, 200, 0).scores)
    result = compare_models(frame)
    low, high = proportion_confint((200 * result.scores["score"]).round(), 200, method="wilson")
    np.testing.assert_allclose(result.scores[["low", "high"]], np.c_[low, high], atol=1e-6)

    abilities = itemlake.calibrate(frame, "rasch").abilities.set_index("model")
    ahead = result.pairs[result.pairs["apart"]]["model_a"].value_counts().reindex(abilities.index, fill_value=0)
    assert 0 < result.pairs["apart"].sum() < 15 and (1 + ahead).equals(abilities["rank_low"])
    first = result.pairs.iloc[0]
    direct = itemlake.compare(frame, first["model_a"], first["model_b"]).benchmarks.iloc[0]
    assert first[["difference", "low", "p_value"]].tolist() == pytest.approx(
        direct[["difference", "low", "p_value"]].tolist()
    )


def test_ratings_keep_their_scale_and_get_student_s_interval():
    ratings = np.random.default_rng(0).integers(3, 9, (2, 300)).astype(float)
    best = compare_models(Responses.from_matrix(ratings, scale=(1, 10))).scores.iloc[0]
    expected = ttest_1samp(ratings[int(best["model"])], 0).confidence_interval()
    assert [best["low"], best["high"]] == pytest.approx(list(expected), abs=0.005)


@pytest.mark.parametrize("n_models", [2, 4])
def test_a_planted_weak_subtask_stands_out(n_models):
    random = np.random.default_rng(0)
    chances = np.full((n_models, 1000), 0.7)
    chances[1, :100] = 0.25
    frame = tidy((random.random(chances.shape) < chances).astype(float))
    subtasks = compare_models(frame.assign(subtask=frame["item"].astype(int) // 100)).subtasks.dropna(
        subset="stands_out"
    )
    assert set(subtasks["subtask"]) == {"0"} and subtasks.set_index("model")["stands_out"]["1"] == "weak"


def test_items_that_all_fail_and_those_on_which_they_agree():
    answers = {"agreed": "BBB", "scattered": "BCB", "unknown": "BB ", "alike": "ABB", "unlike": "ABC", "easy": "AAA"}
    rows = [
        {"model": model, "item": item, "score": int(answer == "A"), "answer": answer.strip() or None, "key": "A"}
        for item, given in answers.items()
        for model, answer in enumerate(given)
    ]
    result = compare_models(pd.DataFrame(rows))
    assert result.items[["item", "agree", "answer"]].values.tolist() == [
        ["agreed", True, "B"],
        ["scattered", False, None],
        ["unknown", False, None],
    ]
    assert set(result.items["chance_of_agreeing"]) == {0.5} and "Every model fails 3 items. On 1 of them" in repr(
        result
    )


def test_one_model_and_many():
    assert len(compare_models(tidy(two_pl(1, 50, 0).scores)).scores) == 1
    many = compare_models(tidy(two_pl(11, 50, 0).scores).assign(subtask=lambda rows: rows["item"].str[0]))
    assert len(many.scores) == 11 and many.pairs.empty and many.subtasks.empty


@pytest.mark.parametrize(
    "name", [name for name, one in ANALYSES.items() if one.reward and one.reward.least_models <= 10]
)
def test_an_analysis_starts_at_the_number_of_models_that_it_promises(name):
    ((analysis, settings),) = choose(ANALYSES, [name], load_config(settings={"prediction.kind": "rasch"}))

    def gives_something(n_models):
        data = described(scores(tidy(two_pl(n_models, 120, 0).scores)))
        cohort = next(iter(analysis.cohorts(settings)), WHOLE)
        try:
            output = analysis.fit(Inputs("b", data.parts, data.models, data.items, cohort, "cpu"), settings)
        except itemlake.InsufficientData:
            return False
        return not any("could not be compared" in warning for warning in output.diagnostics["warnings"])

    least = analysis.reward.least_models
    assert [gives_something(least - 1), gives_something(least)] == [False, True]
