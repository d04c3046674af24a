"""Tables on their way out of the lake."""

import json
import math
from collections.abc import Callable
from decimal import Decimal
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet


def for_spreadsheets(frame: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = frame.rename(columns=_inert)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype == object:
            inert.isetitem(position, pd.Series([_inert(value) for value in column], column.index, object))
    return inert


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _write_csv(table: pa.Table, file: IO[bytes]) -> None:
    """A list or a struct is written as JSON."""
    for place, field in enumerate(table.schema):
        if pa.types.is_nested(field.type):
            texts = [None if value is None else _as_json(value) for value in table.column(place).to_pylist()]
            table = table.set_column(place, field.name, pa.array(texts, pa.string()))
    for_spreadsheets(table.to_pandas(integer_object_nulls=True)).to_csv(file, index=False)


def _write_json(table: pa.Table, file: IO[bytes]) -> None:
    file.write(_as_json(table.to_pylist()).encode() + b"\n")


def _as_json(value: Any) -> str:
    return json.dumps(json_value(value), ensure_ascii=False, default=str)


def json_value(value: Any) -> Any:
    """JSON has no NaN, and DuckDB's sums are decimals."""
    if isinstance(value, list):
        return list(map(json_value, value))
    if isinstance(value, dict):
        return {name: json_value(inner) for name, inner in value.items()}
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


WRITERS: dict[str, Callable[[pa.Table, IO[bytes]], None]] = {
    "csv": _write_csv,
    "json": _write_json,
    "parquet": pa.parquet.write_table,
}
