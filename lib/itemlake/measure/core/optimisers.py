"""Minimising a smooth loss by L-BFGS.

The search works in `units`, which are rough standard errors of the parameters. The loss is then about as curved in
every direction, so few steps are needed, and a tolerance on the gradient reads as a distance in standard errors.

`minimise` keeps the parameters on their device, however many there are. torch's L-BFGS knows no bounds, so
`minimise_within` hands the few problems that have them to SciPy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from scipy.optimize import Bounds, minimize
from torch import Tensor

Point = TypeVar("Point", Tensor, np.ndarray)


@dataclass(frozen=True)
class Minimum(Generic[Point]):
    point: Point
    # These two are of the last point tried, which a line search may have passed over for a neighbour.
    loss: float
    # The largest entry of the gradient, in the search's units.
    steepest: float
    # False if the search ended because it had used up its steps.
    settled: bool


def with_gradient(loss: Callable[[Tensor], Tensor]) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    """The objective that `minimise` takes, for a loss that torch can differentiate."""

    def objective(point: Tensor) -> tuple[Tensor, Tensor]:
        point = point.detach().requires_grad_()
        with torch.enable_grad():
            value = loss(point)
        (gradient,) = torch.autograd.grad(value, point)
        return value.detach(), gradient

    return objective


def minimise(
    objective: Callable[[Tensor], tuple[Tensor, Tensor]],
    start: Tensor,
    *,
    units: Tensor | float = 1.0,
    tolerance: float = 1e-3,
    least_gain: float = 1e-12,
    most_steps: int = 500,
    memory: int = 20,
) -> Minimum[Tensor]:
    """`objective` gives the loss and its gradient at a point. `start` and `units` have the shape (parameters,).

    The search ends when no entry of the gradient exceeds `tolerance`, or when a step changes the loss or the point by
    less than `least_gain`. It estimates the curvature from the last `memory` steps.
    """
    moves = torch.zeros_like(start)
    most_evaluations = most_steps * 5 // 4
    search = torch.optim.LBFGS(
        [moves],
        max_iter=most_steps,
        max_eval=most_evaluations,
        tolerance_grad=tolerance,
        tolerance_change=least_gain,
        history_size=memory,
        line_search_fn="strong_wolfe",
    )
    losses: list[Tensor] = []

    def evaluate() -> Tensor:
        loss, gradient = objective(start + units * moves)
        moves.grad = units * gradient
        losses.append(loss)
        return loss

    search.step(evaluate)
    assert moves.grad is not None
    steps = search.state[moves]["n_iter"]
    return Minimum(
        point=start + units * moves,
        loss=float(losses[-1]),
        steepest=float(moves.grad.abs().max()),
        settled=steps < most_steps and len(losses) < most_evaluations,
    )


def minimise_within(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    lower: np.ndarray | float,
    upper: np.ndarray | float,
    *,
    units: np.ndarray | float = 1.0,
    tolerance: float = 1e-3,
    least_gain: float = 1e-12,
    most_steps: int = 500,
    memory: int = 20,
) -> Minimum[np.ndarray]:
    """As `minimise`, between bounds that may be infinite. Here `least_gain` is a share of the loss."""

    def in_units(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = objective(scaled * units)
        return loss, gradient * units

    found = minimize(
        in_units,
        start / units,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lower / units, upper / units),
        options={"gtol": tolerance, "ftol": least_gain, "maxfun": most_steps, "maxcor": memory},
    )
    return Minimum(
        point=found.x * units,
        loss=float(found.fun),
        steepest=float(np.abs(found.jac).max()),
        settled=bool(found.success),
    )
