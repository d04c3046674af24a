"""Judging each model on items that were calibrated without it.

A model that helps to calibrate an item draws the item towards its own answer, and so hides its oddity. So does a
relative. Whole lineages are therefore dealt into folds, and each fold is judged by a 2PL fitted to the other peers:

    P(right) = σ(slope·θ + intercept),    with θ of mean 0 and SD 1 among the models of that fit.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy.special import expit, logit

from itemlake.measure.anomalies import statistics
from itemlake.measure.anomalies.peers import Peers
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.splits import folds_by_rank
from itemlake.measure.irt import em
from itemlake.measure.irt.families import flattening, logit_variance
from itemlake.measure.irt.fitting import Fit, Model, fit

_FOLDS = 10
# Lineages that have no peer are in no calibration, so one further fold serves them all.
_FOLD_WITHOUT_PEERS = -1
# A model is judged only on items that this many peers of other folds met.
LEAST_WITNESSES = 3
# Tolerances are in standard errors. A fold starts from the fit to all the peers, so it needs few passes.
_WHOLE_TOLERANCE = 0.3
_WHOLE_PASSES = 60
_FOLD_TOLERANCE = 0.5
_FOLD_PASSES = 20


@dataclass(frozen=True)
class CrossFit:
    # (models, items): those on which the model was judged, and NaN elsewhere.
    scores: np.ndarray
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


def cross_fit(responses: Responses, peers: Peers, device: torch.device) -> CrossFit:
    n_models = responses.shape[0]
    calibrating = responses.select(peers.mask)
    whole = fit(calibrating, Model("2pl"), device, tolerance=_WHOLE_TOLERANCE, max_passes=_WHOLE_PASSES)
    has_peer = np.isin(peers.lineages, peers.lineages[peers.mask])
    folds = np.full(n_models, _FOLD_WITHOUT_PEERS)
    folds[has_peer] = folds_by_rank(responses.model_means[has_peer], peers.lineages[has_peer], _FOLDS)

    scores = np.zeros(responses.shape)
    chance = np.zeros(responses.shape)
    lz_star = np.zeros(n_models)
    u3 = np.zeros(n_models)
    converged = whole.solution.converged
    for fold in np.unique(folds):
        in_fold = folds == fold
        others = responses.select(peers.mask & ~in_fold)
        frozen = fit(others, whole.model, device, start=whole, tolerance=_FOLD_TOLERANCE, max_passes=_FOLD_PASSES)
        converged = converged and frozen.solution.converged

        judged = responses.select(in_fold).without(others.margins.item_counts < LEAST_WITNESSES)
        placed = _place(frozen, judged)
        weights = frozen.model.weights(judged.attempts)
        scores[in_fold] = judged.scores
        chance[in_fold] = expit(placed.logits)
        lz_star[in_fold] = statistics.lz_star(judged.scores, placed.theta, placed.slopes, placed.logits, weights)
        u3[in_fold] = statistics.as_if_on_all_items(
            partial(statistics.u3, ease=_ease(others)), judged.scores, chance[in_fold]
        )
    return CrossFit(scores, chance, lz_star, u3, converged)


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
