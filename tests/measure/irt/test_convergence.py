"""A fit says that it converged only if it did."""

import numpy as np
import pytest
import torch

from itemlake import InsufficientData, Responses
from itemlake.measure.irt import batched, em
from itemlake.measure.irt.fitting import Model, fit
from itemlake.measure.irt.iteration import Estimates, Step, iterate
from itemlake.measure.irt.multigroup import fit_groups
from tests.simulated import two_groups, two_pl

CPU = torch.device("cpu")
START = Estimates(torch.ones(1, 1, dtype=torch.float64), torch.zeros(0, dtype=torch.float64))


class Geometric:
    """Each pass multiplies one estimate by `rate`. Its limit is 0, and its standard error is 1."""

    def __init__(self, rate, grid_grows=False):
        self.rate = rate
        self.grid_grows = grid_grows

    def step(self, estimates, damping):
        target = self.rate * estimates.items
        return Step(Estimates(target, estimates.population), Estimates(target - estimates.items, estimates.population))

    def adopt(self, estimates):
        return self.grid_grows


@pytest.mark.parametrize("rate", [0.5, 0.9, 0.96, -1.0])
def test_the_loop_stops_near_the_limit_of_a_fast_a_slow_or_a_swinging_sequence(rate):
    outcome = iterate(Geometric(rate), START, tolerance=0.03, max_passes=500)
    assert outcome.converged
    assert outcome.estimates.items.abs().max() < 0.03


def test_the_loop_has_not_converged_while_the_grid_grows():
    assert not iterate(Geometric(0.1, grid_grows=True), START, tolerance=0.03, max_passes=10).converged


def test_the_loop_refuses_estimates_that_are_not_numbers():
    with pytest.raises(InsufficientData, match="infinity"):
        iterate(Geometric(np.nan), START, tolerance=0.03, max_passes=10)


@pytest.mark.parametrize(("kind", "models", "items"), [("rasch", 60, 40), ("2pl", 15, 500), ("3pl", 300, 40)])
def test_one_group_converges_on_its_last_pass_and_no_sooner(kind, models, items):
    responses = two_pl(models, items, 0).responses
    found = fit(responses, Model(kind), CPU).solution
    limit = fit(responses, Model(kind), CPU, tolerance=1e-3).solution
    assert found.converged and limit.converged
    assert ((found.parameters - limit.parameters) / em.step_units(limit.covariance)).abs().max() < em.TOLERANCE
    assert fit(responses, Model(kind), CPU, max_passes=found.passes).solution.converged
    assert not fit(responses, Model(kind), CPU, max_passes=found.passes - 1).solution.converged


def test_two_groups_converge_unless_they_are_cut_short():
    responses = two_groups(0, size=100, items=30).responses
    pooled = fit(responses, Model("2pl"), CPU)
    families = tuple(pooled.model.family(responses.select(rows), CPU) for rows in (slice(100), slice(100, None)))
    start = pooled.solution.parameters
    free = torch.zeros_like(start, dtype=torch.bool)
    found = fit_groups(families, start, free)
    limit = fit_groups(families, start, free, tolerance=1e-4)
    assert found.converged and limit.converged
    # The focal mean's standard error is taken to be 0.1.
    assert abs(found.focal_mean - limit.focal_mean) < 0.1 * em.TOLERANCE
    assert not fit_groups(families, start, free, max_passes=2).converged


def test_each_refit_of_a_batch_reports_for_itself(monkeypatch):
    responses = two_pl(80, 30, 0).responses
    whole = fit(responses, Model("2pl"), CPU).solution

    def refit(samples, starts):
        return batched.refit_together(Model("2pl"), samples, starts, whole.prior.variance, whole.posterior.grid)

    fewer = responses.select(slice(50), slice(20))
    (alone,) = refit([fewer], [whole.parameters[:20]])
    padded, full = refit([fewer, responses], [whole.parameters[:20], whole.parameters])
    assert alone.converged and padded.converged and full.converged
    np.testing.assert_allclose(padded.parameters, alone.parameters, atol=1e-9)

    monkeypatch.setattr(batched, "_MAX_PASSES", 2)
    near = torch.as_tensor(full.parameters)
    assert [result.converged for result in refit([responses, responses], [near + 1, near])] == [False, True]


@pytest.mark.parametrize("kind", ["rasch", "2pl"])
def test_an_empty_model_or_item_moves_no_estimate(kind):
    scores = two_pl(6, 12, 0).scores
    padded = np.pad(scores, (0, 3), constant_values=np.nan)
    plain, with_empty = (fit(Responses.from_matrix(m), Model(kind), torch.device("cpu")) for m in (scores, padded))
    np.testing.assert_allclose(with_empty.theta[:6], plain.theta, atol=2e-3)
