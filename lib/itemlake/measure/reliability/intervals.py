"""An estimate with its 95% interval."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# Added to a denominator, it turns 0 / 0 into 0 and changes nothing else.
TINY = 1e-300


@dataclass(frozen=True)
class Interval:
    """Three numbers, or three arrays of one shape."""

    estimate: np.ndarray | float = np.nan
    low: np.ndarray | float = np.nan
    high: np.ndarray | float = np.nan

    @classmethod
    def from_draws(cls, estimate: np.ndarray, draws: np.ndarray) -> "Interval":
        """The middle 95% of the draws, which lie along the first axis, stretched if need be to hold the estimate."""
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)
        return cls(estimate, np.minimum(low, estimate), np.maximum(high, estimate))

    @classmethod
    def from_row(cls, row: pd.Series, name: str) -> "Interval":
        return cls(row[name], row[f"{name}_low"], row[f"{name}_high"])

    def columns(self, name: str) -> dict[str, np.ndarray | float]:
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}
