"""From a family of tests to a verdict on each."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from itemlake.measure.comparison.paired_tests import detectable_difference
from itemlake.measure.core.significance import holm

INCOMPLETE = "incomplete"
# The verdicts that fail a gate.
FAILING = ("worse", INCOMPLETE)
_MOST_MORE_ITEMS = 1e12


def judged(tests: pd.DataFrame, signs: ArrayLike, alpha: float, margin: float | pd.Series) -> pd.DataFrame:
    """Adds each row's verdict, after Holm's correction. A sign is 1 where a positive difference is a gain, or −1."""
    table = tests.assign(holm_p_value=holm(tests["p_value"].to_numpy(dtype=float)))
    is_equivalent = (margin > 0) & (table["low"] >= -margin) & (table["high"] <= margin)
    is_real = table["holm_p_value"] <= alpha
    is_gain = table["difference"] * signs > 0
    table["verdict"] = np.select([is_equivalent, is_real & is_gain, is_real], ["equivalent", "better", "worse"], "open")
    table["more_items"] = _more_items(table, alpha, margin).where(table["verdict"] == "open").astype("Int64")
    return table


def marked_incomplete(table: pd.DataFrame, is_incomplete: pd.Series) -> pd.DataFrame:
    return table.assign(
        verdict=table["verdict"].mask(is_incomplete, INCOMPLETE), more_items=table["more_items"].mask(is_incomplete)
    )


def _more_items(table: pd.DataFrame, alpha: float, margin: float | pd.Series) -> pd.Series:
    """How many more items would settle each case, if the difference is as it looks. Errors shrink as 1 / √items."""
    # Holm's correction holds each row to alpha over the number of tests that are no stronger than it.
    rivals = (table["p_value"].count() - table["p_value"].rank(method="min") + 1).clip(1)
    detectable = detectable_difference(table["high"] - table["low"], alpha / rivals)
    # A case is settled by telling the difference from 0 or from the margin, whichever is further.
    size = table["difference"].abs()
    distance = np.maximum(size, margin - size)
    growth = (detectable / distance.where(distance > 1e-9)) ** 2
    return np.ceil(table["n_items"] * (growth - 1)).clip(1, _MOST_MORE_ITEMS)
