"""Putting a table's columns under our names."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.sources.names import plain_name
from itemlake.sources.options import ReadOptions
from itemlake.sources.tabular.nested import nested_paths
from itemlake.tables import Table

_COLUMNS_SHOWN = 12
_LONGEST_NAME_SHOWN = 40


def our_names(table: Table, options: ReadOptions, headers: list[str]) -> list[str]:
    """The columns that `table` knows by its names, and the rest in plain spelling."""
    names = [plain_name(header) for header in headers]
    names = _as_the_user_chose(names, options)
    return _without_synonyms(names, table)


def names_a_column(options: ReadOptions, headers: Iterable[str]) -> bool:
    """Whether a `--column` of the user's points at one of these, or into it."""
    pointed_at = {
        plain_name(name) for theirs in options.columns.values() for name in (theirs, theirs.partition(".")[0])
    }
    return bool(pointed_at) and not pointed_at.isdisjoint(map(plain_name, headers))


def _as_the_user_chose(names: list[str], options: ReadOptions) -> list[str]:
    """Applies `--column OURS=THEIRS`. A column that already had our name makes way, and becomes `source_NAME`."""
    chosen = {plain_name(theirs): ours for ours, theirs in options.columns.items() if plain_name(theirs) in names}
    displaced = {ours: f"source_{ours}" for ours in chosen.values()}
    new_names = displaced | chosen
    return [new_names.get(name, name) for name in names]


def _without_synonyms(names: list[str], table: Table) -> list[str]:
    """A synonym stands for one of our columns only where the file has no column of that very name."""
    present = set(names)
    meanings = {}
    for name, column in table.columns.items():
        if name not in present:
            meanings.update(dict.fromkeys(column.synonyms, name))
    return [meanings.get(name, name) for name in names]


def renamed(path: Path, records: pa.Table, table: Table, options: ReadOptions) -> pa.Table:
    """The records under our names, without the columns that have no name."""
    names = our_names(table, options, records.column_names)
    for name, count in Counter(names).items():
        if name and count > 1:
            theirs = [header for header, ours in zip(records.column_names, names, strict=True) if ours == name]
            raise BadInput(
                f"{path} has more than one column that reads as {name!r} ({', '.join(theirs)}). "
                f"Rename or drop one, or choose with --column {name}=NAME."
            )
    return pa.table({name: column for name, column in zip(names, records.columns, strict=True) if name})


def required_columns(table: Table, options: ReadOptions) -> list[str]:
    required = [name for name, column in table.columns.items() if column.required]
    if table.name == "responses" and (options.model or options.unnamed_model):
        required.remove("model")
    return required


def require_columns(path: Path, records: pa.Table, required: list[str]) -> None:
    absent = [name for name in required if name not in records.column_names]
    if not absent:
        return
    present = ", ".join(name[:_LONGEST_NAME_SHOWN] for name in records.column_names[:_COLUMNS_SHOWN]) or "none"
    remedy = f"Point to it with --column {absent[0]}=NAME"
    nested = nested_paths(records)
    if nested:
        remedy += f", where NAME may be a nested field ({', '.join(nested[:_COLUMNS_SHOWN])})"
    is_of_responses = "score" in required
    if is_of_responses and "model" in absent:
        remedy += " or name the model with --model"
    raise BadInput(f"{path} has no {' or '.join(absent)} column (it has: {present}). {remedy}.")
