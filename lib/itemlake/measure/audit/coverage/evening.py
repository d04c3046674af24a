"""The ranking if the items covered their range of difficulty as wanted, and the pairs that the mismatch may reverse.

The range is cut into bands. Each band gets its share of the wanted difficulties, and divides it among its items.

If the difference between two models' curves has a slope of at most L along the range, then the mismatch moves their gap
by at most L × DDM (arXiv 2610.29927). Each model's curve is a logistic function of position, with its own steepness.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.measure.core.responses import Responses

_MOST_BANDS = 10
_ITEMS_A_BAND = 10
_MOST_PAIRED = 100
_GRID = np.linspace(0, 1, 41)
_STEPS = 20
# It keeps the curve of a model with no failure finite.
_PRECISION = 0.02
SCORE_COLUMNS = ["model", "score", "even_score", "se", "rank", "even_rank"]
PAIR_COLUMNS = ["model", "other", "gap", "bound", "even_gap", "even_gap_se", "reversible", "reversed"]


@dataclass(frozen=True)
class Evened:
    scores: pd.DataFrame
    pairs: pd.DataFrame


def evened(responses: Responses, positions: np.ndarray, wanted: np.ndarray, ddm: float) -> Evened:
    """`positions` are the items', and `wanted` as many quantiles. A gap in the scores is filled from the curve."""
    scores = responses.matrix().astype(float)
    levels, steepness = _curves(scores, positions)
    expected = expit(levels[:, None] + steepness[:, None] * (positions - 0.5))
    filled = np.where(np.isnan(scores), expected, scores)
    weights = _weights(positions, wanted)
    # A model that met few items has few deviations, and each stands for more.
    deviations = (filled - expected) * weights / np.isfinite(scores).mean(1, keepdims=True)
    plain, even = filled.mean(1), filled @ weights
    scale = responses.scale
    table = pd.DataFrame(
        {
            "model": responses.models,
            "score": scale.from_unit(plain),
            "even_score": scale.from_unit(even),
            "se": scale.width * np.linalg.norm(deviations, axis=1),
            "rank": _ranks(plain),
            "even_rank": _ranks(even),
        }
    ).sort_values(["rank", "model"])

    best = table.index[:_MOST_PAIRED].to_numpy()
    chances = expit(levels[best, None] + steepness[best, None] * (_GRID - 0.5))
    slopes = steepness[best, None] * chances * (1 - chances)
    covariance = deviations[best] @ deviations[best].T
    ahead, behind = np.triu_indices(len(best), 1)
    variances = covariance[ahead, ahead] + covariance[behind, behind] - 2 * covariance[ahead, behind]
    measures = {
        "gap": plain[best[ahead]] - plain[best[behind]],
        "bound": ddm * np.abs(slopes[ahead] - slopes[behind]).max(1),
        "even_gap": even[best[ahead]] - even[best[behind]],
        "even_gap_se": np.sqrt(variances.clip(0)),
    }
    pairs = (scale.width * pd.DataFrame(measures)).round(12)
    pairs = pairs.assign(model=responses.models[best[ahead]], other=responses.models[best[behind]])
    pairs["reversible"] = pairs["gap"] < pairs["bound"]
    pairs["reversed"] = (pairs["gap"] > 0) & (pairs["even_gap"] < 0)
    in_doubt = pairs.loc[pairs["reversible"] | pairs["reversed"], PAIR_COLUMNS]
    return Evened(table.reset_index(drop=True), in_doubt.reset_index(drop=True))


def _weights(positions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """They sum to 1. An empty band's share goes to the nearest that has items."""
    n_bands = int(np.clip(len(positions) // _ITEMS_A_BAND, 2, _MOST_BANDS))
    occupied, band, sizes = np.unique(
        np.minimum(positions * n_bands, n_bands - 1).astype(int), return_inverse=True, return_counts=True
    )
    nearest = np.abs(wanted[:, None] - (occupied + 0.5) / n_bands).argmin(1)
    return (np.bincount(nearest, minlength=len(occupied)) / len(wanted) / sizes)[band]


def _curves(scores: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(2, models): each one's logit in the middle of the range, and its slope, by Newton's method."""
    design = np.column_stack([np.ones(len(positions)), positions - 0.5])
    outer = (design[:, :, None] * design[:, None, :]).reshape(-1, 4)
    is_seen = np.isfinite(scores)
    totals = np.nan_to_num(scores) @ design
    parameters = np.zeros((len(scores), 2))
    for _ in range(_STEPS):
        chances = expit(parameters @ design.T) * is_seen
        gradient = totals - chances @ design - _PRECISION * parameters
        information = (chances * (1 - chances) @ outer).reshape(-1, 2, 2) + _PRECISION * np.eye(2)
        step = np.linalg.solve(information, gradient[..., None])[..., 0]
        parameters += step
        if np.abs(step).max() < 1e-4:
            break
    return parameters.T


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).round(12).rank(method="min", ascending=False).to_numpy(dtype=np.int64)
