"""The items that a run has drawn, in order, and the scores that have come back.

A harness runs several items at once, and quick ones finish first. Quick is not random: a wrong answer often takes
longer. So a result counts only once every item that was drawn before it has come back.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.scales import Scale

ERROR_RULES = ("unknown", "wrong")


class Draws:
    """Scores run from 0 (worst) to 1 (best). The arrays are by position in the order of drawing."""

    def __init__(self, items: pd.Index, scale: Scale, errors: str) -> None:
        if errors not in ERROR_RULES:
            raise BadInput(f"errors={errors!r} is not known. Choose {' or '.join(ERROR_RULES)}.")
        if not len(items) or items.has_duplicates:
            raise BadInput("There should be at least one item, and each should be named once.")
        self.items = items
        self.scale = scale
        self._score_of_error = 0.0 if errors == "wrong" else math.nan
        # Each draw's place among `items`.
        self.columns = np.zeros(len(items), dtype=np.int64)
        # NaN for one that errored, or has not come back.
        self.scores = np.full(len(items), np.nan)
        self.n_drawn = 0
        # The draws before the first that has not come back.
        self.n_counted = 0
        # By item, in order: the positions of those in flight.
        self.pending: dict[str, int] = {}

    def add(self, column: int) -> str:
        item = self.items[column]
        self.columns[self.n_drawn] = column
        self.pending[item] = self.n_drawn
        self.n_drawn += 1
        return item

    def record(self, item: Any, score: float | None) -> int:
        """Returns its position. None or NaN says that it errored."""
        item = str(item)
        if item not in self.pending:
            raise BadInput(f"The item {item!r} is not waiting for a score. Record each that `next` gave, once.")
        unit = self._score_of_error if pd.isna(score) else self._on_unit_scale(score)
        position = self.pending.pop(item)
        self.scores[position] = unit
        self.n_counted = next(iter(self.pending.values()), self.n_drawn)
        return position

    def _on_unit_scale(self, score: Any) -> float:
        try:
            unit = float(self.scale.to_unit(np.float64(score)))  # type: ignore[arg-type]
        except (TypeError, ValueError):
            unit = math.nan
        if not 0 <= unit <= 1:
            raise BadInput(f"The score {score!r} is no number from {self.scale.minimum:g} to {self.scale.maximum:g}.")
        return unit

    @property
    def counted(self) -> np.ndarray:
        return self.scores[: self.n_counted]
