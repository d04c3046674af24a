import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom, ttest_ind, ttest_rel
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from itemlake import BadInput, InsufficientData, compare, plan_comparison
from tests.simulated import tidy


def paired(gained, lost, same=80):
    return tidy(np.array([[0] * gained + [1] * lost + [1] * same, [1] * gained + [0] * lost + [1] * same], dtype=float))


def test_mcnemar_and_holm_agree_with_statsmodels():
    counts = [(15, 5), (0, 0), (2, 30), (7, 6)]
    frame = pd.concat(paired(*case).assign(benchmark=str(at)) for at, case in enumerate(counts))
    result = compare(frame, "0", "1")
    found = result.benchmarks
    np.testing.assert_allclose(found["p_value"], [mcnemar([[0, b], [c, 0]], exact=True).pvalue for b, c in counts])
    np.testing.assert_allclose(found["holm_p_value"], multipletests(found["p_value"], method="holm")[1])
    assert found.loc[0, ["p_value", "difference", "se"]].tolist() == pytest.approx(
        [0.0414, 0.1, 19**0.5 / 100], abs=1e-4
    )
    # Bonett and Price: 10/102 ± 1.96·√((22/102 − (10/102)²) / 102).
    assert found.loc[0, ["low", "high"]].tolist() == pytest.approx([0.00994, 0.18614], abs=1e-4)
    assert list(found["verdict"]) == ["open", "open", "worse", "open"] and result.regressed and found["low"][1] < 0
    assert not compare(frame.assign(higher_is_better=False), "0", "1").regressed
    assert compare(frame, "0", "1", margin=0.1).benchmarks["verdict"][1] == "equivalent"


def test_the_items_said_to_settle_a_case_usually_do():
    more = compare(paired(14, 8, 178), "0", "1").benchmarks["more_items"][0]
    draws = np.random.default_rng(0).multinomial(200 + more, [0.07, 0.04, 0.89], 2000)
    assert 0.75 < np.mean([mcnemar([[0, b], [c, 0]], exact=True).pvalue < 0.05 for b, c, _ in draws]) < 0.9


