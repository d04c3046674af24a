"""The leaderboard's columns of `abilities`.

Models are put in order by ability. Whether two are apart is decided by `compare`'s test of their scores on the items
that both met. Only a pair that shares few items is decided by its abilities and their errors instead.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemlake.measure.core.all_pairs import OnSharedItems
from itemlake.measure.core.paired import ALPHA, MCNEMAR, PAIRED_T, Estimates, Strictest
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.standings import members_of, places, standings
from itemlake.measure.core.warnings import Warnings
from itemlake.wording import counted

_BY_ABILITIES = "abilities"
_SCORES_TIED_WITHIN = 1e-9


@dataclass(frozen=True)
class Ranking:
    # A row for each model, in the order of the responses.
    table: pd.DataFrame
    warnings: Warnings
    diagnostics: dict[str, Any]


def rank_models(
    responses: Responses, abilities: pd.DataFrame, parts: np.ndarray, *, clustered: bool = False
) -> Ranking:
    """`parts` gives each model's connected part. If the errors are `clustered`, a pair must be apart by them too."""
    theta = abilities["theta"].to_numpy(dtype=np.float64)
    by_abilities = Estimates(theta, abilities["se"].to_numpy(dtype=np.float64) ** 2)
    paired = OnSharedItems(responses, by_abilities)
    table = standings(responses.models, theta, parts, Strictest([paired, by_abilities]) if clustered else paired)

    is_leader = table["leader_p_needed"].isna().to_numpy()
    by_part = [_scores_of_part(paired, members, members[is_leader[members]]) for members in members_of(parts)]
    table = table.join(pd.concat(by_part))

    largest = table[parts == 1]
    diagnostics = {
        "tied_with_leader": largest["tied_with_leader"].sum() - 1,
        "ranks_corrected_over": f"each model's {counted(len(largest) - 1, 'comparison')}",
    }
    most_items = int(responses.margins.model_counts[parts == 1].max())
    return Ranking(table, _warnings(largest, most_items), diagnostics)


def _scores_of_part(paired: OnSharedItems, members: np.ndarray, leader: np.ndarray) -> pd.DataFrame:
    """Each model's rank by its plain mean, and how it fares on the items that it shares with the `leader`, (1,)."""
    responses = paired.responses
    sums = paired.overlaps.sums(leader, members)
    shared = sums.n_items[0].astype(np.int64)
    tests = np.where(sums.is_right_or_wrong[0], MCNEMAR, PAIRED_T).astype(object)
    tests[paired.shares_few(leader, members, sums.n_items)[0]] = _BY_ABILITIES
    tests[members == leader] = None
    gaps = responses.scale.width * sums.total[0].astype(np.float64) / np.where(shared > 0, shared, np.nan)
    means = np.nan_to_num(responses.model_means[members], nan=-np.inf)
    return pd.DataFrame(
        {
            "leader_test": tests,
            "leader_gap": gaps.round(12),
            "leader_shared_items": shared,
            "score_rank": places(means, means, _SCORES_TIED_WITHIN),
        },
        index=members,
    )


def _warnings(table: pd.DataFrame, most_items: int) -> Warnings:
    warnings = Warnings()
    n_models = len(table)
    # Even if all n items favour one model, the p-value is 2 / 2ⁿ.
    least_items = int(np.ceil(np.log2(2 * max(n_models - 1, 1) / ALPHA)))
    if n_models > 1 and most_items < least_items and table["tied_with_leader"].all():
        warnings.add(
            f"No model met more than {counted(most_items, 'item')}. To tell one of {n_models:,} models from the others "
            f"takes at least {least_items}. If these are totals of benchmarks, give the items' own scores."
        )
    return warnings
