"""Refusing a design in which the objects cannot be told from what they met.

If two sets of models share no item, a gap between them may be one between their items, and no estimator can say which.
The same goes for judges, conditions and any other facet. Only the user can know that each model's items were drawn at
random from one pool, which makes their difficulty mere noise. Stating the nesting says so.
"""

from collections.abc import Iterator

import numpy as np

from itemlake.errors import InsufficientData
from itemlake.measure.core.connectivity import LINKING_ITEMS, list_parts, parts_by_sharing
from itemlake.measure.reliability.layout import Layout, Term


def shared_facets(layout: Layout) -> list[str]:
    """The facets through whose levels the objects are compared, and which must therefore join them."""
    return [name for name in layout.codes if name in layout.cell and not _is_excused(layout, name)]


def _is_excused(layout: Layout, facet: str) -> bool:
    # Trials are repeats of one setup, and so is a label that belongs to one answer alone.
    is_repeat = facet == "trial" or layout.object | {"item"} <= layout.parents[facet]
    return facet == layout.target or is_repeat or bool(layout.of(facet) & set(stated_apart(layout)))


def stated_apart(layout: Layout) -> Iterator[str]:
    """The facets that the user says are nested in the target, or the target in them."""
    for name, outer in layout.stated.items():
        if layout.target in outer or name in layout.stated[layout.target]:
            yield name


def require_overlap(layout: Layout, names: np.ndarray) -> None:
    """`names` is (objects,)."""
    for facet in shared_facets(layout):
        parts = parts_of_objects(layout, layout.of(facet))
        if parts.max() > 1:
            raise InsufficientData(_refusal(layout, facet, names, parts))


def parts_of_objects(layout: Layout, term: Term) -> np.ndarray:
    """(objects,), from 1. Those of one part are joined by a chain of shared levels of the term."""
    both = term | layout.object
    return parts_by_sharing(layout.within(both, layout.object), layout.within(both, term))


def _refusal(layout: Layout, facet: str, names: np.ndarray, parts: np.ndarray) -> str:
    target = layout.target
    overlap = f"{LINKING_ITEMS} items of each part" if facet == "item" else f"one {facet} in common"
    if facet in layout.object:
        exception = f"If the {facet} is part of what a {target} is, set nested to {{{target!r}: {facet!r}}}."
    else:
        exception = f"If each one's {facet}s were drawn at random, set nested to {{{facet!r}: {target!r}}}."
    return (
        f"The {target}s fall into {parts.max()} parts that share no {facet}s, so a gap between them may be one between "
        f"their {facet}s: {list_parts(names, parts)}. To join them, give every {target} {overlap}. {exception}"
    )
