"""Answers that are better than the joint fit can explain, as leaked ones would be. The scores are DualEval's.

A right/wrong answer scores (y − p) / √(p(1 − p)). One that was compared scores the mean, over its opponents, of its
share of the preference less the share that was expected.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.measure.joint.fitting import JointFit
from itemlake.measure.joint.problem import Problem
from itemlake.measure.joint.terms import FittedSource, fitted_sources

_LEAST_VARIANCE = 1e-6
_MOST_OF_A_SOURCE = 10_000
SURPRISE_COLUMNS = ["source", "model", "item", "observed", "expected", "surprise"]


def surprises_in(problem: Problem, fit: JointFit) -> pd.DataFrame:
    """Each source's answers that beat their expectation, the most surprising first."""
    tables = []
    for fitted in fitted_sources(problem, fit):
        source = fitted.source
        if source.has_prompts:
            cells = _scored(fitted, fit.theta).assign(source=source.name)
            cells = cells.assign(model=problem.models[source.model], item=source.items[source.item])
            tables.append(cells[cells["surprise"] > 0].nlargest(_MOST_OF_A_SOURCE, "surprise"))
    return pd.concat(tables, ignore_index=True)[SURPRISE_COLUMNS]


def _scored(fitted: FittedSource, theta: np.ndarray) -> pd.DataFrame:
    source = fitted.source
    expected = expit(fitted.logits(theta))
    if not source.has_pairs:
        surprise = (fitted.target - expected) / np.sqrt(expected * (1 - expected) + _LEAST_VARIANCE)
        return pd.DataFrame({"observed": fitted.target, "expected": expected, "surprise": surprise})
    cells = np.append(source.first, source.second)
    mass = np.tile(fitted.mass, 2)
    totals = np.bincount(cells, mass, len(source.item)).clip(1e-12)

    def mean_share(of_first: np.ndarray) -> np.ndarray:
        return np.bincount(cells, mass * np.append(of_first, 1 - of_first), len(source.item)) / totals

    table = pd.DataFrame({"observed": mean_share(fitted.target), "expected": mean_share(expected)})
    return table.assign(surprise=table["observed"] - table["expected"])
