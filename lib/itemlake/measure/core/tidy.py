"""Checks and codes for analyses that work on rows, not on a matrix."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from itemlake.errors import BadInput

_SAMPLE = 10_000


def require_columns(frame: pd.DataFrame, names: Iterable[str], what: str = "The data") -> None:
    if not isinstance(frame, pd.DataFrame):
        raise BadInput(f"{what} should be a DataFrame, not {type(frame).__name__}.")
    if absent := [name for name in names if name not in frame]:
        raise BadInput(f"{what} have no {' or '.join(absent)} column. They have: {', '.join(map(str, frame))}.")


def require_one_benchmark(frame: pd.DataFrame, except_for: Iterable[str] = ()) -> None:
    for name in ("benchmark", "metric"):
        if name in frame and name not in except_for and varies(frame[name]):
            found = ", ".join(map(str, frame[name].dropna().unique()[:5]))
            raise BadInput(f"The data hold more than one {name} ({found}). Pass one at a time.")


def varies(column: pd.Series) -> bool:
    if (addresses := _addresses(column)) is not None and (addresses == addresses[0]).all():
        return False
    return bool(column.nunique() > 1)


def _addresses(column: pd.Series) -> np.ndarray | None:
    """Readers make one object of each distinct text, and its address hashes ten times as fast as its letters."""
    if column.dtype != object or len(column) < 4 * _SAMPLE:
        return None
    addresses = np.frombuffer(column.to_numpy().tobytes(), np.intp)
    return addresses if len(np.unique(addresses[:: len(column) // _SAMPLE])) < _SAMPLE / 2 else None


def numbers(column: pd.Series) -> np.ndarray:
    try:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{column.name} should hold numbers: {error}.") from None
    if np.isinf(values).any():
        raise BadInput(f"{column.name} holds an infinite value.")
    return values


def coded(labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Codes in sorted order, so that the order of the rows changes nothing, and the names that they stand for."""
    if (addresses := _addresses(labels)) is not None:
        objects = pd.factorize(addresses, size_hint=_SAMPLE)[0]
        codes, names = _coded_by_value(labels.iloc[representatives(objects)])
        return codes[objects], names
    return _coded_by_value(labels)


def _coded_by_value(labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(labels)
    if (codes < 0).any():
        raise BadInput(f"Some rows have no {labels.name}.")
    names, order = np.unique(np.array([str(label) for label in distinct], dtype=object), return_inverse=True)
    return order.astype(np.int64)[codes], names


def crossed(*codes: np.ndarray) -> np.ndarray:
    """A code from 0 for each combination that occurs, in the combinations' order."""
    joined = codes[0]
    for one in codes[1:] or [np.zeros(1, dtype=np.int64)]:
        joined = joined * (int(one.max(initial=0)) + 1) + one
        if joined.max(initial=0) < 4 * len(joined):
            joined = (np.bincount(joined) > 0).cumsum()[joined] - 1
        else:
            joined = pd.factorize(joined, sort=True)[0]
    return joined


def representatives(codes: np.ndarray) -> np.ndarray:
    """A row for each code."""
    rows = np.empty(codes.max(initial=-1) + 1, dtype=np.int64)
    rows[codes] = np.arange(len(codes))
    return rows
