"""Each model's change of score and rank, with its noise, and what the same change to random items would do."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import rankdata

from itemlake.measure.core.paired import ALPHA
from itemlake.measure.rescoring.weights import Weighted

_SHUFFLES = 1000
_SHUFFLES_AT_ONCE = 100
_ROUNDING = 1e-9


def ranks_of(scores: np.ndarray) -> np.ndarray:
    """Along the first axis. Equal scores share the better rank, and a missing one has none."""
    return rankdata(-scores.round(12), method="min", axis=0, nan_policy="omit")


def change_margins(before: Weighted, after: Weighted, n_changed: int) -> np.ndarray:
    """(models,): half of the 95% interval of the change, for more items like these with as many faults."""

    def influences(side: Weighted) -> np.ndarray:
        return np.nan_to_num(side.scores - side.means[:, None]) * side.weights / side.totals[:, None]

    se = np.linalg.norm(influences(after) - influences(before), axis=1)
    return stdtrit(max(n_changed - 1, 1), 1 - ALPHA / 2) * se


def shuffled_scores(before: Weighted, weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(models, shuffles): the original scores with these weights dealt to the items at random."""
    scores = np.nan_to_num(before.scores)
    is_seen = np.isfinite(before.scores).astype(float)
    means = []
    for _ in range(_SHUFFLES // _SHUFFLES_AT_ONCE):
        dealt = random.permuted(np.tile(weights, (_SHUFFLES_AT_ONCE, 1)), axis=1).T
        totals = is_seen @ dealt
        means.append(np.where(totals > 0, scores @ dealt / totals.clip(1e-12), before.means[:, None]))
    return np.hstack(means)


def against_chance(observed: np.ndarray, by_chance: np.ndarray, name: str) -> pd.DataFrame:
    """The middle 95% of (models, shuffles), and whether each model's observed value lies outside it."""
    low = np.quantile(by_chance, ALPHA / 2, axis=1, method="lower")
    high = np.quantile(by_chance, 1 - ALPHA / 2, axis=1, method="higher")
    is_beyond = (observed < low - _ROUNDING) | (observed > high + _ROUNDING)
    return pd.DataFrame({f"random_{name}_low": low, f"random_{name}_high": high, f"{name}_beyond_random": is_beyond})
