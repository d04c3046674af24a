"""Many tests at once, and errors that allow for lineages."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import false_discovery_control

# More lineages than this are dealt into this many clusters. That stays valid, and bounds the cost.
_MOST_CLUSTERS = 120


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg, over the tests that could be made."""
    tested = ~np.isnan(p_values)
    adjusted = np.full(len(p_values), np.nan)
    if tested.any():
        adjusted[tested] = false_discovery_control(p_values[tested].clip(0, 1))
    return adjusted


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted for the family-wise error rate, over the tests that could be made."""
    order = np.argsort(p_values)[: (~np.isnan(p_values)).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def expected_by_chance(p_values: np.ndarray, flagged: np.ndarray) -> float:
    """How many tests would look as strong as the weakest flag if nothing were going on."""
    return float((~np.isnan(p_values)).sum() * p_values[flagged].max()) if flagged.any() else 0.0


def effective_count(codes: np.ndarray) -> float:
    """The number of equal-sized clusters that would carry as much as these do."""
    sizes = np.bincount(codes)
    return float(sizes.sum() ** 2 / (sizes**2).sum())


@dataclass(frozen=True)
class Clusters:
    """The independent units of a comparison of two groups."""

    codes: np.ndarray
    # Welch-Satterthwaite, from each group's effective number of clusters.
    degrees_of_freedom: float

    @classmethod
    def of(cls, lineages: np.ndarray, focal: np.ndarray) -> "Clusters":
        _, codes, sizes = np.unique(lineages, return_inverse=True, return_counts=True)
        if len(sizes) > _MOST_CLUSTERS:
            dealt, loads = np.zeros(len(sizes), dtype=np.int64), np.zeros(_MOST_CLUSTERS)
            in_focal = np.bincount(codes, focal) > 0
            for lineage in np.lexsort((in_focal, -sizes)):
                dealt[lineage] = loads.argmin()
                loads[dealt[lineage]] += sizes[lineage]
            codes = dealt[codes]
        counts = np.array([effective_count(codes[side]) for side in (~focal, focal)])
        freedom = (1 / counts).sum() ** 2 / (1 / (counts**2 * np.maximum(counts - 1, 0.5))).sum()
        return cls(codes, float(min(freedom, max(effective_count(codes) - 1, 1))))

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1


def summing(codes: np.ndarray, size: int) -> csr_array:
    """A matrix that adds up rows by their code. Rows coded −1 are left out."""
    rows = np.flatnonzero(codes >= 0)
    return csr_array((np.ones(len(rows), dtype=np.float32), (codes[rows], rows)), shape=(size, len(codes)))
