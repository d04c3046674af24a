"""Which models can be compared at all: those joined by a chain of shared items, or of battles."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses

_MOST_PARTS_SHOWN = 4
# With this many items of each part met by all, a model's place in another part is about as sure as in its own.
LINKING_ITEMS = 20


def components(responses: Responses) -> tuple[np.ndarray, np.ndarray]:
    """Each model's and each item's part, numbered from 1 by their count of models. The unobserved join part 1."""
    n_models, n_items = responses.shape
    margins = responses.margins
    model_has_data = margins.model_counts > 0
    item_has_data = margins.item_counts > 0
    parts = np.ones(n_models + n_items, dtype=np.int64)
    # Either of these joins everything, and spares a large matrix the listing of its cells.
    a_model_met_all = margins.model_counts.max() == item_has_data.sum()
    an_item_met_all = margins.item_counts.max() == model_has_data.sum()
    if not (a_model_met_all or an_item_met_all):
        count, labels = connected_components(_graph_of_cells(responses), directed=False)
        sizes = np.bincount(labels[:n_models], model_has_data, count)
        has_data = np.concatenate([model_has_data, item_has_data])
        parts[has_data] = places_by_size(sizes)[labels[has_data]]
    return parts[:n_models], parts[n_models:]


def _graph_of_cells(responses: Responses) -> csr_array:
    """The nodes are the models and then the items, and each cell is an edge from its model to its item."""
    n_models, n_items = responses.shape
    n_nodes = n_models + n_items
    targets = n_models + responses.cells.columns
    # The cells are already in the order of their models, so the graph needs no sorting.
    edges_by_node = np.concatenate([responses.margins.model_counts, np.zeros(n_items)]).astype(np.int64)
    starts = np.concatenate([[0], np.cumsum(edges_by_node)])
    return csr_array((np.ones(len(targets)), targets, starts), shape=(n_nodes, n_nodes))


def linked_groups(n_models: int, sources: np.ndarray, targets: np.ndarray, both_ways: bool = False) -> np.ndarray:
    """Each model's group, from 0, given links between models. With `both_ways`, chains must lead there and back."""
    graph = csr_array((np.ones(len(sources)), (sources, targets)), shape=(n_models, n_models))
    return connected_components(graph, directed=both_ways, connection="strong")[1]


def parts_by_sharing(members: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Each member's part, numbered from 1 by size. A row says that a member, such as a model, met a shared thing.

    Both arrays are (rows,) of codes from 0. Linking each of a thing's members to any one of them joins them all.
    """
    hubs = np.zeros(shared.max() + 1, dtype=np.int64)
    hubs[shared] = members
    groups = linked_groups(members.max() + 1, members, hubs[shared])
    return places_by_size(np.bincount(groups))[groups]


def places_by_size(sizes: np.ndarray) -> np.ndarray:
    """1 for the largest, 2 for the next. Of two equals, the earlier comes first."""
    return np.argsort(np.argsort(-sizes, kind="stable")) + 1


def require_connected(responses: Responses) -> None:
    parts, _ = components(responses)
    if parts.max() > 1:
        raise InsufficientData(describe_parts(responses.models, parts))


def describe_parts(names: np.ndarray, parts: np.ndarray) -> str:
    """Who is apart, and the overlap that would join them."""
    return (
        f"The models fall into {parts.max()} parts that share no items and cannot be compared: "
        f"{list_parts(names, parts)}. To join them, run every model on {LINKING_ITEMS} items of each other part, or a "
        "few models on all the items."
    )


def list_parts(names: np.ndarray, parts: np.ndarray) -> str:
    """Such as "part 1 has 12, such as 'a'; part 2 has 3, such as 'x'"."""
    shown = []
    for part in np.unique(parts)[:_MOST_PARTS_SHOWN]:
        members = names[parts == part]
        shown.append(f"part {part} has {len(members)}, such as {members[0]!r}")
    return "; ".join(shown)
