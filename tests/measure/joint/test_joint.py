import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import binary_cross_entropy

from itemlake import InsufficientData, Responses, calibrate, calibrate_jointly
from itemlake.measure.joint import fitting
from itemlake.measure.joint.objective import Loss, Parameters
from itemlake.measure.joint.problem import problem_of
from tests.simulated_judging import several_sources


def test_together_the_sources_say_more_than_each():
    errors = []
    abilities = []
    for seed in range(6):
        data, rewards, battles, truth = several_sources(seed)
        result = calibrate_jointly(data, rewards, battles, replicates=20)
        found = result.abilities.set_index("model").loc[truth.index]
        errors.append(found.filter(like="theta").sub(truth, axis=0).std())
        assert truth.between(found["low"], found["high"]).mean() > 0.75 and result.diagnostics["converged"]
        assert not result.diagnostics["warnings"]
        abilities.append(found.assign(truth=truth))
    # Over 24 seeds the intervals cover 90% and the errors are 1.19 times the se, and six seeds give 1.08 to 1.33.
    # Both sides are held, since intervals that are too wide cover as well.
    abilities = pd.concat(abilities)
    assert 0.85 < abilities["truth"].between(abilities["low"], abilities["high"]).mean() < 0.99
    error = np.sqrt(((abilities["theta"] - abilities["truth"]) ** 2).mean())
    assert error < 0.25 and 0.95 < error / np.sqrt((abilities["se"] ** 2).mean()) < 1.45
    # Student's t for 20 replicates.
    np.testing.assert_allclose(abilities["high"] - abilities["theta"], 2.093 * abilities["se"], rtol=1e-4)
    np.testing.assert_allclose(abilities["theta"] - abilities["low"], 2.093 * abilities["se"], rtol=1e-4)
    errors = pd.concat(errors, axis=1).mean(axis=1)
    assert len(errors) == 4 and errors["theta"] < 0.85 * errors.drop("theta").min()
    assert result.items.groupby("source").size().to_dict() == {"battles": 60, "rewards": 60, "static": 60}


def test_without_rewards_it_is_a_2pl():
    data = several_sources(0, models=60, items=200)[0]
    joint = calibrate_jointly(data, replicates=20)
    plain = calibrate(data, kind="2pl")
    np.testing.assert_allclose(joint.abilities["theta"], plain.abilities["theta"], atol=0.08)
    assert joint.items["sharpness"].corr(plain.items["discrimination"]) > 0.9
    # A correlation is blind to the scale.
    assert (joint.items["sharpness"] / plain.items["discrimination"]).median() == pytest.approx(1, abs=0.1)
    assert (joint.items["difficulty"] - plain.items["difficulty"]).abs().median() < 0.1


def published_loss(labels, rewards, theta, b, k, shift):
    z = (rewards - rewards.mean()) / rewards.std(correction=0)
    first, second = torch.triu_indices(len(z), len(z), 1)
    gap = z[first] - z[second]
    better = torch.maximum(z[first], z[second])
    tie = gap.abs() < gap.abs().quantile(0.15)
    bad = better < better.quantile(0.15)
    static, p = (k.exp() * (theta[:, None] - b)).sigmoid().split([labels.shape[1], z.shape[1]], dim=1)
    mu = (4 * shift.exp() * (p[first] - p[second])).sigmoid()
    misses = -(1 - p + 1e-12).log()
    loss = binary_cross_entropy(static, labels) + binary_cross_entropy(mu[~tie & ~bad], gap.sigmoid()[~tie & ~bad])
    loss += 0.2 * (misses[first] + misses[second])[bad & ~tie].mean()
    return loss + 0.001 * sum(part.square().mean() for part in (theta, b, k, shift))


def test_dualeval_mode_minimises_the_published_loss():
    """Its minima cannot be compared closely: the published search ends elsewhere if the items are only reordered."""
    data, rewards, _, truth = several_sources(0, models=20, items=60, prompts=20, noise=1)
    matrices = [
        torch.tensor(rows.pivot(index="model", columns="item", values="score").to_numpy()) for rows in (data, rewards)
    ]
    random = np.random.default_rng(0)
    problem = problem_of(Responses.from_frame(data), rewards, None, True, random, torch.device("cpu"))
    theta, b, k, shift = torch.tensor(random.normal(0, 0.5, 181)).split([20, 80, 80, 1])
    at = Parameters(theta - theta.mean(), b, k, np.log(4) + torch.cat([0 * shift, shift]))
    assert float(Loss(problem, np.ones(2))(at)) == pytest.approx(
        float(published_loss(*matrices, *at[:3], shift)), rel=1e-8
    )
    found = calibrate_jointly(data, rewards, mode="dualeval", replicates=20).abilities.set_index("model")["theta"]
    assert found.corr(truth, "spearman") > 0.85


def test_models_seen_in_one_source_and_votes_without_prompts():
    data, rewards, battles, truth = several_sources(1, battles=6000)
    result = calibrate_jointly(data[data["model"] != "3"], battles=battles.drop(columns="item"), replicates=20)
    found = result.abilities.set_index("model")
    assert pd.isna(found["static_rank"]["3"]) and abs(found["theta"]["3"] - truth["3"]) < 0.5
    assert set(result.items["source"]) == {"static"}
    with pytest.raises(InsufficientData, match="2 parts"):
        calibrate_jointly(data, rewards.assign(model="other " + rewards["model"]))


def test_sources_that_disagree_are_reported():
    data, rewards, _, _ = several_sources(0)
    result = calibrate_jointly(data, rewards.assign(score=-rewards["score"]), replicates=20)
    assert result.diagnostics["static_rewards_spearman"] < -0.7 and "differently" in result.diagnostics["warnings"][0]


def test_a_model_that_one_source_cannot_place_is_explained():
    data, rewards, _, _ = several_sources(0, models=10)
    apart = rewards[(rewards["model"] < "3") == (rewards["item"] < "3")]
    result = calibrate_jointly(data, apart, replicates=20)
    assert result.abilities["rewards_rank"].isna().tolist() == [True] * 3 + [False] * 7
    assert result.diagnostics["warnings"] == (
        "rewards_rank is empty for 3 models that this source alone does not join to the rest.",
    )


def test_every_search_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(fitting, "_STEPS_PER_ROUND", 2)
    monkeypatch.setattr(fitting, "_MOST_ROUNDS", 1)
    monkeypatch.setattr(fitting, "_REPLICATE_ROUNDS", 1)
    data, rewards, _, _ = several_sources(0)
    diagnostics = calibrate_jointly(data, rewards, replicates=20).diagnostics
    assert not diagnostics["converged"]
    assert diagnostics["warnings"] == (
        "The fit did not converge.",
        "20 of 20 replicates did not converge, so the intervals may be too narrow.",
        "The fit behind static_rank did not converge.",
        "The fit behind rewards_rank did not converge.",
    )


def test_models_with_identical_results_share_one_rank():
    answers = np.random.default_rng(0).random(60) < 0.6
    scores = Responses.from_matrix(np.tile(answers, (44, 1)).astype(float))
    abilities = calibrate_jointly(scores, replicates=20).abilities
    assert (abilities[["rank", "rank_low", "tier"]] == 1).all(axis=None)
    assert abilities["tied_with_leader"].all() and (abilities["rank_high"] == 44).all()
