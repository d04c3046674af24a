"""The loop of EM: take a step, steady it, speed it up, and stop when the limit is near.

A fit supplies its own E and M steps as `Steps`, and `iterate` does the rest. A move is a change of an estimate in
units of its standard error, so that one tolerance suits every parameter and every size of data.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from itemlake.errors import InsufficientData

# Most fits end within this many passes. Only those that do not are accelerated.
_PLAIN_PASSES = 14
# Mixing needs this many passes to look back on, and uses at most that many.
_LEAST_HISTORY = 3
_MOST_HISTORY = 6
# No leap changes an estimate by more than this.
_LONGEST_LEAP = 0.25
# The rate of convergence, as the ratio of one move to the last: the slowest that is believed, and what is assumed
# where it cannot be measured.
_SLOWEST_RATE = 0.98
_ASSUMED_RATE = 0.95
_LEAST_DAMPING = 0.01


@dataclass(frozen=True)
class Estimates:
    """All that a fit estimates, or a move in it."""

    # (items, parameters)
    items: Tensor
    # Any parameters of the abilities' distribution, as a vector that may be empty.
    population: Tensor

    def flattened(self) -> Tensor:
        return torch.cat([self.items.flatten(), self.population])

    def refilled(self, values: Tensor) -> "Estimates":
        """The inverse of `flattened`, for other values."""
        count = self.items.numel()
        return Estimates(values[:count].view(self.items.shape), values[count:])


@dataclass(frozen=True)
class Step:
    """Where one plain pass of EM leads, and how far that is in standard errors."""

    target: Estimates
    move: Estimates


class Steps(Protocol):
    def step(self, estimates: Estimates, damping: Tensor) -> Step:
        """One pass from `estimates`. `damping` is the share of its last step that each item took, as (items, 1)."""

    def adopt(self, estimates: Estimates) -> bool:
        """Get ready for a pass from `estimates`, and say whether a quadrature grid had to grow for them."""


@dataclass(frozen=True)
class Outcome:
    estimates: Estimates
    # False if the passes ran out first.
    converged: bool


def iterate(steps: Steps, start: Estimates, tolerance: float, max_passes: int) -> Outcome:
    """Pass after pass, until every estimate is reckoned to lie within `tolerance` standard errors of its limit.

    A pass on which a grid grew does not count as the last, because the finer grid may move the limit.
    """
    estimates = start
    damping = torch.ones_like(start.items[:, :1])
    last_move = torch.zeros_like(start.items)
    last_change = math.inf
    accelerator = Accelerator()
    for passes in range(1, max_passes + 1):
        step = steps.step(estimates, damping)
        moves = step.move.flattened()

        damping = damped(damping, step.move.items, last_move)
        estimates = Estimates(estimates.items.lerp(step.target.items, damping), step.target.population)
        if passes > _PLAIN_PASSES:
            estimates = estimates.refilled(accelerator.mixed(estimates.flattened(), moves))

        # The full move is judged, so that a damped item cannot seem to have settled by taking short steps.
        change = float(moves.abs().max())
        require_finite(change)
        grid_grew = steps.adopt(estimates)
        if not grid_grew and _remaining_distance(change, last_change, passes) < tolerance:
            return Outcome(estimates, converged=True)

        if change > 2 * last_change:
            accelerator.forget()
        last_move = step.move.items
        last_change = change
    return Outcome(estimates, converged=False)


def require_finite(*values: float) -> None:
    if not math.isfinite(sum(values)):
        raise InsufficientData("The estimates ran off to infinity: these scores do not fit this kind of model.")


def damped(damping: Tensor, move: Tensor, last_move: Tensor) -> Tensor:
    """The share of its step that each item should take. Moves are (..., items, parameters), shares (..., items, 1).

    Where the model misfits an item, scoring steps can swing to and fro for ever. An item that undoes more than half
    of its last move takes half as much, and the others slowly return to whole steps.
    """
    along_last = (move * last_move).sum(-1, keepdim=True)
    swings = along_last < -0.5 * (last_move**2).sum(-1, keepdim=True)
    return torch.where(swings, damping / 2, damping * 1.1).clamp(_LEAST_DAMPING, 1)


def _remaining_distance(change: float, last_change: float, passes: int) -> float:
    """EM converges geometrically. At a rate r, this move and all later ones add up to change / (1 − r)."""
    if passes > _PLAIN_PASSES + _LEAST_HISTORY:
        # Mixing breaks the pattern.
        return change / (1 - _ASSUMED_RATE)
    rate = change / max(last_change, 1e-300)
    return change / (1 - min(rate, _SLOWEST_RATE))


class Accelerator:
    """Anderson mixing. Short or sparse tests have many slow directions besides the origin and the unit.

    It finds, by least squares, the combination of the last few passes whose moves would cancel, and leaps to the same
    combination of their targets.
    """

    def __init__(self) -> None:
        self._targets: list[Tensor] = []
        self._moves: list[Tensor] = []

    def forget(self) -> None:
        self._targets = []
        self._moves = []

    def mixed(self, target: Tensor, move: Tensor) -> Tensor:
        """Where to go in place of `target`. Both arguments are vectors."""
        self._targets = [*self._targets, target][-_MOST_HISTORY:]
        self._moves = [*self._moves, move][-_MOST_HISTORY:]
        if len(self._moves) < _LEAST_HISTORY:
            return target
        target_changes = torch.stack(self._targets).diff(dim=0)
        move_changes = torch.stack(self._moves).diff(dim=0)
        gram = move_changes @ move_changes.T
        ridge = (1e-4 * gram.diagonal() + 1e-30).diag()
        weights = torch.linalg.solve_ex(gram + ridge, move_changes @ move).result
        leap = -(weights @ target_changes)
        # A leap against the flow heads for a saddle point, such as all slopes at zero.
        leap = torch.where(leap @ move > 0, leap, 0)
        return target + leap / (leap.abs().max() / _LONGEST_LEAP).clamp(min=1)
