"""Checkpoints laid out by training run and step, and whether two runs differ."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from itemlake.measure.core.paired import ALPHA, t_p_values
from itemlake.measure.core.significance import holm

LATE_CHECKPOINTS = 5
LEAST_LATE = 3
_PAIR_COLUMNS = ["run_a", "run_b", "step_a", "step_b", "difference", "low", "high", "p_value"]


@dataclass(frozen=True)
class Run:
    name: str
    # Its checkpoints in order: their steps, and their rows in a matrix of scores.
    steps: np.ndarray
    rows: np.ndarray

    @property
    def late(self) -> np.ndarray:
        return self.rows[-LATE_CHECKPOINTS:]


def runs_of(lineages: np.ndarray, steps: np.ndarray) -> list[Run]:
    runs = []
    for name in np.unique(lineages):
        rows = np.flatnonzero(lineages == name)
        rows = rows[np.argsort(steps[rows], kind="stable")]
        runs.append(Run(name, steps[rows], rows))
    return runs


def run_differences(runs: list[Run], scores: np.ndarray) -> pd.DataFrame:
    """Each pair's mean difference over their late checkpoints. `scores` is (checkpoints, items)."""
    rows = []
    for first, second in combinations([run for run in runs if len(run.rows) >= LEAST_LATE], 2):
        count = min(len(first.late), len(second.late))
        gaps = scores[second.late[-count:]] - scores[first.late[-count:]]
        gaps = gaps[:, np.isfinite(gaps).all(0)]
        if gaps.shape[1]:
            rows.append([first.name, second.name, first.steps[-1], second.steps[-1], *_tested(gaps)])
    table = pd.DataFrame(rows, columns=_PAIR_COLUMNS)
    table["p_adjusted"] = holm(table["p_value"].to_numpy(dtype=float))
    return table.assign(differ=table["p_adjusted"] <= ALPHA)


def _tested(gaps: np.ndarray) -> tuple[float, float, float, float]:
    """`gaps` is (steps, items). Both the choice of items and the luck of a run add to the error.

    One run cannot show how another seed would differ. The wobble that all the items share from one checkpoint to the
    next stands in for that, so it is not divided by the number of checkpoints.
    """
    n_steps, n_items = gaps.shape
    of_steps = gaps.mean(1).var(ddof=1)
    of_items = gaps.mean(0).var(ddof=1) / n_items if n_items > 1 else 0.0
    residuals = gaps - gaps.mean(0) - gaps.mean(1, keepdims=True) + gaps.mean()
    unshared = (residuals**2).sum() / ((n_steps - 1) * max(n_items - 1, 1)) / n_items
    of_luck = max(of_steps - unshared, 0.0)
    variance = max(of_items + of_luck, 1e-18)
    doubt = of_items**2 / max(n_items - 1, 1) + of_luck**2 / (n_steps - 1)
    freedom = variance**2 / doubt if doubt > 0 else 1.0
    reach = stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(variance)
    difference = float(gaps.mean())
    return difference, difference - reach, difference + reach, float(t_p_values(difference, np.sqrt(variance), freedom))
