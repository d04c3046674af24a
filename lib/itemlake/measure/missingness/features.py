"""Model and item metadata as numbers. Each attribute becomes a named block of columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.text import TFIDF, learn_text

_MOST_LEVELS, _LEAST_PER_LEVEL = 30, 2
_TEXT_DIMENSIONS = 12


@dataclass(frozen=True)
class Features:
    values: np.ndarray
    # The attribute behind each column.
    sources: list[str]

    def adding(self, name: str, values: np.ndarray) -> "Features":
        return Features(np.column_stack([self.values, _standardised(values)]), [*self.sources, name])


def describe(table: pd.DataFrame, text_model: str = TFIDF, seed: int = 0) -> Features:
    blocks = {
        str(name): _text(column, text_model, seed) if name == "text" else _attribute(column)
        for name, column in table.items()
        if column.notna().any()
    }
    sources = [name for name, block in blocks.items() for _ in range(block.shape[1])]
    return Features(np.column_stack([np.zeros((len(table), 0)), *blocks.values()]), sources)


def _standardised(values: np.ndarray) -> np.ndarray:
    spread = np.nanstd(values)
    return np.nan_to_num((values - np.nanmean(values)) / spread).clip(-4, 4) if spread > 0 else np.zeros(len(values))


def _attribute(column: pd.Series) -> np.ndarray:
    text = column.astype("string")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if column.notna().sum() != np.isfinite(numbers).sum():
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        numbers = (dates - dates.min()).dt.days.to_numpy(dtype=float) if dates.notna().any() else numbers
    if column.name in ("subtask", "family", "lineage", "key") or column.notna().sum() != np.isfinite(numbers).sum():
        return _levels(text)
    # Sizes span orders of magnitude.
    if np.nanmin(numbers) > 0 and np.nanmax(numbers) > 30 * np.nanmin(numbers):
        numbers = np.log(numbers)
    unknown = np.isnan(numbers)
    return np.column_stack([_standardised(numbers), *([unknown - unknown.mean()] if unknown.any() else [])])


def _levels(text: pd.Series) -> np.ndarray:
    """One column for each common value. A value may be a list, such as tags, joined by semicolons."""
    values = text.reset_index(drop=True).str.split(";").explode().dropna()
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    common = counts[(counts >= _LEAST_PER_LEVEL) & (counts < len(text))].index[:_MOST_LEVELS]
    block = np.zeros((len(text), len(common)))
    for position, level in enumerate(common):
        block[values.index[values == level], position] = 1
    return 2 * (block - block.mean(0))


def _text(column: pd.Series, text_model: str, seed: int) -> np.ndarray:
    encoder = learn_text(column, text_model, _TEXT_DIMENSIONS, seed, passes=5)
    if encoder is None:
        return np.zeros((len(column), 0))
    return np.column_stack([_standardised(component) for component in encoder.known.T]) / 2
