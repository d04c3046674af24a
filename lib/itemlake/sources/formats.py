"""Choosing a file's reader, and putting its columns under our names."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.sources.base import Format, RawBatch, ReadOptions, Source, plain_name
from itemlake.sources.delimited import CSV
from itemlake.sources.json_lines import JSON_LINES
from itemlake.sources.parquet import PARQUET
from itemlake.tables import Table

FORMATS = {format.name: format for format in (CSV, JSON_LINES, PARQUET)}


def format_by_suffix(path: Path) -> Format | None:
    return next((format for format in FORMATS.values() if path.suffix.lower() in format.suffixes), None)


def format_of(path: Path, options: ReadOptions) -> Format:
    choices = ", ".join(FORMATS)
    if options.format is not None:
        if options.format.lower() not in FORMATS:
            raise BadInput(f"--format {options.format} is not known. Choose from {choices}.")
        return FORMATS[options.format.lower()]
    format = format_by_suffix(path)
    if format is None:
        raise BadInput(f"The name of {path} does not tell its format. Pass --format with one of {choices}.")
    return format


def raw_batches(path: Path, table: Table, options: ReadOptions, part: int | None = None) -> Iterator[RawBatch]:
    """The file's records, with the columns that `table` knows renamed and the rest in plain spelling."""
    format = format_of(path, options)
    try:
        for batch in format.read(Source(path, options, partial(_count_known, table, options), part)):
            names = _our_names(table, options, batch.records.column_names)
            repeated = [name for name in names if name and names.count(name) > 1]
            if repeated:
                raise BadInput(f"{path} has more than one column that reads as {repeated[0]!r}. Rename or drop one.")
            named = {name: column for name, column in zip(names, batch.records.columns, strict=True) if name}
            yield replace(batch, records=pa.table(named))
    except (UnicodeError, OSError, pa.ArrowException) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise BadInput(
                f"{path} is not {options.encoding or 'UTF-8'} text. Name its encoding, such as --encoding cp1252."
            ) from None
        raise BadInput(f"Cannot read {path} as {format.name}: {error}") from None


def _our_names(table: Table, options: ReadOptions, headers: list[str]) -> list[str]:
    names = [plain_name(header) for header in headers]
    chosen = {plain_name(theirs): ours for ours, theirs in options.columns.items() if plain_name(theirs) in names}
    names = [chosen.get(name, f"source_{name}" if name in chosen.values() else name) for name in names]
    for column in table.columns.values():
        if column.name not in names:
            names = [column.name if name in column.synonyms else name for name in names]
    return names


def _count_known(table: Table, options: ReadOptions, headers: list[str]) -> int:
    return len(set(_our_names(table, options, headers)) & set(table.columns))


def require_columns(path: Path, records: pa.Table, required: list[str]) -> None:
    absent = [name for name in required if name not in records.column_names]
    if absent:
        found = ", ".join(name[:40] for name in records.column_names[:12]) or "none"
        also = " or name the model with --model" if "model" in absent and "score" in required else ""
        raise BadInput(
            f"{path} has no {' or '.join(absent)} column (it has: {found}). "
            f"Point to it with --column {absent[0]}=NAME{also}."
        )
