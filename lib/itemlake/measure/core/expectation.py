"""The score to expect in each cell from its model's level and its item's ease alone, with no model to fit."""

import numpy as np
from scipy.special import expit, logit

_ROUNDS = 30
# Keeps a level finite where every score is 0, or every score is 1.
_NEAREST_TO_AN_END = 1e-4


def expected_scores(scores: np.ndarray) -> np.ndarray:
    """For every cell. Rows and columns are shifted in turn, until their means in the observed cells are as observed."""
    seen = ~np.isnan(scores)
    observed = np.nan_to_num(scores)

    def logit_of_means(values: np.ndarray, axis: int) -> np.ndarray:
        means = values.sum(axis, where=seen, keepdims=True) / np.maximum(seen.sum(axis, keepdims=True), 1)
        return logit(means.clip(_NEAREST_TO_AN_END, 1 - _NEAREST_TO_AN_END))

    wanted = [logit_of_means(observed, axis) for axis in (0, 1)]
    logits = np.zeros(scores.shape, dtype=np.float32)
    for _ in range(_ROUNDS):
        for axis in (0, 1):
            logits += wanted[axis] - logit_of_means(expit(logits), axis)
    return expit(logits)
