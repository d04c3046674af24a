import numpy as np
import pytest
import torch
from scipy.optimize import rosen, rosen_der

from itemlake.measure.core.optimisers import minimise, minimise_within, with_gradient

# The usual start in Rosenbrock's valley, whose minimum is 0 at (1, 1).
START = [-1.2, 1.0]


@with_gradient
def valley(point):
    return 100 * (point[1] - point[0] ** 2) ** 2 + (1 - point[0]) ** 2


def valley_in_numpy(point):
    return rosen(point), rosen_der(point)


def test_a_known_minimum_is_found_and_the_start_is_left_alone():
    start = torch.tensor(START, dtype=torch.float64)
    found = minimise(valley, start, tolerance=1e-7, least_gain=1e-20)
    assert found.point.tolist() == pytest.approx([1, 1], abs=1e-6)
    assert found.settled and found.loss < 1e-12 and found.steepest <= 1e-7
    assert start.tolist() == START


def test_the_tolerance_is_in_the_units_given():
    errors = torch.tensor([1e-4, 1.0, 1e4], dtype=torch.float64)
    centre = errors * torch.tensor([3, -2, 1])
    bowl = with_gradient(lambda point: (((point - centre) / errors) ** 2).sum() / 2)
    found = minimise(bowl, torch.zeros_like(errors), units=errors, most_steps=5)
    assert found.settled and ((found.point - centre) / errors).abs().max() <= 1e-3


def test_a_start_at_the_minimum_has_settled():
    found = minimise(valley, torch.ones(2, dtype=torch.float64))
    assert found.settled and found.point.tolist() == [1, 1]


def test_a_search_that_runs_out_of_steps_has_not_settled():
    free = minimise(valley, torch.tensor(START, dtype=torch.float64), most_steps=5)
    bounded = minimise_within(valley_in_numpy, np.array(START), -np.inf, np.inf, most_steps=5)
    for found in (free, bounded):
        assert not found.settled and 1 < found.loss < rosen(START)


@pytest.mark.parametrize("units", [1.0, np.array([0.1, 3.0])])
def test_bounds_hold_in_any_units(units):
    start = np.array(START)
    inside = minimise_within(valley_in_numpy, start, -2.0, np.inf, units=units, tolerance=1e-8)
    assert inside.settled and inside.point == pytest.approx([1, 1], abs=1e-4)
    held = minimise_within(valley_in_numpy, start, -2.0, np.array([0.5, np.inf]), units=units, tolerance=1e-6)
    assert held.settled and held.point == pytest.approx([0.5, 0.25], abs=1e-5) and held.loss == pytest.approx(0.25)
