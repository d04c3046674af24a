"""How far a cohort's mean, or the difference of two, would move if the cohorts held other lineages like these.

Relatives rise and fall together, so the lineages are the sampled units. A mean's variance is the sum of the squares of
each lineage's pull on it, and its degrees of freedom come from the effective number of lineages. A lineage with members
in both cohorts pulls on both means, and what it does to both cancels in their difference.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import t

from itemlake.measure.core.significance import effective_count

_TAIL = 0.025


@dataclass(frozen=True)
class Mean:
    value: float
    # (lineages,). They are NaN for a cohort of one lineage, which shows nothing of how lineages differ.
    pulls: np.ndarray
    freedom: float

    @classmethod
    def of(cls, values: np.ndarray, lineages: np.ndarray, members: np.ndarray) -> "Mean":
        """All three are (models,). A large lineage draws the mean to itself, so its pull is scaled up to undo that."""
        n_lineages = lineages.max() + 1
        mean = values[members].mean()
        shares = np.bincount(lineages[members], minlength=n_lineages) / members.sum()
        pulls = np.bincount(lineages[members], values[members] - mean, n_lineages) / members.sum()
        room = np.where(shares < 1, 1 - shares, np.nan)
        return cls(float(mean), pulls / np.sqrt(room), max(effective_count(lineages[members]) - 1, 1))

    @property
    def variance(self) -> float:
        return float(self.pulls @ self.pulls)

    @property
    def margin(self) -> float:
        """Half of the width of the 95% interval."""
        return float(t.isf(_TAIL, self.freedom) * np.sqrt(self.variance))

    def less(self, other: "Mean") -> "Mean":
        """The degrees of freedom are Welch's."""
        doubt = self.variance**2 / self.freedom + other.variance**2 / other.freedom
        freedom = (self.variance + other.variance) ** 2 / doubt if doubt > 0 else 1
        return Mean(self.value - other.value, self.pulls - other.pulls, freedom)
