"""Parquet. Each row group is a part, so one large file is read in parallel."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itemlake.sources import limits
from itemlake.sources.base import BATCH_ROWS, Format, RawBatch, Source

_NESTED_ROWS = 4096


def _batches(source: Source, size: int, wanted: Sequence[str] | None = None) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each with the number of its first row."""
    with pq.ParquetFile(source.path) as file:
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        limits.require_modest_expansion(source.path, sum(group.total_byte_size for group in groups))
        row = 1 + sum(group.num_rows for group in groups[: source.part or 0])
        columns = None if wanted is None else _present(file.schema_arrow, wanted)
        for batch in file.iter_batches(size, None if source.part is None else [source.part], columns):
            yield row, batch
            row += len(batch)


def _present(schema: pa.Schema, wanted: Sequence[str]) -> list[str]:
    """`a.b` is a field of a struct, or all of `a` where that is text."""
    tops = {name: name.partition(".")[0] for name in wanted if name.partition(".")[0] in schema.names}
    return list({name if pa.types.is_struct(schema.field(top).type) else top: None for name, top in tops.items()})


def rows_of(source: Source, wanted: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for first, batch in _batches(source, _NESTED_ROWS, wanted):
        yield from enumerate(batch.to_pylist(), start=first)


def _read(source: Source) -> Iterator[RawBatch]:
    for first, batch in _batches(source, BATCH_ROWS):
        yield RawBatch(pa.table(batch), pa.array(np.arange(first, first + len(batch))))


def count_row_groups(path: Path) -> int:
    return pq.read_metadata(path).num_row_groups


PARQUET = Format("parquet", lambda peek: peek.suffix in (".parquet", ".pq"), _read, None, count_parts=count_row_groups)
