"""What leaving some items out does to the ranking, beside what leaving out as many random ones would do."""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.standings import places

_DRAWS = 40
_ROUNDING = 1e-7
_MODELS_AT_ONCE = 256


@dataclass(frozen=True)
class Dropping:
    n_moved: int
    furthest_move: int
    # Whether the ranks move more, in sum, than under 19 of 20 random sets.
    beyond_random: bool
    # None if a model that was first still is.
    new_leader: str | None


def effect_of_dropping(responses: Responses, is_dropped: np.ndarray, seed: int = 0) -> Dropping:
    """`is_dropped` marks items. Scores are taken about the items' means, so models may have met different ones."""
    random = np.random.default_rng(seed)
    sets = [np.zeros_like(is_dropped), is_dropped, *(random.permutation(is_dropped) for _ in range(_DRAWS))]
    is_kept = 1.0 - np.column_stack(sets)
    item_means = responses.margins.item_sums / responses.margins.item_counts.clip(1)
    means = []
    for band in responses.in_bands(_MODELS_AT_ONCE):
        counts = ~np.isnan(band.scores) @ is_kept
        means.append(np.nan_to_num(band.scores - item_means) @ is_kept / counts.clip(1))
    before, after, *by_chance = (places(column, column, _ROUNDING) for column in np.vstack(means).T)
    moves = np.abs(after - before)
    moves_by_chance = np.abs(np.array(by_chance) - before).sum(1)
    still_leads = ((before == 1) & (after == 1)).any()
    return Dropping(
        n_moved=int((moves > 0).sum()),
        furthest_move=int(moves.max()),
        beyond_random=bool(moves.sum() > np.quantile(moves_by_chance, 0.95)),
        new_leader=None if still_leads else str(responses.models[after.argmin()]),
    )
