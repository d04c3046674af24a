import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itemlake import Responses, adjust_scores
from itemlake.measure.core.responses import Scale
from itemlake.measure.missingness import propensity, verdict
from itemlake.measure.missingness.blocks import Blocks
from itemlake.measure.missingness.estimators import doubly_robust
from tests.real import benchmark
from tests.simulated import skill_gaps, tidy, two_pl


def covered(scores, truth, prefix=""):
    return ((scores[f"{prefix}low"] <= truth + 1e-12) & (truth - 1e-12 <= scores[f"{prefix}high"])).mean()


def test_the_estimator_reduces_to_its_special_cases():
    scores = np.array([[1, 0, 1, 1], [1, np.nan, 0, np.nan]])
    chances = np.array([[0.5] * 4, [0.8, 0.5, 0.2, 0.5]])
    weighted = doubly_robust(scores, np.zeros((2, 4)), chances)
    assert weighted.dr.tolist() == pytest.approx([0.75, 0.2]) == weighted.ipw.tolist()
    full = doubly_robust(scores[:1], np.random.default_rng(0).random((1, 4)), chances[:1])
    assert (full.dr[0], full.dr_variance[0], full.effective_items[0]) == pytest.approx((0.75, 0, 4))


def test_complete_data_keep_their_average():
    truth = two_pl(5, 20, 0)
    result = adjust_scores(truth.responses)
    np.testing.assert_allclose(result.scores[["naive", "dr", "low", "high"]].T, [truth.scores.mean(1)] * 4)
    assert result.diagnostics["verdict"] == "safe"


def test_gaps_that_follow_an_attribute_are_repaired_and_explained():
    truth, responses, items = skill_gaps(1, "feature", models=150)
    result = adjust_scores(responses, items=items)
    scores = result.scores
    assert abs((scores["dr"] - truth).mean()) < (scores["naive"] - truth).mean() / 15
    assert 0.91 <= covered(scores, truth) <= 0.99 and not scores["extrapolated"].any()
    assert result.drivers["item_attribute"][0] == "x" and result.diagnostics["propensity_auc"] > 0.7
    assert result.diagnostics["verdict"] == "unsafe"
    assert result.diagnostics["converged"] and result.diagnostics["warnings"] == ()


def test_gaps_that_follow_the_score_are_not_repaired_but_the_band_holds_the_truth():
    truth, responses, items = skill_gaps(1, "score")
    scores = adjust_scores(responses, items=items).scores
    assert (scores["dr"] - truth).mean() > 0.05 and covered(scores, truth, "sensitivity_") >= 0.9
    assert covered(scores, truth, "worst_") == 1
    # A band that is too wide would cover as well. One logit moves no missing cell by more than ¼.
    gaps = 1 - scores["coverage"]
    for widening in (scores["low"] - scores["sensitivity_low"], scores["sensitivity_high"] - scores["high"]):
        assert (widening / gaps).median() > 0.15 and (widening / gaps).max() < 0.25
    np.testing.assert_allclose(scores["worst_high"] - scores["worst_low"], gaps)


def test_item_text_and_model_dates_can_drive_the_propensity():
    random = np.random.default_rng(0)
    truth = two_pl(80, 300, 0)
    is_long = random.random(300) < 0.5
    late = np.arange(80) % 2
    words = [
        " ".join(random.choice(["prove", "lemma", "integral"] if long else ["name", "city", "river"], 6))
        for long in is_long
    ]
    shown = random.random((80, 300)) < expit(3 * np.outer(late - 0.5, 2 * is_long - 1))
    models = pd.DataFrame({"model": range(80), "released": np.where(late, "2025-06-01", "2023-01-01")})
    result = adjust_scores(
        tidy(np.where(shown, truth.scores, np.nan)), models, pd.DataFrame({"item": range(300), "text": words})
    )
    assert result.drivers.loc[0, ["model_attribute", "item_attribute"]].tolist() == ["released", "text"]


def test_a_benchmark_never_attempted_is_marked_and_its_interval_widened():
    random = np.random.default_rng(0)
    part = np.arange(400) // 100
    full = (
        random.random((150, 400))
        < expit(random.normal(size=(150, 1)) + random.normal(0, 0.5, (150, 4))[:, part] - part + 1.5)
    ) * 1.0
    shown = full.copy()
    shown[:60, part == 3] = np.nan
    scores = adjust_scores(
        Responses.from_matrix(shown), items=pd.DataFrame({"item": range(400), "subtask": part})
    ).scores
    assert scores["extrapolated"].tolist() == [True] * 60 + [False] * 90
    assert covered(scores[:60], full.mean(1)[:60]) >= 0.88
    errors = ((scores["dr"] - full.mean(1)) / scores["dr_se"])[:60]
    assert 0.7 < np.sqrt((errors**2).mean()) < 1.3
    np.testing.assert_allclose(scores["dr"][60:], full.mean(1)[60:])


