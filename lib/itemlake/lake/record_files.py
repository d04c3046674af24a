"""Changing the tables of records without a JVM: Parquet files written here, and committed by delta-rs.

delta-rs's own writer would name folders after the benchmarks, which not every name survives. These files get random
folders, as Spark's do.
"""

import json
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
from deltalake import Schema
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from itemlake.lake.store import RECORD_TABLE_PROPERTIES, Store
from itemlake.tables import tables

_PARTITION = "benchmark"


@dataclass(frozen=True)
class Excerpt:
    """The rows of some benchmarks that meet a condition, with the file that holds each."""

    store: Store
    table: str
    condition: pa.dataset.Expression
    rows: pa.Table
    files: Sequence[pa.dataset.FileFragment]
    # (rows,): a place in `files`.
    file_of_row: np.ndarray

    @classmethod
    def of(
        cls,
        store: Store,
        table: str,
        benchmarks: Sequence[str],
        condition: pa.dataset.Expression,
        version: int | None = None,
    ) -> "Excerpt":
        """`condition` must be true or false of every row, and never null."""
        schema = tables()[table].arrow_schema
        files = []
        if version is not None or store.open(table) is not None:
            in_benchmarks = pa.dataset.field(_PARTITION).isin(benchmarks)
            files = list(store.dataset(table, version).get_fragments(in_benchmarks))
        parts = [file.to_table(schema, filter=condition) for file in files]
        file_of_row = np.repeat(np.arange(len(files)), [len(part) for part in parts]).astype(int)
        return cls(store, table, condition, pa.concat_tables([schema.empty_table(), *parts]), files, file_of_row)

    def replace(self, is_removed: np.ndarray, added: pa.Table) -> None:
        """In one commit. Only the files that lose a row are rewritten."""
        touched = np.unique(self.file_of_row[is_removed])
        kept = self.rows.filter(np.isin(self.file_of_row, touched) & ~is_removed)
        files = [self.files[place] for place in touched]
        _commit(self.store, self.table, files, ~self.condition, pa.concat_tables([kept, added]), data_change=True)


def compact(store: Store, table: str, paths: Iterable[str]) -> None:
    """These files become one for each benchmark."""
    wanted = set(paths)
    files = [file for file in store.dataset(table).get_fragments() if file.path in wanted]
    no_rows = tables()[table].arrow_schema.empty_table()
    _commit(store, table, files, pa.dataset.scalar(True), no_rows, data_change=False)


def _commit(
    store: Store,
    table: str,
    files: Sequence[pa.dataset.FileFragment],
    keep: pa.dataset.Expression,
    added: pa.Table,
    data_change: bool,
) -> None:
    """Replaces `files` by their rows that meet `keep`, and the `added` ones."""
    declared = tables()[table]
    store.prepare_for_records(table)
    # The snapshot comes before the last check of the lease, so that a successor's fence fails the commit.
    delta = store.open(table)
    now = int(time.time() * 1000)

    additions = []
    for benchmark in sorted({*added[_PARTITION].unique().to_pylist(), *map(_benchmark_of, files)}):
        own_files = [file for file in files if _benchmark_of(file) == benchmark]
        stored = (batch for file in own_files for batch in file.to_batches(declared.arrow_schema, filter=keep))
        new = added.filter(pc.equal(added[_PARTITION], benchmark)).to_batches()
        for path, size, n_rows in _written(store, table, chain(stored, new)):
            statistics = json.dumps({"numRecords": n_rows})
            additions.append(AddAction(path, size, {_PARTITION: benchmark}, now, data_change, statistics))
    removals = [RemoveAction(file.path, data_change, now, None, {_PARTITION: _benchmark_of(file)}) for file in files]

    with store.committing():
        if delta is not None:
            delta.create_write_transaction([*removals, *additions], "append", delta.schema(), [_PARTITION])
            return
        create_table_with_add_actions(
            store.uri(table),
            Schema.from_arrow(declared.arrow_schema),
            additions,
            partition_by=[_PARTITION],
            description=declared.about,
            configuration=RECORD_TABLE_PROPERTIES,
        )


def _benchmark_of(file: pa.dataset.FileFragment) -> str:
    return pa.dataset.get_partition_keys(file.partition_expression)[_PARTITION]


def _written(store: Store, table: str, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, int, int]]:
    """The path, bytes and rows of the one file that it writes. Without rows there is none."""
    batches = (batch.drop_columns(_PARTITION) for batch in batches if len(batch))
    first = next(batches, None)
    if first is None:
        return
    name = uuid.uuid4().hex
    folder = name[:2]
    path = f"{folder}/part-{name}.snappy.parquet"
    store.make_folder(f"{table}/{folder}")
    system, whole_path = store.files(f"{table}/{path}")
    n_rows = 0
    with pq.ParquetWriter(whole_path, first.schema, system) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
            n_rows += len(batch)
    yield path, system.get_file_info(whole_path).size, n_rows
