"""The mixed-model equations, solved by blocks.

Each cell has a target y and a precision w, and y = Z·S·u + error. Z marks each cell's level of each term, S holds the
terms' standard deviations, and u is standard normal. Effects are thus in units of their own standard deviation, so that
a variance of zero does no harm. The most probable u solves

    (I + S·Z'·W·Z·S) u = S·Z'·W·y.

With the columns ordered as `Blocking` says, that matrix and its Cholesky factor have the forms

    | inner   cross  |        | L    0 |    where L·L' = inner, which is block-diagonal,
    | cross'  border |        | C'   B |    C = L⁻¹·cross, and B·B' = border − C'·C.

A term with an effect for every cell gets no columns. Its variance v is folded into the error's, which damps each
precision to w / (1 + v·w).
"""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.reliability.blocking import Blocking
from itemlake.measure.reliability.layout import MEAN, Layout, Term


class Equations:
    """Where each cell enters the matrix. That depends on the design alone, so it is worked out once."""

    def __init__(self, layout: Layout, blocking: Blocking, device: torch.device, fits_mean: bool) -> None:
        """With `fits_mean`, the grand mean is an effect with a flat prior. Without, it is held at zero."""

        def tensor(values: object) -> Tensor:
            return torch.as_tensor(np.asarray(values), device=device)

        self.n_blocks = layout.levels(blocking.facet)
        self.block_width = sum(blocking.inner.values())
        self.border_width = sum(blocking.border.values())

        # For each term, the column of each cell's effect: within its block, among all blocks, or in the border.
        in_block = _columns(layout, blocking.inner, blocking.facet)
        block_starts = layout.within(layout.cell, blocking.facet) * self.block_width
        in_blocks = [block_starts + columns for columns in in_block]
        in_border = _columns(layout, blocking.border, MEAN)
        self.inner_columns = tensor(in_blocks)
        self.border_columns = tensor(in_border)

        # For each pair of terms, the entry of the flattened matrix that each cell adds to. Of the two symmetric
        # matrices, only the upper triangle is filled.
        inner_pairs = combinations_with_replacement(range(len(in_block)), 2)
        border_pairs = combinations_with_replacement(in_border, 2)
        cross_pairs = product(in_blocks, in_border)
        self._inner_entries = tensor([in_blocks[a] * self.block_width + in_block[b] for a, b in inner_pairs])
        self._cross_entries = tensor([row * self.border_width + column for row, column in cross_pairs])
        self._border_entries = tensor([row * self.border_width + column for row, column in border_pairs])

        # The term of each column, as a place in the list of the effects followed by the mean.
        places = {term: place for place, term in enumerate([*layout.effects, MEAN])}
        widths = blocking.inner | blocking.border
        self._column_terms = tensor(np.repeat([places[term] for term in widths], list(widths.values())))
        self._folded_term = None if layout.cell in widths else places.get(layout.cell)

        # The mean is the border's first column.
        self._mean_scale = 1.0 if fits_mean else 0.0
        self.border_prior = torch.ones(self.border_width, dtype=torch.float64, device=device)
        if fits_mean:
            self.border_prior[0] = 0

    def factored(self, deviations: Tensor, weights: Tensor) -> "Factored":
        """`deviations` has the SD of each of the layout's effects, and `weights` each cell's precision."""
        folded_variance = deviations.new_zeros(()) if self._folded_term is None else deviations[self._folded_term] ** 2
        damping = 1 / (1 + folded_variance * weights)
        damped = weights * damping
        scales = torch.cat([deviations, deviations.new_full((1,), self._mean_scale)])[self._column_terms]
        inner_scales = scales[: self.block_width]
        border_scales = scales[self.block_width :]

        # Each name goes from a part of the matrix to that part of its factor, which frees the former.
        inner = _symmetric(_summed(damped, self._inner_entries, self.n_blocks, self.block_width, self.block_width))
        inner = inner * inner_scales.outer(inner_scales)
        inner = torch.linalg.cholesky(inner + torch.diag(torch.ones_like(inner_scales)))

        cross = _summed(damped, self._cross_entries, self.n_blocks, self.block_width, self.border_width)
        cross = cross * inner_scales.outer(border_scales)
        cross = torch.linalg.solve_triangular(inner, cross, upper=False).reshape(-1, self.border_width)

        border = _symmetric(_summed(damped, self._border_entries, self.border_width, self.border_width))
        border = border * border_scales.outer(border_scales) + torch.diag(self.border_prior)
        border = torch.linalg.cholesky(border - cross.T @ cross)

        log_diagonal = inner.diagonal(dim1=1, dim2=2).log().sum() + border.diagonal().log().sum()
        return Factored(
            equations=self,
            inner=inner,
            cross=cross,
            border=border,
            inner_scales=inner_scales,
            border_scales=border_scales,
            weights=weights,
            folded_variance=folded_variance,
            log_determinant=2 * log_diagonal - damping.log().sum(),
        )


