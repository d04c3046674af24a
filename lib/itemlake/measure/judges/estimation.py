"""Penalised likelihoods in torch, with errors that treat each item as one observation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.results import Z95

Objective = Callable[[Tensor], Tensor]
# More items than this are dealt into this many clusters.
_MOST_CLUSTERS = 2000


@dataclass(frozen=True)
class Estimate:
    values: np.ndarray
    covariance: np.ndarray
    converged: bool

    def of(self, name: str, derive: Objective) -> dict[str, np.ndarray]:
        """Columns for a function of the parameters, by the delta method."""
        at = torch.as_tensor(self.values)
        value, slopes = derive(at).numpy(), torch.autograd.functional.jacobian(derive, at).numpy()
        se = np.sqrt((slopes @ self.covariance * slopes).sum(-1).clip(0))
        return {name: value, f"{name}_se": se, f"{name}_low": value - Z95 * se, f"{name}_high": value + Z95 * se}


def minimised(loss: Objective, start: Tensor, units: Tensor) -> tuple[Tensor, bool]:
    """`units` are rough standard errors."""
    moves = torch.zeros_like(start, requires_grad=True)
    search = torch.optim.LBFGS(
        [moves],
        max_iter=500,
        tolerance_grad=1e-3,
        tolerance_change=1e-12,
        history_size=20,
        line_search_fn="strong_wolfe",
    )

    def value() -> Tensor:
        search.zero_grad()
        (found := loss(start + units * moves)).backward()
        return found

    search.step(value)
    assert moves.grad is not None
    return start + units * moves.detach(), bool(moves.grad.abs().max() < 0.05)


def clustered_estimate(
    log_likelihoods: Objective, penalty: Objective, at: Tensor, items: np.ndarray, converged: bool
) -> Estimate:
    """The sandwich at the minimum. `items` codes the cluster of each log-likelihood."""
    clusters = torch.as_tensor(np.unique(items, return_inverse=True)[1] % _MOST_CLUSTERS, device=at.device)
    weights, at = at.new_ones(int(clusters.max()) + 1).requires_grad_(), at.detach().requires_grad_()
    (gradient,) = torch.autograd.grad(penalty(at) - weights[clusters] @ log_likelihoods(at), at, create_graph=True)
    # The gradient's derivative in a cluster's weight is that cluster's score.
    rows = [torch.autograd.grad(one, (at, weights), retain_graph=True) for one in gradient]
    hessian, scores = (torch.stack(part).cpu().numpy() for part in zip(*rows, strict=True))
    inverse, scores = np.linalg.pinv(hessian, hermitian=True), scores - scores.mean(1, keepdims=True)
    prior = torch.autograd.functional.hessian(penalty, at.detach()).cpu().numpy()
    meat = scores @ scores.T * len(weights) / max(len(weights) - 3, 1) + prior
    return Estimate(at.detach().cpu().numpy(), inverse @ meat @ inverse, converged)
