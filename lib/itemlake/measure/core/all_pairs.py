"""The paired test of `core.paired`, for every pair of models in one benchmark.

Most pairs are settled without their p-value, by u = |Σd| / √Σd² over the differences d on their shared items. Under
either test p ≤ 2 exp(−u²/2), which is Hoeffding's bound, and p > 0.05 where u < 1.8. On a complete matrix Σd² ≤ n,
so pairs whose totals lie far apart need not even a product.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from itemlake.measure.core.overlaps import Overlaps, Sums
from itemlake.measure.core.paired import ALPHA, Estimates, PairTests, floored_by_signs, mcnemar_p_values, t_p_values
from itemlake.measure.core.responses import Responses

# With fewer, no exact test can pass a correction over thousands of comparisons.
_FEW_SHARED = 20
# With less of each model's items than this, the paired test has under half the precision of a fit to them all.
_SMALL_SHARE = 0.25
_LEAST_SIGNIFICANT_U = 1.8
# Products leave equal models a Σd and a Σd² of rounding error, whose ratio must not count as evidence.
_LEAST_SQUARES = 1e-9


@dataclass(frozen=True)
class OnSharedItems:
    """A `Tester`. A pair whose evidence lies mostly in items that only one of them met is beyond the paired test.

    `fitted`, if given, decides such a pair instead, unless its shared items clearly say the opposite.
    """

    responses: Responses
    fitted: Estimates | None = None

    @cached_property
    def overlaps(self) -> Overlaps:
        return Overlaps(self.responses)

    def pairs(self, rows: np.ndarray, columns: np.ndarray, exact: bool) -> PairTests:
        negligible = 0.0 if exact else ALPHA / len(columns)
        if self.responses.is_complete and not exact:
            return self._near_pairs(rows, columns, negligible)
        sums = self.overlaps.sums(rows, columns)
        paired = PairTests(sums.total, self._p_values(rows, columns, sums, negligible))
        few = self.shares_few(rows, columns, sums.n_items)
        if self.fitted is None or not few.any():
            return paired
        fitted = self.fitted.pairs(rows, columns, exact)
        is_contradicted = (paired.p_values <= ALPHA) & (paired.leads * fitted.leads < 0)
        fitted_p_values = np.where(is_contradicted, 1.0, fitted.p_values)
        return PairTests(np.where(few, fitted.leads, paired.leads), np.where(few, fitted_p_values, paired.p_values))

    def shares_few(self, rows: np.ndarray, columns: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """Under a quarter of what each of the two met, or under 20 items and under half of what one of them met."""
        met = self.responses.margins.model_counts
        lesser = np.minimum(met[rows, None], met[columns])
        greater = np.maximum(met[rows, None], met[columns])
        return (shared < _SMALL_SHARE * lesser) | (shared < np.minimum(_FEW_SHARED, greater / 2))

    def _near_pairs(self, rows: np.ndarray, columns: np.ndarray, negligible: float) -> PairTests:
        """Of a complete matrix."""
        totals = self.responses.margins.model_sums
        leads = totals[rows, None] - totals[columns]
        is_near = (leads**2 <= self.responses.shape[1] * _decisive_u_squared(negligible)).any(0)
        near = columns[is_near]
        p_values = np.zeros(leads.shape)
        if len(near):
            p_values[:, is_near] = self._p_values(rows, near, self.overlaps.sums(rows, near), negligible)
        return PairTests(leads, p_values)

    def _p_values(self, rows: np.ndarray, columns: np.ndarray, sums: Sums, negligible: float) -> np.ndarray:
        """With `negligible` 0, all are exact."""
        if negligible:
            u_squared = sums.total**2 / np.maximum(sums.squares, _LEAST_SQUARES)
            is_open = u_squared < _LEAST_SIGNIFICANT_U**2
            wanted = ~is_open & (u_squared <= _decisive_u_squared(negligible))
            p_values = is_open.astype(np.float64)
        else:
            wanted = sums.n_items > 0
            p_values = np.full(wanted.shape, np.nan)

        by_counts = wanted & sums.is_right_or_wrong
        p_values[by_counts] = self._mcnemar(sums.total[by_counts], sums.squares[by_counts])
        by_t = wanted & ~sums.is_right_or_wrong
        if by_t.any():
            row_places, column_places = np.nonzero(by_t)
            chosen = Sums(*(values[by_t].astype(np.float64) for values in sums))
            p_values[by_t] = self._paired_t(rows[row_places], columns[column_places], chosen, negligible)
        return p_values

    def _mcnemar(self, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """On the metric's own scale each difference is −1, 0 or 1, so Σd² counts those that are not 0."""
        width = self.responses.scale.width
        net = np.rint(total * width)
        differing = np.rint(squares * width**2)
        return mcnemar_p_values((differing + net) / 2, (differing - net) / 2)

    def _paired_t(self, first: np.ndarray, second: np.ndarray, sums: Sums, negligible: float) -> np.ndarray:
        """All are (pairs,)."""
        freedom = sums.n_items - 1
        mean = sums.total / sums.n_items
        variance = (sums.squares - sums.total * mean).clip(0) / np.maximum(freedom, 1)
        p_values = t_p_values(mean, np.sqrt(variance / sums.n_items), freedom)
        # With this many differences, the floor that their signs set is under anything that matters.
        enough = 1 - np.log2(negligible) if negligible else np.inf
        return floored_by_signs(p_values, self.overlaps.differing(first, second, enough))


def _decisive_u_squared(level: float) -> float:
    """Beyond this, the p-value is below `level`."""
    return 2 * np.log(2 / level)