@dataclass(frozen=True)
class Solution:
    # (cells, targets): the sum of each cell's effects.
    fitted: Tensor
    # (targets,): u'·u, over the effects that have a prior.
    effect_squares: Tensor


@dataclass(frozen=True)
class Factored:
    """The Cholesky factor of the equations, at one set of variances and precisions."""

    equations: Equations
    # L: (blocks, block width, block width).
    inner: Tensor
    # C: (blocks × block width, border width).
    cross: Tensor
    # B: (border width, border width).
    border: Tensor
    inner_scales: Tensor
    border_scales: Tensor
    weights: Tensor
    folded_variance: Tensor
    # Of the whole matrix, as if the folded term had its columns.
    log_determinant: Tensor

    def solve(self, weighted_targets: Tensor) -> Solution:
        """`weighted_targets` is W·y, with the shape (cells, targets)."""
        equations = self.equations
        n_targets = weighted_targets.shape[1]
        damping = 1 / (1 + self.folded_variance * self.weights[:, None])
        inner_effects, border_effects = self._effects(weighted_targets * damping)

        fitted = (inner_effects * self.inner_scales[:, None]).reshape(-1, n_targets)[equations.inner_columns].sum(0)
        fitted = fitted + (border_effects * self.border_scales[:, None])[equations.border_columns].sum(0)
        squares = inner_effects.square().sum((0, 1)) + equations.border_prior @ border_effects.square()

        # A cell's folded effect takes its share of what the others leave unexplained.
        unexplained = (weighted_targets - self.weights[:, None] * fitted) * damping
        return Solution(
            fitted=fitted + self.folded_variance * unexplained,
            effect_squares=squares + self.folded_variance * unexplained.square().sum(0),
        )

    def _effects(self, damped_targets: Tensor) -> tuple[Tensor, Tensor]:
        """u, by forward and back substitution: (blocks, block width, targets) and (border width, targets)."""
        equations = self.equations
        n_targets = damped_targets.shape[1]
        by_block = (equations.n_blocks, equations.block_width, n_targets)

        def totals(columns: Tensor, width: int) -> Tensor:
            repeated = damped_targets.repeat(len(columns), 1)
            return damped_targets.new_zeros(width, n_targets).index_add(0, columns.ravel(), repeated)

        inner = totals(equations.inner_columns, equations.n_blocks * equations.block_width).view(by_block)
        inner = inner * self.inner_scales[:, None]
        inner = torch.linalg.solve_triangular(self.inner, inner, upper=False).reshape(-1, n_targets)

        border = totals(equations.border_columns, equations.border_width) * self.border_scales[:, None]
        border = torch.cholesky_solve(border - self.cross.T @ inner, self.border)

        inner = (inner - self.cross @ border).view(by_block)
        inner = torch.linalg.solve_triangular(self.inner.mT, inner, upper=True)
        return inner, border


def _columns(layout: Layout, widths: dict[Term, int], block: Term) -> list[np.ndarray]:
    """For each term, each cell's column, when the terms lie side by side within each level of `block`."""
    columns = []
    start = 0
    for term, width in widths.items():
        columns.append(start + _place_in_block(layout, term, block))
        start += width
    return columns


def _place_in_block(layout: Layout, term: Term, block: Term) -> np.ndarray:
    """For each cell, its level of `term`, counted from 0 within its block."""
    blocks = layout.within(term, block)
    order = np.argsort(blocks, kind="stable")
    block_starts = np.searchsorted(blocks[order], blocks[order])
    places = np.empty(len(blocks), dtype=np.int64)
    places[order] = np.arange(len(blocks)) - block_starts
    return places[layout.within(layout.cell, term)]


def _summed(weights: Tensor, entries: Tensor, *shape: int) -> Tensor:
    """A matrix to which each cell adds its weight at each of its `entries`, which is (pairs of terms, cells)."""
    return weights.new_zeros(math.prod(shape)).index_add(0, entries.ravel(), weights.repeat(len(entries))).view(shape)


def _symmetric(upper: Tensor) -> Tensor:
    return upper + upper.triu(1).mT