def test_fractional_scores_conditions_subtasks_and_clusters():
    random = np.random.default_rng(0)
    scores = random.random((2, 200)) + np.array([[0], [1]]) * np.repeat(random.normal(0, 0.5, 25), 8)
    frame = tidy(scores).rename(columns={"model": "condition"})
    frame = frame.assign(model="m", passage=frame["item"].astype(int) // 8, subtask=frame["item"].astype(int) % 2)
    plain = compare(frame, "0", "1", by="condition")
    clustered = compare(frame, "0", "1", by="condition", cluster="passage")
    interval = ttest_rel(scores[1], scores[0]).confidence_interval()
    assert plain.benchmarks.loc[0, ["low", "high"]].tolist() == pytest.approx(list(interval))
    assert plain.benchmarks["p_value"][0] == pytest.approx(ttest_rel(*scores).pvalue)
    assert clustered.benchmarks["p_value"][0] == pytest.approx(ttest_rel(*scores.reshape(2, 25, 8).mean(2)).pvalue)
    assert list(plain.subtasks["n_items"]) == [100, 100]


def test_like_is_set_against_like():
    frame = paired(5, 5).assign(judge="fair")
    extra = frame[frame["model"] == "1"].assign(judge="harsh", score=0)
    alone = pd.DataFrame({"model": ["0"], "item": ["own"], "score": [1], "judge": ["fair"]})
    result = compare(pd.concat([frame, extra, alone]), "0", "1")
    assert (
        result.benchmarks["difference"][0] == 0
        and "1 items that only one side met" in result.diagnostics["warnings"][0]
    )
    with pytest.raises(BadInput, match="No model is called '2'"):
        compare(frame, "0", "2")
    with pytest.raises(InsufficientData, match="in common"):
        compare(frame.assign(item=range(len(frame))), "0", "1")


def benchmarks_of(*cases):
    return pd.concat(paired(*case).assign(benchmark=f"b{at}") for at, case in enumerate(cases))


def test_a_small_fall_on_every_benchmark_fails_the_gate_though_each_is_open():
    result = compare(benchmarks_of(*[(66, 83, 851)] * 5), "0", "1")
    (overall,) = result.overall.itertuples()
    assert set(result.benchmarks["verdict"]) == {"open"} and overall.verdict == "worse" and result.regressed
    # Five equal benchmarks are one of 5,000 items.
    pooled = mcnemar([[0, 330], [415, 0]], exact=False, correction=False).pvalue
    assert overall.difference == pytest.approx(-0.017) and overall.p_value == pytest.approx(pooled, rel=0.15)
    assert overall.low < -0.027 < -0.007 < overall.high < 0 and "1.7 points behind" in repr(result)


def test_the_overall_test_is_welch_s_and_counts_benchmarks_equally_unless_weighted():
    random = np.random.default_rng(0)
    small, large = random.random((2, 12)), random.random((2, 400)) / 3
    frame = pd.concat([tidy(small).assign(benchmark="small"), tidy(large).assign(benchmark="large")])
    (overall,) = compare(frame, "0", "1").overall.itertuples()
    # Twice the mean of two differences is the first less the negative of the second.
    welch = ttest_ind(small[1] - small[0], large[0] - large[1], equal_var=False)
    assert [overall.p_value, 2 * overall.low, 2 * overall.high] == pytest.approx(
        [welch.pvalue, *welch.confidence_interval()]
    )

    weighted = compare(frame, "0", "1", weights={"large": 3})
    differences = weighted.benchmarks.set_index("benchmark")["difference"]
    assert weighted.overall["difference"][0] == pytest.approx(0.75 * differences["large"] + 0.25 * differences["small"])
    with pytest.raises(BadInput, match="weight for 'huge'"):
        compare(frame, "0", "1", weights={"huge": 1})


def test_the_overall_difference_is_in_points_of_each_scale_and_takes_one_metric_of_each():
    scores = paired(0, 20)
    parts = {
        ("a", "acc"): (scores, 0, 1, True),
        ("a", "acc_norm"): (paired(90, 0), 0, 1, True),
        ("b", "rating"): (scores.assign(score=1 + 9 * scores["score"]), 1, 10, True),
        ("c", "errors"): (scores.assign(score=1 - scores["score"]), 0, 1, False),
        ("d", "perplexity"): (scores.assign(score=500 * scores["score"]), None, None, False),
    }
    frame = pd.concat(part[0].assign(benchmark=names[0], metric=names[1]) for names, part in parts.items())
    fields = ("benchmark", "metric", "minimum", "maximum", "higher_is_better", "primary")
    frame.attrs["metrics"] = [
        dict(zip(fields, (*names, *part[1:], names[1] != "acc_norm"), strict=True)) for names, part in parts.items()
    ]
    result = compare(frame, "0", "1")
    assert result.overall.loc[0, ["n_benchmarks", "score_a", "difference"]].tolist() == pytest.approx([3, 1, -0.2])
    assert list(result.benchmarks["verdict"]) == ["worse", "better", "worse", "worse", "better"]
    assert "d: it is no part of the overall" in result.diagnostics["warnings"][0]


def test_several_candidates_are_corrected_for():
    one = paired(5, 16)
    frame = pd.concat([one, *(one[one["model"] == "0"].assign(model=name) for name in "23")])
    assert compare(frame, "0", "1").regressed
    result = compare(frame, "0", ["1", "2", "3"])
    assert list(result.overall["candidate"]) == list(result.benchmarks["candidate"]) == ["1", "2", "3"]
    assert result.overall["holm_p_value"][0] == pytest.approx(3 * result.overall["p_value"][0]) and not result.regressed
    with pytest.raises(BadInput, match="only once"):
        compare(frame, "0", ["1", "1"])


def test_a_crashed_run_is_incomplete_and_its_change_is_bounded():
    frame = benchmarks_of((10, 10, 80), (0, 0, 50))
    crashed = frame[(frame["model"] == "0") | (frame["benchmark"] == "b1") | (frame["item"].astype(int) < 60)]
    result = compare(crashed, "0", "1")
    assert list(result.benchmarks["verdict"]) == ["incomplete", "open"] and list(result.benchmarks["missing"]) == [
        40,
        0,
    ]
    assert result.benchmarks.loc[0, ["worst_case", "best_case"]].tolist() == [-0.4, 0]
    assert result.overall["verdict"][0] == "incomplete" and result.regressed
    assert [compare(crashed, "0", "1", allow_missing=share).regressed for share in (0.39, 0.4)] == [True, False]
    # The baseline's own gaps are no fault of the candidate's.
    assert not compare(crashed, "1", "0").regressed

    without = frame[(frame["model"] == "0") | (frame["benchmark"] == "b0")]
    assert not compare(without, "0", "1").regressed
    assert compare(without, "0", "1", require_benchmarks=True).benchmarks["verdict"][1] == "incomplete"


def test_items_are_paired_where_only_some_tasks_changed_their_condition():
    frame = paired(0, 20).assign(condition=lambda rows: np.where(rows["item"].astype(int) < 20, rows["model"], "same"))
    assert compare(frame, "0", "1").benchmarks.loc[0, ["n_items", "verdict"]].tolist() == [100, "worse"]


def with_trials(by_item):
    """Each item's trials of the baseline and of the candidate, as texts of 0 and 1."""
    rows = [
        {
            "model": model,
            "item": item,
            "trial": trial,
            "score": int(score),
            "answer": f"{model}-{score}",
            "text": item.upper(),
        }
        for item, sides in by_item.items()
        for model, trials in zip("ab", sides, strict=True)
        for trial, score in enumerate(trials)
    ]
    return pd.DataFrame(rows)


def test_steady_flips_are_told_from_noise():
    frame = with_trials(
        {
            "broke": ("111", "000"),
            "mended": ("00", "11"),
            "wavers": ("101", "001"),
            "same": ("10", "01"),
            "once": ("1", "0"),
            "nearly": ("1" * 9 + "0", "0" * 9 + "1"),
        }
    )
    result = compare(frame, "a", "b")
    flips = result.flips.set_index("item")
    assert flips["kind"].to_dict() == {
        "broke": "steady",
        "once": "untested",
        "nearly": "steady",
        "wavers": "noise",
        "mended": "steady",
    }
    assert flips.loc["wavers", ["text", "answer_a", "answer_b", "change"]].tolist() == ["WAVERS", "a-1", "b-0", "lost"]
    # Three right trials of six fall on one side 2 times in 20, and two of four 2 times in 6.
    of_nearly = 2 * hypergeom.cdf(2, 20, 10, 10)
    assert result.benchmarks["steady_by_chance"][0] == pytest.approx(2 * 2 / 20 + 2 * 2 / 6 + of_nearly)

    as_attempts = frame.groupby(["model", "item"], as_index=False).agg(
        score=("score", "mean"), attempts=("score", "size")
    )
    assert compare(as_attempts, "a", "b").flips["kind"].tolist() == flips["kind"].tolist()


def test_subtasks_add_up_to_their_benchmark_s_change():
    frame = paired(4, 26, 170).assign(subtask=lambda rows: rows["item"].astype(int) // 40)
    result = compare(frame, "0", "1")
    assert result.subtasks["contribution"].tolist() == pytest.approx([-0.11, 0, 0, 0, 0])


def simulated_trials(random, chances, trials):
    scores = random.random((2, len(chances[0]), trials)) < np.array(chances)[..., None]
    return pd.concat(tidy(scores[..., trial].astype(float)).assign(trial=trial) for trial in range(trials))


def test_a_plan_has_the_power_that_it_states():
    random = np.random.default_rng(0)

    def chances(items, fall):
        easiness = random.uniform(0.2, 0.8, items)
        return easiness, easiness - fall + random.uniform(-0.15, 0.15, items)

    plans = plan_comparison(simulated_trials(random, chances(400, 0), 3), "0", "1", 0.04).plans
    assert list(plans["plan"]) == ["as run", "more items", "more trials"]
    for plan in plans.itertuples():
        found = []
        for _ in range(1000):
            a, b = (random.binomial(plan.trials, chance) for chance in chances(plan.items, 0.04))
            found.append(ttest_rel(a, b).pvalue < 0.05)
        assert np.mean(found) == pytest.approx(plan.power, abs=0.08)


def test_a_plan_without_trials_is_the_textbook_s():
    plan = plan_comparison(benchmarks_of(*[(75, 75, 850)] * 5), "0", "1", 0.01)
    needed = plan.plans[plan.plans["plan"] == "more items"].set_index("benchmark")["items"]
    assert (
        needed["b0"] == pytest.approx(0.15 * (2.8016 / 0.01) ** 2, rel=1e-3)
        and abs(needed["(overall)"] - needed["b0"]) <= 1
    )
    assert "Without repeated trials" in plan.diagnostics["warnings"][0]
    # Runs that agree on every item still need enough items for a point to show.
    assert 700 < plan_comparison(paired(0, 0), "0", "1", 0.01).plans["items"].max() < 900