def test_a_disconnected_part_gets_no_adjusted_score():
    shown = two_pl(50, 80, 0, observed=0.9).scores
    shown[:40, 60:] = shown[40:, :60] = np.nan
    result = adjust_scores(Responses.from_matrix(shown))
    assert result.diagnostics["verdict"] == "disconnected"
    assert result.scores["dr"].isna().tolist() == [False] * 40 + [True] * 10 and result.scores["naive"].notna().all()


def test_results_are_on_the_metrics_own_scale():
    shown = two_pl(30, 60, 0, observed=0.7).scores
    unit = adjust_scores(Responses.from_matrix(shown)).scores
    errors = adjust_scores(Responses.from_matrix(100 - 100 * shown, scale=Scale(0, 100, higher_is_better=False))).scores
    np.testing.assert_allclose(errors[["dr", "low", "high"]], 100 - 100 * unit[["dr", "high", "low"]])


def test_the_area_under_the_curve_counts_a_tie_as_half():
    observed = np.array([[True, True], [False, False]])
    assert propensity.area_under_curve(observed, np.array([[0.9, 0.4], [0.4, 0.1]])) == 3.5 / 4
    assert np.isnan(propensity.area_under_curve(observed[:1], np.array([[0.9, 0.4]])))


def test_fits_that_run_out_of_steps_say_so(monkeypatch):
    responses = two_pl(30, 60, 0, observed=0.7).responses
    monkeypatch.setattr(propensity, "_MOST_STEPS", 3)
    monkeypatch.setattr(verdict, "ROUGH_TOLERANCE", 0)
    diagnostics = adjust_scores(responses).diagnostics
    assert not diagnostics["converged"]
    assert diagnostics["warnings"] == (
        "The fit of the propensities did not converge.",
        "A fit to simulated scores did not converge, so irt_rank_recovery may be too low.",
    )


def leaning_models(seed, models=120):
    """Each has its own strength on each of six subtasks."""
    random = np.random.default_rng(seed)
    part = np.arange(300) // 50
    logits = random.normal(size=(models, 1)) + random.normal(0, 0.7, (models, 6))[:, part] + random.normal(size=300)
    return (random.random(logits.shape) < expit(logits)) * 1.0, part


@pytest.mark.parametrize("skippers", [60, 120], ids=["beside complete models", "with none complete"])
def test_skipped_subtasks_need_no_names_for_the_intervals_to_hold(skippers):
    full, part = leaning_models(0)
    skips = np.random.default_rng(1).random((120, 6)).argsort(1) < 3
    skips[skippers:] = False
    scores = adjust_scores(Responses.from_matrix(np.where(skips[:, part], np.nan, full))).scores[:skippers]
    truth = full.mean(1)[:skippers]
    assert (scores["skipped"] == 0.5).all() and covered(scores, truth) >= 0.9
    assert 0.75 < np.sqrt((((scores["dr"] - truth) / scores["dr_se"]) ** 2).mean()) < 1.2


def test_blocks_are_found_through_a_few_stray_gaps():
    random = np.random.default_rng(0)
    part = np.arange(200) // 50
    missing = (random.random((100, 4)) < 0.4)[:, part] | (random.random((100, 200)) < 0.01)
    assert Blocks.of(missing, pd.DataFrame(index=range(200))).codes.tolist() == part.tolist()
    scattered = random.random((100, 200)) < 0.4
    assert not Blocks.of(scattered, pd.DataFrame(index=range(200))).skipped(scattered).any()


def test_one_who_skips_and_is_unlike_every_complete_model_is_named():
    full, part = leaning_models(0, models=40)
    full[0] = 1
    full[1] = np.arange(300) % 2
    full[:2, part > 2] = np.nan
    result = adjust_scores(Responses.from_matrix(full))
    assert np.flatnonzero(result.scores["unlike_complete"]).tolist() == [0]
    assert any("above or below every complete model" in warning for warning in result.diagnostics["warnings"])


def test_the_seed_moves_no_score_on_a_thin_real_table():
    found = benchmark("epoch-sparse") or pytest.skip("The real data are absent.")
    first, second = (adjust_scores(found.frame, seed=seed).scores for seed in (0, 1))
    assert ((first["dr"] - second["dr"]).abs() / first["dr_se"]).max() < 1 / 3
    np.testing.assert_allclose(first["dr"], first["irt"], atol=0.002)


def test_a_few_gaps_that_swap_tied_models_leave_the_average_safe():
    shown = two_pl(60, 400, 0, observed=0.99).scores
    verdict = adjust_scores(Responses.from_matrix(shown)).verdict.iloc[0]
    assert verdict["pairs_reordered"] > 0 and verdict["verdict"] == "safe"
