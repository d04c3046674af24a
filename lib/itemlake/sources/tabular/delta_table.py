"""An existing Delta table, at its newest version."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.sources.raw import RawBatch
from itemlake.sources.reader import Format, Peek, Source


def is_delta_table(path: Path) -> bool:
    return (path / "_delta_log").is_dir()


def _recognises(peek: Peek) -> bool:
    return is_delta_table(peek.path)


def _read(source: Source) -> Iterator[RawBatch]:
    # Imported late, since every Spark task loads this module and few read a Delta table.
    from deltalake import DeltaTable, QueryBuilder
    from deltalake.exceptions import DeltaError

    next_row = 1
    try:
        # This engine honours deletion vectors and column mapping, which the Arrow one refuses.
        rows = QueryBuilder().register("source", DeltaTable(source.path)).execute("SELECT * FROM source")
        for batch in pa.RecordBatchReader.from_stream(rows):
            yield RawBatch.numbered(_with_plain_strings(batch), next_row)
            next_row += len(batch)
    except DeltaError as error:
        raise Unreadable(f"Cannot read {source.path} as a Delta table: {error}") from None


def _with_plain_strings(batch: pa.RecordBatch) -> pa.Table:
    """The engine gives text as string views, which many of Arrow's functions do not take."""
    fields = [(field.name, pa.string() if field.type == pa.string_view() else field.type) for field in batch.schema]
    return pa.table(batch).cast(pa.schema(fields))


DELTA = Format("delta", _recognises, _read, table=None)
