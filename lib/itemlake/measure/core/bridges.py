"""Designs that are connected, but barely: two sets of items that few models met both of.

Whatever sets such items apart could as well be a difference between the models that met them. The sets are looked for
where the design is weakest, by the second singular vector of who met what.
"""

import numpy as np

from itemlake.errors import InsufficientData
from itemlake.measure.core.connectivity import LINKING_ITEMS, require_connected
from itemlake.measure.core.responses import Responses

# A model is a bridge if it met this many items of each set, or a third of its own items if that is fewer.
_LEAST_ITEMS_EACH = 5
# There must be this many bridges, or half of the models if that is fewer.
_LEAST_BRIDGES = 10
# A smaller set is a few items that were seldom run, and not a part of the design.
_LEAST_SHARE_OF_ITEMS = 0.1
_POWER_STEPS = 50


def require_bridged(responses: Responses, question: str) -> None:
    """`question` is what the caller would answer, such as "whether they measure the same"."""
    require_connected(responses)
    if responses.is_complete:
        return
    has_scores = responses.margins.model_counts > 0
    is_met = responses.margins.item_counts > 0
    seen = (~np.isnan(responses.matrix()))[has_scores][:, is_met].astype(np.float32)
    in_first = _weakest_cut(seen)
    if min(in_first.mean(), 1 - in_first.mean()) < _LEAST_SHARE_OF_ITEMS:
        return
    on_thinner_side = np.minimum(seen @ in_first, seen @ ~in_first)
    n_bridges = (on_thinner_side >= np.minimum(_LEAST_ITEMS_EACH, seen.sum(axis=1) / 3)).sum()
    needed = min(_LEAST_BRIDGES, len(seen) // 2)
    if n_bridges < needed:
        items = responses.items[is_met]
        raise InsufficientData(
            f"The items fall into two sets that different models met: {in_first.sum():,} such as "
            f"{items[in_first][0]!r}, and {(~in_first).sum():,} such as {items[~in_first][0]!r}. So the data cannot "
            f"show {question}. Run {needed} models on {LINKING_ITEMS} items of each set; "
            f"{n_bridges} met enough of both."
        )


def _weakest_cut(seen: np.ndarray) -> np.ndarray:
    """A mask of the items on one side. Averaging over models and items in turn evens out all else first."""
    model_counts = seen.sum(axis=1)
    item_counts = seen.sum(axis=0)
    places = np.random.default_rng(0).standard_normal(len(item_counts), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        places = (seen @ places / model_counts) @ seen / item_counts
        places -= np.average(places, weights=item_counts)
        places /= np.abs(places).max() or 1
    return places > 0
