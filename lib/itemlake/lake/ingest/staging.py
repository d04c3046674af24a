"""Executors read the files once, and leave the checked rows as Parquet, which Spark scans faster than its own cache."""

import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq

from itemlake.lake.store import Store
from itemlake.sources.base import BATCH_ROWS, ReadOptions
from itemlake.sources.checks.rows import Kind
from itemlake.sources.files import File
from itemlake.sources.parts import PartReader

FOLDER = "_staging"
# What a task returns: its files' facts, and one more that names what it wrote. A failed attempt's file is never named.
RETURNED, STAGED = pa.schema([(name, pa.string()) for name in ("file", "fact", "record")]), "staged"
_HASHES_AT_ONCE = 2**27
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Part(NamedTuple):
    file: File
    number: int | None
    shown_as: str


def stage(
    store: Store, kind: Kind, parts: Sequence[Part], options: ReadOptions, numbers: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    name = f"{FOLDER}/{uuid.uuid4().hex}.parquet"
    (system, path), reader = store.files(name), PartReader(options)
    schema = kind.schema.append(pa.field("key_hash", pa.int64()))
    repetitive = [column for column in schema.names if column not in ("line", "key_hash", "record")]
    layout = {
        "use_dictionary": repetitive,
        "column_encoding": {"line": "DELTA_BINARY_PACKED"},
        "write_statistics": False,
    }
    waiting: list[pa.Table] = []
    # One large CSV file is one task, so it is written on a second core while it is read.
    with pq.ParquetWriter(path, schema, system, **layout) as writer, ThreadPoolExecutor(1) as background:

        def write(tables: Sequence[pa.Table]) -> None:
            if tables:
                writer.write_table(_with_key_hash(kind, tables))

        writing = background.submit(write, [])
        for number in (number for batch in numbers for number in batch["id"].to_pylist()):
            for table in reader.read(*parts[number]):
                if table["fact"].null_count < len(table):
                    yield from table.select(RETURNED.names).to_batches()
                else:
                    waiting.append(table)
                if sum(map(len, waiting)) >= BATCH_ROWS:
                    writing.result()
                    writing, waiting = background.submit(write, waiting), []
        writing.result()
        write(waiting)
    yield pa.record_batch([[name], [STAGED], [None]], schema=RETURNED)


def _with_key_hash(kind: Kind, tables: Sequence[pa.Table]) -> pa.Table:
    rows = pa.concat_tables(tables)
    mixed = np.zeros(len(rows), np.uint64)
    for name in kind.key:
        encoded = pc.dictionary_encode(rows[name].combine_chunks(), null_encoding="encode")
        hashes = pd.util.hash_array(encoded.dictionary.to_numpy(zero_copy_only=False).astype(object), categorize=False)
        mixed = (mixed ^ hashes[encoded.indices.to_numpy()]) * _ODD_MULTIPLIER
        mixed ^= mixed >> np.uint64(32)
    return rows.append_column("key_hash", pa.array(mixed.view(np.int64)))


def repeated_hashes(store: Store, names: Sequence[str]) -> np.ndarray:
    """Only rows with these can share a key. Sorting 8 bytes a row here is far cheaper than shuffling the rows."""
    rows = pa.dataset.dataset([store.files(name)[1] for name in names], filesystem=store.files()[0])
    passes, repeated = 1 + rows.count_rows() // _HASHES_AT_ONCE, []
    for turn in range(passes):
        batches = (batch["key_hash"].to_numpy() for batch in rows.to_batches(["key_hash"]))
        hashes = np.concatenate([np.zeros(0, np.int64), *(one[one % passes == turn] for one in batches)])
        hashes.sort()
        repeated.append(np.unique(hashes[1:][hashes[1:] == hashes[:-1]]))
    return np.concatenate(repeated)
