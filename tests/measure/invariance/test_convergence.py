"""An iteration that runs out of steps says so, and awkward but ordinary items do not make one run out."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.special import expit

from itemlake import Responses, invariance
from itemlake.measure.invariance import firth, purification
from itemlake.measure.invariance.panel import Panel
from tests.simulated import two_groups


def with_an_outlying_model():
    """Model 0 gets everything wrong, and so alone carries the slope of item 0, which nearly all others get right."""
    data = two_groups(1, size=30, items=200)
    scores = data.responses.scores.copy()
    scores[:, 0] = 1
    scores[[20, 35, 50], 0] = 0
    scores[0] = 0
    return Responses.from_matrix(scores), data.groups


def firth_estimates(design, scores):
    def loss(coefficients):
        logits = design @ coefficients
        weights = expit(logits) * expit(-logits)
        penalty = np.linalg.slogdet(design.T @ (weights[:, None] * design))[1] / 2
        return np.logaddexp(0, logits).sum() - scores @ logits - penalty

    return minimize(loss, np.zeros(design.shape[1])).x


def test_a_fit_whose_full_steps_swing_reaches_the_maximum():
    responses, groups = with_an_outlying_model()
    result = invariance(responses, groups, purify=False, multigroup=False)
    (warning,) = result.diagnostics["warnings"]
    assert result.diagnostics["converged"] and warning.startswith("There is little power")

    panel = Panel(responses, np.arange(60) >= 30, np.arange(60))
    matrix = np.column_stack([np.ones(60), panel.matching_covariate(np.ones(200, dtype=bool))])
    scores = torch.as_tensor(panel.scores[:, :1])
    start = torch.tensor([[2.5, 0]], dtype=torch.float64)
    design = firth.Design(torch.as_tensor(matrix, dtype=torch.float32), firth=True)
    fitted = design.fit(scores, torch.ones_like(scores), start, terms=2)
    # A fit stops within a hundredth of its errors, which are under 1 here.
    assert fitted.coefficients[0].tolist() == pytest.approx(firth_estimates(matrix, panel.scores[:, 0]), abs=0.01)


def test_a_logistic_fit_that_runs_out_of_steps_says_so(monkeypatch):
    """Without damping, item 0 swings through every step that is allowed."""
    monkeypatch.setattr(firth, "_DAMPING", 1.0)
    result = invariance(*with_an_outlying_model(), multigroup=False)
    assert not result.diagnostics["converged"] and not result.summary.loc[0, "converged"]
    of_power, warning = result.diagnostics["warnings"]
    assert of_power.startswith("There is little power")
    assert "logistic fits did not settle for 1 of the items, such as '0'" in warning


def test_separated_unanimous_and_unmet_items_settle():
    data = two_groups(0, size=40, items=30)
    scores = data.responses.scores.copy()
    totals = scores.sum(1)
    scores[:, 0] = np.arange(80) >= 40
    scores[:, 1] = totals > np.median(totals)
    scores[:, 2] = np.arange(80) == totals.argmax()
    scores[:, 3] = 1
    scores[:40, 4] = np.nan
    result = invariance(Responses.from_matrix(scores), data.groups)
    assert result.diagnostics["converged"] and np.isfinite(result.items["logistic_delta"][:3]).all()


@pytest.mark.parametrize("settings", [{"size": 20, "observed": 0.5}, {"size": 200, "observed": 0.1}])
def test_thinly_met_items_settle(settings):
    data = two_groups(0, items=1000, **settings)
    assert invariance(data.responses, data.groups, multigroup=False).diagnostics["converged"]


def test_purification_that_runs_out_of_rounds_says_so(monkeypatch):
    monkeypatch.setattr(purification, "_MOST_ROUNDS", 1)
    data = two_groups(2, items=50, shifted=0.1)
    diagnostics = invariance(data.responses, data.groups, multigroup=False).diagnostics
    assert not diagnostics["converged"] and diagnostics["warnings"][0].startswith("Purification")
