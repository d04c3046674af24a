"""The errors allow for subtasks with skills of their own, for relatives, for few models and for other judges."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itemlake import BadInput, InsufficientData, Responses, calibrate
from tests.simulated import by_position, tidy, two_pl

SUBTASK = np.arange(400) // 40


def with_leanings(sd):
    random = np.random.default_rng(0)
    theta = random.normal(size=200)
    logits = theta[:, None] + random.normal(0, sd, (200, 10))[:, SUBTASK] + random.normal(size=400)
    return Responses.from_matrix((random.random(logits.shape) < expit(logits)) * 1.0), theta


def coverage(abilities, theta, error):
    """Once the estimates' scale is matched to the truth's."""
    slope, shift = np.polyfit(theta, abilities["theta"], 1)
    return ((abilities["theta"] - slope * theta - shift).abs() < 1.96 * abilities[error]).mean()


@pytest.mark.parametrize("kind", ["rasch", "2pl"])
def test_errors_across_clusters_cover_the_ability_on_all_subtasks(kind):
    responses, theta = with_leanings(0.7)
    plain = calibrate(responses, kind, items=pd.DataFrame({"item": range(400), "subtask": SUBTASK})).abilities
    clustered = calibrate(responses, kind, clusters=by_position(SUBTASK)).abilities
    assert coverage(plain, theta, "se") < 0.8 and 0.91 <= coverage(clustered, theta, "se") <= 0.99
    np.testing.assert_allclose(plain["subtask_se"], clustered["se"])


def test_meaningless_clusters_hardly_widen_the_errors():
    responses, _ = with_leanings(0.0)
    clustered = calibrate(responses, "rasch", clusters=by_position(SUBTASK)).abilities
    assert 1 <= (clustered["se"] / calibrate(responses, "rasch").abilities["se"]).mean() < 1.1


def test_clusters_must_label_every_item_and_be_several():
    responses = two_pl(10, 6, 0).responses
    with pytest.raises(BadInput, match="no label to the item '5'"):
        calibrate(responses, clusters=by_position("aabbb"))
    with pytest.raises(InsufficientData, match="two clusters or more"):
        calibrate(responses, clusters=by_position("aaaaaa"))


def test_copies_of_the_models_do_not_shrink_the_items_errors():
    scores = two_pl(60, 200, 0).scores
    once = calibrate(Responses.from_matrix(scores), "rasch")
    copied = calibrate(Responses.from_matrix(np.repeat(scores, 4, axis=0)), "rasch")
    assert copied.diagnostics["effective_models"] == pytest.approx(60, rel=0.05)
    assert (copied.items["difficulty_se"] / once.items["difficulty_se"]).median() == pytest.approx(1, abs=0.15)


def test_twelve_models_give_honest_discriminations():
    covered = []
    for seed in range(8):
        truth = two_pl(12, 500, seed)
        items = calibrate(truth.responses, "2pl").items
        slopes = truth.standard_discrimination
        covered.append((items["discrimination_low"] <= slopes) & (slopes <= items["discrimination_high"]))
    assert 0.9 <= np.mean(covered) <= 0.99


def test_scoring_under_other_judges_draws_a_warning():
    rows = pd.concat([tidy(two_pl(20, 30, seed).scores).assign(judge=judge) for seed, judge in enumerate("ab")])
    fit = calibrate(rows, "rasch")
    assert not fit.score(rows).attrs["warnings"]
    (warning,) = fit.score(rows.query("judge == 'a'")).attrs["warnings"]
    assert "judge" in warning
