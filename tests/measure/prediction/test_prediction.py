from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import itemlake
from itemlake.measure.core import optimisers
from itemlake.measure.prediction import bilinear, laplace, logistic, marginal, probit, soft_impute, towers
from itemlake.measure.prediction import problem as problems
from itemlake.measure.prediction.folds import hidden_cells
from itemlake.measure.prediction.scorecard import Scored
from itemlake.measure.prediction.selection import PREDICTORS
from itemlake.measure.prediction.setting import setting_of
from tests import simulated_prediction as simulated
from tests.real import table
from tests.reference import output_of
from tests.simulated import tidy, two_pl


def error(truth, rows, predicted):
    return np.sqrt(np.mean((simulated.cells_of(truth, rows) - predicted) ** 2))


def matrix_error(truth, kind, items=None):
    problem = setting_of(truth.frame, items, None, "tfidf", 0, None).problem
    fitted = PREDICTORS[kind](problem)
    order = np.ix_(problem.responses.models.astype(int), problem.responses.items.astype(int))
    return np.sqrt(np.mean((fitted.matrix - truth.chance[order]) ** 2)), fitted


def test_low_rank_models_recover_a_low_rank_truth():
    truth = simulated.low_rank(0)
    errors = {kind: matrix_error(truth, kind) for kind in ("2pl", "factor", "hybrid", "soft-impute")}
    assert errors["factor"][1].factors == 3 and errors["factor"][0] < 0.1 and errors["2pl"][0] > 0.17
    assert errors["hybrid"][0] < 0.12 and errors["soft-impute"][0] < 0.14


def test_auto_fills_hidden_cells_and_ranks_by_predicted_scores():
    truth = simulated.low_rank(1)
    hidden = np.random.default_rng(5).random(len(truth.frame)) < 0.3
    fit = itemlake.fit_predictor(truth.frame[~hidden])
    assert fit.kind == "factor" and error(truth, truth.frame[hidden], fit.predict(truth.frame[hidden])) < 0.12
    ranking = fit.ranking
    means = truth.chance.mean(1)[ranking["model"].astype(int)]
    assert (
        np.corrcoef(-ranking["rank"], means)[0, 1] > 0.95
        and ((ranking["low"] < means) & (means < ranking["high"])).mean() > 0.9
    )
    assert len(fit.unseen()) == hidden.sum()
    assert fit.scores[fit.scores["used"]].set_index("holdout")["predictor"].to_dict() == {
        "cells": "factor",
        "items": "model-mean",
        "models": "factor",
    }


def test_a_predictor_that_does_not_beat_its_baseline_is_not_used():
    frame = tidy(two_pl(40, 80, 0, spread=0).scores)
    assert itemlake.fit_predictor(frame).kind == "rasch"
    fit = itemlake.fit_predictor(frame, kind="soft-impute")
    assert fit.kind == "rasch" and "soft-impute does not beat rasch, which is used" in fit.diagnostics["warnings"][0]
    assert itemlake.fit_predictor(frame, kind="soft-impute", force=True).kind == "soft-impute"


def test_new_items_are_predicted_from_their_attributes():
    truth = simulated.explained(0, items=300)
    is_new = truth.frame["item"].astype(int) >= 200
    fit = itemlake.fit_predictor(truth.frame[~is_new], truth.items)
    new = truth.frame[is_new]
    assert fit.new_item_kind in ("lltm", "amortised") and error(truth, new, fit.predict(new)) < 0.14
    rates = truth.chance.mean(0)[fit.new_items["item"].astype(int)]
    assert len(rates) == 100 and ((fit.new_items["low"] < rates) & (rates < fit.new_items["high"])).mean() > 0.9
    renamed = new.merge(truth.items).assign(item=lambda rows: "later-" + rows["item"])
    np.testing.assert_allclose(fit.predict(renamed), fit.predict(new), atol=1e-6)
    with pytest.raises(itemlake.BadInput, match="does not know the item 'x'"):
        fit.predict(pd.DataFrame({"model": ["0"], "item": ["x"]}))


def test_the_twin_tower_is_sparse_and_its_stability_is_reported():
    truth = simulated.worded(0)
    fit = itemlake.fit_predictor(truth.frame, truth.items, kind="twin-tower")
    scores = fit.scores.query("holdout == 'items'").set_index("predictor")
    assert (
        fit.new_item_kind == "twin-tower"
        and scores.at["twin-tower", "factors"] <= 4 < scores.at["dense-tower", "factors"]
    )
    assert 0 < scores.at["twin-tower", "paraphrase_gap"] < 0.06 and scores.at["model-mean", "paraphrase_gap"] == 0
    assert (
        matrix_error(truth, "twin-tower", truth.items)[0] < 0.11
        and matrix_error(truth, "amortised", truth.items)[0] < 0.09
    )


