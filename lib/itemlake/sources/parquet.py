"""Parquet. Each row group is a part, so one large file is read in parallel."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from itemlake.sources.base import BATCH_ROWS, Format, RawBatch, Source


def _read(source: Source) -> Iterator[RawBatch]:
    with pq.ParquetFile(source.path) as file:
        groups = None if source.part is None else [source.part]
        row = 1 + sum(file.metadata.row_group(group).num_rows for group in range(source.part or 0))
        for batch in file.iter_batches(BATCH_ROWS, row_groups=groups):
            yield RawBatch(pa.table(batch), pa.array(np.arange(row, row + len(batch))))
            row += len(batch)


def _count_parts(path: Path) -> int:
    return pq.read_metadata(path).num_row_groups


PARQUET = Format("parquet", (".parquet", ".pq"), _read, _count_parts)
