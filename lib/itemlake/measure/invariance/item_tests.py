"""A test of uniform DIF for each item, whichever method made it, and the rules that turn tests into flags.

Effects are on the delta scale of the Educational Testing Service (ETS), and are positive where the item favours the
focal group. ETS calls DIF negligible (A), moderate (B) or large (C).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from itemlake.measure.core.results import Z95
from itemlake.measure.core.significance import q_values

DELTA_PER_LOGIT = 2.35
# Stands in for infinite degrees of freedom, which SciPy's F distribution does not take.
MOST_FREEDOM = 1e9
MODERATE_DELTA = 1.0
_LARGE_DELTA = 1.5
_CLASS_LEVEL = 0.05


@dataclass(frozen=True)
class ItemTests:
    """The arrays are (items,), with NaN where an item could not be tested."""

    delta: np.ndarray
    se: np.ndarray
    p_value: np.ndarray
    degrees_of_freedom: float = float("inf")

    @property
    def margin(self) -> np.ndarray:
        """Half the width of the 95% interval."""
        if np.isinf(self.degrees_of_freedom):
            return self.se * Z95
        return self.se * stats.t.ppf(0.975, self.degrees_of_freedom)

    def only(self, kept: np.ndarray) -> "ItemTests":
        """The same items, of which those that `kept` does not mark are untested."""
        return replace(
            self,
            delta=nan_unless(kept, self.delta),
            se=nan_unless(kept, self.se),
            p_value=nan_unless(kept, self.p_value),
        )

    def flagged(self, fdr: float) -> np.ndarray:
        """Significant at this false discovery rate, and at least moderate in size."""
        return (q_values(self.p_value) <= fdr) & (np.abs(self.delta) >= MODERATE_DELTA)

    def ets_classes(self) -> np.ndarray:
        """B is significant with |Δ| ≥ 1. C also has |Δ| ≥ 1.5, and significantly above 1."""
        size = np.abs(self.delta)
        one_sided = stats.t.ppf(1 - _CLASS_LEVEL, min(self.degrees_of_freedom, MOST_FREEDOM))
        notable = (size >= MODERATE_DELTA) & (self.p_value <= _CLASS_LEVEL)
        large = (size >= _LARGE_DELTA) & (size - MODERATE_DELTA > one_sided * self.se)
        return self._classes(notable, large)

    def study_classes(self) -> np.ndarray:
        """As the BBH DIF study has them: B is flagged at a false discovery rate of 5%, and C also has |Δ| ≥ 1.5."""
        return self._classes(self.flagged(_CLASS_LEVEL), np.abs(self.delta) >= _LARGE_DELTA)

    def _classes(self, notable: np.ndarray, large: np.ndarray) -> np.ndarray:
        classes = np.where(notable, np.where(large, "C", "B"), "A").astype(object)
        classes[np.isnan(self.p_value)] = None
        return classes


def nan_unless(kept: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.where(kept, values, np.nan)
