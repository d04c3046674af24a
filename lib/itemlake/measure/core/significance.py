"""Many tests at once, and errors that allow for lineages."""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.sparse import csr_array

# More lineages than this are dealt into this many clusters. That stays valid, and bounds the cost.
_MOST_CLUSTERS = 120


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg, over the tests that could be made."""
    tested = ~np.isnan(p_values)
    adjusted = np.full(len(p_values), np.nan)
    if tested.any():
        adjusted[tested] = scipy.stats.false_discovery_control(p_values[tested].clip(0, 1))
    return adjusted


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment for the family-wise error rate, over the tests that could be made."""
    n_tests = int((~np.isnan(p_values)).sum())
    # NaN sorts last.
    smallest_first = np.argsort(p_values)[:n_tests]
    tests_left = np.arange(n_tests, 0, -1)
    adjusted = np.full(len(p_values), np.nan)
    adjusted[smallest_first] = np.maximum.accumulate(p_values[smallest_first] * tests_left).clip(max=1)
    return adjusted


def expected_by_chance(p_values: np.ndarray, flagged: np.ndarray) -> float:
    """How many tests would look as strong as the weakest flag if nothing were going on."""
    if not flagged.any():
        return 0.0
    n_tests = (~np.isnan(p_values)).sum()
    return float(n_tests * p_values[flagged].max())


def effective_count(codes: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The number of equal-sized clusters that would carry as much as these do: (Σn)² / Σn².

    With `weights`, a cluster's size n is the sum of its members' weights.
    """
    sizes = np.bincount(codes, weights)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


@dataclass(frozen=True)
class Clusters:
    """The independent units of a comparison of two groups."""

    codes: np.ndarray
    # Welch-Satterthwaite, from each group's effective number of clusters.
    degrees_of_freedom: float

    @classmethod
    def of(cls, lineages: np.ndarray, focal: np.ndarray, weights: np.ndarray | None = None) -> "Clusters":
        """The arrays are (models,). `focal` marks the second group, and `weights` says how much each model counts."""
        if weights is None:
            weights = np.ones(len(lineages))
        _, codes, sizes = np.unique(lineages, return_inverse=True, return_counts=True)
        if len(sizes) > _MOST_CLUSTERS:
            in_focal = np.bincount(codes, focal) > 0
            codes = _dealt_evenly(sizes, in_focal)[codes]
        counts = np.array([effective_count(codes[group], weights[group]) for group in (~focal, focal)])
        # Each group's mean has a variance in proportion to 1 / count, estimated on count − 1 degrees of freedom.
        own_freedom = np.maximum(counts - 1, 0.5)
        welch = (1 / counts).sum() ** 2 / (1 / (counts**2 * own_freedom)).sum()
        # A lineage that lies in both groups counts only once.
        most = max(effective_count(codes, weights) - 1, 1)
        return cls(codes, float(min(welch, most)))

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


def _dealt_evenly(sizes: np.ndarray, in_focal: np.ndarray) -> np.ndarray:
    """Each lineage's cluster. From the largest down, a lineage joins the cluster that has the fewest models so far."""
    clusters = np.zeros(len(sizes), dtype=np.int64)
    loads = np.zeros(_MOST_CLUSTERS)
    # Taking one group's lineages of a size before the other's spreads both groups over all the clusters.
    for lineage in np.lexsort((in_focal, -sizes)):
        lightest = loads.argmin()
        clusters[lineage] = lightest
        loads[lightest] += sizes[lineage]
    return clusters


def summing(codes: np.ndarray, size: int, weights: np.ndarray | None = None) -> csr_array:
    """A (size, rows) matrix that adds up rows by their code, each times its weight. Rows coded −1 are left out."""
    rows = np.flatnonzero(codes >= 0)
    entries = np.ones(len(rows), dtype=np.float32) if weights is None else weights[rows].astype(np.float32)
    return csr_array((entries, (codes[rows], rows)), shape=(size, len(codes)))
