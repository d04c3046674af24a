import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

from itemlake import InsufficientData, discover_groups, invariance
from itemlake.measure.invariance import clustering
from itemlake.measure.invariance.clustering import same_wrong_answer_z
from tests.simulated import by_position, tidy, two_pl

ITEMS = pd.DataFrame({"item": range(400), "subtask": np.arange(400) % 8})
KIND = np.arange(240) % 2


def recovery(found):
    return adjusted_rand_score(KIND[found.groups["model"].astype(int)], found.groups["group"])


def test_skill_profiles_are_recovered_whatever_the_ability():
    random = np.random.default_rng(0)
    leaning = np.outer(KIND - 0.5, np.where(ITEMS["subtask"] < 4, 1.2, -1.2))
    frame = tidy((random.random((240, 400)) < expit(random.normal(size=(240, 1)) + leaning)) * 1.0)
    found = discover_groups(frame, ITEMS, lineages=by_position(np.arange(240) // 5))
    assert recovery(found) > 0.95 and found.diagnostics["score_r2"] < 0.05
    assert pd.Series(found.heldout_items).astype(int).mod(8).value_counts().tolist() == [15] * 8
    assert set(pd.Series(found.heldout_models).astype(int).floordiv(5).value_counts()) == {5}

    # Scrambling what is held out must not move the groups of the models that they were learned from.
    hidden = frame["item"].isin(found.heldout_items) | frame["model"].isin(found.heldout_models)
    again = discover_groups(
        frame.assign(score=frame["score"].mask(hidden, 1 - frame["score"])),
        ITEMS,
        lineages=by_position(np.arange(240) // 5),
    )
    learned = ~found.groups["held_out"]
    assert adjusted_rand_score(found.groups["group"][learned], again.groups["group"][learned]) == 1


def test_groups_learned_from_noise_make_no_dif_on_held_out_items():
    frame = tidy(two_pl(240, 400, 0).scores)
    found = discover_groups(frame, ITEMS)
    tested = frame[frame["item"].isin(found.heldout_items)]
    result = invariance(
        tested, found.groups.set_index("model")["group"], evaluation_models=found.heldout_models, multigroup=False
    )
    assert result.items["flagged"].mean() <= 0.02
    assert (result.summary["n_reference"] + result.summary["n_focal"] == 240 - len(found.heldout_models)).all()


def test_a_clustering_that_runs_out_of_steps_says_so(monkeypatch):
    frame = tidy(two_pl(240, 400, 0).scores)
    assert discover_groups(frame, ITEMS, min_group=50).diagnostics["converged"]
    monkeypatch.setattr(clustering, "_MOST_STEPS", 2)
    diagnostics = discover_groups(frame, ITEMS, min_group=50).diagnostics
    assert not diagnostics["converged"] and "did not settle" in diagnostics["warnings"][-1]


def test_shared_wrong_answers_are_recovered():
    random = np.random.default_rng(0)
    scores = two_pl(240, 400, 0, spread=0).scores
    favourite = random.integers(1, 4, size=(2, 400))[KIND]
    wrong = np.where(random.random(scores.shape) < 0.5, favourite, random.integers(1, 4, size=scores.shape))
    frame = tidy(scores).assign(answer=np.array(list("ABCD"))[np.where(scores == 1, 0, wrong)].ravel())
    assert recovery(discover_groups(frame, ITEMS, method="wrong_answers")) > 0.9


def test_the_agreement_statistic():
    answers = np.array([[1, 2, 1], [1, 2, 3], [2, 1, 2.0]])
    z = same_wrong_answer_z(np.zeros((3, 3)), answers)
    assert z[0, 1] == pytest.approx((2 - (1 / 2 + 1 / 2 + 1 / 3)) / np.sqrt(1 / 4 + 1 / 4 + 2 / 9))


def test_what_is_lacking_is_named():
    frame = tidy(two_pl(30, 400, 0).scores)
    for arguments, message in [
        ({}, "subtasks"),
        ({"items": ITEMS}, "40 models"),
        ({"method": "wrong_answers"}, "answer column"),
    ]:
        with pytest.raises(InsufficientData, match=message):
            discover_groups(frame, **arguments)
