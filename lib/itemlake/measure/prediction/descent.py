"""Minimising a smooth loss, for the models that are not bilinear."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor


def minimise(loss: Callable[[Tensor], Tensor], start: Tensor, tolerance: float = 1e-3) -> tuple[Tensor, bool]:
    """The best point, and whether it was reached."""

    def with_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        value = loss(point := start.new_tensor(values).requires_grad_())
        return value.item(), torch.autograd.grad(value, point)[0].cpu().numpy()

    options = {"gtol": tolerance, "ftol": 1e-12, "maxiter": 1000}
    found = minimize(with_gradient, start.cpu().numpy(), jac=True, method="L-BFGS-B", options=options)
    return start.new_tensor(found.x), bool(found.success or np.abs(found.jac).max() < 100 * tolerance)
