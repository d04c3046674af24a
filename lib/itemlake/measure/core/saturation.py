"""The one rule for whether a benchmark is saturated, which the audit and a benchmark's life share.

Leaders that cannot be told apart are a sign of saturation only near the top of the scale, and only on a benchmark that
does tell the other models apart. Anywhere else more items would separate them, and the benchmark is merely noisy.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.core.intervals import score_intervals
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95
from itemlake.measure.core.standings import standings_of_scores

SATURATED = "saturated"
NOISY = "noisy"
OPEN = "open"
# Shares of the scale above the best model.
LITTLE_ROOM = 0.10
_NEAR_THE_TOP = 0.25
_MANY_TIED = 5
_RELIABLE = 0.8


@dataclass(frozen=True)
class Room:
    headroom: float
    # The lineages with a model that cannot be told from the leader, its own included. None for a published total.
    n_tied: int | None
    verdict: str


def room_above_totals(scores: np.ndarray) -> Room:
    """Totals come with no errors, so only the room above them counts."""
    headroom = 1 - float(np.nanmax(scores))
    return Room(headroom, None, SATURATED if _is_little(headroom) else OPEN)


def room_above(responses: Responses, whole_scores: np.ndarray, lineages: np.ndarray) -> Room:
    """Both arrays are (models,): each one's score from 0 to 1 on all the items, and the code of its lineage."""
    headroom = 1 - float(whole_scores.max())
    is_tied = standings_of_scores(responses)["tied_with_leader"].to_numpy()
    n_tied = len(np.unique(lineages[is_tied]))
    is_crowded = n_tied >= _MANY_TIED
    if _is_little(headroom) or (is_crowded and headroom <= _NEAR_THE_TOP and _is_reliable(responses)):
        return Room(headroom, n_tied, SATURATED)
    return Room(headroom, n_tied, NOISY if is_crowded else OPEN)


def _is_little(headroom: float) -> bool:
    return round(headroom, 9) <= LITTLE_ROOM


def _is_reliable(responses: Responses) -> bool:
    low, high = score_intervals(responses)
    error_variance = np.mean(((high - low) / (2 * Z95)) ** 2)
    return bool(error_variance <= (1 - _RELIABLE) * responses.model_means.var())
