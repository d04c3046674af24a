import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, norm

from itemlake import BadInput, InsufficientData, generalizability, repeat_sampling
from itemlake.measure.core.consistency import coefficient_alpha
from itemlake.measure.reliability import latent, reml, tasks
from tests.real import table
from tests.reference import output_of
from tests.simulated import tidy
from tests.simulated_judging import COMPONENTS, crossed_study, true_coefficients

LME4 = output_of("lme4")
SMALL = pd.DataFrame(LME4["small"])
FACETS = ["item", "judge"]


def variances(result):
    return result.components.set_index("component")["variance"].to_dict()


@pytest.mark.parametrize("method", ["henderson", "reml"])
def test_the_shrout_fleiss_table(method):
    rows = [(9, 2, 5, 8), (6, 1, 3, 2), (8, 4, 6, 8), (7, 1, 2, 6), (10, 5, 6, 9), (6, 2, 4, 7)]
    result = generalizability(tidy(np.array(rows, dtype=float)), ["item"], method=method)
    assert variances(result) == pytest.approx({"model": 2.556, "item": 5.244, "residual": 1.019}, abs=2e-3)
    found = result.designs.iloc[0]
    assert [found["generalizability"], found["dependability"]] == pytest.approx([0.909, 0.620], abs=1e-3)
    # The exact F interval is 0.676 to 0.986.
    assert [found["generalizability_low"], found["generalizability_high"]] == pytest.approx([0.676, 0.986], abs=0.03)


@pytest.mark.parametrize(("design", "facets"), [("crossed", FACETS), ("nested", ["subtask", "item"])])
def test_reml_agrees_with_lmer_in_any_row_order(design, facets):
    frame = SMALL.assign(score=SMALL["rating"])
    result = generalizability(frame, facets)
    assert variances(result) == pytest.approx(LME4[design], abs=3e-4) and result.diagnostics["method"] == "reml"
    assert variances(generalizability(frame.sample(frac=1, random_state=0), facets)) == pytest.approx(variances(result))


@pytest.mark.parametrize(("likelihood", "score"), [("binomial", "right"), ("ordinal", "rating")])
def test_latent_components_agree_with_glmer_and_clmm(likelihood, score):
    result = generalizability(SMALL.assign(score=SMALL[score]), FACETS, likelihood=likelihood)
    assert variances(result) == pytest.approx(LME4[likelihood]["components"] | {"residual": np.pi**2 / 3}, abs=3e-3)
    assert result.diagnostics["log_likelihood"] == pytest.approx(LME4[likelihood]["log_likelihood"], abs=1e-3)
    assert set(result.components["scale"]) == {"logit"} and result.diagnostics["converged"]


@pytest.mark.parametrize("metric", ["coherence", "surprise"])
def test_hanna_agrees_with_lmer(real_data, metric):
    frame = table("hanna-judges", metric=metric)
    once = frame[frame["condition"].isin(["human", "prompt-1"])]
    for rows, expected in ((frame, LME4["hanna"]), (once, LME4["hanna_first_prompt"])):
        assert variances(generalizability(rows, FACETS)) == pytest.approx(expected[metric], rel=0.01, abs=1e-6)


def test_each_judge_gets_its_own_scale():
    scales = [0.6, 1, 1, 1 / 0.6]
    frame = crossed_study(0, cuts=[-2, -0.5, 0.5, 2], judge_scales=scales, model=20, item=40, judge=4)
    found = generalizability(frame, FACETS, likelihood="ordinal-by-judge").diagnostics["scales"]
    assert found == pytest.approx(scales, rel=0.2)


def test_henderson_solves_its_equations_exactly_with_gaps():
    """Against the definition, in dense matrices: a quadratic form y'Ay has the expectation Σ σ² tr(A Z Z')."""
    frame = crossed_study(0, 0.3, model=6, item=8, judge=4)
    scores = frame["score"].to_numpy()
    shares_level = []
    for name in COMPONENTS:
        levels = frame.groupby(["model", *FACETS] if name == "residual" else name.split(":")).ngroup().to_numpy()
        shares_level.append(levels[:, None] == levels)
    forms = [shared / shared.sum(1) - 1 / len(scores) for shared in shares_level]
    expectations = [[np.trace(form @ shared) for shared in shares_level] for form in forms]
    expected = np.linalg.solve(expectations, [scores @ form @ scores for form in forms])

    table = generalizability(frame, FACETS, method="henderson").components.set_index("component").loc[list(COMPONENTS)]
    np.testing.assert_allclose(table["raw_variance"], expected, atol=1e-9)
    np.testing.assert_allclose(table["variance"], expected.clip(0), atol=1e-9)


