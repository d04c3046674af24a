import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from itemlake import BadInput, InsufficientData, Responses, audit, difficulty_coverage
from itemlake.measure.audit import wrong_keys
from itemlake.measure.dimensions import rotation
from tests.real import benchmark
from tests.reference import MIRT, expand, output_of
from tests.simulated import factors, tidy, two_pl
from tests.validation.audit import found_in_redux

# Positions of the AIME24 items, from arXiv 2610.29927.
AIME24 = "0 1080 1284 1449 2086 2167 2550 2711 2714 3223 3475 3748 3781 3815 4095 4181 4357 4553 4824 4824 5036 5930 "
AIME24 += "6134 6238 6860 7103 7545 7837 9623 10000"


def test_alpha_and_omega_agree_with_psych():
    psych = output_of("psych")
    lsat = audit(Responses.from_matrix(expand(MIRT["lsat7"]["patterns"])))
    ours = [lsat.diagnostics[name] for name in ("alpha", "alpha_low", "alpha_high")]
    assert ours == pytest.approx([psych["lsat7"][name] for name in ("alpha", "low", "high")], abs=1e-5)
    assert lsat.items.sort_values("item")["item_rest_r"].tolist() == pytest.approx(
        psych["lsat7"]["item_rest"], abs=1e-5
    )
    ratings = [[int(digit) for digit in row] for row in psych["ratings"]["rows"]]
    facts = audit(Responses.from_matrix(ratings, scale=(0, 9))).diagnostics
    assert facts["alpha"] == pytest.approx(psych["ratings"]["alpha"], abs=1e-5)
    # Both stop their minimum-residual search and their rotation at loose tolerances.
    assert facts["omega_h"] == pytest.approx(psych["ratings"]["omega_h"], abs=2e-3)


def test_mokken_matches_its_definition_over_pairs_of_items():
    scores = two_pl(60, 15, 0).scores
    rates, off_diagonal = scores.mean(0), 1 - np.eye(15)
    largest = np.minimum.outer(rates, rates) - np.outer(rates, rates)
    expected = (np.cov(scores.T, ddof=0) * off_diagonal).sum(1) / (largest * off_diagonal).sum(1)
    found = audit(Responses.from_matrix(scores)).items.sort_values("item", key=lambda ids: ids.astype(int))
    np.testing.assert_allclose(found["mokken_h"], expected)


@pytest.mark.parametrize("observed", [1, 0.8])
def test_wrong_keys_lead_the_queue_with_their_reason(observed):
    frame = tidy(two_pl(40, 300, 0, observed, slope=1.5).scores)
    frame["answer"] = np.where(frame["score"] == 1, "A", np.random.default_rng(0).choice(list("BCD"), len(frame)))
    broken = frame.groupby("item")["score"].mean().loc[lambda rate: rate.between(0.6, 0.9)].index[:8]
    frame["key"] = np.where(frame["item"].isin(broken), "B", "A")
    result = audit(frame.assign(score=(frame["answer"] == frame["key"]) * 1.0))
    top = result.items[result.items["suspicion"] > 0.5]
    assert len(top) >= 7 and set(top["item"]) <= set(broken) <= set(result.items["item"][:10])
    assert top["reason"].str.contains("chose 'A', not the key 'B'").all()
    assert result.diagnostics["suspect_items"] <= 10
    assert result.options.groupby("item")["share"].sum().tolist() == pytest.approx([1] * 300)
    assert result.curves["n_models"].sum() == len(frame)


def test_the_queue_finds_what_people_found_in_mmlu_redux(real_data):
    miskeyed, flawed = found_in_redux()
    assert miskeyed >= 45 and flawed >= 55


def test_ifeval_has_no_suspect_that_separates_models(real_data):
    ifeval = benchmark("ifeval")
    result = audit(ifeval.frame)
    suspects = result.items.query("suspicion > 0.5")
    assert 0 < len(suspects) < 20 and (suspects["item_rest_r"] < 0).all()
    assert result.diagnostics["omega_h"] > 0.95


def test_hard_items_that_barely_separate_many_models_are_not_taken_for_wrong_keys():
    random = np.random.default_rng(0)
    theta = random.normal(0, 1.5, size=(400, 1))
    slopes = np.where(np.arange(200) < 20, 0.2, 1)
    difficulties = np.where(np.arange(200) < 20, 1.8, random.normal(size=200))
    scores = random.random((400, 200)) < expit(slopes * theta - difficulties)
    assert audit(Responses.from_matrix(scores)).diagnostics["suspect_items"] == 0


def test_copies_of_the_models_do_not_narrow_an_items_intervals():
    scores = two_pl(40, 200, 0).scores
    alone = audit(Responses.from_matrix(scores)).items.set_index("item")
    copied = audit(Responses.from_matrix(scores.repeat(4, axis=0))).items.set_index("item")
    for measure in ("pass_rate", "item_rest"):
        ratio = (copied[f"{measure}_high"] - copied[f"{measure}_low"]) / (
            alone[f"{measure}_high"] - alone[f"{measure}_low"]
        )
        assert ratio.median() == pytest.approx(1, abs=0.05)


def test_runs_that_guess_are_named_and_make_no_suspects():
    scores = two_pl(40, 400, 0, slope=2).scores
    scores[:3] = np.random.default_rng(0).random((3, 400)) < 0.25
    result = audit(Responses.from_matrix(scores))
    assert result.diagnostics["n_models"] == 37 and result.diagnostics["suspect_items"] == 0
    assert any("3 runs were set aside" in warning for warning in result.diagnostics["warnings"])


