"""The one test of whether two models differ: their mean difference on the items that both met.

Right/wrong scores get McNemar's exact test, and any others a paired t test. `compare` makes it for one pair and a
leaderboard for every pair, both through these functions. Where there are no shared scores to pair, as with ratings from
votes, the difference of two `Estimates` is tested against its own error. The p-values are two-sided and uncorrected.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtr, ndtri, stdtr, stdtrit

ALPHA = 0.05
# Equal results give estimates that differ by less than this, from rounding and from where a fit stopped.
TIED_WITHIN = 1e-5
MCNEMAR = "McNemar"
PAIRED_T = "paired t"


def mcnemar_p_values(gained: ArrayLike, lost: ArrayLike) -> np.ndarray:
    """With no true difference, each item that differs is as likely to be gained as lost."""
    fewer = np.minimum(gained, lost).astype(np.int64)
    differing = np.add(gained, lost).astype(np.int64)
    size = differing.max(initial=0) + 1
    if differing.size <= size**2:
        return _binomial_tails(fewer, differing)
    # Many pairs on few items repeat the same counts, and looking up is a hundred times as quick as working out.
    counts = np.arange(size)
    return _binomial_tails(counts[:, None], counts)[fewer, differing]


def _binomial_tails(fewer: np.ndarray, differing: np.ndarray) -> np.ndarray:
    return np.minimum(2 * bdtr(fewer, differing, 0.5), 1.0)


def t_p_values(difference: ArrayLike, se: ArrayLike, freedom: ArrayLike) -> np.ndarray:
    """Student's. NaN with no degrees of freedom."""
    return 2 * stdtr(freedom, -np.abs(difference) / np.maximum(se, 1e-300))


def floored_by_signs(p_values: ArrayLike, differing: ArrayLike) -> np.ndarray:
    """However alike the differences, the signs of a handful can agree by chance. `differing` counts those not 0."""
    return np.maximum(p_values, np.exp2(1.0 - np.asarray(differing))).clip(max=1)


class PairTests(NamedTuple):
    """Both are (rows, columns)."""

    # Positive where the row's model is ahead of the column's.
    leads: np.ndarray
    # NaN where the pair cannot be tested.
    p_values: np.ndarray


class Tester(Protocol):
    def pairs(self, rows: np.ndarray, columns: np.ndarray, exact: bool) -> PairTests:
        """Tests the models at `rows` against those at `columns`.

        Unless `exact`, a p-value that decides nothing may be rounded: to 1 above `ALPHA`, and to 0 below
        `ALPHA / len(columns)`.
        """


@dataclass(frozen=True)
class Estimates:
    """One value for each model, with their errors. It is a `Tester` of their differences."""

    values: np.ndarray
    # (models, models), or (models,) variances where the estimates are independent.
    covariance: np.ndarray
    # A number, or (models,): a pair gets Student's t on the lesser of its two. None for the normal.
    freedom: np.ndarray | float | None = None

    @property
    def se(self) -> np.ndarray:
        variances = self.covariance if self.covariance.ndim == 1 else self.covariance.diagonal()
        return np.sqrt(variances.clip(0))

    @property
    def reach(self) -> np.ndarray:
        """The half-widths of the values' own 95% intervals."""
        level = 1 - ALPHA / 2
        return self.se * (ndtri(level) if self.freedom is None else stdtrit(self.freedom, level))

    def pairs(self, rows: np.ndarray, columns: np.ndarray, exact: bool) -> PairTests:
        leads = self.values[rows, None] - self.values[columns]
        sizes = np.abs(leads)
        z = np.where(sizes > TIED_WITHIN, sizes, 0) / np.sqrt(self._variances(rows, columns).clip(1e-30))
        if self.freedom is None:
            return PairTests(leads, 2 * ndtr(-z))
        own_freedom = np.broadcast_to(self.freedom, self.values.shape)
        freedom = np.minimum(own_freedom[rows, None], own_freedom[columns])
        # Student's tails are slow to work out.
        beyond_doubt = np.inf if exact else -stdtrit(freedom.min(), ALPHA / len(columns) / 2)
        in_doubt = ~(z > beyond_doubt)
        p_values = np.zeros(z.shape)
        p_values[in_doubt] = t_p_values(z[in_doubt], 1.0, freedom[in_doubt])
        return PairTests(leads, p_values)

    def _variances(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        if self.covariance.ndim == 1:
            return self.covariance[rows, None] + self.covariance[columns]
        own = self.covariance.diagonal()
        return own[rows, None] + own[columns] - 2 * self.covariance[np.ix_(rows, columns)]


@dataclass(frozen=True)
class Strictest:
    """The `Tester` that two models pass only if they pass all of `tests`, each with the same one ahead."""

    tests: Sequence[Tester]

    def pairs(self, rows: np.ndarray, columns: np.ndarray, exact: bool) -> PairTests:
        leads, p_values = self.tests[0].pairs(rows, columns, exact)
        for test in self.tests[1:]:
            other = test.pairs(rows, columns, exact)
            p_values = np.where(leads * other.leads < 0, 1.0, np.maximum(p_values, other.p_values))
        return PairTests(leads, p_values)