def test_henderson_is_close_to_the_truth_with_gaps():
    sizes = {"model": 150, "item": 150, "judge": 30}
    result = generalizability(crossed_study(0, 0.2, **sizes), FACETS, method="henderson")
    table = result.components.set_index("component").loc[list(COMPONENTS)]
    assert pd.Series(COMPONENTS).between(table["low"] * 0.9, table["high"] * 1.1).all()
    assert table["variance"]["model:item"] == pytest.approx(0.4, rel=0.03) and table["share"].sum() == pytest.approx(1)

    # The same seed draws the same effects, so the complete design shows what their variances came out as.
    complete = variances(generalizability(crossed_study(0, **sizes), FACETS))
    assert variances(result) == pytest.approx(complete, rel=0.02)

    # Any wide interval holds the truth. With so many scores a level, the right one is nearly a chi-square's.
    freedom = np.array([149, 149, 29, 149 * 149, 149 * 29, 149 * 29])
    effects = table.drop("residual")
    np.testing.assert_array_equal(effects["freedom"], freedom)
    chi_square_width = freedom / chi2.ppf(0.025, freedom) - freedom / chi2.ppf(0.975, freedom)
    np.testing.assert_allclose((effects["high"] - effects["low"]) / effects["variance"], chi_square_width, rtol=0.15)


def test_plans_follow_the_formulas_and_the_cheapest_is_the_cheapest():
    costs = {"score": 1, "item": 30, "judge": 200, "model:item": 2}
    result = generalizability(crossed_study(1, model=12, item=30, judge=5), FACETS, goal=0.9, costs=costs)
    found = variances(result)
    plan = result.design(item=200, judge=3)
    assert [plan["generalizability"], plan["dependability"]] == pytest.approx(
        true_coefficients(found, item=200, judge=3)
    )
    assert plan["ceiling"] == pytest.approx(found["model"] / (found["model"] + found["model:judge"] / 3))
    prices = [
        12 * i * j + 30 * i + 200 * j + 2 * 12 * i
        for i in range(1, 200)
        for j in range(1, 31)
        if true_coefficients(found, item=i, judge=j)[0] >= 0.9
    ]
    assert result.designs.query("kind == 'cheapest'")["cost"].item() == min(prices)
    flips = result.flips_under(item=200, judge=3)
    np.testing.assert_allclose(flips["flip_probability"], norm.cdf(-flips["gap"] / np.sqrt(2 * plan["relative_error"])))
    np.testing.assert_allclose(result.flips["resampled_probability"], result.flips["flip_probability"], atol=0.08)
    assert list(result.decisions["decision"]) == [1, 2, 3, 4, 5] and result.decisions["estimate"].notna().all()


def test_a_fixed_facet_moves_its_interaction_to_the_signal():
    result = generalizability(crossed_study(1, model=12, item=30, judge=5), FACETS, fixed=["judge"])
    found = variances(result)
    signal = found["model"] + found["model:judge"] / 5
    error = found["model:item"] / 30 + found["residual"] / 150
    assert result.diagnostics["generalizability"] == pytest.approx(signal / (signal + error))
    with pytest.raises(BadInput, match="cannot plan for judge"):
        result.design(judge=9)


def test_nesting_stated_or_labelled_is_the_same_and_items_can_be_the_object():
    frame = crossed_study(2, model=8, item=10, judge=3)
    stated = generalizability(frame, FACETS, nested={"judge": "item"})
    labelled = generalizability(frame.assign(judge=frame["judge"] + 3 * frame["item"]), FACETS)
    assert variances(stated) == pytest.approx(variances(labelled))
    assert list(variances(stated)) == ["model", "item", "model:item", "judge", "residual"]
    turned = generalizability(frame, ["model", "judge"], "item")
    assert variances(turned)["item:model"] == pytest.approx(variances(generalizability(frame, FACETS))["model:item"])
    assert len(turned.flips) == 9