def test_weights_can_reverse_the_ranking():
    scores = np.zeros((6, 50))
    scores[0, :40], scores[1, 15:], scores[2:, :4] = 1, 1, np.eye(4)
    items = pd.DataFrame({"item": range(50), "subtask": ["large"] * 40 + ["small"] * 10})
    result = audit(Responses.from_matrix(scores), items, weights={"small": 3})
    leaders = result.reweighted.query("rank == 1").set_index("scheme")
    assert leaders["model"].to_dict() == {"proportional": "0", "equal": "1", "custom": "1"}
    assert leaders["score"].tolist() == pytest.approx([0.8, (25 / 40 + 1) / 2, 1])
    with pytest.raises(BadInput, match="not a subtask"):
        audit(Responses.from_matrix(scores), items, weights={"medium": 1})


@pytest.mark.parametrize(
    ("top", "tied", "verdict"),
    [(0.5, True, "noisy"), (1.7, True, "saturated"), (1.7, False, "open"), (3.5, False, "saturated")],
)
def test_saturation_takes_little_room_or_tied_leaders_near_the_top(top, tied, verdict):
    random = np.random.default_rng(0)
    abilities = np.linspace(-3, top + 1.5, 50).clip(max=top) if tied else np.append(np.linspace(-3, top - 1, 49), top)
    scores = random.random((50, 800)) < expit(abilities[:, None] - random.normal(size=800))
    facts = audit(Responses.from_matrix(scores)).diagnostics
    assert (facts["verdict"], facts["saturated"]) == (verdict, verdict == "saturated")
    with pytest.raises(InsufficientData, match="needs 5 models"):
        audit(Responses.from_matrix(scores[:3]))


def test_coverage_reproduces_aime24_and_the_baseline_for_its_size():
    coverage = difficulty_coverage([int(position) / 10_000 for position in AIME24.split()])
    facts = coverage.diagnostics
    assert (coverage.ddm, coverage.max_gap, facts["top_gaps"]) == pytest.approx((0.0771, 0.1786, 0.502), abs=1e-4)
    assert (facts["ddm_baseline"], facts["max_gap_baseline"]) == pytest.approx((0.080, 0.176), abs=0.012)


def test_a_planted_gap_is_found_and_closed():
    random, theta = np.random.default_rng(0), np.linspace(-1.5, 1.5, 12)

    def run(difficulties):
        counts = random.binomial(32, expit(theta[:, None] - difficulties))
        return tidy(counts / 32).assign(attempts=32)

    frame = run(np.r_[np.linspace(-2, -0.7, 15), np.linspace(0.7, 2, 15)])
    coverage, approximate = difficulty_coverage(frame), difficulty_coverage(frame, sampled=False)
    assert coverage.diagnostics["r_hat"] < 1.02 and coverage.diagnostics["divergences"] == 0
    np.testing.assert_allclose(coverage.items["difficulty"], approximate.items["difficulty"], atol=0.05)
    (brief,) = coverage.briefs(gaps=1)
    assert brief["target"] == pytest.approx(0.5, abs=0.08) and len(brief["parents"]) == 4 and not brief["artefact"]

    candidates = run(np.array([0.0, 1.5, 30])).assign(item=lambda rows: "new" + rows["item"])
    filling = coverage.place(candidates, gaps=1)
    assert filling.gaps["item"].tolist() == ["new0"] and filling.diagnostics["reduction"] > 0.35
    assert np.isfinite(filling.candidates["position"]).all()
    with pytest.raises(BadInput, match="not one of the benchmark's models"):
        coverage.place(candidates.assign(model="stranger"))


def test_searches_that_stop_at_their_limits_are_reported(monkeypatch):
    responses = Responses.from_matrix(factors(0, 3, 300, 18)[0])
    ordinary = audit(responses).diagnostics
    (warning,) = ordinary["warnings"]
    assert ordinary["converged"] is True and warning.startswith("The models share too few items to show which")
    assert ordinary["omega_basis"] == "Items; three factors, by Schmid-Leiman."
    monkeypatch.setattr(rotation, "_MOST_STEPS", 1)
    assert "did not converge" in audit(responses).diagnostics["omega_basis"]

    scores = two_pl(40, 60, 0, slope=2).scores
    scores[:, :5] = 1 - scores[:, :5]
    assert audit(Responses.from_matrix(scores)).diagnostics["converged"] is True
    monkeypatch.setattr(wrong_keys, "_ROUNDS", 1)
    cut_short = audit(Responses.from_matrix(scores)).diagnostics
    assert cut_short["converged"] is False and "wrong key did not converge" in cut_short["warnings"][0]


def test_parts_that_sparse_data_cannot_support_get_a_reason():
    # Each of five leaders meets a subtask of its own, and weaker models that miss one subtask each join them up.
    subtasks = np.arange(50) // 10
    leaders = np.where(subtasks == np.arange(5)[:, None], 1.0, np.nan)
    guesses = np.random.default_rng(0).random((20, 50)) < 0.2
    others = np.where(subtasks == np.arange(20)[:, None] % 5, np.nan, guesses)
    items = pd.DataFrame({"item": range(50), "subtask": subtasks})
    facts = audit(Responses.from_matrix(np.vstack([leaders, others])), items).diagnostics
    assert "leaders_separation" not in facts and "too few items in common" in facts["warnings"][1]
    assert "No model met every subtask" in facts["warnings"][2]
