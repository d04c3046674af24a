"""Each object's scores, added up by task, so that tasks can be resampled or split by a matrix product.

A task is a level of the facet that is bought in bulk, which is usually the item.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.reliability.layout import Term
from itemlake.measure.reliability.planning import Study

# The most objects times tasks that are held as a dense matrix.
MOST_TOTALS = 5_000_000


def task_term(study: Study) -> Term:
    """The study must have an open facet."""
    return study.layout.of(study.open[0])


def too_many_totals(study: Study) -> bool:
    layout = study.layout
    return bool(study.open) and layout.levels(layout.object) * layout.levels(task_term(study)) > MOST_TOTALS


@dataclass(frozen=True)
class TaskTotals:
    # Both are (objects, tasks).
    sums: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, study: Study, scores: np.ndarray, dtype: type = np.float64) -> "TaskTotals":
        layout = study.layout
        tasks = task_term(study)
        n_objects = layout.levels(layout.object)
        n_tasks = layout.levels(tasks)
        cells = layout.groups(layout.object) * n_tasks + layout.groups(tasks)

        def summed(values: np.ndarray | None) -> np.ndarray:
            return np.bincount(cells, values, n_objects * n_tasks).reshape(n_objects, n_tasks).astype(dtype, copy=False)

        return cls(sums=summed(scores), counts=summed(None))

    def means(self, weights: np.ndarray) -> np.ndarray:
        """(objects, samples), from `weights` of (tasks, samples). NaN where a sample has none of an object's tasks."""
        counts = self.counts @ weights
        return self.sums @ weights / np.where(counts > 0, counts, np.nan)
