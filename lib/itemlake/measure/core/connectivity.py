"""Which models can be compared at all: those joined by a chain of shared items."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses


def components(responses: Responses) -> tuple[np.ndarray, np.ndarray]:
    """Each model's and each item's part, numbered from 1 by their count of models. The unobserved join part 1."""
    margins, (models, items) = responses.margins, responses.shape
    has_data = np.concatenate([margins.model_counts, margins.item_counts]) > 0
    joins_all = (
        margins.model_counts.max() == has_data[models:].sum() or margins.item_counts.max() == has_data[:models].sum()
    )
    parts = np.ones(models + items, dtype=np.int64)
    if not joins_all:
        columns = responses.cells.columns
        starts = np.concatenate([[0], np.cumsum(margins.model_counts), np.full(items, len(columns))]).astype(np.int64)
        graph = csr_array((np.ones(len(columns)), columns + models, starts), shape=(models + items,) * 2)
        count, labels = connected_components(graph, directed=False)
        sizes = np.bincount(labels[:models], has_data[:models], count)
        parts[has_data] = 1 + np.argsort(np.argsort(-sizes, kind="stable"))[labels[has_data]]
    return parts[:models], parts[models:]


def require_connected(responses: Responses) -> None:
    if (parts := components(responses)[0]).max() > 1:
        raise InsufficientData(describe_parts(responses.models, parts))


def describe_parts(names: np.ndarray, parts: np.ndarray) -> str:
    shown = [
        f"part {part} has {(parts == part).sum()}, such as {names[parts == part][0]!r}" for part in np.unique(parts)[:4]
    ]
    return f"The models fall into {parts.max()} parts that share no items and cannot be compared: {'; '.join(shown)}."
