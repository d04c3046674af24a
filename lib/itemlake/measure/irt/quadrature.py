"""Ability posteriors on two grids.

A log-likelihood is smooth, so it is evaluated at a few dozen nodes, which is where the cost in items lies. Its
exponential is sharp, so it is interpolated onto points closer together than the narrowest posterior and integrated
there. Abilities therefore never snap to nodes, whatever their distribution.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

_WIDEST = 12
_MOST_NODES_PER_UNIT = 8
_MOST_POINTS_PER_UNIT = 384


@dataclass(frozen=True)
class Grid:
    device: torch.device
    low: int = -5
    high: int = 5
    nodes_per_unit: int = 3
    points_per_unit: int = 4
    # Of the arrays over the points, which are the largest that a posterior needs.
    precision: torch.dtype = torch.float64

    @cached_property
    def nodes(self) -> Tensor:
        return self._spaced(self.nodes_per_unit)

    @cached_property
    def points(self) -> Tensor:
        return self._spaced(self.points_per_unit)

    @cached_property
    def interpolation(self) -> Tensor:
        """nodes × points."""
        return torch.tensor(_interpolation(len(self.nodes), len(self.points)), dtype=self.precision, device=self.device)

    def _spaced(self, per_unit: int) -> Tensor:
        count = (self.high - self.low) * per_unit + 1
        return torch.linspace(self.low, self.high, count, dtype=torch.float64, device=self.device)

    def fitting(self, lowest: float, highest: float, steepest_slope: float, sharpest: float) -> "Grid":
        """A grid that suits these posteriors. It only ever grows, so that the fit can settle."""
        # The trapezium rule is exact to 1e-5 on a bell curve at a spacing of 1.25 SD.
        points = 4 * math.ceil(min(math.sqrt(sharpest) / 1.25, _MOST_POINTS_PER_UNIT) / 4)
        grid = replace(
            self,
            low=max(-_WIDEST, min(self.low, math.floor(lowest))),
            high=min(_WIDEST, max(self.high, math.ceil(highest))),
            nodes_per_unit=max(self.nodes_per_unit, min(_MOST_NODES_PER_UNIT, math.ceil(steepest_slope / 1.5))),
            points_per_unit=max(self.points_per_unit, points),
        )
        return self if grid == self else grid


@lru_cache(maxsize=64)
def _interpolation(nodes: int, points: int) -> np.ndarray:
    spline = make_interp_spline(np.linspace(0, 1, nodes), np.eye(nodes), k=5)
    weights = spline(np.linspace(0, 1, points)).T
    # Those of far nodes are too small to matter, and their products would be subnormal.
    return np.ascontiguousarray(np.where(np.abs(weights) > 1e-18, weights, 0))


@dataclass(frozen=True)
class Posterior:
    grid: Grid
    mean: Tensor
    variance: Tensor
    # models × nodes: the expectation of any smooth function is these weights times its values at the nodes.
    weights: Tensor
    log_evidence: Tensor
    # The largest precision that any model could have, anywhere on the grid.
    sharpest: Tensor
    # Any curves that the response model worked out on the way, and would need again for its derivatives.
    curves: Sequence[Tensor] = ()

    @classmethod
    def of(
        cls, log_likelihood: Tensor, grid: Grid, mean: float | Tensor = 0.0, sd: float | Tensor = 1.0
    ) -> "Posterior":
        """`log_likelihood` is models × nodes. The prior is normal."""
        nodes = grid.nodes
        log_joint = log_likelihood - 0.5 * ((nodes - mean) / sd) ** 2
        # Measured from the highest node, the values that matter are small enough for single precision.
        highest = log_joint.amax(1, keepdim=True)
        density = (log_joint - highest).to(grid.precision) @ grid.interpolation
        peak = density.amax(1, keepdim=True)
        # The floor keeps subnormal numbers, which are slow, out of the products below.
        weights = (density.sub_(peak).clamp_min_(-40).exp_() @ grid.interpolation.T).double()
        total = weights.sum(1, keepdim=True)
        weights /= total
        first = weights @ nodes
        variance = (weights @ nodes**2 - first**2).clamp(min=1e-8)
        log_evidence = highest + peak + (total / (grid.points_per_unit * math.sqrt(2 * math.pi) * sd)).log()
        sharpest = -log_joint.diff(n=2).min() * grid.nodes_per_unit**2
        return cls(grid, first, variance, weights, log_evidence[:, 0], sharpest)

    def moments(self, counted: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The mean and SD of ability over these models, or those that `counted` marks with 1."""
        shares = 1 / len(self.mean) if counted is None else counted / counted.sum()
        mean = (shares * self.mean).sum()
        return mean, (shares * ((self.mean - mean) ** 2 + self.variance)).sum().sqrt()

    def demands(self, slopes: Tensor) -> Tensor:
        """The arguments of `Grid.fitting`, in one tensor so that they cost one transfer."""
        reach = 4 * self.variance.sqrt()
        return torch.stack([(self.mean - reach).min(), (self.mean + reach).max(), slopes.abs().max(), self.sharpest])