def test_the_lookup_is_the_smoothed_rate():
    truth = simulated.skilled(0)
    fit = itemlake.fit_predictor(truth.frame, truth.items, kind="lookup", force=True)
    own = truth.frame.merge(truth.items).query("model == '3'")
    parent = (own["score"].sum() + 10 * truth.frame["score"].mean()) / (len(own) + 10)
    expected = (own.query("subtask == '2'")["score"].sum() + 10 * parent) / (40 + 10)
    asked = pd.DataFrame({"model": "3", "item": ["new", "other"], "subtask": ["2", "unheard of"]})
    np.testing.assert_allclose(fit.predict(asked), [expected, parent])


def test_folds_keep_copies_together_and_the_measures_match_scikit_learn():
    items = pd.DataFrame({"item": np.arange(30).astype(str), "text": [f"Text {n}" for n in range(29)] + ["text  0!"]})
    items.loc[5, "paraphrase_of"] = "6"
    setting = setting_of(tidy(two_pl(8, 30, 0).scores), items, None, "tfidf", 0, None)
    folds = [
        set(setting.problem.responses.items[hidden[0]])
        for hidden in hidden_cells("items", setting.problem.seen, setting.item_clusters, 0)
    ]
    assert sum(map(len, folds)) == 30 and all(
        ("0" in fold) == ("29" in fold) and ("5" in fold) == ("6" in fold) for fold in folds
    )

    random = np.random.default_rng(0)
    predicted = random.uniform(0.05, 0.95, 600).round(1).clip(0.1, 0.9)
    models = np.arange(600) % 2
    scores = (random.random(600) < predicted).astype(float)
    row = Scored("cells", scores, models, np.arange(600), {"one": predicted}).row("one", None)
    for name, measure in (("log_loss", log_loss), ("brier", brier_score_loss), ("auc", roc_auc_score)):
        assert getattr(row, name) == pytest.approx(measure(scores, predicted))
    assert row.auc_within_model == pytest.approx(
        np.mean([roc_auc_score(scores[at::2], predicted[at::2]) for at in (0, 1)]), abs=1e-3
    )


def test_fractional_scores_come_back_on_their_own_scale():
    truth = simulated.low_rank(0, models=40, items=40)
    noisy = np.random.default_rng(0).binomial(100, truth.chance).astype(float)
    frame = tidy(noisy).sample(frac=1, random_state=0)
    fit = itemlake.fit_predictor(itemlake.Responses.from_frame(frame[300:], (0, 100)))
    assert error(truth, frame[:300], fit.predict(frame[:300]) / 100) < 0.05 and fit.scores["auc"].isna().all()


def test_the_lltm_agrees_with_lme4():
    reference = output_of("lltm")
    result = itemlake.explain_difficulty(
        pd.DataFrame(reference["rows"]), pd.DataFrame(reference["items"]), ["steps", "topic"]
    )
    assert result.effects["term"].tolist() == ["steps", "b", "c"]
    np.testing.assert_allclose(result.effects["effect"], list(reference["effects"].values()), atol=2e-3)
    np.testing.assert_allclose(result.effects["se"], list(reference["errors"].values()), rtol=0.05)
    ours = [result.diagnostics[name] for name in ("ability_sd", "residual_sd", "log_likelihood")]
    np.testing.assert_allclose(
        ours, [reference["sds"]["model"], reference["sds"]["item"], reference["log_likelihood"]], atol=2e-3
    )


def test_shares_of_difficulty_recover_the_truth():
    truth = simulated.explained(0, items=600)
    shares = itemlake.explain_difficulty(truth.frame, truth.items, ["steps", "noise", "topic"]).shares.set_index(
        "features"
    )
    assert shares.at["steps", "low"] < truth.share < shares.at["steps", "high"]
    assert shares.at["noise", "high"] < 0.02 and shares.at["topic", "p_value"] < 1e-6


