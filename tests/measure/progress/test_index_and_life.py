import numpy as np
import pandas as pd
import pytest

from itemlake import BadInput, InsufficientData, benchmark_life, capability_index
from tests import simulated_progress as simulated
from tests.simulated import tidy, two_pl


@pytest.fixture(scope="module")
def world():
    return simulated.totals(0, benchmarks=10)


@pytest.fixture(scope="module")
def index(world):
    return capability_index(world.frame, world.models)


def test_it_finds_the_abilities_and_their_trend(world):
    found = capability_index(world.frame, world.models, anchors=world.truth)
    truth = world.truth[found.abilities["model"]].to_numpy()
    assert np.corrcoef(found.abilities["theta"], truth)[0, 1] > 0.95
    assert ((found.abilities["low"] <= truth) & (truth <= found.abilities["high"])).mean() > 0.88
    assert found.trend["low"].lt(1).all() and found.trend["high"].gt(1).all()


def test_stronger_models_hardly_move_the_older_values(world, index):
    older = capability_index(world.frame[world.frame["model"].astype(int) < 72], world.models).abilities.set_index(
        "model"
    )
    moves = (index.abilities.set_index("model")["theta"] - older["theta"]).dropna().abs()
    assert (moves / (older["high"] - older["low"])).median() < 0.05
    assert older["theta"][older["is_anchor"]].agg(["size", "mean"]).tolist() == pytest.approx([20, 0], abs=1e-9)


def test_a_benchmark_that_every_model_fails_gets_no_difficulty(world):
    failed = world.frame.drop_duplicates("model").head(25).assign(benchmark="unsolved", score=0.0)
    found = capability_index(pd.concat([world.frame, failed]), world.models)
    difficulties = found.benchmarks.set_index("benchmark")["difficulty"]
    assert list(difficulties.index[difficulties.isna()]) == ["unsolved"]
    assert "do not clearly do better: unsolved" in " ".join(found.diagnostics["warnings"])


def test_items_and_totals_give_one_index_whichever_way_they_are_laid_out():
    rows = tidy(two_pl(12, 160, 0).scores)
    rows["benchmark"] = "b" + (rows["item"].astype(int) % 4).astype(str)
    totals = rows.groupby(["benchmark", "model"], as_index=False)["score"].mean()
    table = totals.rename(columns={"benchmark": "item"}).assign(benchmark="published")
    is_first = rows["benchmark"] == "b0"
    mixed = pd.concat([rows[is_first], table[table["item"] != "b0"]])
    anchors = dict(zip(rows.groupby("model")["score"].mean().sort_values().index[[0, -1]], [100, 150], strict=True))
    first, *others = (capability_index(data, anchors=anchors) for data in (rows, totals, mixed))
    assert first.abilities.set_index("model")["theta"][list(anchors)].tolist() == pytest.approx([100, 150])
    for other in others:
        assert other.abilities["theta"].to_numpy() == pytest.approx(first.abilities["theta"].to_numpy())
        assert other.predict(rows.head(3)) == pytest.approx(first.predict(rows.head(3)))


def test_a_chance_floor_holds_predictions_above_it():
    world = simulated.totals(1, models=40, benchmarks=6, floor=0.25)
    found = capability_index(world.frame, chance=dict.fromkeys(world.frame["item"], 0.25))
    assert 0.25 <= found.predictions["predicted"].min() < 0.3
    assert (found.predictions["predicted"] - found.predictions["observed"]).abs().mean() < 0.05


def test_unlinked_models_and_earlier_checkpoints_are_left_out_and_named():
    world = simulated.totals(1, models=30, benchmarks=5)
    island = pd.DataFrame({"model": list("xyz"), "item": "apart", "score": [0.2, 0.45, 0.61]})
    own = world.frame[world.frame["model"] == "20"]
    checkpoints = pd.concat([own.assign(model=f"run@step{step}") for step in (1, 2)])
    models = pd.DataFrame({"model": ["run@step1", "run@step2"], "step": [1, 2]})
    found = capability_index(pd.concat([world.frame, island, checkpoints]), models)
    assert set(found.abilities["model"]) == {*world.frame["model"], "run@step2"}
    assert "x, y, z" in repr(found) and "1 of the checkpoints" in repr(found)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "eci"}, "standard or epoch"),
        ({"anchors": {"1": 100, "nobody": 150}}, "two models of the index"),
        ({"anchors": {"1": 150, "79": 100}}, "run against their scores"),
        ({"chance": {"0": 25}}, "from 0 to below 1"),
        ({"models": pd.DataFrame({"model": ["1"], "released": ["last May"]})}, "'last May' is not a date"),
    ],
)
def test_bad_settings_are_named(world, settings, message):
    with pytest.raises(BadInput, match=message):
        capability_index(world.frame, **settings)


def test_one_benchmarks_items_make_no_index():
    with pytest.raises(InsufficientData, match="needs 3 benchmarks"):
        capability_index(tidy(two_pl(20, 30, 0).scores))


def test_a_steady_rise_is_forecast_better_than_no_change():
    world = simulated.rising(0, models=150)
    life = benchmark_life(world.frame, world.models)
    (row,) = life.summary.itertuples()
    assert not row.saturated and row.earliest < row.saturates_on < row.latest
    assert row.saturates_on.year + row.saturates_on.dayofyear / 365 == pytest.approx(world.truth, abs=0.7)
    assert row.error_of_forecast < row.error_of_no_change / 2
    assert life.history["best_score"].is_monotonic_increasing and life.history["date"].is_unique
    assert row.headroom == pytest.approx(1 - world.frame.groupby("model")["score"].mean().max())


def test_a_backtest_sees_nothing_after_its_date(world):
    tested = benchmark_life(world.frame, world.models).backtests
    cut = tested["made_on"].min()
    is_later = pd.to_datetime(world.frame["model"].map(world.models.set_index("model")["released"])) > cut
    changed = world.frame.assign(score=world.frame["score"].mask(is_later, world.frame["score"] / 2))
    first, again = (
        table[table["made_on"] == cut] for table in (tested, benchmark_life(changed, world.models).backtests)
    )
    assert again["forecast"].tolist() == first["forecast"].tolist()
    assert again["observed"].sum() < first["observed"].sum()


def test_a_forecast_that_lost_to_no_change_is_a_warning():
    years = np.linspace(0, 3, 40)
    frame = pd.DataFrame(
        {"model": np.arange(40).astype(str), "item": "total", "score": (0.1 + 0.5 * years).clip(max=0.6)}
    )
    assert "Do not rely on that date" in repr(benchmark_life(frame, simulated.dated(years)))
    assert "span too little" in repr(benchmark_life(frame, simulated.dated(years / 12)))
