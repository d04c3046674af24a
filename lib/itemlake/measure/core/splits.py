"""Dividing data, so that what is fitted on one part can be judged on another.

A fold is a number from 0, and a split gives a fold to each model, item or cell. A single held-out part is fold 0.
"""

import numpy as np

Shape = int | tuple[int, ...]


def folds_of_units(count: int, folds: int, random: np.random.Generator) -> np.ndarray:
    """Deals `count` units into folds whose sizes differ by one at most. The shape is (count,)."""
    return random.permutation(count) % folds


def folds_of_clusters(clusters: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """Deals whole clusters, such as lineages, so that none is on both sides. `clusters` holds codes from 0."""
    return folds_of_units(int(clusters.max()) + 1, folds, random)[clusters]


def folds_of_cells(shape: Shape, folds: int, random: np.random.Generator) -> np.ndarray:
    """Draws each cell's fold on its own. That takes a byte a cell, where dealing would take eight and a shuffle."""
    return random.integers(folds, size=shape, dtype=np.int8)


def share_of_strata(strata: np.ndarray, clusters: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """A mask of about `share` of each stratum, in whole clusters. A cluster lies in its first member's stratum."""
    _, first_members, codes, sizes = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
    cluster_strata = strata[first_members]
    chosen = np.zeros(len(sizes), dtype=bool)
    for stratum in np.unique(cluster_strata):
        order = random.permutation(np.flatnonzero(cluster_strata == stratum))
        midpoints = np.cumsum(sizes[order]) - sizes[order] / 2
        chosen[order] = midpoints <= share * sizes[order].sum()
    return chosen[codes]
