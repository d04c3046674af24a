"""The items on which the two sides differ, and whether repeated trials bear each one out.

A flip is `steady` if both sides have repeats, and every trial of one beats every trial of the other or Fisher's exact
test tells them apart. It is `noise` if the trials overlap otherwise, and `untested` where there are too few to say.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import comb, gammaln

from itemlake.measure.comparison.pairing import Match
from itemlake.measure.comparison.trials import Trials, trials_of
from itemlake.measure.core.paired import ALPHA

# Means of the same scores in another order differ by less than this.
_ROUNDING = 1e-12
_KINDS = ("steady", "untested", "noise")


@dataclass(frozen=True)
class Flips:
    # The largest losses first, and of equal ones the steady first.
    table: pd.DataFrame
    # How many would be steady if the two sides were the same. NaN without repeats.
    steady_by_chance: float


def flips_of(match: Match) -> Flips:
    a, b = trials_of(match)
    has_repeats = (a.count > 1) & (b.count > 1)
    are_apart = (a.lowest > b.highest) | (b.lowest > a.highest)
    is_steady = has_repeats & are_apart
    chances = np.where(has_repeats, _chance_of_lying_apart(a, b), 0.0)
    bottom, _ = match.units.ends or (0.0, 1.0)
    for item in np.flatnonzero(has_repeats & a.is_binary & b.is_binary):
        right_a, right_b = (round((side.mean[item] - bottom) / match.units.width * side.count[item]) for side in (a, b))
        steady_splits, chances[item] = _steady_splits(a.count[item], b.count[item], right_a + right_b)
        is_steady[item] = steady_splits[right_a]

    table = pd.DataFrame(
        {
            **match.names,
            "item": match.pairs.index,
            "subtask": match.pairs["subtask"].to_numpy(),
            "score_a": match.pairs["a"].to_numpy(),
            "score_b": match.pairs["b"].to_numpy(),
            "trials_a": a.count,
            "trials_b": b.count,
            "kind": np.select([is_steady, are_apart], _KINDS[:2], _KINDS[2]),
        }
    )
    gain = (table["score_b"] - table["score_a"]) * match.units.sign
    order = np.lexsort((table["kind"].map(_KINDS.index), gain))
    table = table.assign(change=np.where(gain > 0, "gained", "lost")).iloc[order]
    table = table[gain.abs().iloc[order] > _ROUNDING]
    return Flips(_with_texts(table, match), chances.sum() if has_repeats.any() else np.nan)


def _chance_of_lying_apart(a: Trials, b: Trials) -> np.ndarray:
    """Of all the ways to deal an item's trials to the two sides, at most two put one side wholly above the other."""
    varies = np.minimum(a.lowest, b.lowest) < np.maximum(a.highest, b.highest)
    return varies * 2 / comb(a.count + b.count, a.count)


@cache
def _steady_splits(count_a: int, count_b: int, right: int) -> tuple[np.ndarray, float]:
    """For each number of the `right` trials that could be the baseline's, whether it is steady. And their chance."""
    right_a = np.arange(count_a + 1)
    right_b = right - right_a
    is_possible = (right_b >= 0) & (right_b <= count_b)
    ways = _log_choose(count_a, right_a) + _log_choose(count_b, right_b.clip(0, count_b))
    chances = is_possible * np.exp(np.minimum(ways - _log_choose(count_a + count_b, right), 0))
    p_values = 2 * np.minimum(chances.cumsum(), chances[::-1].cumsum()[::-1])
    are_apart = ((right_a == count_a) & (right_b == 0)) | ((right_a == 0) & (right_b == count_b))
    is_steady = is_possible & (are_apart | (p_values <= ALPHA))
    return is_steady, float(chances[is_steady].sum())


def _log_choose(count: int, chosen: np.ndarray | int) -> np.ndarray:
    return gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1)


def _with_texts(flips: pd.DataFrame, match: Match) -> pd.DataFrame:
    """The item's text and key, and from each side the answer that best shows the flip."""
    if match.rows.columns.intersection(["text", "key", "answer"]).empty:
        return flips.assign(item=flips["item"].astype(object), text=None, key=None, answer_a=None, answer_b=None)
    rows = match.rows[match.rows["item"].isin(flips["item"])]
    rows = rows.reindex(columns=["item", "is_b", "score", "answer", "text", "key"]).astype({"item": object})
    items = flips["item"].astype(object)
    described = rows.sort_values("is_b", kind="stable").groupby("item")[["text", "key"]].first()

    # Of the side that rose, its highest trial, and of the other its lowest.
    rose = pd.Series((flips["score_b"] > flips["score_a"]).to_numpy(), items)
    is_higher_side = rows["item"].map(rose) == rows["is_b"]
    telling = rows.assign(order=rows["score"].where(~is_higher_side, -rows["score"])).sort_values(
        "order", kind="stable"
    )
    telling = telling.drop_duplicates(["item", "is_b"]).set_index("item")
    texts = {
        "text": described["text"],
        "key": described["key"],
        "answer_a": telling["answer"][~telling["is_b"]],
        "answer_b": telling["answer"][telling["is_b"]],
    }
    found = {name: items.map(column.astype(object)).astype(object) for name, column in texts.items()}
    return flips.assign(item=items, **{name: column.where(column.notna(), None) for name, column in found.items()})
