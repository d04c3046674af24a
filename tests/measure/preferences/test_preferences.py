import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from itemlake import BadInput, rank_preferences
from itemlake.measure.preferences import bradley_terry
from itemlake.measure.preferences.battles import Battles
from itemlake.measure.preferences.glicko import ELO_PER_LOGIT, Players, after_period
from tests.real import table
from tests.simulated_judging import votes


def battles(*rows):
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner"])


def strengths(result, truth):
    return result.ratings.set_index("model").loc[truth.index]


def by_statsmodels(frame, models, **settings):
    sides = [
        pd.get_dummies(frame[side], dtype=float).reindex(columns=models, fill_value=0)
        for side in ("model_a", "model_b")
    ]
    points = frame["winner"].map({"a": 1, "b": 0, "tie": 0.5})
    fit = sm.GLM(points, (sides[0] - sides[1]).iloc[:, 1:], sm.families.Binomial(), var_weights=frame.get("n")).fit(
        **settings
    )
    centring = (np.eye(len(models)) - 1 / len(models))[:, 1:]
    return centring @ fit.params, np.sqrt((centring @ fit.cov_params().to_numpy() @ centring.T).diagonal())


def test_strengths_and_both_kinds_of_error_agree_with_statsmodels():
    frame, truth = votes(0, 8, 8000, 400, quirks=1.2)
    plain = strengths(rank_preferences(frame.drop(columns="item"), prior_sd=100), truth)
    clustered = strengths(rank_preferences(frame, prior_sd=100), truth)
    np.testing.assert_allclose(plain[["strength", "se"]].T, by_statsmodels(frame, truth.index), atol=1e-5)
    expected = by_statsmodels(frame, truth.index, cov_type="cluster", cov_kwds={"groups": frame["item"]})[1]
    np.testing.assert_allclose(clustered["se"], expected, rtol=0.01)
    assert (clustered["se"] > 1.2 * plain["se"]).all()
    np.testing.assert_allclose(plain["elo"], 1500 + 173.72 * plain["strength"], atol=0.01)
    np.testing.assert_allclose(plain["high"] - plain["strength"], 1.96 * plain["se"], rtol=1e-4)
    np.testing.assert_allclose(plain["strength"] - plain["low"], 1.96 * plain["se"], rtol=1e-4)


def test_the_arena_with_ties_as_half_wins(real_data):
    frame = table("chatbot-arena", "preferences")
    result = rank_preferences(frame)
    counted = frame.groupby(["model_a", "model_b", "winner"]).size().reset_index(name="n")
    np.testing.assert_allclose(
        result.ratings["strength"], by_statsmodels(counted, result.ratings["model"])[0], atol=3e-3
    )
    # Its sides are alphabetical, so they say nothing of position.
    assert result.effects.empty and result.diagnostics["n_votes"] == 1_670_250


def test_davidson_position_and_style_are_recovered():
    frame, truth = votes(1, count=30_000, nu=0.8, position=0.4, length=0.5)
    result = rank_preferences(frame, ties="davidson", position=True, style=["length"])
    assert list(result.effects["estimate"]) == pytest.approx([0.4, 0.5, np.log(0.8)], abs=0.05)
    naive = rank_preferences(frame, ties="davidson")
    errors = [(strengths(fit, truth)["strength"] - truth).std() for fit in (result, naive)]
    assert errors[0] < 0.07 < 0.15 < errors[1] and "position and length" in " ".join(naive.diagnostics["warnings"])


def test_odd_models_are_finite_and_flagged():
    core = [("x", "y", "a"), ("y", "z", "a"), ("z", "x", "a")] * 10
    odd = [("top", "x", "a")] * 12 + [("x", "last", "a")] * 12 + [("new", "y", "tie"), ("x", "x", "a")]
    result = rank_preferences(battles(*core, *odd, *[("p", "q", "a"), ("p", "q", "b")] * 6))
    found = result.ratings.set_index("model")
    flags = {"top": "unbeaten", "last": "winless", "new": "rarely seen", "p": "disconnected", "q": "disconnected"}
    assert found["flag"].dropna().to_dict() == flags and np.isfinite(found[["strength", "low", "high"]]).all(axis=None)
    assert found["rank"][["top", "last", "p", "q"]].tolist() == [1, 6, 1, 1] and found["rank_high"]["p"] == 2
    assert result.diagnostics["votes_left_out"] == 1


