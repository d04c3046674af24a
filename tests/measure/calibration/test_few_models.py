"""A scale that very few models fix must not look precise."""

import numpy as np
import pytest
from scipy.special import expit

from itemlake import Responses, calibrate


def fractional(theta, n_items, seed=0, precision=10):
    random = np.random.default_rng(seed)
    mean = expit(np.asarray(theta)[:, None] + random.normal(size=n_items))
    return Responses.from_matrix(random.beta(precision * mean, precision * (1 - mean)))


@pytest.mark.parametrize("n_models", [2, 3, 10])
def test_equal_models_with_fractional_scores_are_not_told_apart(n_models):
    fit = calibrate(fractional(np.zeros(n_models), 80))
    assert fit.kind == "beta" and fit.diagnostics["reliability"] < 0.5
    assert fit.abilities["low"].max() < fit.abilities["high"].min()
    assert fit.items["precision"].median() == pytest.approx(10, rel=0.35)


def test_two_unequal_models_are_told_apart_about_as_surely_as_by_a_paired_test():
    responses = fractional([-0.3, 0.3], 80)
    differences = np.diff(responses.scores, axis=0)
    paired_z = differences.mean() / differences.std() * np.sqrt(80)
    theta, se = calibrate(responses).abilities[["theta", "se"]].to_numpy().T
    assert (theta[1] - theta[0]) / np.hypot(*se) == pytest.approx(paired_z, rel=0.3)