def test_the_lltm_holds_where_few_models_pass_most_items():
    truth = simulated.explained(0, models=12, items=1500, effect=2, residual=3, ease=5)
    result = itemlake.explain_difficulty(truth.frame, truth.items, ["steps", "topic"])
    assert result.shares["low"][0] < truth.share < result.shares["high"][0]
    assert (
        result.diagnostics["residual_sd"] == pytest.approx(3, abs=0.3) and abs(result.effects["effect"][0] - 1) < 0.15
    )


def test_skill_profiles_find_planted_edges_and_no_others():
    truth = simulated.skilled(0)
    result = itemlake.profile_skills(truth.frame, truth.items)
    edges = truth.edges[result.profiles["model"].astype(int), result.profiles["skill"].astype(int)]
    assert result.test["p_value"][0] == 1 / 200 and np.corrcoef(edges, result.profiles["edge"])[0, 1] > 0.75
    assert ((result.profiles["low"] < edges) & (edges < result.profiles["high"])).mean() > 0.88
    assert matrix_error(truth, "skills", truth.items)[0] < 0.9 * matrix_error(truth, "2pl")[0]
    null = simulated.skilled(0, spread=0)
    assert "no clear signal" in itemlake.profile_skills(null.frame, null.items).diagnostics["warnings"][0]


@pytest.mark.parametrize("family", ["common", "by-subtype", "cascade"])
def test_the_family_of_detection_model_is_found(family):
    truth = simulated.detections(0, family, cases=500)
    result = itemlake.rate_detectors(truth.frame)
    assert result.family == family and np.abs(result.detectors["sensitivity"] - truth.sensitivity).max() < 0.3


def test_one_detector_has_the_textbook_d_prime():
    from scipy.stats import norm

    frame = simulated.detections(0, "common", models=1, cases=5000, subtypes=1).frame
    false_alarms, hits = frame.groupby("truth")["flag"].mean()
    assert itemlake.rate_detectors(frame).detectors["sensitivity"][0] == pytest.approx(
        norm.ppf(hits) - norm.ppf(false_alarms), abs=0.01
    )


def test_the_best_predictor_can_be_the_outcome_model():
    truth = simulated.low_rank(2)
    shown = truth.frame.sample(frac=0.6, random_state=0)
    plain = itemlake.adjust_scores(shown, outcome="irt")
    best = itemlake.adjust_scores(shown, outcome="best")
    full = truth.frame.groupby("model")["score"].mean()[best.scores["model"]].to_numpy()
    assert (
        best.diagnostics["outcome_model"] == "factor"
        and best.diagnostics["outcome_rmse"] < plain.diagnostics["outcome_rmse"]
    )
    assert ((best.scores["low"] <= full) & (full <= best.scores["high"])).mean() > 0.9


@pytest.mark.parametrize(
    ("call", "problem", "message"),
    [
        (lambda frame: itemlake.fit_predictor(frame, kind="magic"), itemlake.BadInput, "Choose from auto"),
        (lambda frame: itemlake.fit_predictor(frame, kind="amortised"), itemlake.InsufficientData, "text or other"),
        (lambda frame: itemlake.fit_predictor(frame.assign(score=1)), itemlake.InsufficientData, "the same"),
        (itemlake.explain_difficulty, itemlake.InsufficientData, "attributes that vary"),
        (itemlake.profile_skills, itemlake.InsufficientData, "subtasks or tags"),
        (itemlake.rate_detectors, itemlake.BadInput, "no case or subtype"),
    ],
)
def test_what_the_data_cannot_support_is_said(call, problem, message):
    with pytest.raises(problem, match=message):
        call(tidy(two_pl(10, 20, 0).scores))


def test_a_scorecard_without_held_out_models_says_why():
    frame = tidy(two_pl(10, 20, 0).scores)
    models = pd.DataFrame({"model": frame["model"].unique(), "lineage": "the same"})
    fit = itemlake.fit_predictor(frame, models=models, kind="rasch")
    assert set(fit.scores["holdout"]) == {"cells", "items"}
    assert fit.diagnostics["warnings"] == (
        "The scorecard has no rows for held-out models. All the models are of one lineage, so none can be held out.",
    )


