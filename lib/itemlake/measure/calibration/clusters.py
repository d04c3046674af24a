"""The error of an ability when whole clusters of items, such as subtasks, are what was sampled.

A model's ability on cluster g is taken to be θ + u_g, with u of variance τ². With H_g the information that the cluster
gives on θ and w_g its share of the whole, θ then has τ²·Σw² more variance than its items alone would leave it.

τ² is found as in a random-effects meta-analysis (DerSimonian and Laird), from how the clusters pull θ apart. A few
clusters estimate it badly, so each model's own figure is averaged with that of all the models.

Where slopes are estimated, they have already bent towards the same residuals, and this closed form runs small. It is
then scaled up to agree, on average over the models, with a jackknife that refits without each group of clusters.
"""

import numpy as np
import torch

from itemlake.measure.calibration.residuals import residuals_in_blocks
from itemlake.measure.irt import em
from itemlake.measure.irt.fitting import Fit

# The figure of all the models counts as much as this many of a model's own clusters.
_POOLED_WORTH = 4
_MOST_REFITS = 8
# A refit starts from the fit, and only a mean over all the models is read from it, so it may be rough.
_REFIT_TOLERANCE = 0.2
_REFIT_PASSES = 20


def clustered_variance(fitted: Fit, clusters: np.ndarray) -> np.ndarray:
    """(models,), on the engine's scale. `clusters` has each item's code, from 0."""
    variance = _closed_form(fitted, clusters)
    if fitted.model.kind == "rasch":
        return variance
    return variance * max(1.0, _jackknife(fitted, _dealt(clusters)).mean() / variance.mean())


def _closed_form(fitted: Fit, clusters: np.ndarray) -> np.ndarray:
    pull, information = _by_cluster(fitted, clusters)
    total = information.sum(1).clip(1e-12)
    shares = information / total[:, None]
    concentration = (shares**2).sum(1).clip(1e-12)
    pull = pull - shares * pull.sum(1, keepdims=True)

    heterogeneity = (pull**2 / information.clip(1e-12)).sum(1)
    excess = heterogeneity - np.maximum((information > 0).sum(1) - 1, 0)
    sensitivity = total * (1 - concentration).clip(0)
    own = excess / sensitivity.clip(1e-12)
    pooled = excess.sum() / max(sensitivity.sum(), 1e-12)
    own_worth = np.where(sensitivity > 1e-9, 1 / concentration - 1, 0)
    between = ((own_worth * own + _POOLED_WORTH * pooled) / (own_worth + _POOLED_WORTH)).clip(0)

    variance = fitted.theta_variance.cpu().numpy()
    # Where the prior holds an ability, the clusters move it less.
    freedom_to_move = np.minimum(variance * total, 1)
    return variance + between * concentration * freedom_to_move**2


def _dealt(clusters: np.ndarray) -> np.ndarray:
    """Each item's group. The clusters are dealt in turn from the largest down, so no seed is needed."""
    largest_first = np.argsort(-np.bincount(clusters), kind="stable")
    return (np.argsort(largest_first) % _MOST_REFITS)[clusters]


def _jackknife(fitted: Fit, groups: np.ndarray) -> np.ndarray:
    """(models,): the variance of an ability, from how it moves when a group of items is left out."""
    solution = fitted.solution
    device = solution.parameters.device
    variance = np.zeros(fitted.responses.shape[0])
    for group in np.unique(groups):
        kept = groups != group
        rest = fitted.responses.of_items(kept)
        start = solution.parameters[torch.as_tensor(kept, device=device)]
        refit = em.solve(fitted.model.family(rest, device), start, solution.prior, _REFIT_TOLERANCE, _REFIT_PASSES)
        # A model that met only this group has no ability without it.
        is_scored = rest.margins.model_counts > 0
        moves = _standardised(refit.posterior.mean.cpu().numpy()[is_scored]) - _standardised(fitted.theta[is_scored])
        variance[is_scored] += moves**2 * kept.mean()
    return variance * fitted.theta.var()


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / max(values.std(), 1e-12)


def _by_cluster(fitted: Fit, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log-likelihood's derivative by θ, and its information, each as (models, clusters)."""
    slopes = fitted.solution.parameters[:, 0].cpu().numpy()
    shape = (fitted.responses.shape[0], int(clusters.max()) + 1)
    pull = np.zeros(shape[0] * shape[1])
    information = np.zeros(shape[0] * shape[1])
    for cells in residuals_in_blocks(fitted):
        places = cells.rows * shape[1] + clusters[cells.columns]
        slope = slopes[cells.columns]
        np.add.at(pull, places, slope * cells.pull)
        np.add.at(information, places, slope**2 * cells.information)
    return pull.reshape(shape), information.reshape(shape)
