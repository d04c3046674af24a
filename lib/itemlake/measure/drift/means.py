"""Mean scores that do not depend on which items a model happened to meet.

A plain mean rewards a model that met the easier items, and between cohorts that would pass for drift. So each gap is
first filled with the score that a Rasch model expects there, σ(model's level + item's ease). The items' ease comes from
comparing the items within each model, so a cohort's own level, drifted or not, does not enter it.
"""

import numpy as np
import pandas as pd

from itemlake.measure.core.expectation import expected_scores
from itemlake.measure.core.responses import Responses

# A subtask's mean counts only if the model met this share of it.
LEAST_MET = 0.5


def subtask_means(responses: Responses, subtasks: np.ndarray) -> Responses:
    """(models, subtasks), from `subtasks`, which names the subtask of each item or holds None."""
    codes, names = pd.factorize(subtasks, sort=True)
    matrix = responses.matrix()
    means = np.full((len(matrix), len(names)), np.nan)
    items_met = np.full_like(means, np.nan)
    for code in range(len(names)):
        scores = matrix[:, codes == code]
        counts = (~np.isnan(scores)).sum(axis=1)
        met_enough = counts >= LEAST_MET * scores.shape[1]
        means[met_enough, code] = fair_means(scores)[met_enough]
        items_met[met_enough, code] = counts[met_enough]
    # Item counts say how far a mean of right/wrong scores must move off an exact 0 or 1.
    return Responses(responses.models, names, means, items_met if responses.is_binary else None)


def fair_means(scores: np.ndarray) -> np.ndarray:
    """Each model's mean over all the items of `scores`, which is (models, items) with NaN for a gap."""
    gaps = np.isnan(scores)
    if gaps.any():
        scores = np.where(gaps, expected_scores(scores), scores)
    return scores.mean(axis=1, dtype=float)
