"""Models' attributes as the columns of a regression, and which of their effects those columns can tell apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.attributes import accounts_for, as_numbers
from itemlake.measure.core.connectivity import places_by_size
from itemlake.measure.progress.shrinkage import UNSHRUNK

# A numeric attribute with more values than this gets a slope, and one with fewer an effect for each.
_MOST_NUMERIC_LEVELS = 8
_MOST_EFFECTS = 600
_PER_DOUBLING = "per doubling"
_PER_UNIT = "per unit"


@dataclass(frozen=True)
class Factor:
    name: str
    # Its effects. A slope is the only one of its factor.
    levels: list[str]
    # For a slope, the mean and SD by which its values are standardised.
    standard: tuple[float, float] | None = None

    @classmethod
    def of(cls, column: pd.Series) -> "Factor":
        numbers = as_numbers(column)
        if not accounts_for(numbers, column) or column.nunique() <= _MOST_NUMERIC_LEVELS:
            return cls(str(column.name), sorted(column.astype(str).unique()))
        level = _PER_DOUBLING if (numbers > 0).all() else _PER_UNIT
        values = np.log2(numbers) if level == _PER_DOUBLING else numbers
        return cls(str(column.name), [level], (values.mean(), values.std()))

    def columns(self, column: pd.Series) -> np.ndarray:
        """(rows, effects). A level that was never seen has a row of 0s, which makes it an average one."""
        if self.standard is None:
            return (column.astype(str).to_numpy()[:, None] == np.array(self.levels, dtype=object)).astype(float)
        numbers = as_numbers(column)
        values = np.log2(numbers) if self.levels == [_PER_DOUBLING] else numbers
        return ((values - self.standard[0]) / self.standard[1])[:, None]


@dataclass(frozen=True)
class Design:
    """The first column is a constant, and each factor's follow in turn."""

    factors: list[Factor]

    @classmethod
    def of(cls, models: pd.DataFrame) -> "Design":
        design = cls([Factor.of(column) for _, column in models.items()])
        if len(design.factor_of) > _MOST_EFFECTS:
            raise InsufficientData(
                f"The factors may have {_MOST_EFFECTS} levels in all, not {len(design.factor_of):,}."
            )
        return design

    @property
    def shrunk_factors(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.standard is None]

    @property
    def factor_of(self) -> np.ndarray:
        """Each column's place among `shrunk_factors`."""
        numbers = [UNSHRUNK]
        for factor in self.factors:
            numbers += [UNSHRUNK if factor.standard else self.shrunk_factors.index(factor)] * len(factor.levels)
        return np.array(numbers)

    def places_of(self, factor: Factor) -> np.ndarray:
        earlier = self.factors[: self.factors.index(factor)]
        return 1 + sum(len(other.levels) for other in earlier) + np.arange(len(factor.levels))

    def matrix(self, models: pd.DataFrame) -> np.ndarray:
        absent = [factor.name for factor in self.factors if factor.name not in models]
        if absent:
            raise BadInput(f"The frame has no {' or '.join(absent)} column.")
        return np.column_stack(
            [np.ones(len(models)), *(factor.columns(models[factor.name]) for factor in self.factors)]
        )

    def contrasts(self, factor: Factor, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(levels, effects): each level against the mean of its part, or NaN if nothing can be said. Then the parts.

        Two levels are in one part if their difference is the same in every least-squares fit. For two factors, that
        takes a chain of shared levels: two scaffolds that ran one LLM, and so on.
        """
        strengths, directions = np.linalg.eigh(matrix.T @ matrix)
        places = self.places_of(factor)
        undecided = directions[places][:, strengths < 1e-8]
        own = np.eye(matrix.shape[1])[places]
        if factor.standard:
            is_decided = np.allclose(undecided, 0, atol=1e-6)
            return own / (factor.standard[1] if is_decided else np.nan), np.ones(1, dtype=np.int64)
        gram = undecided @ undecided.T
        is_linked = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram < 1e-9
        groups = np.unique(is_linked.argmax(1), return_inverse=True)[1]
        contrasts = own - is_linked / is_linked.sum(1, keepdims=True) @ own
        contrasts[is_linked.sum(1) == 1] = np.nan
        return contrasts, places_by_size(np.bincount(groups))[groups]
