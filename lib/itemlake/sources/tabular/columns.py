"""Putting a table's columns under our names."""

from collections import Counter
from pathlib import Path

import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.sources.base import ReadOptions, plain_name
from itemlake.tables import Table


def our_names(table: Table, options: ReadOptions, headers: list[str]) -> list[str]:
    """The columns that `table` knows by its names, and the rest in plain spelling."""
    names = [plain_name(header) for header in headers]
    chosen = {plain_name(theirs): ours for ours, theirs in options.columns.items() if plain_name(theirs) in names}
    names = [chosen.get(name, f"source_{name}" if name in chosen.values() else name) for name in names]
    present = set(names)
    synonyms = {one: name for name, column in table.columns.items() if name not in present for one in column.synonyms}
    return [synonyms.get(name, name) for name in names]


def renamed(path: Path, records: pa.Table, table: Table, options: ReadOptions) -> pa.Table:
    names = our_names(table, options, records.column_names)
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            theirs = [header for header, ours in zip(records.column_names, names, strict=True) if ours == name]
            raise BadInput(
                f"{path} has more than one column that reads as {name!r} ({', '.join(theirs)}). "
                f"Rename or drop one, or choose with --column {name}=NAME."
            )
    return pa.table({name: column for name, column in zip(names, records.columns, strict=True) if name})


def required_columns(table: Table, options: ReadOptions) -> list[str]:
    return [
        name for name, column in table.columns.items() if column.required and not (name == "model" and options.model)
    ]


def require_columns(path: Path, records: pa.Table, required: list[str]) -> None:
    absent = [name for name in required if name not in records.column_names]
    if absent:
        found = ", ".join(name[:40] for name in records.column_names[:12]) or "none"
        also = " or name the model with --model" if "model" in absent and "score" in required else ""
        raise BadInput(
            f"{path} has no {' or '.join(absent)} column (it has: {found}). "
            f"Point to it with --column {absent[0]}=NAME{also}."
        )