def test_winners_as_people_write_them():
    clean = battles(("x", "y", "a"), ("x", "y", "b"), ("y", "x", "b"), ("x", "y", "tie"))
    for spelled in (["model_a", "Model B", " B", "tie (bothbad)"], ["x", "y", "x", "Draw"]):
        pd.testing.assert_frame_equal(
            rank_preferences(clean.assign(winner=spelled)).ratings, rank_preferences(clean).ratings
        )
    for unknown, message in (("maybe", "'maybe' is not a, b, tie"), (None, "no winner")):
        with pytest.raises(BadInput, match=message):
            rank_preferences(clean.assign(winner=["a", "b", "a", unknown]))


def test_glickman_s_example():
    games = Battles.from_frame(battles(("0", "1", "a"), ("0", "2", "b"), ("0", "3", "b")))
    before = np.array([[0, -100, 50, 200], [200, 30, 100, 300]]) / ELO_PER_LOGIT
    mean, deviation, volatility = np.array(after_period(Players(*before, np.full(4, 0.06)), games))[:, 0]
    assert [1500 + ELO_PER_LOGIT * mean, ELO_PER_LOGIT * deviation] == pytest.approx([1464.05, 151.52], abs=0.01)
    assert volatility == pytest.approx(0.05999, abs=1e-5)


def test_glicko_follows_a_model_that_gets_worse():
    weeks = [
        votes(week, 4, 300, strength=np.array([1 - week / 10, 0, 0, 0]))[0].assign(
            time=pd.Timestamp("2025-01-06") + pd.Timedelta(weeks=week)
        )
        for week in range(20)
    ]
    history = rank_preferences(pd.concat(weeks)).history.pivot(index="period", columns="model", values="rating")
    lead = (history["0"] - history.drop(columns="0").mean(axis=1)) / ELO_PER_LOGIT
    assert len(lead) == 20 and lead.iloc[2] > 0.5 and lead.iloc[-1] < -0.5


def test_what_cannot_be_measured_keeps_its_reason_and_raises_no_warning():
    frame, _ = votes(0, models=6, count=2000)
    ordinary = rank_preferences(frame).diagnostics
    assert not [key for key in ordinary if key.endswith("not_measured")]
    result = rank_preferences(frame[frame["model_a"] < frame["model_b"]].assign(length_a=100, length_b=100))
    assert result.effects.empty and result.diagnostics["warnings"] == ()
    assert "follow the models' names" in result.diagnostics["position_not_measured"]
    assert "cannot tell an effect of length" in result.diagnostics["length_not_measured"]


def test_votes_that_the_history_leaves_out_are_counted():
    frame = votes(0, models=4, count=300)[0].assign(time=["2025-01-06", "2025-01-13", None] * 100)
    result = rank_preferences(frame)
    assert result.history["votes"].sum() == 2 * 200
    assert result.diagnostics["warnings"] == ("The history leaves out the votes that have no time: 100 of 300.",)


def test_the_fit_behind_the_effects_must_converge_too(monkeypatch):
    # Whoever is first wins nine times in ten: the strengths are 0 from the start, and position's effect is far off.
    sides = [("x", "y"), ("y", "x")]
    frame = battles(*[(*pair, winner) for pair in sides for winner in "aaaaaaaaab"])
    assert rank_preferences(frame).diagnostics["converged"]
    monkeypatch.setattr(bradley_terry, "_MOST_STEPS", 1)
    diagnostics = rank_preferences(frame).diagnostics
    assert not diagnostics["converged"] and "The fit did not converge." in diagnostics["warnings"]
