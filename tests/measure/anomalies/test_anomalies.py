import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from itemlake import BadInput, InsufficientData, Responses, person_fit
from itemlake.measure.anomalies import cross_fitting
from tests.simulated import guessing_on_a_third, two_pl


def test_honest_models_look_ordinary():
    result = person_fit(two_pl(300, 200, 0).responses)
    lz = result.models["lz_star"]
    assert abs(lz.mean()) < 0.25 and 0.85 < lz.std() < 1.15 and result.models["flagged"].mean() < 0.02
    assert 0.5 < result.diagnostics["surprises"] / result.diagnostics["surprises_by_chance"] < 1.1


def test_ht_matches_its_definition():
    scores = two_pl(20, 60, 0).scores
    rates, others = scores.mean(1), 1 - np.eye(20)
    largest = np.minimum.outer(rates, rates) - np.outer(rates, rates)
    expected = (np.cov(scores, ddof=0) * others).sum(1) / (largest * others).sum(1)
    np.testing.assert_allclose(person_fit(Responses.from_matrix(scores)).models["ht"], expected)


@pytest.mark.parametrize("observed", [1, 0.7])
def test_guessers_stand_out_against_a_baseline(observed):
    scores, guessers = guessing_on_a_third(two_pl(100, 400, 0, observed).scores, 0, share=0.3)
    models = person_fit(Responses.from_matrix(scores), baseline=np.flatnonzero(~guessers)).models
    for signed in (models["oddity"], -models["lz_star"], -models["ht"], models["u3"]):
        assert roc_auc_score(guessers, signed) > 0.95


def test_leaked_items_are_the_most_surprising():
    random = np.random.default_rng(0)
    scores = random.random((80, 100)) < expit(2 * (np.linspace(-2, 2, 80)[:, None] - np.linspace(-2, 2, 100)))
    scores[0, -5:] = True
    cells = person_fit(Responses.from_matrix(scores)).cells[:10]
    assert set(cells.query("model == '0'")["item"]) >= {"95", "96", "97", "98", "99"}
    with pytest.raises(BadInput, match="not in the data"):
        person_fit(Responses.from_matrix(scores), baseline=["nobody"])
    with pytest.raises(InsufficientData, match="right/wrong"):
        person_fit(Responses.from_matrix(random.random((20, 30))))


@pytest.mark.parametrize("limit", ["_WHOLE_PASSES", "_FOLD_PASSES"])
def test_a_calibration_that_runs_out_of_passes_is_reported(limit, monkeypatch):
    responses = two_pl(40, 60, 0).responses
    ordinary = person_fit(responses).diagnostics
    assert ordinary["converged"] is True and not ordinary["warnings"]
    monkeypatch.setattr(cross_fitting, limit, 1)
    cut_short = person_fit(responses).diagnostics
    assert cut_short["converged"] is False and "did not converge" in cut_short["warnings"][0]


def test_models_that_cannot_be_judged_get_a_reason():
    scores = two_pl(12, 40, 0).scores
    scores[3, 15:] = np.nan
    result = person_fit(Responses.from_matrix(scores))
    assert result.models["oddity"].isna().tolist() == [model == 3 for model in range(12)]
    assert result.diagnostics["warnings"] == (
        "A model is judged only if it met 20 items that 3 unrelated baseline models met too. "
        "Not judged: 1 of 12, such as '3'.",
    )

    scores[4:, 15:] = np.nan
    result = person_fit(Responses.from_matrix(scores))
    assert result.models["oddity"].isna().all() and "no model has an oddity" in result.diagnostics["warnings"][-1]
