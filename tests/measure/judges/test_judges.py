import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import cohen_kappa_score

from itemlake import BadInput, InsufficientData, rate_judges
from tests.real import table
from tests.simulated_judging import HRM_BIAS, HRM_SPREAD, NOISE, SEVERITY, panel, rated_by_categories, verdicts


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
    random, base = np.random.default_rng(0), panel(2, items=200).query("judge == 'j3'")
    repeats = [base.assign(score=base["score"] + random.normal(0, 0.3, len(base))) for _ in range(4)]
    judge = rate_judges(pd.concat([frame, *repeats])).judges.iloc[3]
    assert [judge["noise"], judge["repeat_noise"]] == pytest.approx([0.5, 0.3], abs=0.03)


def test_the_rater_model_recovers_bias_spread_and_a_taste_for_length():
    result = rate_judges(rated_by_categories(0, items=200, length_bias=0.4), features=["length"])
    np.testing.assert_allclose(result.judges[["hrm_bias", "hrm_noise"]].T, [HRM_BIAS, HRM_SPREAD], atol=0.06)
    np.testing.assert_allclose(result.effects["hrm_shift"], [0.3, -0.1, -0.1, -0.1], atol=0.05)


def test_signal_detection_agrees_with_statsmodels_and_sklearn():
    frame = verdicts(0)
    result, (human, robot) = rate_judges(frame, features=["length"]), (own for _, own in frame.groupby("judge"))
    length = (human["length"] - human["length"].mean()) / human["length"].std(ddof=0)
    probit = sm.Probit(robot["score"].to_numpy(), sm.add_constant(np.column_stack([human["score"] - 0.5, -length])))
    effect, agreed = result.effects.iloc[0], result.agreement.iloc[0]
    assert effect["criterion_shift"] == pytest.approx(probit.fit(disp=False).params[2], abs=1e-3)
    assert effect["sensitivity_shift_p_value"] > 0.05 and effect["auc_after"] > effect["auc_before"] + 0.02
    assert agreed["concordance"] == pytest.approx(cohen_kappa_score(human["score"], robot["score"]))
    # Length adds variance 0.25 to the judge's impressions.
    assert agreed["d_prime_low"] < 1.5 / 1.25**0.5 < agreed["d_prime_high"] and agreed["criterion_high"] < 0
    rates = result.corrected.set_index("model")
    truth = human.groupby("model")["score"].mean()
    assert abs((rates["corrected_rate"] - truth).mean()) < 0.01 and (rates["pass_rate"] - truth).mean() > 0.1
    both = result.calibrated.merge(robot[["model", "item", "length"]])
    assert abs(both["calibrated"].corr(both["length"])) < 0.05 < 0.25 < both["score"].corr(both["length"])


def test_rates_are_not_corrected_for_a_judge_that_favours_one_model():
    frame = verdicts(0)
    frame.loc[(frame["judge"] == "robot") & (frame["model"] == "0"), "score"] = 1
    result = rate_judges(frame)
    assert result.corrected["corrected_rate"].isna().all() and "cannot be corrected" in " ".join(
        result.diagnostics["warnings"]
    )


def test_solver_ability_against_judge_ability():
    facts = rate_judges(panel(0), abilities={f"j{at}": -noise for at, noise in enumerate(NOISE)}).diagnostics
    assert facts["solver_judge_spearman"] == 1 and facts["solver_judge_spearman_low"] < 0.6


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
