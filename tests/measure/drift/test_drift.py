from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itemlake import InsufficientData, Responses, drift
from itemlake.measure.drift import analysis, linking
from itemlake.measure.drift.analysis import Options, plan_drift
from itemlake.measure.drift.linking import Unlinked, link_each
from itemlake.measure.irt import batched
from tests.simulated import by_position, growing_cohorts, tidy, two_pl


def test_linking_undoes_a_change_of_scale_despite_a_drifted_item():
    common = np.column_stack([np.linspace(0.6, 1.8, 12), np.linspace(1, -1, 12)])
    links = np.array([[0.8, -0.6], [0.8, 0.6]])
    own = np.array([np.column_stack([common[:, 0] * a, common[:, 1] + common[:, 0] * b]) for a, b in links])
    own[1, 3, 1] += 2
    study = Unlinked(own, np.tile(0.01 * np.eye(2), (2, 12, 1, 1)), np.array([[1.0, 0], [1, 0]]), np.ones(2))
    (linked,) = link_each([study])
    np.testing.assert_allclose(linked.links, links, atol=1e-6)
    assert linked.disagreement.argmax() == 3 and linked.converged


def test_a_link_that_is_still_moving_in_its_last_round_has_not_converged():
    """All five items have drifted, and the link creeps from one set of them towards another."""
    own = np.stack([np.column_stack([np.ones(5), np.linspace(-1, 1, 5)])] * 2)
    own[1, :, 1] += [1.45, 0.14, 0.27, 0.87, 0.45]
    study = Unlinked(own, np.tile(0.01 * np.eye(2), (2, 5, 1, 1)), np.array([[1.0, 0], [1, 0]]), np.ones(2))
    assert not link_each([study])[0].converged


@pytest.mark.parametrize(
    ("module", "name", "limit", "warnings"),
    [
        (analysis, "fit", partial(analysis.fit, max_passes=1), ["The fit of all cohorts together did not settle."]),
        (batched, "_MAX_PASSES", 1, ["A cohort's fit did not settle.", "19 of 19 permutations did not settle"]),
        (linking, "_ROUNDS", 2, ["The link between the cohorts did not settle."]),
    ],
)
def test_an_iteration_that_runs_out_of_steps_says_so(monkeypatch, module, name, limit, warnings):
    responses, cohorts, _, _ = growing_cohorts(0, size=40, subtasks=8, factor=2.5)
    monkeypatch.setattr(module, name, limit)
    diagnostics = drift(responses, cohorts, permutations=19).diagnostics
    assert not diagnostics["converged"]
    assert all(warning in " ".join(diagnostics["warnings"]) for warning in warnings)


def test_cohorts_that_only_grow_stronger_do_not_drift():
    responses, cohorts, theta, _ = growing_cohorts(0)
    result = drift(responses, cohorts, permutations=39)
    assert not result.items["drifted"].any() and result.items["anchor"].all()
    assert result.diagnostics["converged"] and not result.diagnostics["warnings"]
    assert result.parameters["precision"].median() == pytest.approx(30, rel=0.1)
    truth = (theta - theta.mean()) / theta.std()
    assert 0.92 <= ((result.abilities["low"] < truth) & (truth < result.abilities["high"])).mean() <= 0.98
    assert result.diagnostics["null_dissociation"] > 0 and result.diagnostics["dissociation_p_value"] > 0.05


def test_changed_discriminations_are_found_and_are_not_anchors():
    responses, cohorts, _, _ = growing_cohorts(1, factor=1.6)
    items = drift(responses, cohorts, permutations=39).items
    assert items["drifted"].tolist() == [True] * 4 + [False] * 20
    assert not items["anchor"][:4].any() and set(items["most_different_cohort"][:4]) == {"q3"}
    assert items["log_discrimination_range"][:4].mean() == pytest.approx(np.log(1.6), abs=0.1)


def test_lineages_with_their_own_profiles_are_not_drift():
    responses, cohorts, _, lineages = growing_cohorts(0, size=100, lineages=40)
    assert drift(responses, cohorts, lineages=lineages, permutations=19).items["drifted"].mean() <= 0.05
    # Two dozen means are too few to infer these lineages from, and the flags come with that doubt.
    unknown = drift(responses, cohorts, permutations=19)
    assert unknown.items["drifted"].any() and "only close relatives" in unknown.diagnostics["warnings"][-1]


def test_a_family_effect_is_not_taken_for_time():
    random = np.random.default_rng(0)
    late = np.arange(400) >= 200
    family = random.random(400) < np.where(late, 0.8, 0.2)
    mean = expit(random.normal(size=(400, 1)) - np.linspace(-1, 1, 12) + 0.9 * np.outer(family, np.arange(12) == 5))
    responses = Responses.from_matrix(random.beta(50 * mean, 50 * (1 - mean)))

    def drifted(cohorts, within):
        items = drift(
            responses, by_position(cohorts), within=None if within is None else by_position(within), permutations=39
        ).items
        return items["item"][items["drifted"]].tolist()

    assert drifted(late, None) == ["5"] and drifted(late, family) == [] and drifted(family, late) == ["5"]
    with pytest.raises(InsufficientData, match="cannot be told apart"):
        drifted(late, late)


def test_right_or_wrong_items_by_item_and_by_subtask():
    truth = two_pl(500, 80, 0)
    late = np.arange(500) >= 250
    leaked = np.random.default_rng(1).random((500, 80)) < 0.6 * np.outer(late, np.arange(80) < 10)
    frame = tidy(np.maximum(truth.scores, leaked)).assign(subtask=lambda rows: rows["item"].astype(int) // 10)
    by_subtask = drift(frame, by_position(late), permutations=39)
    assert by_subtask.diagnostics["kind"] == "beta" and by_subtask.items.query("drifted")["item"].tolist() == ["0"]
    assert np.isfinite(by_subtask.parameters.drop(columns=["cohort", "item"])).all(axis=None)
    found = drift(frame, by_position(late), level="item", permutations=39).items.query("drifted")["item"].astype(int)
    assert (found < 10).sum() >= 7 and (found >= 10).sum() <= 2


def test_results_do_not_depend_on_how_the_work_is_split():
    responses, cohorts, _, _ = growing_cohorts(0, size=40, subtasks=8)
    options = Options("auto", 30, 19, 0.05, 0)
    coarse = plan_drift(responses, cohorts, None, None, None, options, None, permutations_per_piece=19)
    fine = plan_drift(responses, cohorts, None, None, None, options, None, permutations_per_piece=4)
    whole = coarse.run("cpu")
    backwards = fine.join([piece("cpu") for piece in fine.pieces[::-1]][::-1])
    assert (len(coarse.pieces), len(fine.pieces)) == (5, 9)
    for table in ("parameters", "pairs", "items"):
        pd.testing.assert_frame_equal(getattr(whole, table), getattr(backwards, table), check_exact=True)


def test_small_cohorts_are_refused():
    responses, cohorts, _, _ = growing_cohorts(0, size=20)
    with pytest.raises(InsufficientData, match="two cohorts of 30"):
        drift(responses, cohorts)
