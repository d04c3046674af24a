"""On a host with only torch, numpy, scipy, pandas and pytest: PYTHONPATH=lib pytest --noconftest tests/gpu"""

import numpy as np
import pytest
import torch

import itemlake
from itemlake.measure.calibration import analysis as calibration
from itemlake.measure.core import devices
from tests.simulated import growing_cohorts, skill_gaps, two_groups, two_pl
from tests.simulated_prediction import explained

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def assert_agree(analyse, table, columns):
    on_cpu = getattr(analyse("cpu"), table)[columns]
    on_gpu = getattr(analyse("cuda"), table)[columns]
    # Either may stop a pass earlier, within 0.03 standard errors of the other.
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.02)


@needs_gpu
@pytest.mark.parametrize("observed", [1, 0.6, 0.1])
@pytest.mark.parametrize("kind", ["rasch", "2pl", "3pl", "graded", "beta"])
def test_calibration_agrees_with_the_cpu(kind, observed):
    truth = two_pl(300, 800, 0, observed)
    random = np.random.default_rng(0)
    others = {
        "graded": random.binomial(4, truth.chance) / 4,
        "beta": random.beta(1 + 20 * truth.chance, 21 - 20 * truth.chance),
    }
    responses = itemlake.Responses.from_matrix(others.get(kind, truth.scores) + 0 * truth.scores)
    assert_agree(lambda device: itemlake.calibrate(responses, kind, device=device), "abilities", ["theta", "se"])


@needs_gpu
def test_the_other_analyses_agree_with_the_cpu():
    groups = two_groups(0)
    responses, cohorts, _, _ = growing_cohorts(0)
    _, gappy, items = skill_gaps(0, "feature")
    assert_agree(
        lambda device: itemlake.invariance(groups.responses, groups.groups, device=device), "items", ["logistic_delta"]
    )
    assert_agree(lambda device: itemlake.drift(responses, cohorts, device=device), "parameters", ["discrimination"])
    assert_agree(lambda device: itemlake.adjust_scores(gappy, items=items, device=device), "scores", ["dr"])
    assert_agree(
        lambda device: itemlake.calibrate(gappy, "2pl", device=device).bootstrap(replicates=20), "abilities", ["se"]
    )


@needs_gpu
def test_prediction_agrees_with_the_cpu():
    truth = explained(0)
    for analyse, table, columns in [
        (itemlake.fit_predictor, "scores", ["log_loss"]),
        (itemlake.explain_difficulty, "effects", ["effect"]),
    ]:
        assert_agree(lambda device, analyse=analyse: analyse(truth.frame, truth.items, device=device), table, columns)


@needs_gpu
def test_a_full_gpu_falls_back_to_the_cpu():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        fit = itemlake.calibrate(two_pl(2000, 5000, 0).responses, "2pl", device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert devices.FELL_BACK in fit.diagnostics["warnings"]


def test_the_fallback_says_so(monkeypatch):
    real_fit = calibration.fit

    def full(responses, model, device):
        if device.type == "cuda":
            raise torch.OutOfMemoryError
        return real_fit(responses, model, device)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(calibration, "fit", full)
    fit = itemlake.calibrate(two_pl(60, 40, 0).responses, "2pl", device="cuda")
    assert fit.diagnostics["warnings"] == (devices.FELL_BACK,) and len(fit.abilities) == 60


@pytest.mark.parametrize("kind", ["2pl", "3pl", "graded", "beta"])
def test_a_pass_stays_on_its_device_and_never_asks_the_host(kind):
    """Tensors on the meta device hold no values, so a transfer to the host, or a stray CPU tensor, raises."""
    from itemlake.measure.irt import em
    from itemlake.measure.irt.fitting import Model
    from itemlake.measure.irt.quadrature import Grid, Posterior

    responses = two_pl(20, 10, 0, observed=0.8).responses
    grid = Grid(torch.device("meta"))
    family = Model(kind, levels=4).family(responses, grid.device)
    parameters, prior = em.starting_point(family, responses.margins)
    family = family.averaged_over(parameters.diag_embed())
    posterior = Posterior.of(family.log_likelihood(parameters, grid.nodes), grid)
    stepped, prior = prior.step(parameters, *family.derivatives(parameters, posterior)[:2], averaged=True)
    assert em.rescaled(stepped, *posterior.moments()).is_meta and posterior.demands(stepped[:, 0]).is_meta


@pytest.mark.parametrize("kind", ["2pl", "3pl", "graded", "beta"])
def test_the_whole_loop_stays_on_its_device(kind, monkeypatch):
    """The few numbers that the loop does read on the host are made up, so that it reaches its accelerated passes."""
    from itemlake.measure.irt.fitting import Model, fit

    responses = two_pl(20, 10, 0, observed=0.8).responses
    monkeypatch.setattr(torch.Tensor, "__bool__", lambda tensor: True)
    monkeypatch.setattr(torch.Tensor, "__float__", lambda tensor: 1.0)
    monkeypatch.setattr(torch.Tensor, "tolist", lambda tensor: [1.0] * len(tensor))
    solution = fit(responses, Model(kind, levels=4), torch.device("meta"), max_passes=17).solution
    assert solution.passes == 17 and solution.covariance.is_meta
