"""A form's items, and whether they are a sample of the benchmark."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Selection:
    """Either a sample, whose mean estimates any model's score, or items picked for what they say of known models."""

    # The items, as columns of the panel: (size,).
    columns: np.ndarray
    # The share of the benchmark that each stands for: (size,). None for picked items.
    weights: np.ndarray | None = None

    @classmethod
    def even_sample(cls, columns: np.ndarray) -> "Selection":
        return cls(columns, weights=np.full(len(columns), 1 / len(columns)))

    @property
    def is_sample(self) -> bool:
        return self.weights is not None
