"""The report's data as JSON that can stand inside a script."""

import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

_DECIMALS = 6


def as_json(value: object) -> Markup:
    """A column becomes a list, a date its milliseconds since 1970, and a missing number null."""
    text = json.dumps(_plain(value), ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=str)
    return Markup(text.replace("<", "\\u003c"))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict | pd.DataFrame):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, pd.Series | pd.Index | np.ndarray):
        return _as_list(pd.Series(value).infer_objects())
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if pd.isna(value) or value in (np.inf, -np.inf) else value


def _as_list(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)).dt.total_seconds() * 1000
    if column.dtype.kind == "f":
        column = column.astype(float).replace([np.inf, -np.inf], np.nan).round(_DECIMALS)
    return column.astype(object).where(column.notna(), None).tolist()
