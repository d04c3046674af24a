from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm
from sklearn.metrics import cohen_kappa_score

from itemlake import BadInput, InsufficientData, rate_judges
from itemlake.measure.judges import analysis, estimation, nuisance
from tests.real import table
from tests.simulated_judging import HRM_BIAS, HRM_SPREAD, NOISE, SEVERITY, panel, rated_by_categories, verdicts


def warnings_of(result):
    return " ".join(result.diagnostics["warnings"])


def test_severity_and_noise_are_recovered_with_gaps():
    judges = rate_judges(panel(0, items=300, missing=0.3)).judges
    np.testing.assert_allclose(judges[["severity", "noise"]].T, [SEVERITY, NOISE], atol=0.04)


@pytest.mark.parametrize("favour", [0, 0.5])
def test_self_preference_is_told_from_merit(favour):
    frame = panel(1, items=300, favour=favour)
    judges = rate_judges(frame).judges
    assert (
        judges["self_preference"][0] == pytest.approx(favour, abs=0.08) and judges["self_preference"][1:].isna().all()
    )
    assert judges["solver_score"][0] == pytest.approx(4, abs=0.15)
    renamed = rate_judges(frame.replace({"model": {"j0": "kin"}}), families={"kin": "f", "j0": "f"}).judges
    assert renamed["self_preference"][0] == pytest.approx(judges["self_preference"][0], abs=1e-3)


def test_a_judge_that_rates_twice_is_no_less_noisy():
    frame = panel(2, items=200).query("judge != 'j3'")
    random = np.random.default_rng(0)
    base = panel(2, items=200).query("judge == 'j3'")
    repeats = [base.assign(score=base["score"] + random.normal(0, 0.3, len(base))) for _ in range(4)]
    judge = rate_judges(pd.concat([frame, *repeats])).judges.iloc[3]
    assert [judge["noise"], judge["repeat_noise"]] == pytest.approx([0.5, 0.3], abs=0.03)


def test_the_rater_model_recovers_bias_spread_and_a_taste_for_length():
    result = rate_judges(rated_by_categories(0, items=200, length_bias=0.4), features=["length"])
    np.testing.assert_allclose(result.judges[["hrm_bias", "hrm_noise"]].T, [HRM_BIAS, HRM_SPREAD], atol=0.06)
    np.testing.assert_allclose(result.effects["hrm_shift"], [0.3, -0.1, -0.1, -0.1], atol=0.05)


def test_signal_detection_agrees_with_statsmodels_and_sklearn():
    frame = verdicts(0)
    result = rate_judges(frame, features=["length"])
    human = frame[frame["judge"] == "human"]
    robot = frame[frame["judge"] == "robot"]
    length = (human["length"] - human["length"].mean()) / human["length"].std(ddof=0)
    probit = sm.Probit(robot["score"].to_numpy(), sm.add_constant(np.column_stack([human["score"] - 0.5, -length])))
    effect = result.effects.iloc[0]
    agreed = result.agreement.iloc[0]
    by_item = probit.fit(disp=False, cov_type="cluster", cov_kwds={"groups": pd.factorize(robot["item"])[0]})
    assert effect["criterion_shift"] == pytest.approx(by_item.params[2], abs=1e-3)
    interval = [effect["criterion_shift_low"], effect["criterion_shift_high"]]
    assert interval == pytest.approx(by_item.conf_int()[2], abs=2e-3)
    interaction = np.column_stack([probit.exog, (human["score"] - 0.5) * length])
    varying = sm.Probit(probit.endog, interaction).fit(disp=False)
    assert effect["sensitivity_shift"] == pytest.approx(varying.params[3], abs=1e-3)
    assert effect["sensitivity_shift_p_value"] > 0.05 and effect["auc_after"] > effect["auc_before"] + 0.02
    assert agreed["concordance"] == pytest.approx(cohen_kappa_score(human["score"], robot["score"]))
    # Length adds variance 0.25 to the judge's impressions.
    assert agreed["d_prime_low"] < 1.5 / 1.25**0.5 < agreed["d_prime_high"] and agreed["criterion_high"] < 0
    rates = result.corrected.set_index("model")
    truth = human.groupby("model")["score"].mean()
    assert abs((rates["corrected_rate"] - truth).mean()) < 0.01 and (rates["pass_rate"] - truth).mean() > 0.1
    # Errors that cancel would pass the line above, so each model is checked too.
    hit, false_alarm = agreed[["hit_rate", "false_alarm_rate"]]
    passes = robot.groupby("model")["score"].mean()
    np.testing.assert_allclose(rates["corrected_rate"], (passes - false_alarm) / (hit - false_alarm))
    both = result.calibrated.merge(robot[["model", "item", "length"]])
    assert abs(both["calibrated"].corr(both["length"])) < 0.05 < 0.25 < both["score"].corr(both["length"])


def test_d_prime_has_the_textbook_value_and_error():
    frame = verdicts(0)
    good = frame.query("judge == 'human'")["score"].to_numpy() == 1
    passed = frame.query("judge == 'robot'")["score"].to_numpy()
    counts = np.array([good.sum(), (~good).sum()])
    rates = (np.array([passed[good].sum(), passed[~good].sum()]) + 0.5) / (counts + 1)
    probits = norm.ppf(rates)
    agreed = rate_judges(frame).agreement.iloc[0]
    assert [agreed["d_prime"], agreed["criterion"]] == pytest.approx([probits[0] - probits[1], -probits.mean()])
    # Gourevitch and Galanter's error, which holds here because the simulated answers are independent.
    se = np.sqrt((rates * (1 - rates) / counts / norm.pdf(probits) ** 2).sum())
    assert agreed["d_prime_high"] - agreed["d_prime_low"] == pytest.approx(3.92 * se, rel=0.1)


