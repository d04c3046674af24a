"""Item attributes and text as numbers, in a way that can be repeated for items met later."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.text import learn_text

PARAPHRASE = "paraphrase_of"
_NOT_FEATURES = (PARAPHRASE, "content_hash", "case")
_ALWAYS_LEVELS = ("subtask", "key", "tags")
_MOST_LEVELS, _LEAST_PER_LEVEL = 100, 3


@dataclass(frozen=True)
class Block:
    """The columns that one attribute gives, in its own units."""

    attribute: str
    terms: list[str]
    encode: Callable[[pd.Series], np.ndarray]
    # Dividing by it gives a number unit variance, and leaves levels and text as they are.
    unit: float = 1.0


@dataclass(frozen=True)
class Described:
    """Some items' features, centred and scaled, and their subtasks."""

    values: np.ndarray
    subtasks: np.ndarray

    def take(self, rows: np.ndarray) -> "Described":
        return Described(self.values[rows], self.subtasks[rows])


class Encoder:
    def __init__(self, items: pd.DataFrame, text_model: str, seed: int, text_dimensions: int = 64) -> None:
        columns = [column for name, column in items.items() if name not in _NOT_FEATURES and column.nunique() > 1]
        made = (
            _text(one, text_model, text_dimensions, seed) if one.name == "text" else _numbers(one) or _levels(one)
            for one in columns
        )
        self.blocks = [block for block in made if block is not None and block.terms]
        # The block of each column.
        self.groups = np.repeat(np.arange(len(self.blocks)), [len(block.terms) for block in self.blocks])
        self._units = np.array([block.unit for block in self.blocks])[self.groups]
        self._centre = self.raw(items).mean(0)

    def raw(self, items: pd.DataFrame) -> np.ndarray:
        items = items.reindex(columns=[block.attribute for block in self.blocks])
        return np.column_stack([np.zeros((len(items), 0)), *(one.encode(items[one.attribute]) for one in self.blocks)])

    def describe(self, items: pd.DataFrame) -> Described:
        subtasks = items.reindex(columns=["subtask"])["subtask"].astype("string").fillna("").to_numpy(dtype=object)
        return Described(((self.raw(items) - self._centre) / self._units).clip(-6, 6), subtasks)


def _as_numbers(column: pd.Series) -> np.ndarray:
    return pd.to_numeric(column.astype("string"), errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def _numbers(column: pd.Series) -> Block | None:
    values = _as_numbers(column)
    if column.name in _ALWAYS_LEVELS or np.isfinite(values).sum() != column.notna().sum() or not np.nanstd(values):
        return None
    mean = np.nanmean(values)
    return Block(
        column.name,
        [column.name],
        lambda new: np.nan_to_num(_as_numbers(new), nan=mean, posinf=mean, neginf=mean)[:, None],
        np.nanstd(values),
    )


def listed(column: pd.Series) -> pd.Series:
    """One row for each value, by position. A value may be a list, such as tags, joined by semicolons."""
    texts = column.map(lambda one: ";".join(map(str, one)) if isinstance(one, list | tuple | np.ndarray) else one)
    values = texts.astype("string").reset_index(drop=True).str.split(";").explode().dropna().astype(str).str.strip()
    return values[values != ""]


def memberships(column: pd.Series, levels: list[str]) -> np.ndarray:
    values = listed(column)
    at, block = pd.Index(levels).get_indexer(values), np.zeros((len(column), len(levels)))
    block[values.index[at >= 0], at[at >= 0]] = 1
    return block


def common_levels(column: pd.Series) -> list[str]:
    """The commonest last, so that it is the one that a regression drops."""
    counts = listed(column).value_counts().sort_index().sort_values(kind="stable")
    return counts[(counts >= _LEAST_PER_LEVEL) & (counts != len(column))].index[-_MOST_LEVELS:].tolist()


def _levels(column: pd.Series) -> Block:
    levels = common_levels(column)
    return Block(column.name, levels, lambda new: memberships(new, levels))


def _text(column: pd.Series, text_model: str, dimensions: int, seed: int) -> Block | None:
    encoder = learn_text(column, text_model, dimensions, seed, passes=3)
    if encoder is None:
        return None
    terms = [f"component {number}" for number in range(1, encoder.dimensions + 1)]
    return Block("text", terms, encoder.encode, encoder.spread)
