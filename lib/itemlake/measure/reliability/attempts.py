"""Scores that are success rates over several attempts, turned back into the attempts."""

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.tidy import numbers
from itemlake.measure.core.warnings import Warnings

_MOST_ATTEMPTS = 50_000_000
# Rates are often saved to two or three decimals.
_ROUNDING = 0.0051


def one_row_an_attempt(rows: pd.DataFrame, warnings: Warnings) -> pd.DataFrame:
    """A score with `attempts` becomes that many right and wrong rows, if every one is a whole number of successes."""
    if "attempts" not in rows:
        return rows
    attempts = np.nan_to_num(numbers(rows["attempts"]), nan=1)
    if attempts.max() <= 1:
        return rows
    if attempts.min() < 1 or (attempts % 1).any() or attempts.sum() > _MOST_ATTEMPTS:
        raise BadInput(f"attempts must be whole numbers from 1, and at most {_MOST_ATTEMPTS:,} in all.")

    unrounded = rows["score"].to_numpy() * attempts
    successes = unrounded.round()
    is_whole = np.abs(unrounded - successes) <= _ROUNDING * attempts
    is_possible = (successes >= 0) & (successes <= attempts)
    if not (is_whole & is_possible).all():
        warnings.add("Some scores are not whole numbers of successes, so attempts are not counted as repeats.")
        return rows

    source_row = np.repeat(np.arange(len(rows)), attempts.astype(np.int64))
    attempt_number = np.arange(len(source_row)) - np.searchsorted(source_row, source_row)
    is_right = attempt_number < successes[source_row]
    return rows.drop(columns="attempts").iloc[source_row].assign(score=is_right.astype(np.float64))
