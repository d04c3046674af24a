"""The folds that every predictor meets. There are three holdouts, which answer three questions.

- "cells": can it fill the gaps in the matrix?
- "models": can it predict a model from a few responses?
- "items": can it predict an item that nobody has run?
"""

from collections.abc import Iterator

import numpy as np

from itemlake.measure.core.splits import few_of_each_row, folds_of_cells, folds_of_clusters

FOLDS = 5
# How many responses a held-out model shows, or half of them if that is fewer.
REVEALED = 20
# Further folds are left out once this many cells, and this many of the units held out, have been scored.
_ENOUGH_CELLS = 40_000
_ENOUGH_UNITS = {"cells": 0, "models": 10, "items": 200}


def hidden_cells(holdout: str, seen: np.ndarray, clusters: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """For each fold, a mask of the cells to hide. It and `seen` are (models, items).

    `clusters` keeps lineages of models, or paraphrases of items, in one fold.
    """
    random = np.random.default_rng(seed)
    folds = _folds(holdout, seen.shape, clusters, random)
    may_hide = seen
    if holdout == "models":
        may_hide = seen & ~few_of_each_row(seen, REVEALED, random)

    n_cells = 0
    n_units = 0
    for fold in range(FOLDS):
        in_fold = folds == fold
        hidden = may_hide & in_fold
        leaves_nothing = in_fold.all()
        if leaves_nothing or not hidden.any():
            continue
        yield hidden
        n_cells += int(hidden.sum())
        n_units += int(in_fold.sum())
        if n_cells >= _ENOUGH_CELLS and n_units >= _ENOUGH_UNITS[holdout]:
            return


def _folds(holdout: str, shape: tuple[int, ...], clusters: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The fold of each cell, model or item, shaped to broadcast over the cells."""
    if holdout == "cells":
        return folds_of_cells(shape, FOLDS, random)
    folds = folds_of_clusters(clusters, FOLDS, random)
    return folds[:, None] if holdout == "models" else folds[None, :]
