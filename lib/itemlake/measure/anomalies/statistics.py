"""Three measures of how far a model's answers depart from "easy items right, hard items wrong".

lz* asks how unlikely the answers are under an item response model. HT and U3 need no such model: HT asks how well they
agree with the other models' answers, and U3 how far they are from the best pattern for their total.

Throughout, `scores` is (models, items) with NaN for a gap. A statistic is (models,), and NaN where it is undefined.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from itemlake.measure.anomalies.peers import Peers
from itemlake.measure.core.significance import summing

# A denominator below this is zero but for rounding, as for a model that passes everything.
_NEGLIGIBLE = 1e-9
# HT compares every two models, so it takes about this many at a time.
_BLOCK_MODELS = 500


def lz_star(
    scores: np.ndarray, theta: np.ndarray, slopes: np.ndarray, logits: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The standardised log-likelihood, with Snijders's correction for an ability estimated under a N(0, 1) prior.

        lz* = (Σ n(y − p)·w − c·θ) / √(Σ n·pq·(w − c·a)²),    c = Σ n·pq·a·w / Σ n·pq·a²

    The sums run over items, with logit w, chance p = 1 − q, slope a, and n independent attempts. It is about standard
    normal where the model fits, and low for an odd pattern. `theta` is (models,); the others are shaped like `scores`.
    """
    chance = expit(logits)
    attempts = ~np.isnan(scores) * 1.0 if weights is None else np.nan_to_num(~np.isnan(scores) * weights)
    variance = attempts * chance * (1 - chance)
    # Estimating the ability absorbs the part of the logits that lies along the slopes.
    absorbed = (slopes * variance * logits).sum(1) / np.maximum((slopes**2 * variance).sum(1), _NEGLIGIBLE)
    excess = (attempts * np.nan_to_num(scores - chance) * logits).sum(1) - absorbed * theta
    spread = np.sqrt(((logits - absorbed[:, None] * slopes) ** 2 * variance).sum(1))
    return excess / np.where(spread > 0, spread, np.nan)


def u3(scores: np.ndarray, ease: np.ndarray) -> np.ndarray:
    """U3 = (W_best − W) / (W_best − W_worst), where W = Σ y·ease and `ease`, (items,), holds the pass rates' logits.

    The best pattern spends the model's total on the easiest items that it met, and the worst on the hardest. U3 thus
    runs from 0 to 1, and is high for an odd pattern.
    """
    easiest_first = np.argsort(-ease)
    scores = scores[:, easiest_first]
    ease = ease[easiest_first]
    seen = ~np.isnan(scores)
    totals = np.nansum(scores, axis=1, keepdims=True)
    n_easier = seen.cumsum(1) - seen

    def sum_when_spent_after(n_ahead: np.ndarray) -> np.ndarray:
        """Each item gets what is left of the total, once the items ahead of it have had a point each."""
        return ((totals - n_ahead).clip(0, 1) * seen) @ ease

    best = sum_when_spent_after(n_easier)
    worst = sum_when_spent_after(seen.sum(1, keepdims=True) - n_easier - 1)
    observed = np.nan_to_num(scores) @ ease
    return (best - observed) / np.where(best - worst > _NEGLIGIBLE, best - worst, np.nan)


def ht(scores: np.ndarray, filled: np.ndarray, peers: Peers) -> np.ndarray:
    """HT = Σ cov(y, y′) / Σ (min(t, t′) − t·t′), over the peers of other lineages, with scores y′ and accuracy t′.

    The denominator is the most that those covariances could be, so HT is at most 1, and low for an odd pattern. Both
    are taken over the items that the model met. `filled` has every model's scores, with the gaps filled.
    """
    seen = ~np.isnan(scores)
    n_met = np.maximum(seen.sum(1, keepdims=True), 1)
    accuracy = np.nansum(scores, axis=1, keepdims=True) / n_met
    of_peers = filled[peers.mask]
    by_lineage = summing(peers.lineages[peers.mask], peers.lineages.max() + 1) @ of_peers
    totals_of_others = of_peers.sum(0) - by_lineage[peers.lineages]
    covariance = np.nansum((scores - accuracy) * totals_of_others, axis=1) / n_met[:, 0]

    is_complete = seen.all()
    largest = np.zeros(len(scores))
    for rows in np.array_split(np.arange(len(scores)), 1 + len(scores) // _BLOCK_MODELS):
        own = accuracy[rows]
        # Every peer's accuracy on the items that each of these met.
        theirs = of_peers.mean(1) if is_complete else seen[rows] @ of_peers.T / n_met[rows]
        is_stranger = peers.lineages[rows, None] != peers.lineages[peers.mask]
        largest[rows] = ((np.minimum(own, theirs) - own * theirs) * is_stranger).sum(1)
    return covariance / np.where(largest > _NEGLIGIBLE, largest, np.nan)


def as_if_on_all_items(
    statistic: Callable[[np.ndarray], np.ndarray], scores: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """A statistic of `scores`, less what the choice of a model's items does to it where the answers are as expected.

    Among items of one difficulty, no model can pass the easy ones first, so HT and U3 would call any model odd.
    """
    gaps = np.isnan(scores)
    if not gaps.any():
        return statistic(scores)
    return statistic(scores) - statistic(np.where(gaps, np.nan, chance)) + statistic(chance)
