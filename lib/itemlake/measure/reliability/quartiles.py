"""Generalizability on each quarter of the tasks, from the easiest to the hardest.

Choosing hard tasks by the very scores that are then analysed would depress their reliability. So the objects are split
in two, each half is judged on quarters that the other half chose, and the halves' variances are averaged.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.splits import folds_of_clusters
from itemlake.measure.reliability.intervals import Interval
from itemlake.measure.reliability.moments import henderson, plausible_values
from itemlake.measure.reliability.planning import Errors, Study
from itemlake.measure.reliability.tasks import task_term

_QUARTERS = 4
_COLUMNS = ["quartile", "mean_score", "generalizability", "generalizability_low", "generalizability_high"]


@dataclass(frozen=True)
class _Part:
    """The study of one half of the objects on one quarter of the tasks."""

    mean_score: float
    errors: Errors
    drawn: Errors


def no_quartiles() -> pd.DataFrame:
    return pd.DataFrame(columns=_COLUMNS)


def quartile_table(study: Study, scores: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    """Empty if there is a quarter on which neither half can estimate the variance between its objects."""
    layout = study.layout
    objects = layout.groups(layout.object)
    tasks = layout.groups(task_term(study))
    halves = folds_of_clusters(objects, 2, random)
    # Less each object's mean, so that a task does not look easy because strong objects met it.
    centred = scores - (np.bincount(objects, scores) / layout.counts(layout.object))[objects]

    parts: list[list[_Part]] = [[] for _ in range(_QUARTERS)]
    for half in (0, 1):
        judged = halves == half
        quarters = _quarter_of_each_task(tasks[~judged], centred[~judged], tasks.max() + 1, random)[tasks]
        for quarter in range(_QUARTERS):
            part = _study_part(study, scores, np.flatnonzero(judged & (quarters == quarter)), random)
            if part is not None:
                parts[quarter].append(part)
    if not all(parts):
        return no_quartiles()
    return pd.DataFrame([_row(quarter, parts[quarter]) for quarter in range(_QUARTERS)], columns=_COLUMNS)


def _quarter_of_each_task(
    tasks: np.ndarray, scores: np.ndarray, n_tasks: int, random: np.random.Generator
) -> np.ndarray:
    """From 0 for the easiest to 3 for the hardest. NaN for a task with none of these scores."""
    counts = np.bincount(tasks, minlength=n_tasks)
    ease = pd.Series(np.bincount(tasks, scores, n_tasks) / np.where(counts > 0, counts, np.nan))
    # Ranking them in a shuffled order breaks ties at random.
    shuffled = ease.sample(frac=1, random_state=random)
    places = shuffled.rank(method="first", ascending=False).sort_index() - 1
    return (places * _QUARTERS // ease.count()).to_numpy()


def _study_part(study: Study, scores: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> _Part | None:
    """None if these rows cannot estimate the variance between objects."""
    if rows.size == 0:
        return None
    layout = study.layout.part(rows)
    if layout.object not in layout.effects:
        return None
    variances = henderson(layout, scores[rows])
    draws = plausible_values(layout, variances, random)
    loads = Study(layout, study.fixed).observed
    return _Part(scores[rows].mean(), loads.errors(variances), loads.errors(draws))


def _row(quarter: int, parts: list[_Part]) -> list[float]:
    estimate = _averaged([part.errors for part in parts]).generalizability[0]
    draws = _averaged([part.drawn for part in parts]).generalizability[:, 0]
    interval = Interval.from_draws(estimate, draws)
    mean_score = np.mean([part.mean_score for part in parts])
    return [quarter + 1, float(mean_score), float(interval.estimate), float(interval.low), float(interval.high)]


def _averaged(halves: list[Errors]) -> Errors:
    return Errors(
        signal=np.mean([half.signal for half in halves], axis=0),
        relative=np.mean([half.relative for half in halves], axis=0),
        absolute=np.mean([half.absolute for half in halves], axis=0),
    )
