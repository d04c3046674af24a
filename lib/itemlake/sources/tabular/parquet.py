"""Parquet. Each row group is a part, so one large file is read in parallel."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from itemlake.sources import limits
from itemlake.sources.json_values import Converter, JsonObject, converted
from itemlake.sources.raw import BATCH_ROWS, RawBatch
from itemlake.sources.reader import PARQUET_SUFFIXES, Format, Peek, Source
from itemlake.sources.records import Record

# A log's rows are large, and become Python objects, so fewer are taken at once.
_NESTED_ROWS = 4096


def count_row_groups(path: Path) -> int:
    return pq.read_metadata(path).num_row_groups


def rows_of(source: Source, wanted: Sequence[str]) -> Iterator[tuple[int, JsonObject]]:
    """For logs kept as Parquet: each row's position from 1, and those of the `wanted` columns that the file has."""
    for first_row, batch in _batches(source, _NESTED_ROWS, wanted):
        yield from enumerate(batch.to_pylist(), start=first_row)


def each_row(source: Source, wanted: Sequence[str], convert: Converter) -> Iterator[Record]:
    """What `each_record` is for JSON."""
    for line, row in rows_of(source, wanted):
        yield from converted(line, row, convert)


def _recognises(peek: Peek) -> bool:
    return peek.suffix in PARQUET_SUFFIXES


def _read(source: Source) -> Iterator[RawBatch]:
    for first_row, batch in _batches(source, BATCH_ROWS):
        yield RawBatch.numbered(pa.table(batch), first_row)


def _batches(source: Source, size: int, wanted: Sequence[str] | None = None) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each after the position of its first row in the whole file."""
    with pq.ParquetFile(source.path) as file:
        groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
        limits.require_modest_expansion(source.path, sum(group.total_byte_size for group in groups))

        groups_before = groups[: source.part or 0]
        first_row = 1 + sum(group.num_rows for group in groups_before)
        row_groups = None if source.part is None else [source.part]
        columns = None if wanted is None else _columns_to_read(file.schema_arrow, wanted)
        for batch in file.iter_batches(size, row_groups, columns):
            yield first_row, batch
            first_row += len(batch)


def _columns_to_read(schema: pa.Schema, wanted: Sequence[str]) -> list[str]:
    """`a.b` is a field of a struct, or all of `a` where that is text."""
    columns = []
    for name in wanted:
        top = name.partition(".")[0]
        if top in schema.names:
            columns.append(name if pa.types.is_struct(schema.field(top).type) else top)
    return list(dict.fromkeys(columns))


PARQUET = Format("parquet", _recognises, _read, table=None, count_parts=count_row_groups)
