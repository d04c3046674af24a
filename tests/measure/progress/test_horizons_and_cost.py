import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from itemlake import BadInput, InsufficientData, cost_frontier, time_horizons
from tests import simulated_progress as simulated


@pytest.mark.parametrize("every", [1, 4])
def test_horizons_and_their_doubling_time_are_found_also_from_a_few_timed_items(every):
    world = simulated.timed(3)
    items = world.items.assign(human_minutes=world.items["human_minutes"].where(world.items.index % every == 0))
    found = time_horizons(world.frame, items, world.models)
    truth = world.truth[found.horizons["model"]].to_numpy()
    assert np.log2(found.horizons["minutes_50"] / truth).abs().mean() < 0.45
    assert ((found.horizons["low"] < truth) & (truth < found.horizons["high"])).mean() > 0.9
    assert (found.horizons["minutes_80"] < found.horizons["minutes_50"]).all()
    assert found.trend["low"].between(90, 183).all() and found.trend["high"].between(183, 260).all()
    assert ("difficulty stands in" in repr(found)) == (every > 1)


def test_one_models_curve_is_scikit_learns():
    world = simulated.timed(1)
    own = world.frame[world.frame["model"] == "15"]
    times = np.log2(world.items[["human_minutes"]].to_numpy())
    peer = LogisticRegression(C=4, tol=1e-8).fit(times, own["score"])
    (minutes,) = time_horizons(own, world.items).horizons["minutes_50"]
    assert minutes == pytest.approx(2 ** (-peer.intercept_[0] / peer.coef_[0, 0]), rel=1e-3)


def test_a_model_that_passes_everything_or_nothing_has_no_horizon():
    world = simulated.timed(2, models=6, each=5)
    frame = world.frame.assign(score=world.frame["model"].map({"0": 0, "1": 1}).fillna(world.frame["score"]))
    horizons = time_horizons(frame, world.items).horizons
    assert horizons["minutes_50"].isna().tolist() == [True, True, False, False, False, False]


@pytest.mark.parametrize(
    ("minutes", "error", "message"),
    [(0, BadInput, "is 0 for"), ("long", BadInput, "not 'long'"), (5, InsufficientData, "twice as long")],
)
def test_unusable_times_are_named(minutes, error, message):
    world = simulated.timed(0, models=2, each=2)
    with pytest.raises(error, match=message):
        time_horizons(world.frame, world.items.assign(human_minutes=minutes))


def test_the_frontier_its_hull_and_the_cost_of_a_solved_item():
    world = simulated.priced(0, items=1500)
    models = cost_frontier(world.frame).models
    assert models["on_frontier"].tolist() == [True, True, False, True, True]
    assert models["on_hull"].tolist() == [True, True, False, False, True]
    assert models["frontier_probability"].round(1).tolist() == [1, 1, 0, 1, 1]
    assert models["cost_per_solved"].to_numpy() == pytest.approx(world.truth["cost_per_solved"], rel=0.12)
    assert (models["cost_of_failure"] / models["cost_of_success"]).mean() == pytest.approx(1.5, abs=0.1)


def test_an_unknown_cost_is_not_zero_and_prices_or_tokens_stand_in():
    frame = simulated.priced(0).frame
    frame = frame.assign(input_tokens=frame["cost"] * 4e5, output_tokens=frame["cost"] * 2e4)
    whole = cost_frontier(frame).models
    patchy = frame.assign(cost=frame["cost"].mask((frame["model"] == "1") & (frame.index % 2 == 0)))
    own = cost_frontier(patchy).models.iloc[1]
    assert (own["cost_coverage"], own["compared"], own["on_frontier"]) == (0.5, False, False)
    assert own["cost"] == pytest.approx(whole["cost"][1], rel=0.2)
    prices = pd.DataFrame({"model": ["1"], "input_price": [2], "output_price": [10]})
    assert cost_frontier(patchy, models=prices).models["cost"].to_numpy() == pytest.approx(whole["cost"])
    in_tokens = cost_frontier(frame.drop(columns="cost"), "auto").models
    assert in_tokens["cost"].to_numpy() == pytest.approx(4.2e5 * whole["cost"]) and in_tokens["spent"][0] == "tokens"
    with pytest.raises(BadInput, match="no seconds column"):
        cost_frontier(frame, "seconds")


def test_the_cheapest_of_those_tied_with_the_best():
    frame = simulated.priced(0).frame
    best = frame[frame["model"] == "4"]
    twin = best.assign(model="twin", cost=best["cost"] / 2, score=best["score"].mask(best.index % 100 == 0, 0))
    found = cost_frontier(pd.concat([frame, twin]))
    assert found.models["model"][found.models["cheapest_tied"]].tolist() == ["twin"]
    assert "cannot be told from the best is twin" in repr(found)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 4)), min_size=2, max_size=6))
def test_the_frontier_is_the_models_that_no_other_dominates(points):
    rows = [(f"m{n}", item, float(item < right), cost) for n, (cost, right) in enumerate(points) for item in range(4)]
    found = cost_frontier(pd.DataFrame(rows, columns=["model", "item", "score", "cost"])).models
    beaten = [any(b != a and b[0] <= a[0] and b[1] >= a[1] for b in points) for a in points]
    assert (~found["on_frontier"]).tolist() == beaten
