"""Ratings of answers by several judges. An answer is one model's response to one item."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.tidy import coded, crossed, numbers, representatives

MOST_JUDGES, _MOST_CELLS, LEAST_SHARED = 100, 20_000_000, 10


@dataclass(frozen=True)
class Ratings:
    judges: np.ndarray
    models: np.ndarray
    items: np.ndarray
    # For each answer.
    model: np.ndarray
    item: np.ndarray
    features: pd.DataFrame
    # For each rating.
    answer: np.ndarray
    judge: np.ndarray
    score: np.ndarray

    @classmethod
    def from_frame(cls, rows: pd.DataFrame, features: Sequence[str]) -> "Ratings":
        (judge, judges), (model, models), (item, items) = (coded(rows[name]) for name in ("judge", "model", "item"))
        # Another trial is another answer. Another condition is the same answer, judged again.
        answer = crossed(model, item, *([coded(rows["trial"])[0]] if "trial" in rows else []))
        first = representatives(answer)
        if len(judges) > MOST_JUDGES or len(first) * len(judges) > _MOST_CELLS:
            raise InsufficientData(
                f"This takes at most {MOST_JUDGES} judges, and {_MOST_CELLS:,} answers times judges."
            )
        known = pd.DataFrame({name: numbers(rows[name]) for name in features}, index=answer).groupby(level=0).mean()
        return cls(judges, models, items, model[first], item[first], known, answer, judge, rows["score"].to_numpy())

    def _summed(self, values: np.ndarray | None) -> np.ndarray:
        shape = len(self.model), len(self.judges)
        return np.bincount(self.answer * shape[1] + self.judge, values, shape[0] * shape[1]).reshape(shape)

    @cached_property
    def counts(self) -> np.ndarray:
        """answers × judges."""
        return self._summed(None)

    @cached_property
    def means(self) -> np.ndarray:
        return self._summed(self.score) / np.where(self.counts > 0, self.counts, np.nan)

    @cached_property
    def repeat_variance(self) -> np.ndarray:
        """For each judge, between its own ratings of one answer. NaN if it rated none twice."""
        squares = np.bincount(self.judge, (self.score - self.means[self.answer, self.judge]) ** 2)
        freedom = (self.counts - 1).clip(0).sum(0)
        return squares / np.where(freedom > 0, freedom, np.nan)

    @property
    def shared(self) -> np.ndarray:
        """For each judge, its answers that another also rated."""
        seen = self.counts > 0
        return seen[seen.sum(1) > 1].sum(0)

    def mean_of(self, judges: np.ndarray) -> np.ndarray:
        """Each answer's mean rating by some of the judges."""
        return pd.DataFrame(self.means[:, judges]).mean(axis=1).to_numpy()

    def standard_features(self) -> pd.DataFrame:
        """In standard deviations about the mean, which stands in for a missing value."""
        return ((self.features - self.features.mean()) / self.features.std(ddof=0)).fillna(0)