def test_severity_has_the_error_of_a_mean_difference():
    frame = panel(0, items=300)
    scores = frame["score"].to_numpy().reshape(10, 300, 5)
    by_item = (scores.mean(2, keepdims=True) - scores).mean(0)
    np.testing.assert_allclose(rate_judges(frame).judges["severity_se"], by_item.std(0) / 300**0.5, rtol=0.1)


def test_rates_are_not_corrected_for_a_judge_that_favours_one_model():
    frame = verdicts(0)
    frame.loc[(frame["judge"] == "robot") & (frame["model"] == "0"), "score"] = 1
    result = rate_judges(frame)
    assert len(result.corrected) == 10
    assert result.corrected["corrected_rate"].isna().all()
    assert "cannot be corrected" in warnings_of(result)


def test_solver_ability_against_judge_ability():
    facts = rate_judges(panel(0), abilities={f"j{at}": -noise for at, noise in enumerate(NOISE)}).diagnostics
    assert facts["solver_judge_spearman"] == 1 and facts["solver_judge_spearman_low"] < 0.6
    # Fieller's interval for five judges, about a centre of 0.95.
    assert facts["solver_judge_spearman_low"] == pytest.approx(0.384, abs=1e-3)


def test_hanna_s_language_models_are_harsher_than_its_people(real_data):
    result = rate_judges(table("hanna-judges", metric="relevance"))
    machines = result.judges[~result.judges["human"]].merge(result.agreement)
    assert (
        len(machines) == 5
        and result.diagnostics["converged"]
        and machines.set_index("judge")["severity_low"]["ChatGPT"] > 0.5
    )
    np.testing.assert_allclose(machines["severity"], -machines["bias"], atol=0.02)


def test_what_cannot_be_rated_is_named():
    frame = panel(0)
    stray = pd.DataFrame({"model": ["m1"], "item": [0], "judge": ["passer-by"], "score": [2]})
    assert "passer-by" in rate_judges(pd.concat([frame, stray])).diagnostics["warnings"][0]
    with pytest.raises(InsufficientData, match="two or more"):
        rate_judges(frame[frame["judge"] == "j0"])
    with pytest.raises(InsufficientData, match="No chain"):
        rate_judges(frame[frame["judge"].isin(["j0", "j1"]) == (frame["item"] < 40)])
    with pytest.raises(BadInput, match="No judge is called 'panel'"):
        rate_judges(frame, humans=["panel"])


@pytest.mark.parametrize("unsettled", range(4))
def test_every_probit_counts_towards_convergence(monkeypatch, unsettled):
    """There are four: the main one, the one with a shift in sensitivity, and one for each half of the items."""
    fits = []

    def fit_penalised(*arguments):
        fit = estimation.fit_penalised(*arguments)
        assert fit.converged
        fits.append(replace(fit, converged=len(fits) != unsettled))
        return fits[-1]

    monkeypatch.setattr(nuisance, "fit_penalised", fit_penalised)
    result = rate_judges(verdicts(0, items=30), features=["length"])
    assert not result.diagnostics["converged"]
    assert "did not converge" in warnings_of(result)


def test_a_search_that_stops_at_its_limit_says_so(monkeypatch):
    monkeypatch.setattr(estimation, "minimise", partial(estimation.minimise, most_steps=2))
    assert not rate_judges(panel(0)).diagnostics["converged"]


def test_a_complete_report_has_no_warning():
    frame = rated_by_categories(0, items=30)
    diagnostics = rate_judges(frame, humans=["1"], features=["length"]).diagnostics
    assert diagnostics["converged"]
    assert diagnostics["warnings"] == ()


def test_a_judge_without_signal_detection_is_named_with_the_reason():
    frame = verdicts(0, items=30)
    is_human = frame["judge"] == "human"
    all_good = rate_judges(frame.assign(score=frame["score"].mask(is_human, 1)))
    assert all_good.corrected.empty
    assert "under 10 that they call bad: robot." in warnings_of(all_good)

    all_passed = rate_judges(frame.assign(score=frame["score"].where(is_human, 1)), features=["length"])
    assert all_passed.effects.empty
    assert "the same rating for every answer that the humans rated: robot." in warnings_of(all_passed)


def test_other_missing_parts_are_named_with_the_reason(monkeypatch):
    assert "under 10 other answers: j0." in warnings_of(rate_judges(panel(0, items=8)))
    assert "The features are not used" in warnings_of(rate_judges(panel(0).eval("x = item"), features=["x"]))

    apart = panel(0).query("(judge != 'j1' or item < 40) and (judge != 'j2' or item >= 40)")
    assert "under 10 answers that they also rated: j2." in warnings_of(rate_judges(apart, humans=["j1"]))

    frame = rated_by_categories(0, items=30)
    assert "it needs three judges, or a human" in warnings_of(rate_judges(frame.query("judge < 2")))
    monkeypatch.setattr(analysis, "_MOST_MODELLED_RATINGS", 1000)
    assert "it takes at most 1,000 ratings" in warnings_of(rate_judges(frame))
