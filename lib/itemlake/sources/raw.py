"""The one shape that every format is brought to before its values are checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa

from itemlake.sources.fact_kinds import Fact
from itemlake.sources.options import MetricScale
from itemlake.sources.records import Broken

BATCH_ROWS = 131_072

T = TypeVar("T")


@dataclass(frozen=True)
class RawBatch:
    """Some of a file's records, with their values as the file has them."""

    records: pa.Table
    # Each record's line or, in a format without lines, its position. Both count from 1.
    lines: pa.Array
    # The records that could not be split into columns.
    broken: list[Broken] = field(default_factory=list)
    # What a log says of its metrics, by benchmark and metric, the leading one first.
    scales: Mapping[tuple[str, str], MetricScale] = field(default_factory=dict)
    # What the file says besides its records.
    facts: list[Fact] = field(default_factory=list)

    @classmethod
    def numbered(cls, records: pa.Table, first: int) -> "RawBatch":
        """Records that follow one another, from the position `first`."""
        return cls(records, pa.array(np.arange(first, first + len(records))))


def in_chunks(rows: Iterator[T], size: int) -> Iterator[list[T]]:
    """For readers that get their rows one at a time. The last chunk may be shorter."""
    while True:
        chunk = list(islice(rows, size))
        if not chunk:
            return
        yield chunk
