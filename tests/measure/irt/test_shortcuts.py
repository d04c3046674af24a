"""Each way of saving work, against the plain way."""

import numpy as np
import torch

from itemlake import generalizability
from itemlake.measure.irt import kinds, patterns
from itemlake.measure.irt.fitting import Model, fit
from itemlake.measure.reliability import near_balance
from tests.simulated import two_pl
from tests.simulated_judging import crossed_study

CPU = torch.device("cpu")


def assert_same_fit(first, second, tolerance):
    np.testing.assert_allclose(first.theta, second.theta, atol=tolerance)
    np.testing.assert_allclose(first.theta_variance, second.theta_variance, rtol=tolerance)
    np.testing.assert_allclose(first.solution.parameters, second.solution.parameters, atol=tolerance)
    np.testing.assert_allclose(first.solution.covariance, second.solution.covariance, atol=tolerance)
    np.testing.assert_allclose(first.solution.trace, second.solution.trace, rtol=tolerance)


def test_fitting_each_pattern_once_changes_nothing(monkeypatch):
    responses = two_pl(6, 700, 0, observed=0.95).responses
    monkeypatch.setattr(kinds, "_SINGLE_PRECISION_ITEMS", 10**6)
    assert patterns.Patterns.worth_using(responses, Model("2pl"), CPU)
    once = fit(responses, Model("2pl"), CPU, max_passes=12)
    monkeypatch.setattr(patterns, "_MOST_MODELS", 0)
    assert_same_fit(once, fit(responses, Model("2pl"), CPU, max_passes=12), 1e-8)


def test_single_precision_curves_cost_a_thousandth_of_a_standard_error(monkeypatch):
    responses = two_pl(50, 3000, 0, slope=2).responses
    single = fit(responses, Model("2pl"), CPU, max_passes=8)
    monkeypatch.setattr(kinds, "_SINGLE_PRECISION_ITEMS", 10**6)
    assert_same_fit(single, fit(responses, Model("2pl"), CPU, max_passes=8), 2e-4)


def test_a_nearly_balanced_design_has_the_components_of_the_mixed_model_equations(monkeypatch):
    ratings = crossed_study(0, missing=0.1, model=8, item=15, judge=3)
    quick = generalizability(ratings, ["item", "judge"]).components["variance"]
    monkeypatch.setattr(near_balance, "_LARGEST_MATRIX", 0)
    np.testing.assert_allclose(quick, generalizability(ratings, ["item", "judge"]).components["variance"], atol=1e-6)
