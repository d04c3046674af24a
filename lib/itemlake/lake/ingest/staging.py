"""Executors read the files once, and leave the checked rows as Parquet, which Spark scans faster than its own cache.

Each row gets a hash of its key, by which the driver finds the few rows that may repeat one.
"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq

from itemlake.lake.store import Store
from itemlake.sources.checks.rows import Kind
from itemlake.sources.files import File
from itemlake.sources.options import ReadOptions
from itemlake.sources.parts import PartReader
from itemlake.sources.raw import BATCH_ROWS

FOLDER = "_staging"
# What a task returns: its files' facts, and one more that names what it wrote. A failed attempt's file is never named.
RETURNED = pa.schema([(name, pa.string()) for name in ("file", "fact", "record")])
STAGED = "staged"
_HASHES_AT_ONCE = 2**27
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Part(NamedTuple):
    file: File
    number: int | None
    shown_as: str


@contextmanager
def area(store: Store) -> Iterator[None]:
    store.make_folder(FOLDER)
    try:
        yield
    finally:
        # With the lease lost, the folder is a successor's.
        if store.holds_lease():
            store.remove_folder(FOLDER)


def stage(
    store: Store, kind: Kind, parts: Sequence[Part], options: ReadOptions, part_numbers: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """One Spark task: it reads the parts with these numbers into one file."""
    name = f"{FOLDER}/{uuid.uuid4().hex}.parquet"
    reader = PartReader(options)
    own_parts = [parts[number] for batch in part_numbers for number in batch["id"].to_pylist()]
    with _open_writer(store, kind, name) as writer, ThreadPoolExecutor(1) as background:
        queue = _WriteQueue(kind, writer, background)
        for part in own_parts:
            for rows in reader.read(part.file, part.number, part.shown_as):
                holds_facts = rows["fact"].null_count < len(rows)
                if holds_facts:
                    yield from rows.select(RETURNED.names).to_batches()
                else:
                    queue.add(rows)
        queue.finish()
    yield pa.record_batch([[name], [STAGED], [None]], schema=RETURNED)


def _open_writer(store: Store, kind: Kind, name: str) -> pq.ParquetWriter:
    system, path = store.files(name)
    schema = kind.schema.append(pa.field("key_hash", pa.int64()))
    repetitive = [column for column in schema.names if column not in ("line", "key_hash", "record")]
    return pq.ParquetWriter(
        path,
        schema,
        system,
        use_dictionary=repetitive,
        column_encoding={"line": "DELTA_BINARY_PACKED"},
        write_statistics=False,
    )


class _WriteQueue:
    """One large CSV file is one task, so its rows are written on a second core while the next are read."""

    def __init__(self, kind: Kind, writer: pq.ParquetWriter, background: ThreadPoolExecutor) -> None:
        self._kind = kind
        self._writer = writer
        self._background = background
        self._waiting: list[pa.Table] = []
        self._under_way: Future[None] | None = None

    def add(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        if sum(map(len, self._waiting)) >= BATCH_ROWS:
            self._await_write()
            self._under_way = self._background.submit(self._write, self._waiting)
            self._waiting = []

    def finish(self) -> None:
        self._await_write()
        if self._waiting:
            self._write(self._waiting)

    def _await_write(self) -> None:
        if self._under_way is not None:
            self._under_way.result()

    def _write(self, tables: Sequence[pa.Table]) -> None:
        rows = pa.concat_tables(tables)
        self._writer.write_table(rows.append_column("key_hash", _key_hashes(self._kind, rows)))


def _key_hashes(kind: Kind, rows: pa.Table) -> pa.Array:
    """Each column's distinct values are hashed once, and the columns' hashes are then stirred together."""
    mixed = np.zeros(len(rows), np.uint64)
    for name in kind.key:
        encoded = pc.dictionary_encode(rows[name].combine_chunks(), null_encoding="encode")
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False).astype(object)
        hashes = pd.util.hash_array(distinct, categorize=False)[encoded.indices.to_numpy()]
        mixed = (mixed ^ hashes) * _ODD_MULTIPLIER
        mixed ^= mixed >> np.uint64(32)
    return pa.array(mixed.view(np.int64))


def repeated_hashes(store: Store, names: Sequence[str]) -> np.ndarray:
    """Only rows with these can share a key. Sorting 8 bytes a row here is far cheaper than shuffling the rows."""
    system, root = store.files()
    rows = pa.dataset.dataset([f"{root}/{name}" for name in names], filesystem=system)
    # Each pass takes the hashes with one remainder, which bounds the memory.
    n_passes = 1 + rows.count_rows() // _HASHES_AT_ONCE
    repeated = []
    for remainder in range(n_passes):
        batches = (batch["key_hash"].to_numpy() for batch in rows.to_batches(["key_hash"]))
        hashes = np.concatenate([np.zeros(0, np.int64), *(batch[batch % n_passes == remainder] for batch in batches)])
        hashes.sort()
        repeated.append(np.unique(hashes[1:][hashes[1:] == hashes[:-1]]))
    return np.concatenate(repeated)
