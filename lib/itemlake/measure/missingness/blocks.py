"""Blocks of items that are skipped together, such as subtasks, and the error of guessing a block from the others.

A model leans towards some blocks and away from others. That moves all of a block's cells at once, so it does not
average out among them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import sparray

from itemlake.measure.core.labels import subtasks_of
from itemlake.measure.core.significance import summing

# Two items were missed by the same models if their gaps correlate this well, which allows for a few stray gaps.
_SAME_GAPS = 0.8
_MOST_PATTERNS_TRIED = 100
# A model that would by luck have met more of a block's items than this, and met none, did not miss it by luck.
_MOST_MISSED_BY_LUCK = 3


@dataclass(frozen=True)
class Blocks:
    # (items,): from 0.
    codes: np.ndarray

    @classmethod
    def of(cls, missing: np.ndarray, items: pd.DataFrame) -> "Blocks":
        """The subtasks where they are named, and otherwise the sets of items that the same models missed."""
        subtasks = subtasks_of(items)
        labels = _by_gaps(missing) if subtasks is None else subtasks
        return cls(pd.factorize(labels)[0])

    @cached_property
    def _membership(self) -> sparray:
        """(items, blocks)."""
        return summing(self.codes, self.codes.max() + 1).T.astype(np.float64)

    def totals(self, cells: np.ndarray) -> np.ndarray:
        """From (models, items) to (models, blocks)."""
        return cells @ self._membership

    def skipped(self, missing: np.ndarray) -> np.ndarray:
        """The cells of the blocks that a model left out whole, unless it could have missed them by luck."""
        met = self.totals(~missing)
        sizes = np.bincount(self.codes)
        coverage_where_met = met.sum(1, keepdims=True) / ((met > 0) * sizes).sum(1, keepdims=True)
        met_by_luck = sizes * coverage_where_met
        return ((met == 0) & (met_by_luck > _MOST_MISSED_BY_LUCK))[:, self.codes]

    def exposure_to_leanings(self, missing: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        """The variance of each model's mean, if that of a leaning were 1.

        Its leanings move the `guessed` cells, and the ability behind those guesses.
        """
        met = self.totals(~missing)
        shares_met = met / met.sum(1, keepdims=True)
        n_guessed = self.totals(guessed)
        exposure = n_guessed - shares_met * n_guessed.sum(1, keepdims=True)
        return (exposure**2).sum(1) / len(self.codes) ** 2

    def variance_of_a_leaning(self, residuals: np.ndarray) -> float:
        """From the products of two different held-out residuals of one model and block."""
        met = self.totals(~np.isnan(residuals))
        filled = np.nan_to_num(residuals)
        centred = filled - ~np.isnan(residuals) * filled.sum(1, keepdims=True) / met.sum(1, keepdims=True)
        shares = met / met.sum(1, keepdims=True)
        noise = self.totals(centred**2) * (1 - shares)
        excess = (self.totals(centred) ** 2 - noise) / np.maximum(met, 1)
        # The model's ability absorbs a part of each leaning, and all of it where there is one block.
        unabsorbed = 1 - 2 * shares + (shares**2).sum(1, keepdims=True)
        expected = (np.maximum(met - 1, 0) * unabsorbed).sum()
        return max(0.0, float(excess[met > 1].sum() / expected)) if expected > 1e-9 else 0.0


def _by_gaps(missing: np.ndarray) -> np.ndarray:
    """A label for each item. The commonest patterns of gaps found the blocks, and items like none of them share -1."""
    packed = np.packbits(missing, axis=0)
    _, examples, counts = np.unique(packed, axis=1, return_index=True, return_counts=True)
    founders = examples[np.argsort(-counts, kind="stable")][:_MOST_PATTERNS_TRIED]
    centred = (missing - missing.mean(0)).astype(np.float32)
    directions = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-9)
    labels = np.full(missing.shape[1], -1)
    for label, correlations in enumerate(directions[:, founders].T @ directions):
        members = (correlations >= _SAME_GAPS) & (labels < 0)
        if labels[founders[label]] < 0 and members.sum() > _MOST_MISSED_BY_LUCK:
            labels[members] = label
    return labels
