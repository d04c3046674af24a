"""The scores' covariance where a design is complete but for a few gaps, as when a judge now and then gives no rating.

Take a facet that is crossed with all the others, such as item, with n levels. Without gaps, each level has a score in
the same places, one for each combination of the other facets that is in use. Then

    V = I ⊗ A + J ⊗ B,    V⁻¹ = I ⊗ A⁻¹ + J ⊗ ((A + n·B)⁻¹ − A⁻¹) / n,

where A is the covariance of the places from the terms that involve the facet, B is that from the other terms, and J
is all ones. A gap is filled with any score and given a fixed effect of its own, which leaves the restricted likelihood
exactly that of the scores that exist. So no matrix is larger than the places, or than the gaps.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.tidy import representatives
from itemlake.measure.reliability.layout import Layout

# Of places, and of gaps. The cost grows with the cube of each.
_LARGEST_MATRIX = 1000


@dataclass(frozen=True)
class Slices:
    """A design as the levels of one facet by the places within a level."""

    facet: str
    # (scores,) each.
    levels: np.ndarray
    places: np.ndarray

    @classmethod
    def smallest(cls, layout: Layout) -> "Slices | None":
        """None if no facet gives matrices that are small enough."""
        if layout.levels(layout.cell) < layout.size:
            return None
        in_nesting = set().union(*(parents | {name} for name, parents in layout.parents.items() if parents))
        candidates = [cls._by(layout, facet) for facet in layout.codes if facet not in in_nesting]
        return min(
            filter(lambda each: each.size <= _LARGEST_MATRIX, candidates), key=lambda each: each.size, default=None
        )

    @classmethod
    def _by(cls, layout: Layout, facet: str) -> "Slices":
        return cls(facet, layout.groups(layout.of(facet)), layout.groups(layout.cell - {facet}))

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.levels.max()) + 1, int(self.places.max()) + 1

    @property
    def size(self) -> int:
        n_levels, n_places = self.shape
        return max(n_places, n_levels * n_places - len(self.places))


class NearlyBalanced:
    def __init__(self, layout: Layout, slices: Slices, device: torch.device) -> None:
        self._shape = slices.shape
        is_gap = np.ones(self._shape, dtype=bool)
        is_gap[slices.levels, slices.places] = False
        self._positions = torch.as_tensor(slices.levels * self._shape[1] + slices.places, device=device)
        self._gap_levels, self._gap_places = (torch.as_tensor(index, device=device) for index in np.nonzero(is_gap))

        # For each term, (places, places): whether two places share their level of it, the facet aside.
        rows = representatives(slices.places)
        codes = [layout.groups(term - {slices.facet})[rows] for term in layout.identified]
        self._patterns = torch.as_tensor(np.stack([code[:, None] == code for code in codes]), device=device).double()
        involved = [slices.facet in term for term in layout.identified]
        self._involves_facet = torch.tensor(involved, device=device).double()

    def at(self, variances: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """log |V| + log (1'·V⁻¹·1), and what multiplies (scores, columns) by P, both as `reml` defines them."""
        n_levels, n_places = self._shape
        own = variances * self._involves_facet
        within, log_within = _inverted(torch.tensordot(own, self._patterns, 1))
        of_means, log_of_means = _inverted(torch.tensordot(own + n_levels * (variances - own), self._patterns, 1))
        shared = (of_means - within) / n_levels
        fixed, log_fixed = _inverted(self._information_on_fixed_effects(within, shared, of_means))

        def times_inverse(filled: Tensor) -> Tensor:
            """Both are (columns, levels, places)."""
            return filled @ within + filled.sum(1, keepdim=True) @ shared

        def times_p(columns: Tensor) -> Tensor:
            filled = columns.new_zeros(columns.shape[1], n_levels * n_places)
            filled[:, self._positions] = columns.T
            filled = filled.view(-1, n_levels, n_places)
            weighted = times_inverse(filled)
            totals = torch.cat([weighted.sum((1, 2))[:, None], weighted[:, self._gap_levels, self._gap_places]], dim=1)
            effects = totals @ fixed
            filled -= effects[:, :1, None]
            filled[:, self._gap_levels, self._gap_places] -= effects[:, 1:]
            return times_inverse(filled).flatten(1)[:, self._positions].T

        return (n_levels - 1) * log_within + log_of_means + log_fixed, times_p

    def _information_on_fixed_effects(self, within: Tensor, shared: Tensor, of_means: Tensor) -> Tensor:
        """X'·V⁻¹·X, where X has a column for the mean and then one for each gap."""
        places = self._gap_places
        same_level = self._gap_levels[:, None] == self._gap_levels
        between_gaps = within[places][:, places] * same_level + shared[places][:, places]
        with_mean = of_means.sum(1)[places]
        first_row = torch.cat([self._shape[0] * of_means.sum()[None], with_mean])
        return torch.cat([first_row[None], torch.cat([with_mean[:, None], between_gaps], dim=1)])


def _inverted(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """With the log of its determinant."""
    root = torch.linalg.cholesky(matrix)
    return torch.cholesky_inverse(root), 2 * root.diagonal().log().sum()