def test_models_that_met_different_items_bear_the_items_variance():
    frame = crossed_study(3, components={"model": 0.5, "item": 4, "residual": 0.2}, model=30, item=300)
    apart = generalizability(frame.sample(frac=0.1, random_state=0), ["item"]).designs.iloc[0]
    assert apart["relative_error"] == pytest.approx((4 * 0.9 + 0.2) / 30, rel=0.25)


def test_what_the_design_cannot_identify_is_named():
    result = generalizability(crossed_study(0, model=8, item=20, judge=1), FACETS)
    table = result.components.set_index("component")
    assert list(table.index[~table["identified"]]) == ["judge", "model:item", "model:judge", "item:judge"]
    assert "from model," in table["note"]["model:judge"] and "With one judge" in " ".join(
        result.diagnostics["warnings"]
    )
    frame = (
        crossed_study(0, model=8, item=40, judge=4).sample(frac=1, random_state=0).drop_duplicates(["model", "item"])
    )
    once = generalizability(frame, FACETS)
    assert np.isnan(variances(once)["model:item"]) and once.decisions["verdict"][1] == "unknown"
    # More judges are not promised to shrink a residual that may all be model:item.
    relative_error = once.design(item=1, judge=10**6)["relative_error"]
    assert variances(once)["residual"] <= relative_error < variances(once)["residual"] + 1e-5


def test_bad_input_is_named():
    frame = crossed_study(0, model=4, item=5, judge=2)
    for settings, message in [
        ({"facets": ["rater"]}, "no rater column"),
        ({"facets": FACETS, "fixed": ["seed"]}, "seed"),
        ({"facets": FACETS, "costs": {"gpu": 1}}, "no cost for 'gpu'"),
        ({"facets": FACETS, "nested": {"item": "judge", "judge": "item"}}, "nested in itself"),
    ]:
        with pytest.raises(BadInput, match=message):
            generalizability(frame, **settings)
    for rows, settings in [(frame.assign(score=1), {}), (frame, {"likelihood": "binomial"}), (frame[:10], {})]:
        with pytest.raises(InsufficientData):
            generalizability(rows, FACETS, **settings)


def test_repeats_against_items():
    random = np.random.default_rng(0)
    successes = random.binomial(5, random.beta(1, 1, (1, 4000)))
    frame = tidy(successes / 5).assign(attempts=5)
    result = repeat_sampling(frame, item_cost=8)
    found = result.models.iloc[0]
    curve = result.repeats.set_index("repeats")
    assert [found["between"], found["within"]] == pytest.approx([1 / 12, 1 / 6], rel=0.05)
    assert found["correlation_low"] < 1 / 3 < found["correlation_high"]
    repeated = [random.binomial(5, random.beta(1, 1, 4000)) / 5 for _ in range(400)]
    correlations = [1 - (rates * (1 - rates)).mean() * 5 / 4 / 0.25 for rates in repeated]
    assert found["correlation_high"] - found["correlation_low"] == pytest.approx(3.92 * np.std(correlations), rel=0.15)
    assert found["cheapest_repeats"] == pytest.approx(4, rel=0.05) and curve["efficiency"].idxmax() == 4
    # With uniform chances, any of k succeeds with k / (k + 1), and all with 1 / (k + 1).
    assert [curve["pass_at_k"][3], curve["all_of_k"][3]] == pytest.approx([0.75, 0.25], abs=0.02)
    assert np.isnan(curve["pass_at_k"][8])
    with pytest.raises(InsufficientData, match="One trial"):
        repeat_sampling(frame.drop(columns="attempts"))


