import numpy as np
import pandas as pd
import pytest

from itemlake import audit, calibrate, rescore
from itemlake.errors import BadInput, InsufficientData
from tests.simulated import tidy, two_pl
from tests.simulated_editions import wrongly_keyed

ROWS, ITEMS = wrongly_keyed(0)


def verdicts(items, verdict, **more):
    return pd.DataFrame({"item": list(map(str, items)), "verdict": verdict, **more})


def by_model(result, column="after"):
    return result.scores.set_index("model")[column].sort_index()


def test_verdicts_drop_and_regrade_as_pandas_would_and_leave_the_data_alone():
    before = ROWS.copy()
    reviews = pd.concat(
        [verdicts(range(15), "Rekey", key="a"), verdicts(range(15, 20), "drop"), verdicts([30], "keep")]
    )
    result = rescore(ROWS, reviews, ITEMS)
    kept = ROWS[~ROWS["item"].astype(int).between(15, 19)]
    np.testing.assert_allclose(by_model(result), (kept["answer"] == "A").groupby(kept["model"]).mean())
    np.testing.assert_allclose(by_model(result, "before"), ROWS.groupby("model")["score"].mean())
    assert (result.diagnostics["n_dropped"], result.diagnostics["n_rekeyed"]) == (5, 15)
    best = result.scores.iloc[0]
    assert best["exceeds_noise"] and best["change_beyond_random"]
    assert "reviewed-" in " ".join(calibrate(result.responses, "rasch").diagnostics["warnings"])
    pd.testing.assert_frame_equal(ROWS, before)
    assert result.plot("rescored").axes


def test_a_new_key_without_answers_drops_the_item_and_says_so():
    result = rescore(ROWS.drop(columns="answer"), verdicts([0], "rekey", key="A"))
    assert "0" not in set(result.responses["item"])
    assert "no stored answers" in " ".join(result.diagnostics["warnings"])


def test_dropping_random_items_is_seldom_called_more_than_chance():
    rows = tidy(two_pl(20, 200, 0).scores)
    random = np.random.default_rng(0)
    results = [rescore(rows, verdicts(random.permutation(200)[:30], "drop"), seed=n).scores for n in range(15)]
    assert (pd.concat(results)[["exceeds_noise", "change_beyond_random", "rank_beyond_random"]].mean() < 0.1).all()


def test_weights_by_subtask_item_and_cost_of_error():
    means = ROWS.merge(ITEMS).groupby(["model", "subtask"])["score"].mean().unstack()
    by_item = rescore(ROWS, None, ITEMS, weights={"0": 3})
    table = pd.DataFrame({"subtask": ["0", "1"], "weight": [3, 1]})
    np.testing.assert_allclose(by_model(rescore(ROWS, None, ITEMS, weights=table)), (3 * means["0"] + means["1"]) / 4)
    weights = ROWS["item"].map({"0": 3}).fillna(1)
    np.testing.assert_allclose(by_model(by_item), (ROWS["score"] * weights).groupby(ROWS["model"]).sum() / 202)

    costs = pd.DataFrame({"key": ["A"], "answer": ["D"], "weight": [5]})
    rows = ROWS[ROWS["item"].astype(int) >= 20]
    lost = rows["answer"].map({"A": 0, "B": 1, "C": 1, "D": 5}).groupby(rows["model"]).mean()
    np.testing.assert_allclose(by_model(rescore(rows, None, ITEMS, weights=costs)), 1 - lost / 5)


def test_a_rule_is_judged_on_models_that_did_not_choose_it():
    faulty = rescore(wrongly_keyed(0, models=80, wrong=40)[0], None, rule="negative discrimination")
    check = faulty.rule_check.iloc[0]
    assert check["after"] > check["before"] > check["after_at_random"]
    assert (faulty.rule_verdicts["item"].astype(int) < 40).mean() > 0.7

    noise = tidy((np.random.default_rng(0).random((40, 200)) < 0.5) * 1.0)
    check = rescore(noise, None, rule="negative-discrimination").rule_check.iloc[0]
    assert check["after_as_chosen"] > 0.6 and check["after"] < 0.3


@pytest.mark.parametrize(
    ("reviews", "more", "message"),
    [
        (None, {}, "nothing to rescore"),
        (verdicts([1], "maybe"), {}, "Choose keep, drop or rekey"),
        (verdicts([1], "rekey"), {}, "needs the new key"),
        (None, {"rule": "ugly"}, "is no rule"),
        (None, {"weights": {"1": -1}}, "from 0 up"),
        (None, {"weights": {"nowhere": 1}}, "does not have"),
        (verdicts(range(200), "drop"), {}, "No item is left"),
    ],
)
def test_bad_requests_name_their_cause(reviews, more, message):
    with pytest.raises((BadInput, InsufficientData), match=message):
        rescore(ROWS, reviews, **more)


def test_the_queue_learns_where_the_faults_are():
    """The reviewers find a fault in every item of subtask 1 and in no other, which no response shows."""
    rows, items = wrongly_keyed(0, wrong=0)
    reviewed = np.arange(60)
    reviews = verdicts(reviewed, np.where(reviewed % 4 == 1, "drop", "keep"))
    result = audit(rows, items, reviews=reviews)
    queue = result.items.dropna(subset="review_rank")
    assert len(queue) == 140 and (queue["item"].astype(int) >= 60).all()
    assert (queue["item"][:20].astype(int) % 4 == 1).mean() > 0.8
    assert result.faults_left[["n_reviewed", "n_faults", "n_unreviewed"]].sum().tolist() == [60, 15, 140]
    assert result.faults_left["low"].sum() <= 35 <= result.faults_left["high"].sum()
    by_rule = audit(rows, items, reviews=reviews.assign(reviewer="rule: any"))
    assert by_rule.faults_left.empty
