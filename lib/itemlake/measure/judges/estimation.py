"""Penalised likelihoods in torch, with errors that treat each item as one observation.

An estimate minimises penalty − Σ log-likelihoods, where the penalty is a weak normal prior. Its covariance is the
sandwich H⁻¹·(Σ s·s' + prior's precision)·H⁻¹, where H is the Hessian and s is one item's gradient. That holds however
the answers to one item depend on one another.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.optimisers import minimise, with_gradient
from itemlake.measure.core.results import Z95

OfParameters = Callable[[Tensor], Tensor]
# More items than this are dealt into this many clusters.
_MOST_CLUSTERS = 2000
# A search has converged if it ends within about this many standard errors of the minimum, whatever ended it.
_NEAR_ENOUGH = 0.05


@dataclass(frozen=True)
class Estimate:
    # (parameters,) and (parameters, parameters).
    values: np.ndarray
    covariance: np.ndarray
    converged: bool

    def columns(self, name: str, derive: OfParameters) -> dict[str, np.ndarray]:
        """A function of the parameters, with its error and interval by the delta method. `derive` runs on the CPU."""
        point = torch.as_tensor(self.values)
        value = derive(point).numpy()
        slopes = torch.autograd.functional.jacobian(derive, point).numpy()
        se = np.sqrt((slopes @ self.covariance * slopes).sum(-1).clip(0))
        return {name: value, f"{name}_se": se, f"{name}_low": value - Z95 * se, f"{name}_high": value + Z95 * se}


def find_minimum(loss: OfParameters, start: Tensor, rough_errors: Tensor) -> tuple[Tensor, bool]:
    """The point, and whether the search converged."""
    minimum = minimise(with_gradient(loss), start, units=rough_errors)
    return minimum.point, minimum.steepest < _NEAR_ENOUGH


def fit_penalised(
    log_likelihoods: OfParameters, penalty: OfParameters, start: Tensor, rough_errors: Tensor, items: np.ndarray
) -> Estimate:
    """`items` codes the item of each log-likelihood."""
    point, converged = find_minimum(lambda point: penalty(point) - log_likelihoods(point).sum(), start, rough_errors)
    return Estimate(point.cpu().numpy(), sandwich(log_likelihoods, penalty, point, items), converged)


def sandwich(log_likelihoods: OfParameters, penalty: OfParameters, minimum: Tensor, items: np.ndarray) -> np.ndarray:
    """The covariance of the parameters at their minimum."""
    hessian, gradients = _hessian_and_cluster_gradients(log_likelihoods, penalty, minimum, items)
    n_clusters = gradients.shape[1]
    centred = gradients - gradients.mean(1, keepdims=True)
    prior_precision = torch.autograd.functional.hessian(penalty, minimum.detach()).cpu().numpy()
    # The spread of a few clusters runs low, and the factor makes up for it.
    meat = centred @ centred.T * n_clusters / max(n_clusters - 3, 1) + prior_precision
    bread = np.linalg.pinv(hessian, hermitian=True)
    return bread @ meat @ bread


def _hessian_and_cluster_gradients(
    log_likelihoods: OfParameters, penalty: OfParameters, minimum: Tensor, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(parameters, parameters) and (parameters, clusters).

    Each cluster gets a weight of 1. The gradient's derivative in that weight is the cluster's own gradient, so one
    backward pass for each parameter gives a row of both matrices.
    """
    _, item_codes = np.unique(items, return_inverse=True)
    clusters = torch.as_tensor(item_codes % _MOST_CLUSTERS, device=minimum.device)
    weights = minimum.new_ones(int(clusters.max()) + 1).requires_grad_()
    point = minimum.detach().requires_grad_()
    loss = penalty(point) - weights[clusters] @ log_likelihoods(point)
    (gradient,) = torch.autograd.grad(loss, point, create_graph=True)

    hessian_rows = []
    cluster_rows = []
    for entry in gradient:
        in_parameters, in_weights = torch.autograd.grad(entry, (point, weights), retain_graph=True)
        hessian_rows.append(in_parameters)
        cluster_rows.append(in_weights)
    return torch.stack(hessian_rows).cpu().numpy(), torch.stack(cluster_rows).cpu().numpy()
