"""Dividing data, so that what is fitted on one part can be judged on another.

A split gives each model, item or cell a fold, numbered from 0, or marks one held-out part with a mask.
"""

import numpy as np

Shape = int | tuple[int, ...]


def folds_of_units(count: int, folds: int, random: np.random.Generator) -> np.ndarray:
    """Deals `count` units into folds whose sizes differ by one at most. The shape is (count,)."""
    return random.permutation(count) % folds


def folds_of_clusters(clusters: np.ndarray, folds: int, random: np.random.Generator) -> np.ndarray:
    """Deals whole clusters, such as lineages, so that none is on both sides. `clusters` holds codes from 0."""
    return folds_of_units(int(clusters.max()) + 1, folds, random)[clusters]


def folds_by_rank(values: np.ndarray, clusters: np.ndarray, folds: int) -> np.ndarray:
    """Deals whole clusters in the order of their mean values, so that every fold spans the range. Nothing is drawn."""
    _, codes = np.unique(clusters, return_inverse=True)
    means = np.bincount(codes, values) / np.bincount(codes)
    return (means.argsort(kind="stable").argsort() % folds)[codes]


def folds_of_cells(shape: Shape, folds: int, random: np.random.Generator) -> np.ndarray:
    """Draws each cell's fold on its own. That takes a byte a cell, where dealing would take eight and a shuffle."""
    return random.integers(folds, size=shape, dtype=np.int8)


def folds_in_turn(seen: np.ndarray, folds: int) -> np.ndarray:
    """Deals each row's seen cells in turn, and likewise its others. Each row starts a fold later. Nothing is drawn."""
    places = np.where(seen, seen.cumsum(1, dtype=np.int32), (~seen).cumsum(1, dtype=np.int32))
    places += np.arange(len(seen), dtype=np.int32)[:, None]
    return (places % folds).astype(np.int8)


def share_of_cells(shape: Shape, share: float, random: np.random.Generator) -> np.ndarray:
    """A mask that holds each cell with this chance."""
    return random.random(shape) < share


def few_of_each_row(seen: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """A mask of `most` of the cells that `seen` marks in each row, or of half where that is fewer."""
    draws = np.where(seen, random.random(seen.shape), np.inf)
    places = draws.argsort(1).argsort(1)
    return places < np.minimum(most, seen.sum(1, keepdims=True) // 2)


def balanced_halves(groups: list[np.ndarray], clusters: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A mask of half of each group, in whole clusters, even those that span groups. `groups` holds masks.

    The largest go first, each to the half that has the smaller shares of the groups in which it lies.
    """
    _, codes = np.unique(clusters, return_inverse=True)
    # (clusters, groups): the share of the group that lies in the cluster.
    shares = np.column_stack([np.bincount(codes, members) / max(members.sum(), 1) for members in groups])
    tie_breaks = random.random(len(shares))
    chosen = np.zeros(len(shares), dtype=bool)
    leads = np.zeros(len(groups))
    for cluster in np.lexsort((tie_breaks, -shares.sum(axis=1))):
        chosen[cluster] = leads @ shares[cluster] < 0
        leads += shares[cluster] if chosen[cluster] else -shares[cluster]
    return chosen[codes] & np.any(groups, axis=0)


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
