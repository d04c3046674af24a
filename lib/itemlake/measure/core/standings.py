"""Who is ahead: ranges of ranks, the leader's rivals, and tiers, all from one verdict on each pair of models.

Each model is compared with every other in its connected part. Holm's correction over those comparisons comes to
holding each of its p-values to 0.05 / k, where k counts the comparisons that it leaves open. Two models are *apart*
when their p-value passes that level for both. So for any one model, the chance that any verdict on it is false is at
most 5%. The rest follows:

- A model's range runs from just below all that are apart and ahead of it, to just above all that are apart and behind.
- A model is tied with the leader unless it is apart from it and behind. The leader is picked after looking, but the
  truly best model is left out only by a false verdict on it, whoever leads.
- A tier ends only where every model above is apart from every model below. A crowded field is one long tier.

Pairs are visited a block of rows at a time, so memory never grows with their number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.core.all_pairs import OnSharedItems
from itemlake.measure.core.connectivity import components
from itemlake.measure.core.paired import ALPHA, TIED_WITHIN, Estimates, Strictest, Tester
from itemlake.measure.core.responses import Responses

_PAIRS_AT_ONCE = 2**20
# Neighbours in a ranking have the same close rivals, so short runs of them let a test pass over the distant ones.
_MOST_ROWS_AT_ONCE = 128


def standings_of_scores(responses: Responses, fitted: Estimates | None = None) -> pd.DataFrame:
    """`standings` by `compare`'s test, within each connected part.

    The order is that of `fitted`, or else of the plain means. `fitted` also decides the pairs that share few items.
    """
    order_by = responses.model_means if fitted is None else fitted.values
    return standings(responses.models, order_by, components(responses)[0], OnSharedItems(responses, fitted))


def standings_of_estimates(
    names: np.ndarray, views: Sequence[Estimates], parts: np.ndarray | None = None
) -> pd.DataFrame:
    """`standings` by the differences of estimates. Two are apart only if they are under every view of their errors."""
    if parts is None:
        parts = np.ones(len(names), dtype=np.int64)
    return standings(names, views[0].values, parts, Strictest(views))


def standings(names: np.ndarray, values: np.ndarray, parts: np.ndarray, test: Tester) -> pd.DataFrame:
    """A row for each model, in the order given. All three arrays are (models,).

    `values` set the ranks: the highest leads, NaN comes last, and of equals the first name leads.
    """
    names = np.asarray(names).astype(str)
    values = np.nan_to_num(values, nan=-np.inf)
    tables = [_standings_of_part(names, values, members, test) for members in members_of(parts)]
    return pd.concat(tables).sort_index().reset_index(drop=True)


def members_of(parts: np.ndarray) -> list[np.ndarray]:
    """The positions of each part's models."""
    order = np.argsort(parts, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(parts[order])) + 1)


def places(values: np.ndarray, rivals: np.ndarray, tied_within: float = TIED_WITHIN) -> np.ndarray:
    """For each value, 1 and the number of `rivals` above it."""
    return 1 + len(rivals) - np.searchsorted(np.sort(rivals), values + tied_within, side="right")


def ranks_among(values: np.ndarray, se: np.ndarray, known_values: np.ndarray, known_se: np.ndarray) -> pd.DataFrame:
    """The rank and range that each new model would have if it alone joined the known ones, by independent errors."""
    test = Estimates(np.append(known_values, values), np.append(known_se, se) ** 2)
    known = np.arange(len(known_values))
    new = len(known) + np.arange(len(values))
    ahead = np.zeros(len(new), dtype=np.int64)
    behind = np.zeros(len(new), dtype=np.int64)
    for block in _blocks(len(new), len(known)):
        leads, p_values = test.pairs(new[block], known, exact=False)
        is_apart = p_values <= ALPHA / _left_open(p_values, n_tests=len(known))[:, None]
        ahead[block] = (is_apart & (leads < 0)).sum(1)
        behind[block] = (is_apart & (leads > 0)).sum(1)
    ranks = places(values, known_values)
    return pd.DataFrame({"rank": ranks, "rank_low": 1 + ahead, "rank_high": 1 + len(known) - behind})


