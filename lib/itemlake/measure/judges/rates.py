"""One judge's hit and false-alarm rates, and the pass rates that the humans would have given.

The hit rate H is the share of good answers that the judge passes, and the false-alarm rate F that of bad ones.

    d′ = Φ⁻¹(H) − Φ⁻¹(F)      criterion = −(Φ⁻¹(H) + Φ⁻¹(F)) / 2      corrected rate = (pass rate − F) / (H − F)

The first two are in standard deviations of the judge's impression. Every error is the root of a sum over items, of the
square of that item's influence on the estimate.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtri

from itemlake.measure.core.results import Z95

# The p-value below which a judge is taken to err differently from model to model.
_UNLIKE_ERRORS = 0.001


class Rates:
    def __init__(self, passed: np.ndarray, good: np.ndarray, bad: np.ndarray, items: np.ndarray) -> None:
        """All are (ratings,). A rating of an answer that no human labelled is neither good nor bad."""
        self._passed = passed
        self._items = items
        # The first axis of these four is good, then bad.
        self._sides = np.array([good, bad])
        # Half a pass and half a failure keep a rate off 0 and 1, where Φ⁻¹ is infinite.
        padded_counts = self._sides.sum(1) + 1
        self._rates = ((self._sides & passed).sum(1) + 0.5) / padded_counts
        self._binomial_variances = self._rates * (1 - self._rates) / padded_counts
        self._influences = np.array(
            [self._influence(good, self._rates[0]) / good.sum(), self._influence(bad, self._rates[1]) / bad.sum()]
        )

    def _influence(self, rows: np.ndarray, rate: float) -> np.ndarray:
        """(items,): each item's passes among these ratings, less those that the rate would give."""
        return np.bincount(self._items[rows], self._passed[rows] - rate, self._items.max() + 1)

    def summary(self) -> dict[str, float]:
        return {
            "hit_rate": self._rates[0],
            "false_alarm_rate": self._rates[1],
            **self._contrast("d_prime", np.array([1, -1])),
            **self._contrast("criterion", np.array([-0.5, -0.5])),
        }

    def _contrast(self, name: str, weights: np.ndarray) -> dict[str, float]:
        """A weighted sum of Φ⁻¹(H) and Φ⁻¹(F). Its variance is never taken to be less than independent ratings give."""
        probits = ndtri(self._rates)
        slopes = weights / stats.norm.pdf(probits)
        by_items = ((slopes @ self._influences) ** 2).sum()
        if_independent = slopes**2 @ self._binomial_variances
        margin = Z95 * np.sqrt(max(by_items, if_independent))
        estimate = weights @ probits
        return {name: estimate, f"{name}_low": estimate - margin, f"{name}_high": estimate + margin}

    def corrected(self, models: np.ndarray) -> pd.DataFrame:
        """Rogan and Gladen's. It needs a judge who tells good from bad, and errs alike on every model."""
        rows_of_models = pd.Series(models).groupby(models).indices
        can_correct = self.summary()["d_prime_low"] > 0 and self._errs_alike(rows_of_models.values())
        table = []
        for model, rows in rows_of_models.items():
            correction = self._correction(rows) if can_correct else np.full(3, np.nan)
            table.append([model, self._passed[rows].mean(), *correction])
        return pd.DataFrame(table, columns=["model", "pass_rate", "corrected_rate", "low", "high"])

    def _correction(self, rows: np.ndarray) -> np.ndarray:
        """One model's corrected rate and its interval. NaN if the whole interval lies outside 0 to 1."""
        hit, false_alarm = self._rates
        pass_rate = self._passed[rows].mean()
        rate = (pass_rate - false_alarm) / (hit - false_alarm)
        influences = self._influence(rows, pass_rate) / len(rows) - np.array([rate, 1 - rate]) @ self._influences
        margin = Z95 * np.linalg.norm(influences) / (hit - false_alarm)
        if rate - margin >= 1 or rate + margin <= 0:
            return np.full(3, np.nan)
        return np.clip([rate, rate - margin, rate + margin], 0, 1)

    def _errs_alike(self, rows_of_models: Iterable[np.ndarray]) -> bool:
        """A chi-square test of each model's passes, among its labelled answers, against those that H and F predict."""
        expected = self._rates @ self._sides
        excess = (self._passed - expected) * self._sides.any(0)
        binomial_variances = expected * (1 - expected)
        squares = []
        for rows in rows_of_models:
            if not binomial_variances[rows].any():
                continue
            by_items = (np.bincount(self._items[rows], excess[rows]) ** 2).sum()
            squares.append(excess[rows].sum() ** 2 / max(by_items, binomial_variances[rows].sum()))
        return bool(len(squares) < 2 or stats.chi2.sf(sum(squares), len(squares) - 1) > _UNLIKE_ERRORS)