def test_a_named_feature_that_is_left_out_says_why():
    truth = simulated.explained(0, models=20, items=60)
    items = truth.items.assign(double=2 * truth.items["steps"], constant=1, triple=[f"t{n // 3}" for n in range(60)])
    result = itemlake.explain_difficulty(truth.frame, items, ["steps", "double", "constant"])
    assert result.shares["features"].tolist() == ["steps"]
    assert result.diagnostics["warnings"] == (
        "double is left out: the features before it already account for it.",
        "constant is left out: it is the same for all items, or too few share any value of it.",
    )
    assert not itemlake.explain_difficulty(truth.frame, items.drop(columns="triple")).diagnostics["warnings"]
    with pytest.raises(itemlake.InsufficientData, match="60 items are too few for its 20 terms"):
        itemlake.explain_difficulty(truth.frame, items, [["triple", "steps"]])


def test_a_cascade_that_cannot_be_tested_is_said():
    frame = simulated.detections(0, "common", cases=100).frame
    assert not itemlake.rate_detectors(frame).diagnostics["warnings"]
    result = itemlake.rate_detectors(frame[frame.groupby("case")["truth"].transform("any")])
    assert "cascade" not in set(result.scores["predictor"])
    assert "A cascade was not tested for" in result.diagnostics["warnings"][0]


def sparse_problem():
    truth = simulated.explained(0, models=60, items=120)
    return setting_of(truth.frame.sample(frac=0.13, random_state=0), truth.items, "topic", "tfidf", 0, None).problem


@pytest.mark.parametrize(
    ("kind", "module", "limit"),
    [
        ("lltm", bilinear, "_MOST_PASSES"),
        ("soft-impute", soft_impute, "_MOST_PASSES"),
        ("twin-tower", towers, "_MOST_STEPS"),
    ],
)
def test_a_predictor_that_stops_at_its_limit_has_not_converged(monkeypatch, kind, module, limit):
    assert PREDICTORS[kind](sparse_problem()).converged
    monkeypatch.setattr(module, limit, 1)
    assert not PREDICTORS[kind](sparse_problem()).converged


@pytest.mark.parametrize(
    "analyse",
    [
        partial(itemlake.fit_predictor, kind="rasch", force=True),
        partial(itemlake.fit_predictor, kind="hybrid", force=True),
        partial(itemlake.fit_predictor, kind="skills", force=True),
        itemlake.profile_skills,
    ],
)
def test_what_rests_on_an_unsettled_calibration_has_not_converged(monkeypatch, analyse):
    truth = simulated.skilled(0, models=12, items=30, skills=2)
    assert analyse(truth.frame, truth.items).diagnostics["converged"]
    calibrate = logistic.fit

    def unsettled(*arguments, **settings):
        fit = calibrate(*arguments, **settings)
        return replace(fit, solution=replace(fit.solution, converged=False))

    monkeypatch.setattr(logistic, "fit", unsettled)
    monkeypatch.setattr(problems, "fit", unsettled)
    assert not analyse(truth.frame, truth.items).diagnostics["converged"]


def test_a_search_that_is_cut_short_has_not_converged(monkeypatch):
    ordinary = simulated.explained(0, models=20, items=60)
    at_ceiling = simulated.explained(0, models=12, items=200, effect=2, residual=3, ease=5)
    calls = {
        laplace: partial(itemlake.explain_difficulty, ordinary.frame, ordinary.items),
        marginal: partial(itemlake.explain_difficulty, at_ceiling.frame, at_ceiling.items),
        probit: partial(itemlake.rate_detectors, simulated.detections(0, "common", cases=60).frame),
    }
    for module, call in calls.items():
        assert call().diagnostics["converged"]
        with monkeypatch.context() as patch:
            patch.setattr(module, "minimise", partial(optimisers.minimise, most_steps=2))
            assert not call().diagnostics["converged"]
    monkeypatch.setattr(laplace, "_MODES_SETTLED", 0)
    monkeypatch.setattr(laplace, "_MOST_NEWTON_STEPS", 5)
    assert not calls[laplace]().diagnostics["converged"]


def test_ifeval_targets(real_data):
    rows = table("openllm-v2-items", "responses", benchmark="ifeval")
    items = table("openllm-v2-items", "items", benchmark="ifeval")
    losses = itemlake.fit_predictor(rows, items).scores.set_index(["holdout", "predictor"])
    used = losses[losses["used"]].droplevel(1)["log_loss"]
    assert used["cells"] < 0.90 * losses.at[("cells", "2pl"), "log_loss"]
    assert used["items"] < 0.82 * losses.at[("items", "model-mean"), "log_loss"]


def test_calibration_does_not_rank_mmlu_redux_by_a_habit(real_data):
    assert itemlake.calibrate(table("mmlu-redux")).diagnostics["agreement_with_scores"] > 0.8
