"""Checks and codes for analyses that work on rows, not on a matrix.

A column of labels becomes integer codes once, and everything after that is arithmetic on the codes.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.wording import listed

# The rows that are looked at to learn what a long column is like.
_SAMPLE = 10_000
# Keys are counted in a table while that needs no more places than this for each row. Beyond it they are hashed.
PLACES_PER_ROW = 4
_MOST_NAMED = 3


def require_columns(frame: pd.DataFrame, names: Iterable[str], what: str = "The data") -> None:
    if not isinstance(frame, pd.DataFrame):
        raise BadInput(f"{what} should be a DataFrame, not {type(frame).__name__}.")
    absent = [name for name in names if name not in frame]
    if absent:
        raise BadInput(f"{what} have no {' or '.join(absent)} column. They have: {', '.join(map(str, frame))}.")


def require_one_benchmark(frame: pd.DataFrame, except_for: Iterable[str] = ()) -> None:
    for name in ("benchmark", "metric"):
        if name in frame and name not in except_for and varies(frame[name]):
            found = ", ".join(map(str, frame[name].dropna().unique()[:5]))
            raise BadInput(f"The data hold more than one {name} ({found}). Pass one at a time.")


def some_names(names: Collection[str]) -> str:
    """For a sentence: "a, b, c and 9 more"."""
    return listed(list(names), _MOST_NAMED)


def varies(column: pd.Series) -> bool:
    """Whether the column holds two different values. A missing value is not one."""
    if _sample(column).nunique() > 1:
        return True
    if _is_long_text(column):
        column = column.iloc[_run_starts(column)]
    return bool(column.nunique() > 1)


def numbers(column: pd.Series) -> np.ndarray:
    """As float64, with NaN for a missing value."""
    try:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{column.name} should hold numbers: {error}.") from None
    if np.isinf(values).any():
        raise BadInput(f"{column.name} holds an infinite value.")
    return values


def coded(labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code, and the names that the codes stand for.

    A label's name is its text, so 7 and "7" are one label. The names are sorted, so the order of the rows changes
    nothing.
    """
    if _is_long_text(labels) and _comes_in_runs(labels):
        starts = _run_starts(labels)
        codes, names = _coded_row_by_row(labels.iloc[starts])
        return np.repeat(codes, np.diff(starts, append=len(labels))), names
    return _coded_row_by_row(labels)


def _coded_row_by_row(labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = _factorised(labels)
    if codes.min(initial=0) < 0:
        raise BadInput(f"Some rows have no {labels.name}.")
    texts = np.array([str(label) for label in distinct], dtype=object)
    names, places = np.unique(texts, return_inverse=True)
    return places.astype(np.int64)[codes], names


def _factorised(labels: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """As `pd.factorize`, but in no set order. It is quicker to look texts up among those of a sample."""
    if not _is_long_text(labels):
        return pd.factorize(labels)
    common = pd.Index(_sample(labels).dropna().unique(), dtype=object)
    if len(common) > _SAMPLE / 4:
        # So many labels would leave most rows out of the sample.
        return pd.factorize(labels)
    codes = common.get_indexer(pd.Index(labels, dtype=object))
    others = np.flatnonzero(codes < 0)
    other_codes, rare = pd.factorize(labels.to_numpy()[others])
    codes[others] = np.where(other_codes < 0, -1, len(common) + other_codes)
    return codes, pd.Index([*common, *rare], dtype=object)


def _sample(column: pd.Series) -> pd.Series:
    return column.iloc[:: max(1, len(column) // _SAMPLE)]


def _is_long_text(column: pd.Series) -> bool:
    """Numbers and categoricals are quick to code however long they are."""
    return column.dtype == object and len(column) >= 4 * _SAMPLE


def _comes_in_runs(column: pd.Series) -> bool:
    """Whether equal labels stand together, as in a sorted file. The first rows decide."""
    return len(_run_starts(column.iloc[:_SAMPLE])) < _SAMPLE / 10


def _run_starts(column: pd.Series) -> np.ndarray:
    """The first row, and each that differs from the row before. Comparing texts is far quicker than hashing them."""
    values = column.to_numpy()
    starts = np.ones(len(values), dtype=bool)
    try:
        starts[1:] = values[1:] != values[:-1]
    except TypeError:  # pd.NA is neither equal nor unequal to anything
        return np.arange(len(values))
    return np.flatnonzero(starts)


def crossed(*codes: np.ndarray) -> np.ndarray:
    """A code from 0 for each combination that occurs, in the combinations' order."""
    if len(codes) == 1:
        return _renumbered(codes[0])
    joined = codes[0]
    for inner in codes[1:]:
        # Renumbering after each column keeps the product from overflowing.
        joined = _renumbered(joined * (int(inner.max(initial=0)) + 1) + inner)
    return joined


def _renumbered(keys: np.ndarray) -> np.ndarray:
    """Each key's place among the distinct keys, in their order."""
    if keys.max(initial=0) >= PLACES_PER_ROW * len(keys):
        return pd.factorize(keys, sort=True)[0]
    keys = keys.astype(np.int64, copy=False)
    places = (np.bincount(keys) > 0).cumsum() - 1
    return places[keys]


def representatives(codes: np.ndarray) -> np.ndarray:
    """A row for each code."""
    rows = np.empty(codes.max(initial=-1) + 1, dtype=np.int64)
    rows[codes] = np.arange(len(codes))
    return rows
