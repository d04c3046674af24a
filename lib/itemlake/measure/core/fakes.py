"""Fake groups of real models, between which any finding is false, and shifts planted for a test to find."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.special import expit, logit

from itemlake.measure.core.expectation import expected_scores
from itemlake.measure.core.responses import Responses

# By split: how far strength decides a lineage's group. At 0.6 the groups lie about 0.8 SD apart.
PULL_OF_STRENGTH = {"random_lineages": 0.0, "stronger_lineages": 0.6}
# The split in which shifts are planted.
PLANTED_SPLIT = "random_lineages"


def leanings_by_strength(strength: np.ndarray, lineages: np.ndarray, split: str) -> np.ndarray:
    """(lineages,), for `dealt`, from each model's `strength`."""
    means = np.bincount(lineages, strength) / np.bincount(lineages)
    return PULL_OF_STRENGTH[split] * scipy.stats.norm.ppf(scipy.stats.rankdata(means) / (len(means) + 1))


def dealt(lineages: np.ndarray, share: float, leanings: np.ndarray | float, random: np.random.Generator) -> np.ndarray:
    """Each model's group, 0 or 1. About `share` are in the second, which the lineages with high `leanings` favour."""
    sizes = np.bincount(lineages)
    order = np.argsort(-(leanings + random.normal(size=len(sizes))))
    midpoints = np.cumsum(sizes[order]) - sizes[order] / 2
    return np.isin(lineages, order[midpoints <= share * len(lineages)]).astype(int)


@dataclass(frozen=True)
class Shift:
    """A fall in the odds of success, to be planted in any of the cells."""

    responses: Responses
    # (models, items): the share of each expected score that would be left.
    kept_share: np.ndarray

    @classmethod
    def of(cls, responses: Responses, logits: float) -> "Shift":
        expected = expected_scores(responses.scores)
        return cls(responses, expit(logit(expected) - logits) / expected)

    def planted_in(self, cells: np.ndarray, random: np.random.Generator) -> Responses:
        """Successes are lost at random, and other scores are scaled down."""
        responses = self.responses
        kept_share = np.where(cells, self.kept_share, 1)
        if responses.is_binary or responses.attempts is not None:
            attempts = 1 if responses.attempts is None else np.nan_to_num(responses.attempts, nan=1)
            successes = np.rint(np.nan_to_num(responses.scores) * attempts).astype(int)
            kept_share = random.binomial(successes, kept_share) / np.maximum(successes, 1)
        return replace(responses, scores=responses.scores * kept_share)
