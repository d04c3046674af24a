import numpy as np
import pytest
import torch

from itemlake import Responses
from itemlake.measure.irt import beta, em
from itemlake.measure.irt.fitting import Model
from itemlake.measure.irt.quadrature import Grid, Posterior

CPU = torch.device("cpu")


@pytest.mark.parametrize("observed", [1, 0.7, 0.1])
@pytest.mark.parametrize("kind", ["2pl", "3pl", "graded", "beta"])
def test_gradients_are_those_of_the_marginal_likelihood(kind, observed, monkeypatch):
    monkeypatch.setattr(beta, "_HIGHEST_PRECISION", 1e30)
    random = np.random.default_rng(0)
    scores = {"graded": random.integers(4, size=(60, 4)) / 3, "beta": random.random((60, 4))}.get(
        kind, random.integers(2, size=(60, 4))
    )
    responses = Responses.from_matrix(np.where(random.random(scores.shape) < observed, scores, np.nan))
    family = Model.suited_to(responses, kind).family(responses, CPU)
    start = em.starting_point(family, responses.margins)[0]
    parameters = start + torch.as_tensor(random.normal(0, 0.2, start.shape))
    grid = Grid(CPU, nodes_per_unit=6, points_per_unit=12)

    def likelihood(at):
        return Posterior.of(family.log_likelihood(at, grid.nodes), grid).log_evidence.sum() + family.total_constant(at)

    steps = 1e-5 * torch.eye(parameters.numel(), dtype=torch.float64).view(-1, *parameters.shape)
    numerical = [(likelihood(parameters + step) - likelihood(parameters - step)) / 2e-5 for step in steps]
    gradient = family.derivatives(parameters, Posterior.of(family.log_likelihood(parameters, grid.nodes), grid))[0]
    np.testing.assert_allclose(gradient.flatten(), numerical, atol=1e-5)


def test_a_narrow_posterior_between_nodes_is_integrated_exactly():
    grid = Grid(CPU).fitting(-1, 1, 1, sharpest=1e4)
    posterior = Posterior.of(-0.5e4 * (grid.nodes[None] - 0.1234) ** 2, grid)
    assert float(posterior.mean) == pytest.approx(0.1234 * 1e4 / (1e4 + 1), abs=1e-6)
    assert float(posterior.variance) == pytest.approx(1 / (1e4 + 1), rel=1e-3)


@pytest.mark.parametrize("kind", ["2pl", "3pl", "graded", "beta"])
def test_a_cell_s_derivative_is_that_of_its_loss_and_its_information_that_of_the_fit(kind):
    random = np.random.default_rng(0)
    scores = {"graded": np.arange(4) / 3, "beta": random.random(4)}.get(kind, np.arange(4) % 2)
    responses = Responses.from_matrix(np.tile(scores, (2, 1)))
    family = Model.suited_to(responses, kind).family(responses, CPU)
    parameters = em.starting_point(family, responses.margins)[0]
    cells = torch.as_tensor(scores[:, None], dtype=torch.float64)
    # At an ability of 0, which is the middle node, the logit is the intercept.
    logit = parameters[:, 1:2].clone().requires_grad_()
    (of_loss,) = torch.autograd.grad(family.cell_loss(parameters, logit, cells).sum(), logit)
    curve = family.derivatives(parameters, family.posterior(parameters, Grid(CPU))).unit_information[0][0]
    derivative, information = family.cell_derivatives(parameters, logit.detach(), cells)
    np.testing.assert_allclose(derivative, -of_loss, atol=1e-9)
    np.testing.assert_allclose(information[:, 0], curve[:, curve.shape[1] // 2], atol=1e-9)
