"""The error of an ability when whole clusters of items, such as subtasks, are what was sampled.

A model's ability on cluster g is taken to be θ + u_g, with u of variance τ². With H_g the information that the cluster
gives on θ and w_g its share of the whole, θ then has τ²·Σw² more variance than its items alone would leave it.

τ² is found as in a random-effects meta-analysis (DerSimonian and Laird), from how the clusters pull θ apart. A few
clusters estimate it badly, so each model's own figure is averaged with that of all the models.
"""

import numpy as np

from itemlake.measure.calibration.residuals import residuals_in_blocks
from itemlake.measure.irt.fitting import Fit

# The figure of all the models counts as much as this many of a model's own clusters.
_POOLED_WORTH = 4


def clustered_variance(fitted: Fit, clusters: np.ndarray) -> np.ndarray:
    """(models,), on the engine's scale. `clusters` has each item's code, from 0."""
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
