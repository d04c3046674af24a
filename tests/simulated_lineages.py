"""Relatives of known descent, made from any matrix of scores."""

import numpy as np

_MOST_COPIES = 8
# A copy borrows from the models within this many places of it by score.
_NEAR_PLACES = 5


def noisy_copies(scores, random, borrowed=0.2):
    """One to eight copies of each model, which borrow some answers from models of like score. Also their originals."""
    n_models, n_items = scores.shape
    originals = np.repeat(np.arange(n_models), random.integers(1, _MOST_COPIES + 1, n_models))
    by_score = np.argsort(np.nanmean(scores, axis=1))
    steps = random.integers(-_NEAR_PLACES, _NEAR_PLACES + 1, (len(originals), n_items))
    lenders = by_score[(np.argsort(by_score)[originals, None] + steps).clip(0, n_models - 1)]
    borrows = random.random(lenders.shape) < borrowed
    return np.where(borrows, scores[lenders, np.arange(n_items)], scores[originals]), originals
