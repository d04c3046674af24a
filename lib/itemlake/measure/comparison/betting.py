"""An interval for a mean that holds however often one looks (Waudby-Smith and Ramdas).

Against a supposed mean m, a gambler stakes a share c of the wealth on each value's being above it. If the value can be
no lower than `floor`, the wealth is multiplied by 1 − c + c (value − floor) / (m − floor). Were m true, that would be a
fair game, in which the chance of ever multiplying the wealth by 2 / alpha is at most alpha / 2. The wealth is spread
over several shares, since the best is not known. The bound from above is the same game on the values turned round.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

_LARGEST_SHARE = 0.8
_N_SHARES = 6
_HALVINGS = 22
_BEYOND_DOUBT = 500


@cache
def _shares(horizon: int) -> np.ndarray:
    """(shares, 1). With a fifth of the items differing, a smaller stake could not win before the items ran out."""
    least = min(np.sqrt(45 / horizon), _LARGEST_SHARE / 2)
    return np.geomspace(least, _LARGEST_SHARE, _N_SHARES)[:, None]


@dataclass(frozen=True)
class Bets:
    """Each array is (draws,). Were the mean m, a draw's value would have the mean `slope` × m + `offset`."""

    # How many draws there can be in all.
    horizon: int
    values: np.ndarray
    floor: np.ndarray | float = -1.0
    slope: np.ndarray | float = 1.0
    offset: np.ndarray | float = 0.0

    def rule_out(self, mean: float, alpha: float) -> bool:
        """Whether the mean has at any point been shown to be above this."""
        room = self.slope * mean + self.offset - self.floor
        # No values could give so low a mean.
        if np.any(room < -1e-9):
            return True
        odds = np.where(room > 1e-9, (self.values - self.floor) / np.maximum(room, 1e-9), 1.0)
        shares = _shares(self.horizon)
        log_wealth = np.log(1 - shares + shares * odds).cumsum(1)
        return bool(np.exp(np.minimum(log_wealth, _BEYOND_DOUBT)).mean(0).max(initial=0) >= 2 / alpha)

    def lower_bound(self, alpha: float) -> float:
        """Of a mean between −1 and 1. The wealth falls as the supposed mean rises, so halving finds it."""
        ruled_out, allowed = -1.0, 1.0
        for _ in range(_HALVINGS):
            middle = (ruled_out + allowed) / 2
            if self.rule_out(middle, alpha):
                ruled_out = middle
            else:
                allowed = middle
        return ruled_out
