"""Choosing how to cut the mixed-model equations into blocks.

Take one facet, such as item. The effects of the terms that involve it (item, model:item, item:judge) meet only those
of the same item, so they fall into an independent block for each item. The effects of the other terms (the mean, model,
judge, model:judge) meet every block, and form a dense border. The facet that costs least is chosen.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.reliability.layout import MEAN, Layout, Term

# In a blocking's size, this many operations of a factorisation count as one number held.
_OPERATIONS_A_NUMBER = 1000


@dataclass(frozen=True)
class Blocking:
    facet: Term
    # Each term's count of columns: in the widest block for an inner term, and in all for a term of the border.
    inner: dict[Term, int]
    border: dict[Term, int]
    # The cost of a solution: the numbers held at once, with an allowance for the arithmetic.
    size: float

    @classmethod
    def cheapest(cls, layout: Layout) -> "Blocking":
        # An effect for each cell is cheaper folded into the cells' weights, unless there is no other.
        terms = [term for term in layout.effects if term != layout.cell] or [layout.cell]
        facets = [layout.of(name) for name in layout.codes if any(name in term for term in terms)]
        return min((cls._by(layout, facet, terms) for facet in facets), key=lambda blocking: blocking.size)

    @classmethod
    def _by(cls, layout: Layout, facet: Term, terms: list[Term]) -> "Blocking":
        inner = {term: int(np.bincount(layout.within(term, facet)).max()) for term in terms if facet <= term}
        border = {term: layout.levels(term) for term in (MEAN, *terms) if term not in inner}
        block_width = sum(inner.values())
        border_width = sum(border.values())
        width = block_width + border_width
        matrix_entries = layout.levels(facet) * block_width * width + border_width**2
        # Each cell has an index into the matrices for each pair of terms, the mean among them.
        indices = layout.levels(layout.cell) * (len(terms) + 1) * (len(terms) + 2) / 2
        return cls(facet, inner, border, matrix_entries * (1 + width / _OPERATIONS_A_NUMBER) + indices)
