"""The items that every model fails, and among them those on which all give one answer. Their keys may be wrong."""

import numpy as np
import pandas as pd

from itemlake.measure.core.responses import Responses

# Scores of several trials are summed in single precision.
_NOTHING = 1e-6


def consensus_items(responses: Responses, described: pd.DataFrame) -> pd.DataFrame:
    """`described` has a row for each item. Those on which the models agree come first.

    `chance_of_agreeing` is how often the wrong answers are all the same on the items that just one model passes. So it
    is what models as alike as these do where the key is probably right.
    """
    counts = responses.margins.item_counts
    totals = responses.margins.item_sums
    all_fail = (counts >= 2) & (totals < _NOTHING)
    agreed = _agreed_wrong_answers(responses)
    one_passes = (counts >= 3) & (np.abs(totals - 1) < _NOTHING)
    has_answers = responses.answers is not None
    table = pd.DataFrame(
        {
            "item": responses.items,
            "n_models": counts.astype(int),
            "agree": pd.notna(agreed) if has_answers else None,
            "answer": agreed,
            "key": described["key"].to_numpy(dtype=object) if "key" in described else None,
            "chance_of_agreeing": pd.notna(agreed)[one_passes].mean() if has_answers and one_passes.any() else np.nan,
        }
    )
    return table[all_fail].sort_values("answer", key=pd.isna, kind="stable").reset_index(drop=True)


def _agreed_wrong_answers(responses: Responses) -> np.ndarray:
    """For each item, the answer of every model that failed it, or None."""
    agreed = np.full(len(responses.items), None, dtype=object)
    if responses.answers is None or responses.options is None:
        return agreed
    cells = responses.cells
    answers = responses.answers if responses.index is not None else responses.answers[cells.rows, cells.columns]
    is_wrong = cells.scores < _NOTHING
    wrong = pd.Series(answers[is_wrong]).groupby(cells.columns[is_wrong]).agg(["min", "max", "count", "size"])
    alike = wrong[(wrong["min"] == wrong["max"]) & (wrong["count"] == wrong["size"])]
    agreed[alike.index] = responses.options[alike["min"].to_numpy(dtype=int)]
    return agreed
