import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from itemlake import BadInput, InsufficientData, Responses, calibrate
from tests.reference import MIRT, expand
from tests.simulated import tidy, two_pl


def covered(table, truth, low="low", high="high"):
    return ((table[low] <= truth) & (truth <= table[high])).mean()


# EM stops within 0.03 standard errors of the maximum, and these errors are up to 0.5.
@pytest.mark.parametrize("kind", ["2pl", "rasch"])
def test_lsat7_agrees_with_r_mirt(kind):
    fit = calibrate(Responses.from_matrix(expand(MIRT["lsat7"]["patterns"])), kind, priors=False)
    expected = MIRT["lsat7"][kind]
    np.testing.assert_allclose(
        fit.items[["discrimination", "intercept"]], np.array(expected["items"])[:, :2], atol=0.01
    )
    assert fit.diagnostics["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.01)


def gaps_from_r_mirt(fit, expected):
    """Of each slope, intercept and logit of the floor, in mirt's standard errors. A fixed floor has none."""
    found = np.column_stack([fit.items["discrimination"], fit.items["intercept"], logit(fit.items["guessing"])])
    errors = np.array(expected["se"], dtype=float)
    return (np.abs(found - expected["items"]) / errors)[~np.isnan(errors)]


@pytest.mark.parametrize(("floor", "guessing"), [("free", None), ("fixed", 0.2)])
def test_3pl_agrees_with_r_mirt(floor, guessing):
    responses = Responses.from_matrix(expand(MIRT["guessed"]["patterns"]))
    expected = MIRT["guessed"][floor]
    fit = calibrate(responses, "3pl", priors=False, guessing=guessing)
    assert fit.diagnostics["converged"]
    # EM promises to stop within 0.03 standard errors of the maximum. Here that is under 0.01 in any parameter.
    assert gaps_from_r_mirt(fit, expected).max() < 0.03
    # The two integrate on different grids. This allows 2.5 millionths for each of the 20,000 simulated respondents.
    assert fit.diagnostics["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.05)
    # The tolerance is tight enough to tell a near relative: the same fit with priors.
    assert gaps_from_r_mirt(calibrate(responses, "3pl", guessing=guessing), expected).max() > 0.1


def test_graded_agrees_with_r_mirt():
    fit = calibrate(Responses.from_matrix(expand(MIRT["science"]["patterns"]), scale=(0, 3)), priors=False)
    expected = np.array(MIRT["science"]["graded"]["items"])
    assert fit.kind == "graded"
    np.testing.assert_allclose(fit.items["discrimination"], expected[:, 0], atol=0.02)
    np.testing.assert_allclose(fit.thresholds["difficulty"], (-expected[:, 1:] / expected[:, :1]).ravel(), atol=0.02)
    assert fit.diagnostics["log_likelihood"] == pytest.approx(MIRT["science"]["graded"]["log_likelihood"], abs=0.01)


@pytest.mark.parametrize("settings", [{}, {"bimodal": True}, {"observed": 0.5}])
def test_2pl_recovers_simulated_truth_with_honest_intervals(settings):
    truth = two_pl(500, 800, 3, **settings)
    fit = calibrate(truth.responses, "2pl")
    assert fit.diagnostics["converged"] and fit.abilities["theta"].nunique() == 500
    assert 0.92 <= covered(fit.abilities, truth.standard_theta) <= 0.98
    assert (
        0.92 <= covered(fit.items, truth.standard_discrimination, "discrimination_low", "discrimination_high") <= 0.98
    )
    assert covered(fit.abilities, 500 - truth.theta.argsort().argsort(), "rank_low", "rank_high") >= 0.95
    assert np.abs(fit.abilities["expected_score"] - truth.chance.mean(1)).mean() < 0.02
    assert fit.item_fit["infit"].mean() == pytest.approx(1, abs=0.03)


def test_beta_recovers_its_precision():
    random = np.random.default_rng(0)
    theta = random.normal(size=300)
    mean = expit(0.8 * (theta[:, None] - np.linspace(-1, 1, 20)))
    fit = calibrate(Responses.from_matrix(random.beta(40 * mean, 40 * (1 - mean))))
    assert fit.kind == "beta" and fit.items["precision"].median() == pytest.approx(40, rel=0.1)
    assert 0.92 <= covered(fit.abilities, (theta - theta.mean()) / theta.std()) <= 0.98


@pytest.mark.parametrize(
    ("settings", "kind"), [({"spread": 0}, "rasch"), ({}, "2pl"), ({"guessing": 0.25, "slope": 2.5}, "3pl")]
)
def test_auto_finds_the_model_that_made_the_data(settings, kind):
    fit = calibrate(two_pl(1500, 150, 0, **settings).responses)
    assert fit.kind == kind and "Held-out log loss" in fit.diagnostics["kind_reason"]


def test_a_fixed_guessing_floor_stays_fixed():
    fit = calibrate(two_pl(300, 100, 0, guessing=0.25).responses, "3pl", guessing=0.25)
    np.testing.assert_allclose(fit.items["guessing"], 0.25, atol=1e-4)


def test_auto_does_not_rank_by_a_habit_that_is_not_skill():
    random = np.random.default_rng(0)
    skill, habit = random.normal(size=(2, 200, 1))
    responses = Responses.from_matrix(
        random.random((200, 400)) < expit(0.4 * skill + habit * np.tile([1.2, -1.2], 200))
    )
    assert calibrate(responses).kind == "rasch"
    assert "Do not read these ranks" in calibrate(responses, "2pl").diagnostics["warnings"][0]


def test_repeated_attempts_allow_for_overdispersion():
    truth = two_pl(200, 150, 0)
    random = np.random.default_rng(1)
    successes = random.binomial(8, random.beta(truth.chance * 3 + 1e-9, (1 - truth.chance) * 3 + 1e-9))
    fit = calibrate(Responses.from_matrix(successes / 8, attempts=8), "2pl")
    assert fit.diagnostics["overdispersion"] == pytest.approx(0.25, abs=0.02)
    assert 0.91 <= covered(fit.abilities, truth.standard_theta) <= 0.99


@pytest.mark.parametrize("kind", ["rasch", "2pl", "3pl", "graded", "beta"])
def test_empty_all_right_and_all_wrong_lines_give_finite_results(kind):
    truth = two_pl(40, 30, 0)
    scores = {
        "graded": np.random.default_rng(0).binomial(3, truth.chance) / 3,
        "beta": 0.8 * truth.chance + 0.2 * truth.scores,
    }.get(kind, truth.scores)
    scores[:, 3] = 0
    scores[:, 4] = 1
    scores[0] = 1
    scores[1] = 0
    scores[2] = np.nan
    scores[:, 5] = np.nan
    fit = calibrate(Responses.from_matrix(scores), kind)
    assert np.isfinite(fit.abilities[["theta", "se", "low", "high", "expected_score", "rank", "tier"]]).all(axis=None)
    assert np.isfinite(fit.items.drop(columns="item")).all(axis=None)
    assert fit.abilities["rank"][0] == 1 and fit.abilities["rank"][1] == 40 and fit.diagnostics["components"] == 1


def test_order_changes_nothing_and_a_miskeyed_item_goes_negative():
    scores = two_pl(200, 60, 0).scores
    scores[:, 7] = 1 - scores[:, 7]
    fit = calibrate(tidy(scores))
    pd.testing.assert_frame_equal(fit.abilities, calibrate(tidy(scores).sample(frac=1, random_state=0)).abilities)
    flipped = calibrate(Responses.from_matrix(scores[::-1, ::-1]), "2pl")
    np.testing.assert_allclose(
        flipped.abilities["theta"][::-1], calibrate(Responses.from_matrix(scores), "2pl").abilities["theta"], atol=1e-6
    )
    assert fit.items.query("discrimination < 0")["item"].tolist() == ["7"]


def test_disconnected_parts_are_named_and_ranked_apart():
    scores = two_pl(50, 80, 0).scores
    scores[:30, 40:] = scores[30:, :40] = np.nan
    fit = calibrate(Responses.from_matrix(scores), "rasch")
    assert fit.abilities["component"].tolist() == [1] * 30 + [2] * 20
    assert fit.abilities.groupby("component")["rank"].min().tolist() == [1, 1]
    assert "2 parts" in fit.diagnostics["warnings"][0]
    assert np.isnan(fit.predict(pd.DataFrame({"model": [0, 0], "item": [0, 79]}))).tolist() == [False, True]


def test_new_models_are_placed_on_frozen_items():
    truth = two_pl(500, 200, 0)
    frame = tidy(truth.scores)
    known = frame["model"].astype(int) < 300
    fit = calibrate(frame[known], "2pl")
    np.testing.assert_allclose(
        fit.score(frame[known])[["theta", "se", "rank"]], fit.abilities[["theta", "se", "rank"]], atol=1e-3
    )
    new = fit.score(frame[~known].sample(frac=0.5, random_state=0))
    on_scale = (truth.theta[new["model"].astype(int)] - truth.theta[:300].mean()) / truth.theta[:300].std()
    assert 0.91 <= covered(new, on_scale) <= 0.99
    with pytest.raises(BadInput, match="does not know the item 'new'"):
        fit.score(pd.DataFrame({"model": ["m"], "item": ["new"], "score": [1]}))


def test_information_adds_up_over_subtasks_and_gives_the_errors():
    items = pd.DataFrame({"item": range(300), "subtask": np.arange(300) % 3})
    fit = calibrate(two_pl(300, 300, 0).responses, "rasch", items=items)
    curves = fit.information.pivot(index="theta", columns="subtask", values="information")
    np.testing.assert_allclose(curves[["0", "1", "2"]].sum(axis=1), curves["(all)"])
    np.testing.assert_allclose(
        np.interp(fit.abilities["theta"], curves.index, curves["(all)"]) ** -0.5, fit.abilities["se"], rtol=0.06
    )


def test_what_cannot_be_fitted_says_why():
    for scores, kind, message in [
        (np.ones((5, 5)), "auto", "same"),
        ([[0, 1, 1]], "auto", "2 models"),
        (np.eye(4), "beta", "right/wrong"),
    ]:
        with pytest.raises(InsufficientData, match=message):
            calibrate(Responses.from_matrix(scores), kind)
    with pytest.raises(BadInput, match="Choose from"):
        calibrate(Responses.from_matrix(np.eye(4)), "4pl")
