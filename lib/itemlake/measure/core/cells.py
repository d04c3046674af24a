"""From a tidy frame's rows to the cells of a models × items matrix. Several rows may fall in one cell."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.setups import FACETS, Setups
from itemlake.measure.core.tidy import PLACES_PER_ROW, coded, crossed, numbers, representatives


class Cells(NamedTuple):
    """Observed cells, ordered by row and then by column."""

    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray
    attempts: np.ndarray | None


@dataclass(frozen=True)
class Tabulated:
    models: np.ndarray
    items: np.ndarray
    cells: Cells
    setups: Setups
    # Each cell's chosen option, as a place in `options` or NaN. None unless every cell comes from a single row.
    answers: np.ndarray | None = None
    options: np.ndarray | None = None


def tabulate(frame: pd.DataFrame, scores: np.ndarray) -> Tabulated:
    """`scores` has one for each of the frame's rows, from 0 to 1. A row with NaN only names its model and item."""
    rows, models = coded(frame["model"])
    columns, items = coded(frame["item"])
    seen = ~np.isnan(scores)
    if not seen.any():
        raise InsufficientData("There are no scores.")
    scores = scores[seen]
    places = (rows * len(items) + columns)[seen]
    cell_of_row = _cell_codes(places, len(models) * len(items))
    row_of_cell = representatives(cell_of_row)
    has_repeats = len(row_of_cell) < len(scores)

    stated = _stated_attempts(frame, seen)
    weights = np.nan_to_num(stated, nan=1.0)
    totals = np.bincount(cell_of_row, weights)
    means = np.bincount(cell_of_row, scores * weights) / totals if has_repeats else scores[row_of_cell]
    # The mean of several fractional scores is not a share of attempts that succeeded.
    is_countable = ~np.isnan(stated) | (scores == 0) | (scores == 1)
    attempts = totals if is_countable.all() and (totals > 1).any() else None
    cell_rows, cell_columns = np.divmod(places[row_of_cell], len(items))
    cells = Cells(cell_rows, cell_columns, means, attempts)
    setups = Setups.of({facet: frame[facet][seen] for facet in FACETS if facet in frame}, rows[seen], models)

    if has_repeats or "answer" not in frame or frame["answer"].isna().all():
        return Tabulated(models, items, cells, setups)
    codes, options = pd.factorize(frame["answer"].to_numpy(dtype=object), sort=True)
    answers = np.where(codes < 0, np.nan, codes)[seen][row_of_cell]
    return Tabulated(models, items, cells, setups, answers, options)


def _cell_codes(places: np.ndarray, matrix_size: int) -> np.ndarray:
    """Numbers the occupied places of the matrix in their order: by counting, or in a thin matrix by sorting."""
    if matrix_size <= PLACES_PER_ROW * len(places):
        return crossed(places)
    # Asking for the index makes the sort a stable one, which is quick on rows that are partly in order.
    return np.unique(places, return_index=True, return_inverse=True)[2]


def _stated_attempts(frame: pd.DataFrame, seen: np.ndarray) -> np.ndarray:
    """For each row that is `seen`. NaN where the row does not say."""
    if "attempts" not in frame:
        return np.full(np.count_nonzero(seen), np.nan)
    stated = numbers(frame["attempts"])[seen]
    if (stated < 1).any():
        raise BadInput("attempts must be 1 or more.")
    return stated
