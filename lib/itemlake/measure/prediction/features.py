"""Item attributes and text as numbers, in a way that can be repeated for items met later.

An `Encoder` learns from the items that have responses. Each attribute that varies becomes a block of columns: a number
gives one, a label gives one for each common level, and a text gives its leading components.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.attributes import Levels, accounts_for, as_numbers
from itemlake.measure.core.text import learn_text

PARAPHRASE = "paraphrase_of"
# These say which item a row is, and nothing of what it is like.
_NOT_FEATURES = (PARAPHRASE, "content_hash", "case")
# These are labels even where they are written as numbers.
_ALWAYS_LEVELS = ("subtask", "key", "tags")
_MOST_LEVELS = 100
_LEAST_PER_LEVEL = 3
# A scaled feature is cut off here, so that a new item far outside the known ones gets no wild prediction.
_MOST_SDS = 6


@dataclass(frozen=True)
class Block:
    """The columns that one attribute gives, in its own units."""

    attribute: str
    # The name of each column.
    terms: list[str]
    # From the attribute's values to (items, terms).
    encode: Callable[[pd.Series], np.ndarray]
    # Dividing by it gives a number a variance of 1, and a text's components a total variance of 1.
    unit: float = 1.0


@dataclass(frozen=True)
class Described:
    """Some items as the predictors see them."""

    # (items, features), centred and scaled.
    values: np.ndarray
    # (items,), with "" for an item that has none.
    subtasks: np.ndarray

    def take(self, rows: np.ndarray) -> "Described":
        return Described(self.values[rows], self.subtasks[rows])


class Encoder:
    """`items` has a row for each item, and a column for each attribute."""

    def __init__(self, items: pd.DataFrame, text_model: str, seed: int, text_dimensions: int = 64) -> None:
        self.blocks: list[Block] = []
        for name, column in items.items():
            if name in _NOT_FEATURES or column.nunique() < 2:
                continue
            if name == "text":
                block = _text_block(column, text_model, text_dimensions, seed)
            else:
                block = _number_block(column) or _level_block(column)
            if block is not None and block.terms:
                self.blocks.append(block)

        widths = [len(block.terms) for block in self.blocks]
        # (features,): the position of each one's block.
        self.feature_blocks = np.repeat(np.arange(len(self.blocks)), widths)
        self._units = np.array([block.unit for block in self.blocks])[self.feature_blocks]
        self._centre = self.raw(items).mean(0)

    def raw(self, items: pd.DataFrame) -> np.ndarray:
        """(items, features), in the attributes' own units. An attribute that `items` lacks counts as unknown."""
        items = items.reindex(columns=[block.attribute for block in self.blocks])
        encoded = [block.encode(items[block.attribute]) for block in self.blocks]
        return np.column_stack([np.zeros((len(items), 0)), *encoded])

    def describe(self, items: pd.DataFrame) -> Described:
        scaled = (self.raw(items) - self._centre) / self._units
        subtasks = text_column(items, "subtask").to_numpy(dtype=object)
        return Described(scaled.clip(-_MOST_SDS, _MOST_SDS), subtasks)


def text_column(items: pd.DataFrame, name: str) -> pd.Series:
    """With "" where the value, or the whole column, is missing."""
    return items.reindex(columns=[name])[name].astype("string").fillna("")


def common_levels(column: pd.Series) -> list[str]:
    """The levels that several items have, but not all. The commonest is last, so that a regression drops that one."""
    counts = _levels(column).counts(_LEAST_PER_LEVEL)
    counts = counts[counts != len(column)]
    return counts.sort_values(kind="stable").index[-_MOST_LEVELS:].tolist()


def memberships(column: pd.Series, levels: list[str]) -> np.ndarray:
    """(items, levels), of zeros and ones."""
    return _levels(column).memberships(levels)


def _levels(column: pd.Series) -> Levels:
    return Levels.of(column.map(_joined)).trimmed()


def _joined(value: object) -> object:
    if isinstance(value, list | tuple | np.ndarray):
        return ";".join(map(str, value))
    return value


def _number_block(column: pd.Series) -> Block | None:
    """None unless the attribute is a number that varies. An unknown value takes the mean."""
    numbers = as_numbers(column)
    if column.name in _ALWAYS_LEVELS or not accounts_for(numbers, column):
        return None
    mean = np.nanmean(numbers)
    spread = np.nanstd(numbers)
    if spread == 0:
        return None

    def encode(values: pd.Series) -> np.ndarray:
        return np.nan_to_num(as_numbers(values), nan=mean, posinf=mean, neginf=mean)[:, None]

    return Block(column.name, [column.name], encode, spread)


def _level_block(column: pd.Series) -> Block:
    levels = common_levels(column)
    return Block(column.name, levels, lambda values: memberships(values, levels))


def _text_block(column: pd.Series, text_model: str, dimensions: int, seed: int) -> Block | None:
    encoder = learn_text(column, text_model, dimensions, seed, passes=3)
    if encoder is None:
        return None
    terms = [f"component {number}" for number in range(1, encoder.dimensions + 1)]
    return Block("text", terms, encoder.encode, encoder.spread)
