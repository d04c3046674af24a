"""Judging each model on items that were calibrated without it.

A model that helps to calibrate an item draws the item towards its own answer, and so hides its oddity. The trusted
models are therefore dealt into folds, and each fold is judged by a 2PL fitted to the others:

    P(right) = σ(slope·θ + intercept),    with θ of mean 0 and SD 1 among the models of that fit.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit, logit

from itemlake.measure.anomalies import statistics
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.splits import folds_of_units
from itemlake.measure.irt import em
from itemlake.measure.irt.families import flattening, logit_variance
from itemlake.measure.irt.fitting import Fit, Model, fit

_FOLDS = 10
# Models that are not trusted are in no calibration, so one further fold serves them all.
_UNTRUSTED_FOLD = -1
# Tolerances are in standard errors. A fold starts from the fit to all trusted models, so it needs few passes.
_WHOLE_TOLERANCE = 0.3
_WHOLE_PASSES = 60
_FOLD_TOLERANCE = 0.5
_FOLD_PASSES = 20


@dataclass(frozen=True)
class CrossFit:
    # Of a right answer: (models, items).
    chance: np.ndarray
    # (models,)
    lz_star: np.ndarray
    u3: np.ndarray
    # Whether every calibration did.
    converged: bool


@dataclass(frozen=True)
class _Placement:
    # (models,)
    theta: np.ndarray
    # Both are (models, items), and drawn in for the items' own errors.
    slopes: np.ndarray
    logits: np.ndarray


def cross_fit(responses: Responses, trusted: np.ndarray, seed: int, device: torch.device) -> CrossFit:
    """`trusted` is a mask of the models that may calibrate items."""
    n_models = responses.shape[0]
    whole = fit(responses.select(trusted), Model("2pl"), device, tolerance=_WHOLE_TOLERANCE, max_passes=_WHOLE_PASSES)
    folds = np.full(n_models, _UNTRUSTED_FOLD)
    folds[trusted] = folds_of_units(int(trusted.sum()), _FOLDS, np.random.default_rng(seed))

    chance = np.zeros(responses.shape)
    lz_star = np.zeros(n_models)
    u3 = np.zeros(n_models)
    converged = whole.solution.converged
    for fold in np.unique(folds):
        in_fold = folds == fold
        others = responses.select(trusted & ~in_fold)
        frozen = fit(others, whole.model, device, start=whole, tolerance=_FOLD_TOLERANCE, max_passes=_FOLD_PASSES)
        converged = converged and frozen.solution.converged

        judged = responses.select(in_fold)
        placed = _place(frozen, judged)
        weights = frozen.model.weights(judged.attempts)
        chance[in_fold] = expit(placed.logits)
        lz_star[in_fold] = statistics.lz_star(judged.scores, placed.theta, placed.slopes, placed.logits, weights)
        u3[in_fold] = statistics.u3(judged.scores, _ease(others))
    return CrossFit(chance, lz_star, u3, converged)


def _place(frozen: Fit, judged: Responses) -> _Placement:
    """Puts models on the scale of items that stay as they are."""
    parameters = frozen.solution.parameters
    slopes = parameters[:, 0]
    intercepts = parameters[:, 1]
    family = frozen.model.family(judged, parameters.device).averaged_like(frozen.solution.family)
    theta = em.posterior_of(family, parameters).mean
    shrinkage = flattening(logit_variance(frozen.solution.covariance, theta)).T
    return _Placement(
        theta=theta.cpu().numpy(),
        slopes=(shrinkage * slopes).cpu().numpy(),
        logits=(shrinkage * (theta[:, None] * slopes + intercepts)).cpu().numpy(),
    )


def _ease(responses: Responses) -> np.ndarray:
    """The logit of each item's pass rate. Half a success and half a failure keep it finite."""
    margins = responses.margins
    return logit((margins.item_sums + 0.5) / (margins.item_counts + 1))
