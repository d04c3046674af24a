"""Whether a benchmark can still tell its best models apart.

The leaders are the top fifth of the models. Their separation is the SD of their mean scores over the standard error of
one such score, with the items as the sampled units. Scores here run from 0 to 1. The verdict is that of
`core.saturation`.
"""

from dataclasses import dataclass, replace

import numpy as np

from itemlake.measure.core.saturation import SATURATED, room_above
from itemlake.measure.irt import reports
from itemlake.measure.irt.fitting import Fit

_MODELS_PER_LEADER = 5
_LEAST_LEADERS = 5


@dataclass(frozen=True)
class Saturation:
    """The fields are named as the lake's columns are."""

    n_leaders: int
    # What the best model's score lacks of the greatest possible.
    headroom: float
    # The benchmark's information at the leaders' abilities, as a share of its peak.
    leaders_information: float
    saturated: bool
    # Saturated, noisy or open.
    verdict: str
    # These two are None if the leaders have too few items in common.
    passed_by_all_leaders: float | None = None
    leaders_separation: float | None = None


def saturation_of(scores: np.ndarray, fitted: Fit, lineages: np.ndarray) -> Saturation:
    """`scores` is (models, items), and the fit fills its gaps. `lineages` has a code for each model."""
    means = np.where(np.isnan(scores), fitted.predict_matrix(), scores).mean(1)
    n_leaders = max(_LEAST_LEADERS, len(means) // _MODELS_PER_LEADER)
    leaders = np.argsort(-means, kind="stable")[:n_leaders]
    room = room_above(fitted.responses, means, lineages)
    saturation = Saturation(
        n_leaders=len(leaders),
        headroom=room.headroom,
        saturated=room.verdict == SATURATED,
        verdict=room.verdict,
        leaders_information=_relative_information(fitted, leaders),
    )

    met_by_several = (~np.isnan(scores[leaders])).sum(0) > 1
    if met_by_several.sum() < 2:
        return saturation
    shared_scores = scores[leaders][:, met_by_several]
    return replace(
        saturation,
        passed_by_all_leaders=(np.nanmin(shared_scores, axis=0) == 1).mean(),
        leaders_separation=_separation(shared_scores, means[leaders]),
    )


def _relative_information(fitted: Fit, leaders: np.ndarray) -> float:
    curve = reports.information(fitted, None)
    abilities = fitted.theta[leaders] * reports.unit(fitted)
    return np.interp(abilities, curve["theta"], curve["information"]).mean() / curve["information"].max()


def _separation(scores: np.ndarray, means: np.ndarray) -> float:
    """`scores` is (leaders, items), and `means` is (leaders,)."""
    # Variance is taken within items, since those that all pass or all fail add nothing to the error of a difference.
    within_items = np.nanvar(scores, axis=0, ddof=1).mean()
    items_per_leader = (~np.isnan(scores)).sum(1).mean()
    spread = means.std(ddof=1)
    # Part of that variance is the leaders' real differences.
    error_variance = within_items / items_per_leader - spread**2 / scores.shape[1]
    return spread / np.sqrt(max(error_variance, 1e-12))
