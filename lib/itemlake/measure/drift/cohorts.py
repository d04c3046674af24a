"""What drift can compare: items or the means of subtasks, in the cohorts that are large enough."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.warnings import Warnings

# Two items go into the link, so fewer than four leave nothing to compare.
_LEAST_ITEMS = 4
# A subtask's mean counts only if the model met this share of it.
_LEAST_MET = 0.5
_COHORTS_LISTED = 4


@dataclass(frozen=True)
class Cohorts:
    responses: Responses
    names: list[str]
    # Each model's place in `names`.
    codes: np.ndarray


def is_by_subtask(level: str, subtasks: pd.Series | None) -> bool:
    """`auto` takes subtasks where there are enough of them, unless each is a single item."""
    if level != "auto":
        return level == "subtask"
    return subtasks is not None and _LEAST_ITEMS <= subtasks.nunique() < len(subtasks)


def subtask_means(responses: Responses, subtasks: pd.Series | None) -> Responses:
    """(models, subtasks), from `subtasks`, which names the subtask of each item."""
    n_subtasks = 0 if subtasks is None else subtasks.nunique()
    if subtasks is None or n_subtasks < _LEAST_ITEMS:
        raise InsufficientData(f"Drift by subtask needs {_LEAST_ITEMS} subtasks; the items name {n_subtasks}.")
    names = subtasks.astype("string").to_numpy(na_value=None)
    by_subtask = pd.DataFrame(responses.matrix().T).groupby(names)
    means = by_subtask.mean()
    items_met = by_subtask.count()
    met_enough = items_met.ge(_LEAST_MET * by_subtask.size(), axis=0)
    scores = means.where(met_enough).to_numpy(dtype=float).T

    # Item counts say how far a mean of right/wrong scores must move off an exact 0 or 1.
    attempts = None
    if responses.is_binary:
        attempts = np.where(np.isnan(scores), np.nan, items_met.to_numpy().T)
    return Responses(responses.models, means.index.to_numpy(), scores, attempts)


def comparable_cohorts(responses: Responses, labels: np.ndarray, min_cohort: int, warnings: Warnings) -> Cohorts:
    """The cohorts that are large enough, and the items that enough of each one met."""
    labels = labels.copy()
    labels[responses.margins.model_counts < 2] = None
    names = _large_cohorts(labels, min_cohort, warnings)
    codes = pd.Index(names).get_indexer(labels)

    seen = ~np.isnan(responses.matrix())
    least_met = min_cohort / 2
    met_by_cohort = np.array([seen[codes == cohort].sum(axis=0) for cohort in range(len(names))])
    met = (met_by_cohort >= least_met).all(axis=0)
    # An item on which all models score alike has no parameters to compare.
    items = met & _varies(responses.matrix()[codes >= 0])
    if items.sum() < _LEAST_ITEMS:
        raise InsufficientData(
            f"Drift needs {_LEAST_ITEMS} items or subtasks that {least_met:.0f} models of each cohort met;"
            f" there are {items.sum()}."
        )
    if not met.all():
        warnings.add(f"Items that too few models of some cohort met were left out ({(~met).sum()} of {met.size}).")

    models = (codes >= 0) & seen[:, items].any(axis=1)
    return Cohorts(responses.select(models, items), names, codes[models])


def _large_cohorts(labels: np.ndarray, min_cohort: int, warnings: Warnings) -> list[str]:
    sizes = pd.Series(labels).value_counts()
    names = sorted(sizes.index[sizes >= min_cohort])
    if len(names) < 2:
        largest = ", ".join(f"{name} {size}" for name, size in sizes.head(_COHORTS_LISTED).items())
        raise InsufficientData(f"Drift needs two cohorts of {min_cohort} models. The largest: {largest or 'none'}.")
    if len(names) < len(sizes):
        warnings.add(f"Cohorts of under {min_cohort} models were left out.")
    return names


def _varies(scores: np.ndarray) -> np.ndarray:
    """For each column. fmax and fmin pass over the gaps."""
    return np.fmax.reduce(scores) > np.fmin.reduce(scores)
