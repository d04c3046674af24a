import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import binary_cross_entropy

from itemlake import InsufficientData, Responses, calibrate, calibrate_jointly
from itemlake.measure.joint.analysis import _evidence
from itemlake.measure.joint.objective import Parameters, Problem
from tests.simulated_judging import several_sources


def test_together_the_sources_say_more_than_each():
    errors = []
    for seed in range(3):
        data, rewards, battles, truth = several_sources(seed)
        result = calibrate_jointly(data, rewards, battles, replicates=20)
        found = result.abilities.set_index("model").loc[truth.index]
        errors.append(found.filter(like="theta").sub(truth, axis=0).std())
        assert truth.between(found["low"], found["high"]).mean() > 0.75 and result.diagnostics["converged"]
    errors = pd.concat(errors, axis=1).mean(axis=1)
    assert len(errors) == 4 and errors["theta"] < 0.85 * errors.drop("theta").min()
    assert result.items.groupby("source").size().to_dict() == {"battles": 60, "rewards": 60, "static": 60}


def test_without_rewards_it_is_a_2pl():
    data = several_sources(0, models=60, items=200)[0]
    joint, plain = calibrate_jointly(data, replicates=20), calibrate(data, kind="2pl")
    np.testing.assert_allclose(joint.abilities["theta"], plain.abilities["theta"], atol=0.08)
    assert joint.items["sharpness"].corr(plain.items["discrimination"]) > 0.9


def published_loss(labels, rewards, theta, b, k, shift):
    z = (rewards - rewards.mean()) / rewards.std(correction=0)
    one, other = torch.triu_indices(len(z), len(z), 1)
    gap, better = z[one] - z[other], torch.maximum(z[one], z[other])
    tie, bad = gap.abs() < gap.abs().quantile(0.15), better < better.quantile(0.15)
    static, p = (k.exp() * (theta[:, None] - b)).sigmoid().split([labels.shape[1], z.shape[1]], dim=1)
    mu, misses = (4 * shift.exp() * (p[one] - p[other])).sigmoid(), -(1 - p + 1e-12).log()
    loss = binary_cross_entropy(static, labels) + binary_cross_entropy(mu[~tie & ~bad], gap.sigmoid()[~tie & ~bad])
    loss += 0.2 * (misses[one] + misses[other])[bad & ~tie].mean()
    return loss + 0.001 * sum(part.square().mean() for part in (theta, b, k, shift))


def test_dualeval_mode_minimises_the_published_loss():
    """Its minima cannot be compared closely: the published search ends elsewhere if the items are only reordered."""
    data, rewards, _, truth = several_sources(0, models=20, items=60, prompts=20, noise=1)
    matrices = [
        torch.tensor(one.pivot(index="model", columns="item", values="score").to_numpy()) for one in (data, rewards)
    ]
    random = np.random.default_rng(0)
    models, sources = _evidence(Responses.from_frame(data), rewards, None, True, random)
    problem = Problem(sources, len(models), True, torch.device("cpu"))
    theta, b, k, shift = (torch.tensor(random.normal(0, 0.5, size)) for size in (20, 80, 80, 1))
    at = Parameters(theta - theta.mean(), b, k, np.log(4) + torch.cat([0 * shift, shift]))
    assert float(problem.loss(np.ones(2))(at)) == pytest.approx(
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
