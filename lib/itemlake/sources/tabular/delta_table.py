"""An existing Delta table, at its newest version."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.sources.base import Format, RawBatch, Source


def is_delta_table(path: Path) -> bool:
    return (path / "_delta_log").is_dir()


def _read(source: Source) -> Iterator[RawBatch]:
    from deltalake import DeltaTable, QueryBuilder
    from deltalake.exceptions import DeltaError

    row = 1
    try:
        # This engine honours deletion vectors and column mapping, which the Arrow one refuses.
        rows = QueryBuilder().register("source", DeltaTable(source.path)).execute("SELECT * FROM source")
        for batch in pa.RecordBatchReader.from_stream(rows):
            plain = [(one.name, pa.string() if one.type == pa.string_view() else one.type) for one in batch.schema]
            yield RawBatch(pa.table(batch).cast(pa.schema(plain)), pa.array(np.arange(row, row + len(batch))))
            row += len(batch)
    except DeltaError as error:
        raise Unreadable(f"Cannot read {source.path} as a Delta table: {error}") from None


DELTA = Format("delta", lambda peek: is_delta_table(peek.path), _read, None)
