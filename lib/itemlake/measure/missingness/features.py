"""Model and item metadata as numbers, for the model of which cells are observed.

Each attribute becomes a block of centred columns: a number or a date gives one, a label gives one for each common
level, and a text gives its leading components. The columns have like spreads, so that one penalty suits them all.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.attributes import Levels, accounts_for, as_numbers
from itemlake.measure.core.text import TFIDF, learn_text

# These are labels even where they are written as numbers.
_ALWAYS_LEVELS = ("subtask", "family", "lineage", "key")
_MOST_LEVELS = 30
_LEAST_PER_LEVEL = 2
_TEXT_DIMENSIONS = 12
# A standardised value is cut off at this many SDs.
_MOST_SDS = 4
# A positive number whose largest value is over this many times its smallest, as with sizes, enters by its logarithm.
_WIDE_RATIO = 30


@dataclass(frozen=True)
class Features:
    # (models or items, columns).
    values: np.ndarray
    # The attribute behind each column.
    sources: list[str]

    def adding(self, name: str, values: np.ndarray) -> "Features":
        return Features(np.column_stack([self.values, _standardised(values)]), [*self.sources, name])


def describe(table: pd.DataFrame, text_model: str = TFIDF, seed: int = 0) -> Features:
    """`table` has a row for each model or item, and a column for each attribute."""
    blocks = [np.zeros((len(table), 0))]
    sources: list[str] = []
    for name, column in table.items():
        if column.isna().all():
            continue
        block = _text_block(column, text_model, seed) if name == "text" else _attribute_block(column)
        blocks.append(block)
        sources.extend([str(name)] * block.shape[1])
    return Features(np.column_stack(blocks), sources)


def _standardised(values: np.ndarray) -> np.ndarray:
    """With mean 0 and SD 1. An unknown value takes the mean."""
    spread = np.nanstd(values)
    if spread > 0:
        return np.nan_to_num((values - np.nanmean(values)) / spread).clip(-_MOST_SDS, _MOST_SDS)
    return np.zeros(len(values))


def _attribute_block(column: pd.Series) -> np.ndarray:
    if column.name not in _ALWAYS_LEVELS:
        for read in (as_numbers, _as_days):
            numbers = read(column)
            if accounts_for(numbers, column):
                return _number_block(numbers)
    return _level_block(column)


def _as_days(column: pd.Series) -> np.ndarray:
    """Days since the earliest date, with NaN for what is not a date."""
    dates = pd.to_datetime(column.astype("string"), format="ISO8601", errors="coerce", utc=True)
    if dates.isna().all():
        return np.full(len(column), np.nan)
    return (dates - dates.min()).dt.days.to_numpy(dtype=float)


def _number_block(numbers: np.ndarray) -> np.ndarray:
    """The standardised number, and a second column that marks its gaps if it has any."""
    smallest = np.nanmin(numbers)
    if smallest > 0 and np.nanmax(numbers) > _WIDE_RATIO * smallest:
        numbers = np.log(numbers)
    columns = [_standardised(numbers)]
    unknown = np.isnan(numbers)
    if unknown.any():
        columns.append(unknown - unknown.mean())
    return np.column_stack(columns)


def _level_block(column: pd.Series) -> np.ndarray:
    """A column for each common level, the commonest first. A level that half the rows hold has an SD of 1."""
    levels = Levels.of(column)
    counts = levels.counts(_LEAST_PER_LEVEL)
    counts = counts[counts < len(column)]
    commonest = counts.sort_values(ascending=False, kind="stable").index[:_MOST_LEVELS]
    memberships = levels.memberships(commonest.tolist())
    return 2 * (memberships - memberships.mean(0))


def _text_block(column: pd.Series, text_model: str, seed: int) -> np.ndarray:
    encoder = learn_text(column, text_model, _TEXT_DIMENSIONS, seed, passes=5)
    if encoder is None:
        return np.zeros((len(column), 0))
    return np.column_stack([_standardised(component) for component in encoder.known.T]) / 2
