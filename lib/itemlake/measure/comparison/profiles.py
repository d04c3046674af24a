"""Each of a few models' scores by subtask, and where it stands out against the others.

A model's lead on an item is its score less the mean of the other models'. A subtask is strong or weak for it if its
mean lead there differs from that on all its other items, after Holm's correction over every model and subtask.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from itemlake.measure.core.intervals import score_intervals
from itemlake.measure.core.paired import ALPHA, t_p_values
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.significance import holm

_COLUMNS = ["model", "subtask", "n_items", "score", "low", "high", "edge", "p_value"]


def subtask_profiles(responses: Responses, subtasks: np.ndarray | None) -> pd.DataFrame:
    """`subtasks` has each item's. With None the table is empty."""
    if subtasks is None:
        return pd.DataFrame(columns=[*_COLUMNS, "stands_out"])
    plain = replace(responses, answers=None).select()
    leads = _leads(plain.scores.astype(float))
    parts = [_of_subtask(plain, leads, name, subtasks == name) for name in np.unique(subtasks)]
    table = pd.concat(parts, ignore_index=True).sort_values(["model", "subtask"], ignore_index=True)

    # Each of two models is the other's mirror, so they make one test.
    tests = table if len(plain.models) != 2 else table.drop_duplicates("subtask")
    adjusted = pd.Series(holm(tests["p_value"].to_numpy()), tests.index)
    if len(plain.models) == 2:
        adjusted = table["subtask"].map(adjusted.set_axis(tests["subtask"]))
    stands_out = (table["edge"] > 0).map({True: "strong", False: "weak"})
    return table.assign(stands_out=stands_out.where(adjusted <= ALPHA, None))


def _leads(scores: np.ndarray) -> pd.DataFrame:
    """(items, models), with NaN where no other model met the item."""
    n_others = (~np.isnan(scores)).sum(0) - 1
    of_others = (np.nansum(scores, 0) - scores) / np.where(n_others > 0, n_others, np.nan)
    return pd.DataFrame((scores - of_others).T)


def _of_subtask(responses: Responses, leads: pd.DataFrame, name: str, is_inside: np.ndarray) -> pd.DataFrame:
    own = responses.of_items(is_inside)
    met = own.margins.model_counts > 0
    own = own.select(met)
    inside = leads.loc[is_inside, met]
    outside = leads.loc[~is_inside, met]
    edge = inside.mean() - outside.mean()
    # A few items can all agree by chance, so their variance is taken to be no less than that of the rest.
    variance = np.fmax(inside.var(), outside.var()) / inside.count() + outside.var() / outside.count()
    freedom = np.minimum(inside.count(), outside.count()) - 1

    scale = responses.scale
    low, high = scale.interval(*score_intervals(own))
    values = [
        own.models,
        name,
        own.margins.model_counts.astype(int),
        scale.from_unit(own.model_means),
        low,
        high,
        scale.width * edge.to_numpy(),
        t_p_values(edge.to_numpy(), np.sqrt(variance.to_numpy()), freedom.to_numpy()),
    ]
    return pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)))