def test_the_decisions_have_the_values_that_they_name():
    components = {"model": 0.1, "item": 0.5, "residual": 1.0}
    frame = crossed_study(0, components=components, model=400, item=40)
    result = generalizability(frame, ["item"])
    estimates = result.decisions.set_index("decision")["estimate"]
    alpha = coefficient_alpha(frame["score"].to_numpy().reshape(400, 40)).alpha
    assert estimates[1] == pytest.approx(alpha)
    # Alpha is the mean of all the split halves.
    assert estimates[4] == pytest.approx(alpha, abs=0.01)
    # The quarters are alike but for their means, so each has the reliability of ten items.
    np.testing.assert_allclose(result.quartiles["generalizability"], alpha / (4 - 3 * alpha), atol=0.08)
    assert estimates[3] == result.quartiles["generalizability"].iloc[3]
    assert (result.quartiles["mean_score"].diff()[1:] < -0.2).all()


@pytest.mark.parametrize(("general", "by_task", "verdict"), [(2.0, 0.2, "one winner"), (0.2, 2.0, "route by task")])
def test_one_winner_or_route_by_task(general, by_task, verdict):
    components = {"model": general, "model:item": by_task, "residual": 0.3}
    result = generalizability(crossed_study(0, components=components, model=20, item=20, judge=3), FACETS)
    found = variances(result)
    assert result.decisions["verdict"][1] == verdict
    assert result.decisions["estimate"][1] == pytest.approx(found["model"] / (found["model"] + found["model:item"]))


@pytest.mark.parametrize(
    ("module", "limits", "likelihood"),
    [
        (reml, {"_MOST_STEPS": 1}, "linear"),
        (reml, {"_MOST_STEPS": 1}, "binomial"),
        (latent, {"_MOST_EVALUATIONS": 1}, "binomial"),
        # Newton's method never meets a tolerance of zero, so its steps run out while the outer search settles.
        (latent, {"_MODE_TOLERANCE": 0, "_MOST_NEWTON_STEPS": 8}, "binomial"),
    ],
)
def test_a_search_that_stops_at_its_limit_says_so(monkeypatch, module, limits, likelihood):
    frame = crossed_study(0, 0.2, cuts=[0], model=8, item=12, judge=4)
    assert generalizability(frame, FACETS, likelihood=likelihood).diagnostics["converged"]
    for name, value in limits.items():
        monkeypatch.setattr(module, name, value)
    diagnostics = generalizability(frame, FACETS, likelihood=likelihood).diagnostics
    assert not diagnostics["converged"]
    assert "The fit did not converge." in diagnostics["warnings"]


def test_a_decision_that_is_not_made_gives_its_true_reason(monkeypatch):
    frame = crossed_study(1, model=12, item=30, judge=5)
    assert generalizability(frame, FACETS).diagnostics["warnings"] == ()
    assert "needs 8 to rank" in generalizability(frame.query("model < 7"), FACETS).decisions["action"][2]
    assert "No facet is random" in generalizability(frame, FACETS, fixed=FACETS).decisions["action"][2]

    unshared = crossed_study(0, components={"model": 1, "residual": 1}, model=10, item=200).query("item % 10 == model")
    drawn_at_random = generalizability(unshared, ["item"], nested={"item": "model"})
    assert "Too few tasks are shared" in drawn_at_random.decisions["action"][2]

    monkeypatch.setattr(tasks, "MOST_TOTALS", 12 * 30 - 1)
    result = generalizability(frame, FACETS)
    assert result.decisions["action"][2:4].str.contains("models times items").all()
    assert result.flips["resampled_probability"].isna().all()
    assert "the flips are not resampled" in result.diagnostics["warnings"][0]


def test_repeats_that_are_not_used_are_named():
    frame = tidy(np.random.default_rng(0).binomial(4, 0.5, (3, 20)) / 4).assign(attempts=4)
    assert repeat_sampling(frame).diagnostics["warnings"] == ()

    tried_once = frame[frame["model"] == "0"].assign(model="once", attempts=1, score=1.0)
    result = repeat_sampling(pd.concat([frame, tried_once]))
    assert list(result.models["model"]) == ["0", "1", "2"]
    assert result.diagnostics["warnings"] == ("Left out of repeat sampling, with under 5 repeated items: once.",)

    warnings = generalizability(frame.assign(attempts=3), ["item"]).diagnostics["warnings"]
    assert "attempts are not counted as repeats" in warnings[0]
