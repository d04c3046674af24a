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
    for_spreadsheets(table.to_pandas(integer_object_nulls=True)).to_csv(file, index=False)


def _write_json(table: pa.Table, file: IO[bytes]) -> None:
    rows = [{name: json_value(value) for name, value in row.items()} for row in table.to_pylist()]
    file.write(json.dumps(rows, ensure_ascii=False, default=str).encode() + b"\n")


def json_value(value: Any) -> Any:
    """JSON has no NaN, and DuckDB's sums are decimals."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


WRITERS: dict[str, Callable[[pa.Table, IO[bytes]], None]] = {
    "csv": _write_csv,
    "json": _write_json,
    "parquet": pa.parquet.write_table,
}
