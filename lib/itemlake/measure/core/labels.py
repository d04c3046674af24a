"""Lining users' labels and metadata tables up with a matrix's rows and columns."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from itemlake.errors import BadInput

Labels: TypeAlias = "Mapping[Any, Any] | pd.Series"


def labels_for(names: np.ndarray, labels: Labels, what: str) -> np.ndarray:
    """Each name's label as text, or None."""
    if not isinstance(labels, Mapping | pd.Series):
        raise BadInput(f"{what} should be a dict or Series from name to label, not {type(labels).__name__}.")
    stated = {str(name): str(label) for name, label in labels.items() if not pd.isna(label)}
    if stated and not any(name in stated for name in names):
        raise BadInput(f"No name in {what} (such as {next(iter(stated))!r}) is in the data (such as {names[0]!r}).")
    return np.array([stated.get(name) for name in names], dtype=object)


def aligned(frame: pd.DataFrame | None, key: str, names: np.ndarray) -> pd.DataFrame:
    """A `models` or `items` table with one row for each of `names`, in their order."""
    if frame is None:
        return pd.DataFrame(index=names)
    if key not in frame:
        raise BadInput(f"The {key}s table has no {key!r} column.")
    frame = frame.set_index(frame[key].astype(str)).drop(columns=[key, "benchmark"], errors="ignore")
    frame = frame[frame.index.isin(names)]
    repeated = frame.index[frame.index.duplicated()]
    if len(repeated):
        raise BadInput(f"The {key}s table lists {repeated[0]!r} more than once.")
    return frame.reindex(names)


def items_in(data: Any, items: pd.DataFrame | None) -> pd.DataFrame | None:
    """`items`, or else the attributes that a tidy frame carries on its rows."""
    if items is not None or not isinstance(data, pd.DataFrame) or "item" not in data:
        return items
    carried = [name for name in ("item", "subtask", "text", "key") if name in data]
    return data[carried].drop_duplicates("item")


def subtasks_of(items: pd.DataFrame) -> np.ndarray | None:
    """Of an aligned table, as text. None unless there are two or more."""
    if "subtask" not in items or items["subtask"].nunique(dropna=False) < 2:
        return None
    return np.where(items["subtask"].isna(), "(none)", items["subtask"].astype(object).astype(str))


def lineage_codes(models: np.ndarray, lineages: "Labels | None") -> np.ndarray:
    """Codes from 0, with each model of unknown lineage on its own. Analyses use `relatives_of`, which infers those."""
    if lineages is None:
        return np.arange(len(models))
    codes = pd.factorize(labels_for(models, lineages, "lineages"), sort=True)[0]
    unknown = codes < 0
    codes[unknown] = codes.max() + 1 + np.arange(unknown.sum())
    return codes


def positions(frame: pd.DataFrame, column: str, names: np.ndarray) -> np.ndarray:
    """For each of the frame's rows, the place of its `column` among `names`."""
    if column not in frame:
        raise BadInput(f"The frame has no {column!r} column.")
    found = pd.Index(names).get_indexer(frame[column].astype(str))
    if (found < 0).any():
        raise BadInput(f"The fit does not know the {column} {frame[column].iloc[found.argmin()]!r}.")
    return found