def are_apart(test: Tester, chosen: np.ndarray, count: int) -> np.ndarray:
    """(chosen, chosen): the verdicts that `standings` reaches on these few, of `count` models in one part."""
    p_values = test.pairs(chosen, np.arange(count), exact=False).p_values
    left_open = _left_open(p_values, n_tests=count - 1)
    return p_values[:, chosen] <= ALPHA / np.maximum(left_open[:, None], left_open)


@dataclass(frozen=True)
class _Verdicts:
    """Each is (models,), from the best down."""

    # Holm's k.
    left_open: np.ndarray
    # How many models are apart and ahead of it, and apart and behind it.
    ahead: np.ndarray
    behind: np.ndarray
    # The first position whose model is not apart and ahead of it. That is its own at the latest.
    first_rival: np.ndarray


def _standings_of_part(names: np.ndarray, values: np.ndarray, members: np.ndarray, test: Tester) -> pd.DataFrame:
    ranks = places(values[members], values[members])
    order = np.lexsort((names[members], ranks))
    best_first = members[order]
    ranks = ranks[order]

    verdicts = _verdicts(best_first, test)
    of_leader = test.pairs(best_first[:1], best_first, exact=True)
    p_needed = ALPHA / np.maximum(verdicts.left_open[0], verdicts.left_open)
    return pd.DataFrame(
        {
            "rank": ranks,
            # The test may be of something other than the values, and the range holds the rank all the same.
            "rank_low": np.minimum(1 + verdicts.ahead, ranks),
            "rank_high": np.maximum(len(members) - verdicts.behind, ranks),
            "tier": _tiers(verdicts.first_rival),
            "tied_with_leader": verdicts.first_rival == 0,
            "leader_p_value": np.append(np.nan, of_leader.p_values[0, 1:]),
            "leader_p_needed": np.append(np.nan, p_needed[1:]),
        },
        index=best_first,
    )


def _verdicts(best_first: np.ndarray, test: Tester) -> _Verdicts:
    count = len(best_first)
    left_open, ahead, behind, first_rival = np.zeros((4, count), dtype=np.int64)
    for block in _blocks(count, count):
        leads, p_values = test.pairs(best_first[block], best_first, exact=False)
        left_open[block] = _left_open(p_values, n_tests=count - 1)
        # A verdict needs both models' levels, so it is reached when the later of the two has its turn.
        known = slice(block.stop)
        is_apart = p_values[:, known] <= ALPHA / np.maximum(left_open[block, None], left_open[known])
        is_apart[:, block] = np.tril(is_apart[:, block], -1)
        wins = is_apart & (leads[:, known] > 0)
        losses = is_apart & (leads[:, known] < 0)
        behind[block] += wins.sum(1)
        ahead[known] += wins.sum(0)
        ahead[block] += losses.sum(1)
        behind[known] += losses.sum(0)
        first_rival[block] = losses.argmin(1)
    return _Verdicts(left_open, ahead, behind, first_rival)


def _blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    size = int(np.clip(_PAIRS_AT_ONCE // n_columns, 1, _MOST_ROWS_AT_ONCE))
    for start in range(0, n_rows, size):
        yield slice(start, min(start + size, n_rows))


def _left_open(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """How many of each row's tests Holm's steps do not pass, and at least 1. A model's test of itself sorts last."""
    smallest_first = np.sort(p_values, axis=1)[:, :n_tests]
    passes = smallest_first <= ALPHA / np.arange(n_tests, 0, -1)
    n_passed = np.logical_and.accumulate(passes, axis=1).sum(1)
    return np.maximum(n_tests - n_passed, 1)


def _tiers(first_rival: np.ndarray) -> np.ndarray:
    """A tier starts where no model from there down has a rival further up."""
    first_rival_from_here = np.minimum.accumulate(first_rival[::-1])[::-1]
    return np.cumsum(first_rival_from_here == np.arange(len(first_rival)))
