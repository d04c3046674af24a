"""Generalizability on each quarter of the tasks, from the easiest to the hardest.

Choosing hard tasks by the very scores that are then analysed would depress their reliability. So the objects are split
in two, each half is judged on quarters that the other half chose, and the halves' variances are averaged.
Lineages go to the halves by turns, from the weakest up, so the halves are alike and no seed is needed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.reliability.intervals import Interval
from itemlake.measure.reliability.measurement import Measurement
from itemlake.measure.reliability.moments import henderson, plausible_values
from itemlake.measure.reliability.panel import Panel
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


def quartile_table(measured: Measurement) -> pd.DataFrame:
    """Empty if there is a quarter on which neither half can estimate the variance between its objects."""
    layout = measured.study.layout
    panel = measured.panel
    objects = layout.groups(layout.object)
    tasks = layout.groups(task_term(measured.study))
    halves = _halves(panel)[objects]
    # Less each object's mean, so that a task does not look easy because strong objects met it.
    centred = measured.scores - panel.means[objects]

    parts: list[list[_Part]] = [[] for _ in range(_QUARTERS)]
    for half in (0, 1):
        choosing = halves != half
        judged = ~choosing & ~panel.far_out[objects]
        quarters = _quarter_of_each_task(tasks[choosing], centred[choosing], tasks.max() + 1)[tasks]
        for quarter in range(_QUARTERS):
            part = _study_part(measured, np.flatnonzero(judged & (quarters == quarter)))
            if part is not None:
                parts[quarter].append(part)
    if not all(parts):
        return no_quartiles()
    return pd.DataFrame([_row(quarter, parts[quarter]) for quarter in range(_QUARTERS)], columns=_COLUMNS)


def _halves(panel: Panel) -> np.ndarray:
    """(objects,), each 0 or 1."""
    lineage_means = np.bincount(panel.lineages, panel.means) / np.bincount(panel.lineages)
    return (np.argsort(lineage_means.round(12), kind="stable").argsort() % 2)[panel.lineages]


def _quarter_of_each_task(tasks: np.ndarray, scores: np.ndarray, n_tasks: int) -> np.ndarray:
    """From 0 for the easiest to 3 for the hardest. NaN for a task with none of these scores."""
    counts = np.bincount(tasks, minlength=n_tasks)
    ease = pd.Series(np.bincount(tasks, scores, n_tasks) / np.where(counts > 0, counts, np.nan)).round(12)
    # Ties go by one fixed shuffle, since the order of the names would keep a subtask's items together.
    shuffled = ease.sample(frac=1, random_state=0)
    places = shuffled.rank(method="first", ascending=False).sort_index() - 1
    return (places * _QUARTERS // ease.count()).to_numpy()


def _study_part(measured: Measurement, rows: np.ndarray) -> _Part | None:
    """None if these rows cannot estimate the variance between objects."""
    if rows.size == 0:
        return None
    whole = measured.study.layout
    layout = whole.part(rows)
    if layout.object not in layout.effects:
        return None
    scores = measured.scores[rows]
    lineages = np.zeros(layout.levels(layout.object), dtype=np.int64)
    lineages[layout.groups(layout.object)] = measured.panel.lineages[whole.groups(whole.object)[rows]]
    variances = henderson(layout, scores)
    draws = plausible_values(layout, variances, Panel.of(layout, scores, lineages))
    loads = Study(layout, measured.study.fixed).observed
    return _Part(scores.mean(), loads.errors(variances), loads.errors(draws))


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
