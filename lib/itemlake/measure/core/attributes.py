"""Reading a column of model or item metadata, either as numbers or as levels.

A level is a label, such as a subtask. One row may hold several, such as an item's tags, joined by semicolons.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd


def as_numbers(column: pd.Series) -> np.ndarray:
    """NaN for a value that is missing or does not read as a number. True and False do not."""
    return pd.to_numeric(column.astype("string"), errors="coerce").to_numpy(dtype=float, na_value=np.nan)


def accounts_for(numbers: np.ndarray, column: pd.Series) -> bool:
    """Whether `numbers`, read from `column`, has a finite number for every value that the column states."""
    return bool(np.isfinite(numbers).sum() == column.notna().sum())


@dataclass(frozen=True)
class Levels:
    """The levels that each row of a column holds."""

    # One entry for each mention of a level. Its index is the position of the row.
    mentions: pd.Series
    n_rows: int

    @classmethod
    def of(cls, column: pd.Series) -> "Levels":
        texts = column.astype("string").reset_index(drop=True)
        return cls(texts.str.split(";").explode().dropna(), len(column))

    def trimmed(self) -> "Levels":
        """Without the spaces round each level, and without the levels that are then empty."""
        mentions = self.mentions.astype(str).str.strip()
        return Levels(mentions[mentions != ""], self.n_rows)

    def counts(self, least: int) -> pd.Series:
        """The number of mentions of each level that has `least` or more, in the order of the levels' names."""
        counts = self.mentions.value_counts().sort_index()
        return counts[counts >= least]

    def memberships(self, levels: list[str]) -> np.ndarray:
        """(rows, levels): 1 where the row holds the level, and otherwise 0."""
        columns = pd.Index(levels).get_indexer(self.mentions)
        is_listed = columns >= 0
        memberships = np.zeros((self.n_rows, len(levels)))
        memberships[self.mentions.index[is_listed], columns[is_listed]] = 1
        return memberships
