"""Each cell's prediction and propensity, from fits that saw neither its score nor whether it has one.

A fit is too close to the cells that it has seen, and their residuals would understate its bias on the missing ones.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.splits import folds_in_turn
from itemlake.measure.irt import selection
from itemlake.measure.irt.fitting import Fit, fit
from itemlake.measure.missingness.features import Features
from itemlake.measure.missingness.propensity import Propensity
from itemlake.measure.prediction import Outcome

_FOLDS = 5
_FOLD_TOLERANCE = 0.2
_MOST_DRIVERS = 20


@dataclass(frozen=True)
class CrossFit:
    # (models, items)
    predicted: np.ndarray
    propensity: np.ndarray
    # What drives the propensity, in the last fold's fit.
    drivers: pd.DataFrame
    # The predictions' squared errors, over what the item response model expects of them.
    error_ratio: float
    # Whether every fold's fit did.
    outcome_converged: bool
    propensity_converged: bool


def fit_outcome(responses: Responses, seed: int, device: torch.device) -> Fit:
    """The item response model of all the cells."""
    choice = selection.choose(responses, True, None, seed, device, richest="2pl")
    return fit(responses, choice.model, device)


def cross_fit(whole: Fit, predict: Outcome | None, models: Features, items: Features, device: torch.device) -> CrossFit:
    """`whole` is the fit to all the cells. Its refits make the predictions, unless `predict` is given."""
    responses = whole.responses
    observed = ~np.isnan(responses.matrix())
    folds = folds_in_turn(observed, _FOLDS)
    predicted = np.zeros(responses.shape)
    propensity = np.zeros(responses.shape)
    expected_error = 0.0
    penalty = None
    outcome_converged = True
    propensity_converged = True
    for fold in range(_FOLDS):
        hidden = folds == fold
        training = responses.without(hidden if responses.index is None else hidden[responses.index])
        refit = fit(training, whole.model, device, whole, tolerance=_FOLD_TOLERANCE)
        outcome_converged &= refit.solution.converged
        expected = refit.predict_matrix() if predict is None else predict(hidden)
        predicted[hidden] = expected[hidden]
        rows, columns = np.nonzero(hidden & observed)
        expected_error += refit.expected_squared_error(rows, columns).sum()

        # Strong models meeting hard items is the commonest pattern, whether or not any metadata shows it.
        with_ability = models.adding("ability", expected.mean(1))
        with_difficulty = items.adding("difficulty", -expected.mean(0))
        gaps = Propensity(observed, with_ability, with_difficulty, device)
        if penalty is None:
            penalty = gaps.choose_penalty(~hidden)
        fitted = gaps.fit(~hidden, penalty)
        propensity_converged &= fitted.converged
        propensity[hidden] = expit(gaps.logits(fitted)[hidden])
    return CrossFit(
        predicted=predicted,
        propensity=propensity,
        drivers=gaps.drivers(fitted).head(_MOST_DRIVERS),
        error_ratio=float(np.nansum((responses.matrix() - predicted) ** 2) / expected_error),
        outcome_converged=outcome_converged,
        propensity_converged=propensity_converged,
    )
