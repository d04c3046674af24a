from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from itemlake import BadInput, InsufficientData, Responses, calibrate, next_item, select_items
from itemlake.measure.subsets import StoredForm, panel, score_new_models
from itemlake.measure.subsets.strategies import STRATEGIES
from tests.simulated import tidy, two_pl
from tests.validation.subsets import trials_of

TRUTH = two_pl(400, 300, 0, spread=0.6)


@pytest.fixture(scope="module")
def fit():
    return calibrate(Responses.from_matrix(TRUTH.scores[:200]), "2pl")


def test_a_form_scores_unseen_models_better_than_random_items(fit):
    form, full = select_items(fit, 0.1), TRUTH.scores[200:].mean(1)
    assert form.items["position"].tolist() == list(range(1, 31)) and form.items["item"].is_unique
    assert set(STRATEGIES) < set(form.strategies["strategy"]) and form.strategies["chosen"].sum() == 1
    scored = form.score(Responses.from_matrix(TRUTH.scores[200:]))
    error = np.abs(scored["estimate"] - full).mean()
    assert error < 0.75 * np.abs(TRUTH.scores[200:, :30].mean(1) - full).mean()
    assert error == pytest.approx(form.diagnostics["mean_error"], rel=0.2)
    assert 0.9 <= ((scored["low"] <= full) & (full <= scored["high"])).mean() <= 0.995
    assert scored["rank"].between(scored["rank_low"], scored["rank_high"]).all()
    with pytest.raises(InsufficientData, match="needs half"):
        form.score(tidy(TRUTH.scores[200:, :10]))


def test_few_models_get_a_balanced_form_and_bad_sizes_are_refused(fit):
    assert select_items(Responses.from_matrix(TRUTH.scores[:15]), 20).diagnostics["strategy"] == "balanced"
    for size, strategy in [(0, "auto"), (2.5, "auto"), (10, "best")]:
        with pytest.raises(BadInput):
            select_items(fit, size, strategy)
    with pytest.raises(InsufficientData, match="cannot be drawn"):
        select_items(fit, 301)


def test_adaptive_items_follow_the_answers(fit):
    def difficulty_after(score):
        answered = {}
        for _ in range(6):
            answered[next_item(fit, answered)] = score
        assert len(answered) == 6
        return TRUTH.difficulty[int(next_item(fit, answered))]

    assert difficulty_after(1) > 0.8 and difficulty_after(0) < -0.8
    assert next_item(fit, dict.fromkeys(fit.items["item"], 1)) is None


def test_a_twentieth_of_ifeval_holds_for_models_stronger_than_the_panel(real_data):
    balanced = trials_of("ifeval", "strongest", "auto", seed=0)
    assert balanced["covered"].mean() >= 0.9 and balanced["error"].mean() < balanced["random_error"].mean()
    assert trials_of("ifeval", "strongest", "regression", seed=0)["covered"].mean() >= 0.9


@pytest.mark.parametrize("strategy", ["auto", "regression"])
def test_intervals_reach_models_beyond_either_end_of_the_panel(strategy):
    order = TRUTH.scores.mean(1).argsort()
    form = select_items(Responses.from_matrix(TRUTH.scores[order[120:280]]), 0.1, strategy)
    for beyond in (TRUTH.scores[order[:60]], TRUTH.scores[order[-60:]]):
        scored = form.score(Responses.from_matrix(beyond))
        assert ((scored["low"] <= beyond.mean(1)) & (beyond.mean(1) <= scored["high"])).mean() >= 0.9
        assert scored["extrapolated"].mean() > 0.9


def test_models_that_agree_on_every_item_are_refused():
    with pytest.raises(InsufficientData, match="agree on every item"):
        select_items(Responses.from_matrix(np.tile(TRUTH.scores[0], (20, 1))), 10)


def test_a_fold_that_runs_out_of_passes_is_reported(monkeypatch):
    responses = Responses.from_matrix(TRUTH.scores[:40])
    assert select_items(responses, 20).diagnostics["converged"] is True
    unhurried = panel.fit

    def hurried_in_folds(*arguments, start=None, tolerance, max_passes):
        return unhurried(*arguments, start, tolerance, max_passes if start is None else 1)

    monkeypatch.setattr(panel, "fit", hurried_in_folds)
    facts = select_items(responses, 20).diagnostics
    assert facts["converged"] is False and "did not converge" in facts["warnings"][-1]


def test_a_stored_form_scores_as_it_did_and_lends_its_margin_to_a_part_of_it():
    known = Responses.from_matrix(10 * TRUTH.scores[:40], scale=(0, 10))
    form = select_items(known, 20)
    ids = form.items["item"].tolist()
    facts = form.diagnostics
    weights = dict(zip(ids, form.items["weight"], strict=True))
    stored = StoredForm(frozenset(ids), facts["linear_share"], facts["margin"], facts["mean_share"], weights)
    new = tidy(10 * TRUTH.scores[40:41]).assign(model="new")

    on_form = new[new["item"].isin(ids)]
    scored = score_new_models(on_form, known, [stored], benchmark="quiz")
    pd.testing.assert_frame_equal(scored.table, form.score(on_form))
    assert not scored.warnings

    from_first_release = StoredForm(frozenset(ids), facts["linear_share"], facts["margin"])
    old = score_new_models(on_form, known, [from_first_release], benchmark="quiz").table
    assert old["low"][0] < new["score"].mean() < old["high"][0]

    whole = score_new_models(new, known, [stored], benchmark="quiz")
    assert whole.table["estimate"][0] == pytest.approx(new["score"].mean(), abs=1e-3)
    assert "own items, so it has no width" in whole.warnings[0]

    on_part = new[new["item"].isin(ids[:10])]
    blind = score_new_models(on_part, known, [], benchmark="quiz")
    doubtful = score_new_models(on_part, known, [replace(stored, margin=9.0)], benchmark="quiz")
    assert doubtful.table["low"][0] < blind.table["low"][0] and "not a stored form" in doubtful.warnings[0]
