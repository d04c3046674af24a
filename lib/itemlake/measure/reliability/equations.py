"""The mixed-model equations, solved by blocks.

The terms that involve one facet fall into an independent block for each of its levels, and the other terms form a
dense border. Effects are in units of their own standard deviation, so that a variance of zero does no harm.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.reliability.layout import MEAN, Layout, Term


@dataclass(frozen=True)
class Blocking:
    facet: Term
    inner: list[Term]
    border: list[Term]
    # For each term, the inner ones first: its count of columns.
    widths: list[int]
    # The numbers held at once, with a factorisation's arithmetic counted at a thousand operations to one.
    size: float

    @classmethod
    def cheapest(cls, layout: Layout) -> "Blocking":
        # An effect for each cell is cheaper folded into the cells' weights.
        terms = [term for term in layout.identified[:-1] if term != layout.cell] or [layout.cell]
        facets = [layout.of(name) for name in layout.codes if any(name in term for term in terms)]
        return min((cls._by(layout, facet, terms) for facet in facets), key=lambda blocking: blocking.size)

    @classmethod
    def _by(cls, layout: Layout, facet: Term, terms: list[Term]) -> "Blocking":
        inner, border = [one for one in terms if facet <= one], [MEAN, *(one for one in terms if not facet <= one)]
        widths = [int(np.bincount(layout.within(one, facet)).max()) for one in inner]
        shared = [layout.levels(one) for one in border]
        own, edge = sum(widths), sum(shared)
        matrices = layout.levels(facet) * own * (own + edge) + edge**2
        entries = layout.levels(layout.cell) * (len(terms) + 1) * (len(terms) + 2) / 2
        return cls(facet, inner, border, widths + shared, matrices * (1 + (own + edge) / 1000) + entries)


class Equations:
    def __init__(self, layout: Layout, blocking: Blocking, device: torch.device, fits_mean: bool) -> None:
        def tensor(values: object) -> Tensor:
            return torch.as_tensor(np.asarray(values), device=device)

        cell, terms, count = layout.cell, blocking.inner + blocking.border, len(blocking.inner)
        self.blocks, self.own = layout.levels(blocking.facet), sum(blocking.widths[:count])
        self.edge, block = sum(blocking.widths[count:]), layout.within(cell, blocking.facet)
        starts = np.cumsum([0, *blocking.widths])
        columns = [
            starts[at] + _place(layout, term, blocking.facet if at < count else MEAN) for at, term in enumerate(terms)
        ]
        local, shared = columns[:count], [one - self.own for one in columns[count:]]
        rows = [block * self.own + one for one in local]
        self._inner = tensor([rows[a] * self.own + local[b] for a, b in combinations_with_replacement(range(count), 2)])
        self._cross = tensor([one * self.edge + other for one, other in product(rows, shared)])
        self._border = tensor([one * self.edge + other for one, other in combinations_with_replacement(shared, 2)])
        self._rows, self._shared = tensor(rows), tensor(shared)
        # The mean's scale follows the terms' in the list that `factored` makes.
        known = {term: at for at, term in enumerate(layout.identified[:-1])}
        self._scale_of = tensor(np.repeat([known.get(term, len(known)) for term in terms], blocking.widths))
        self._folded, self._fits_mean = None if cell in terms else known.get(cell), fits_mean
        self._prior = torch.ones(self.edge, dtype=torch.float64, device=device)
        self._prior[0] = not fits_mean

    def factored(self, deviations: Tensor, weights: Tensor) -> "Factored":
        """`deviations` has the identified terms less the residual. `weights` has each cell's precision."""
        folded = deviations.new_zeros(()) if self._folded is None else deviations[self._folded] ** 2
        damping = 1 / (1 + folded * weights)
        scales = torch.cat([deviations, deviations.new_full((1,), self._fits_mean)])[self._scale_of]
        own, edge = scales[: self.own], scales[self.own :]

        def summed(index: Tensor, *shape: int) -> Tensor:
            each = (weights * damping).repeat(len(index))
            return weights.new_zeros(int(np.prod(shape))).index_add(0, index.ravel(), each).view(shape)

        def symmetric(upper: Tensor) -> Tensor:
            return upper + upper.triu(1).mT

        inner = symmetric(summed(self._inner, self.blocks, self.own, self.own)) * own.outer(own)
        inner = torch.linalg.cholesky(inner + torch.diag(torch.ones_like(own)))
        cross = summed(self._cross, self.blocks, self.own, self.edge) * own.outer(edge)
        cross = torch.linalg.solve_triangular(inner, cross, upper=False).reshape(-1, self.edge)
        border = symmetric(summed(self._border, self.edge, self.edge)) * edge.outer(edge) + torch.diag(self._prior)
        border = torch.linalg.cholesky(border - cross.T @ cross)
        halves = inner.diagonal(dim1=1, dim2=2).log().sum() + border.diagonal().log().sum()
        return Factored(self, inner, cross, border, own, edge, weights, folded, 2 * halves - damping.log().sum())

    def solve(self, at: "Factored", pulls: Tensor) -> tuple[Tensor, Tensor]:
        """From columns of each cell's precision times its target: the fitted cells, and the effects' squares."""
        damping, count = 1 / (1 + at.folded * at.weights[:, None]), pulls.shape[1]

        def summed(index: Tensor, size: int) -> Tensor:
            return pulls.new_zeros(size, count).index_add(0, index.ravel(), (pulls * damping).repeat(len(index), 1))

        own = summed(self._rows, self.blocks * self.own).view(self.blocks, self.own, count) * at.own[:, None]
        own = torch.linalg.solve_triangular(at.inner, own, upper=False).reshape(-1, count)
        edge = torch.cholesky_solve(summed(self._shared, self.edge) * at.edge[:, None] - at.cross.T @ own, at.border)
        own = (own - at.cross @ edge).view(self.blocks, self.own, count)
        own = torch.linalg.solve_triangular(at.inner.mT, own, upper=True)
        fitted = (own * at.own[:, None]).reshape(-1, count)[self._rows].sum(0)
        fitted = fitted + (edge * at.edge[:, None])[self._shared].sum(0)
        left = (pulls - at.weights[:, None] * fitted) * damping
        squares = own.square().sum((0, 1)) + self._prior @ edge.square() + at.folded * left.square().sum(0)
        return fitted + at.folded * left, squares


@dataclass(frozen=True)
class Factored:
    equations: Equations
    inner: Tensor
    cross: Tensor
    border: Tensor
    own: Tensor
    edge: Tensor
    weights: Tensor
    folded: Tensor
    log_determinant: Tensor

    def solve(self, pulls: Tensor) -> tuple[Tensor, Tensor]:
        return self.equations.solve(self, pulls)


def _place(layout: Layout, term: Term, block: Term) -> np.ndarray:
    """For each cell, its level of `term`, counted from 0 within its block."""
    blocks = layout.within(term, block)
    order = np.argsort(blocks, kind="stable")
    places = np.empty(len(blocks), dtype=np.int64)
    places[order] = np.arange(len(blocks)) - np.searchsorted(blocks[order], blocks[order])
    return places[layout.within(layout.cell, term)]
