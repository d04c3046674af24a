"""Each of a few models' scores by subtask, and where it stands out against the others.

A model's lead on an item is its score less the mean of the other models'. A subtask is strong or weak for it if its
mean lead there differs from that on its ordinary subtasks, after Bonferroni's correction over every model and subtask.
The plainest case is set aside first, so that one very weak subtask does not make the rest look strong.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from itemlake.measure.core.intervals import score_intervals
from itemlake.measure.core.paired import ALPHA, t_p_values
from itemlake.measure.core.responses import Responses

_COLUMNS = ["model", "subtask", "n_items", "score", "low", "high", "edge", "p_value", "stands_out"]


def subtask_profiles(responses: Responses, subtasks: np.ndarray | None) -> pd.DataFrame:
    """`subtasks` has each item's. With None the table is empty."""
    if subtasks is None:
        return pd.DataFrame(columns=_COLUMNS)
    plain = replace(responses, answers=None).select()
    names = np.unique(subtasks)
    scores = pd.concat(_scores(plain.of_items(subtasks == name)).assign(subtask=name) for name in names)

    # Each of two models is the other's mirror, so they make one test.
    n_tests = len(names) * (1 if len(plain.models) == 2 else len(plain.models))
    edges = [
        _edges(pd.Series(leads, subtasks), ALPHA / n_tests).assign(model=model)
        for model, leads in zip(plain.models, plain.scale.width * _leads(plain.scores.astype(float)), strict=True)
    ]
    table = scores.merge(pd.concat(edges).reset_index(names="subtask"), how="left")
    return table[_COLUMNS].sort_values(["model", "subtask"], ignore_index=True)


def _scores(responses: Responses) -> pd.DataFrame:
    met = responses.select(responses.margins.model_counts > 0)
    low, high = met.scale.interval(*score_intervals(met))
    counts = met.margins.model_counts.astype(int)
    means = met.scale.from_unit(met.model_means)
    return pd.DataFrame({"model": met.models, "n_items": counts, "score": means, "low": low, "high": high})


def _leads(scores: np.ndarray) -> np.ndarray:
    """(models, items), with NaN where no other model met the item."""
    n_others = (~np.isnan(scores)).sum(0) - 1
    return scores - (np.nansum(scores, 0) - scores) / np.where(n_others > 0, n_others, np.nan)


def _edges(leads: pd.Series, level: float) -> pd.DataFrame:
    """By subtask, from one model's leads, which are indexed by their items' subtasks."""
    sums = pd.DataFrame({"count": leads.notna(), "total": leads, "squares": leads**2}).groupby(level=0).sum()
    table = _against_the_rest(sums).assign(stands_out=None)
    while len(sums) > 1 and table.loc[sums.index, "p_value"].min() <= level:
        plainest = table.loc[sums.index, "p_value"].idxmin()
        table.loc[plainest, "stands_out"] = "strong" if table.loc[plainest, "edge"] > 0 else "weak"
        sums = sums.drop(plainest)
        table.loc[sums.index, ["edge", "p_value"]] = _against_the_rest(sums)
    return table


def _against_the_rest(inside: pd.DataFrame) -> pd.DataFrame:
    outside = inside.sum() - inside
    edge = inside["total"] / inside["count"] - outside["total"] / outside["count"]
    # A few items can all agree by chance, so both sides are given the larger of their variances.
    variance = np.fmax(_variance(inside), _variance(outside)) * (1 / inside["count"] + 1 / outside["count"])
    freedom = np.minimum(inside["count"], outside["count"]) - 1
    return pd.DataFrame({"edge": edge, "p_value": t_p_values(edge, np.sqrt(variance), freedom)})


def _variance(sums: pd.DataFrame) -> pd.Series:
    return (sums["squares"] - sums["total"] ** 2 / sums["count"]).clip(0) / (sums["count"] - 1)
