"""The count and the sum of each model's scores and of each item's."""

from typing import NamedTuple

import numpy as np

_BLOCK_CELLS = 2**19


class Margins(NamedTuple):
    model_counts: np.ndarray
    model_sums: np.ndarray
    item_counts: np.ndarray
    item_sums: np.ndarray


def blocks(array: np.ndarray) -> list[np.ndarray]:
    """Runs of rows that fit in cache, so that no temporary is as large as the matrix."""
    count = min(len(array), array.size // _BLOCK_CELLS)
    return np.array_split(array, max(1, count))


def margins_of_cells(rows: np.ndarray, columns: np.ndarray, scores: np.ndarray, shape: tuple[int, int]) -> Margins:
    n_models, n_items = shape
    return Margins(
        model_counts=np.bincount(rows, minlength=n_models),
        model_sums=np.bincount(rows, scores, n_models),
        item_counts=np.bincount(columns, minlength=n_items),
        item_sums=np.bincount(columns, scores, n_items),
    )


def margins_of_matrix(scores: np.ndarray) -> Margins:
    """`scores` is (models, items), from 0 to 1, with NaN for a gap."""
    n_items = scores.shape[1]
    model_counts = []
    model_sums = []
    item_counts = np.zeros(n_items)
    item_sums = np.zeros(n_items)
    for block in blocks(scores):
        sums = block.sum(axis=1)
        # A gap shows in its row's sum, which spares a complete block the search for gaps.
        if np.isnan(sums).any():
            seen = ~np.isnan(block)
            block = np.fmax(block, 0)
            sums = block.sum(axis=1)
            model_counts.append(seen.sum(axis=1))
            item_counts += seen.sum(axis=0)
        else:
            model_counts.append(np.full(len(block), n_items))
            item_counts += len(block)
        model_sums.append(sums)
        item_sums += block.sum(axis=0)
    return Margins(
        model_counts=np.concatenate(model_counts, dtype=np.float64),
        model_sums=np.concatenate(model_sums, dtype=np.float64),
        item_counts=item_counts,
        item_sums=item_sums,
    )
