import json

import numpy as np
import pandas as pd
import pytest

import itemlake
from itemlake import AdaptiveTest, BadInput, Responses
from itemlake.measure.subsets import active_inference
from tests.simulated import two_pl

SCORES = two_pl(61, 300, 0).scores
NEW = SCORES[60]


@pytest.fixture(scope="module")
def fit():
    return itemlake.calibrate(Responses.from_matrix(SCORES[:60]), "2pl")


def finished(test, scores):
    while (item := test.next()) is not None:
        test.record(item, scores[int(item)])
    return test.estimate


def test_each_draw_is_unbiased_whatever_the_guide_expects():
    """Exactly, over every way in which two of four items can be drawn."""
    scores, expected = np.array([1, 0, 0.5, 1]), np.array([0.1, 0.9, 0.3, 0.2])
    mean = np.zeros(2)
    for first, second in ((i, j) for i in range(4) for j in range(4) if i != j):
        chances = expected[[first, second]] / [expected.sum(), expected.sum() - expected[first]]
        rest = np.array([expected.sum(), expected.sum() - expected[first]])
        known = [np.append(values, [0, 0]) for values in (chances, expected[[first, second]], rest, [0, 0])]
        mean += chances.prod() * active_inference._one_from_each(
            active_inference.Forecasts(*known), scores[[first, second]]
        )
    assert mean == pytest.approx([scores.mean()] * 2)


@pytest.mark.parametrize("model", ["like the panel", "the panel's opposite", "far stronger"])
def test_the_interval_holds_for_any_model(fit, model):
    scores = {"like the panel": NEW, "the panel's opposite": 1 - NEW, "far stronger": np.arange(300) % 25 > 0}[model]
    found = pd.DataFrame(vars(finished(AdaptiveTest(fit, seed, budget=60), scores)) for seed in range(120))
    assert ((found["low"] <= scores.mean()) & (scores.mean() <= found["high"])).mean() > 0.9
    if model == "like the panel":
        assert (found["score"] - scores.mean()).pow(2).mean() < 0.85 * scores.var() * (1 - 60 / 300) / 60


def test_a_whole_run_is_exact_and_theta_is_the_calibration_s(fit):
    found = finished(AdaptiveTest(fit), NEW)
    assert [found.score, found.low, found.high] == pytest.approx([NEW.mean()] * 3) and found.n_items == 300
    assert found.theta == pytest.approx(fit.score(Responses.from_matrix(NEW[None]))["theta"][0], abs=1e-4)
    fresh = AdaptiveTest(fit).estimate
    assert (fresh.low, fresh.high, fresh.n_items) == (0, 1, 0) and 0 < fresh.score < 1


def test_ratings_keep_their_scale():
    random = np.random.default_rng(0)
    ratings = (5.5 + random.normal(0, 1, (31, 1)) + random.normal(0, 1, 200) + random.normal(0, 0.4, (31, 200))).clip(
        1, 10
    )
    fit = itemlake.calibrate(Responses.from_matrix(ratings[:30], scale=(1, 10)))
    found = finished(AdaptiveTest(fit, width=0.4), ratings[30])
    assert found.low < ratings[30].mean() < found.high <= found.low + 0.4 and 30 <= found.n_items < 60
    assert np.isfinite(found.theta)


def test_results_count_in_the_order_drawn(fit):
    test = AdaptiveTest(fit)
    items = [test.next() for _ in range(5)]
    for item in items[1:]:
        test.record(item, 1)
    assert test.estimate.n_items == 0
    test.record(items[0], 0)
    assert test.estimate.n_items == 5 == len(set(items))
    for item, score, message in ((items[0], 1, "not waiting"), (test.next(), 7, "from 0 to 1")):
        with pytest.raises(BadInput, match=message):
            test.record(item, score)


def test_the_interval_holds_when_only_wrong_answers_error(fit):
    scores = np.where((NEW == 0) & (np.arange(300) % 2 == 0), np.nan, NEW)
    unknown, wrong = (finished(AdaptiveTest(fit, budget=100, errors=rule), scores) for rule in ("unknown", "wrong"))
    assert unknown.n_errors > 10 and unknown.low < NEW.mean() < unknown.high
    assert wrong == finished(AdaptiveTest(fit, budget=100), NEW) and wrong.high - wrong.low < unknown.high - unknown.low


def test_a_budget_of_money_buys_more_cheap_items(fit):
    costs = {item: 9 if item % 2 else 1 for item in range(300)}
    test = AdaptiveTest(fit, budget=300, costs=costs)
    found = finished(test, NEW)
    assert 290 < test.spent <= 300 and found.n_items > 70 and found.low < NEW.mean() < found.high


def test_a_test_resumes_as_it_would_have_gone_on(fit):
    whole, first = (AdaptiveTest(fit, 3, budget=50) for _ in range(2))
    for _ in range(20):
        item = first.next()
        first.record(item, NEW[int(item)])
    in_flight = first.next()
    resumed = AdaptiveTest(fit, 3, budget=50, state=json.loads(json.dumps(first.state)))
    assert resumed.next() == in_flight
    resumed.record(in_flight, NEW[int(in_flight)])
    assert finished(resumed, NEW).score == pytest.approx(finished(whole, NEW).score)
    with pytest.raises(BadInput, match="not of a test on these items"):
        AdaptiveTest(fit, items=range(10), state=first.state)


def test_items_that_the_calibration_lacks_are_part_of_the_score(fit):
    scores = np.append(NEW[:100], np.ones(300))
    test = AdaptiveTest(fit, budget=120, items=[*range(100), *range(1000, 1300)])
    while (item := test.next()) is not None:
        test.record(item, NEW[int(item)] if int(item) < 100 else 1)
    assert test.estimate.low < scores.mean() < test.estimate.high
