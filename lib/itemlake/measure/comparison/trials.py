"""Each side's repeated trials on each item, summed up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.comparison.pairing import Match


@dataclass(frozen=True)
class Trials:
    """Each array is (items,), in the order of a match's pairs."""

    count: np.ndarray
    mean: np.ndarray
    # Between the item's trials. NaN where there is one.
    variance: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    # Whether every trial is right or wrong.
    is_binary: np.ndarray


def trials_of(match: Match) -> tuple[Trials, Trials]:
    """The baseline's and the candidate's. A trial that several judges scored gets the mean of their scores."""
    has_attempts = "attempts" in match.rows and match.rows["attempts"].gt(1).any()
    if not has_attempts and not match.rows.duplicated(["item", "is_b"]).any():
        return _single(match.pairs["a"].to_numpy()), _single(match.pairs["b"].to_numpy())
    rows = match.paired_rows
    attempts = rows["attempts"].astype(float).fillna(1) if "attempts" in rows else 1.0
    number = rows.groupby(["item", *match.context, "is_b"], observed=True, dropna=False).cumcount()
    rows = rows[["is_b", "item", "score"]].assign(attempts=attempts, number=number)
    each = rows.groupby(["is_b", "item", "number"], observed=True).mean()
    return _summed(each.loc[False], match), _summed(each.loc[True], match)


def _single(scores: np.ndarray) -> Trials:
    """The usual case, which needs no sums."""
    count = len(scores)
    return Trials(np.ones(count, dtype=int), scores, np.full(count, np.nan), scores, scores, np.isin(scores, [0, 1]))


def _summed(each: pd.DataFrame, match: Match) -> Trials:
    """A score of several `attempts` stands for that many trials, each at one end of the scale."""
    bottom, top = match.units.ends or (0.0, 1.0)
    score = each["score"]
    is_mean = each["attempts"] > 1
    parts = pd.DataFrame(
        {
            "count": each["attempts"],
            "total": each["attempts"] * score,
            "squares": each["attempts"] * (score**2 + is_mean * (score - bottom) * (top - score)),
            "lowest": score.mask(is_mean & (score < top), bottom),
            "highest": score.mask(is_mean & (score > bottom), top),
            "is_binary": is_mean | score.isin([bottom, top]),
        }
    )
    ways = {"count": "sum", "total": "sum", "squares": "sum", "lowest": "min", "highest": "max", "is_binary": "all"}
    items = parts.groupby(level="item", observed=True).agg(ways).reindex(match.pairs.index)
    mean = items["total"] / items["count"]
    variance = (items["squares"] - items["total"] * mean).clip(0) / (items["count"] - 1).where(items["count"] > 1)
    return Trials(
        count=items["count"].round().to_numpy(dtype=int),
        mean=mean.to_numpy(),
        variance=variance.to_numpy(),
        lowest=items["lowest"].to_numpy(),
        highest=items["highest"].to_numpy(),
        is_binary=items["is_binary"].to_numpy(dtype=bool),
    )
