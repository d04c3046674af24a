"""A lake's Delta tables, read and written without a JVM.

A table always reads with the columns that `schemas/` declares today. Rows written before a column was declared have
null in it, and the next write adds the column to the stored table.
"""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
from deltalake import CommitProperties, DeltaTable, Schema, write_deltalake

from itemlake.errors import BadInput, SetupError
from itemlake.lake.folder import LakeFolder
from itemlake.lake.migrations import require_known_format
from itemlake.sources.metadata import overlay
from itemlake.sources.model_names import resolved_aliases
from itemlake.tables import tables

# Delta would drop the log of a version after 30 days, while a fit still names it.
_PROPERTIES = {"delta.enableExpiredLogCleanup": "false"}
RECORD_TABLE_PROPERTIES = _PROPERTIES | {
    # Folders named after benchmarks would hit limits on length, letter case and script.
    "delta.randomizeFilePrefixes": "true",
    # Within a benchmark's files, minima and maxima of names prune nothing and slow the write.
    "delta.dataSkippingNumIndexedCols": "0",
}


@dataclass(frozen=True)
class Store(LakeFolder):
    def require_existing(self) -> None:
        require_known_format(self)
        if self.open("ingests") is None and self.open("responses") is None:
            raise BadInput(f"There is no lake at {self.location}. Create it with `itemlake ingest`, or pass --lake.")

    # Reading

    def open(self, table: str, version: int | None = None) -> DeltaTable | None:
        """None for a table that has not been written yet. Whoever names a version knows that it has been."""
        # delta-rs creates a local folder that it is asked about.
        may_exist = self.folder is None or (self.folder / table).is_dir()
        if may_exist and DeltaTable.is_deltatable(self.uri(table)):
            return DeltaTable(self.uri(table), version)
        if version is not None:
            raise SetupError(
                f"This process cannot see the table {table} of the lake at {self.location}. On a cluster, every node "
                "needs the lake at that same path, or the credentials for it."
            )
        return None

    def version(self, table: str) -> int | None:
        delta = self.open(table)
        return None if delta is None else delta.version()

    def dataset(self, table: str, version: int | None = None) -> pa.dataset.Dataset:
        """A table that has not been written yet is empty."""
        delta = self.open(table, version)
        if delta is None:
            return _empty(table)
        # delta-rs's default file system calls into Python from Arrow's threads, which can abort the process at exit.
        system, root = self.files(table)
        stored = delta.to_pyarrow_dataset(filesystem=pa.fs.SubTreeFileSystem(root, system))
        files = [_without_false_bounds(table, file) for file in stored.get_fragments()]
        return pa.dataset.FileSystemDataset(files, _as_declared(table, stored.schema), stored.format, stored.filesystem)

    def dataset_at(self, table: str, versions: Mapping[str, int]) -> pa.dataset.Dataset:
        """A table that `versions` leaves out had not been written then."""
        return self.dataset(table, versions[table]) if table in versions else _empty(table)

    def pinned(
        self,
        table: str,
        versions: Mapping[str, int],
        where: Mapping[str, Sequence[str]] | None = None,
        columns: list[str] | None = None,
    ) -> pa.Table:
        """The rows at `versions` whose columns have one of the values in `where`."""
        condition = pa.dataset.scalar(True)
        for name, values in (where or {}).items():
            condition &= pa.dataset.field(name).isin(list(values))
        return self.dataset_at(table, versions).to_table(columns, filter=condition)

    def frame(self, table: str) -> pd.DataFrame:
        return self.dataset(table).to_table().to_pandas()

    def data_files(self, table: str, version: int | None = None) -> pd.DataFrame:
        columns = ["path", "size_bytes", *(f"partition.{name}" for name in tables()[table].partition_by)]
        delta = self.open(table, version)
        rows = pd.DataFrame() if delta is None else pa.table(delta.get_add_actions(flatten=True)).to_pandas()
        return rows.reindex(columns=columns)

    def aliases(self, versions: Mapping[str, int] | None = None) -> dict[str, str]:
        rows = self.dataset("model_aliases").to_table() if versions is None else self.pinned("model_aliases", versions)
        return resolved_aliases({row["alias"]: row["model"] for row in rows.to_pylist()})

    # Writing rows

    def append(self, table: str, rows: pa.Table | pd.DataFrame | Sequence[Mapping[str, Any]]) -> None:
        """An Arrow table has been through `conform` already."""
        arrow = rows if isinstance(rows, pa.Table) else conform(table, pd.DataFrame(rows))
        self._write(table, arrow, "append")

    def replace(self, table: str, rows: pd.DataFrame) -> None:
        self.overwrite(table, conform(table, rows, keep_further=True))

    def overwrite(
        self, table: str, rows: pa.Table | pa.RecordBatchReader, commit: CommitProperties | None = None
    ) -> None:
        self._write(table, rows, "overwrite", commit)

    def upsert(self, table: str, rows: pd.DataFrame) -> int:
        """Lay `rows` over a small table, key by key; an empty cell erases nothing. Returns the rows that changed."""
        before = self.frame(table)
        after = overlay([before, rows], list(tables()[table].key))
        changed = _distinct_rows(table, after) - _distinct_rows(table, before.reindex(columns=after.columns))
        if changed:
            self.replace(table, after)
        return len(changed)

    def fill_in(self, table: str, column: str, by_key: Mapping[str, str]) -> None:
        """Sets one column in the rows named, of a table whose key is one column."""
        if not by_key:
            return
        rows = self.dataset(table).to_table()
        (key,) = tables()[table].key
        present = zip(rows[key].to_pylist(), rows[column].to_pylist(), strict=True)
        values = [by_key.get(name, old) for name, old in present]
        self.overwrite(table, rows.set_column(rows.column_names.index(column), column, [values]))

    def rewrite(self, table: str, keep: pa.dataset.Expression | None = None) -> None:
        """Into few files. delta-rs's own MERGE and OPTIMIZE write string views, which Arrow then cannot filter."""
        rows = self.dataset(table)
        self.overwrite(table, pa.RecordBatchReader.from_batches(rows.schema, rows.to_batches(filter=keep)))

    def _write(
        self,
        table: str,
        rows: pa.Table | pa.RecordBatchReader,
        mode: Literal["append", "overwrite"],
        commit: CommitProperties | None = None,
    ) -> None:
        if self.claims:
            self._create(table, _PROPERTIES)
            rows = pa.RecordBatchReader.from_batches(rows.schema, self._then_check_lease(rows))
        with self.committing():
            write_deltalake(
                self.uri(table),
                rows,
                mode=mode,
                schema_mode="merge" if mode == "append" else "overwrite",
                description=tables()[table].about,
                configuration=_PROPERTIES,
                commit_properties=commit,
            )

    # Changing whole tables

    def prepare_for_records(self, table: str) -> None:
        """Neither engine of the ingest writes a column that the stored table lacks."""
        if self.claims:
            self._create(table, RECORD_TABLE_PROPERTIES)
        delta = self.open(table)
        if delta is None:
            return
        stored = {field.name for field in delta.schema().fields}
        added = [field for field in tables()[table].arrow_schema if field.name not in stored]
        if added:
            with self.committing():
                delta.alter.add_columns(Schema.from_arrow(pa.schema(added)).fields)

    def restore(self, table: str, version: int | None) -> None:
        """Back to `version`, or with None to before its first row."""
        if version is None and not self.claims:
            # This works on a full disk too. Under a lease it would be a change that no fence can stop.
            self.remove_folder(table)
            return
        delta = self.open(table)
        if delta is None or delta.version() == version:
            return
        with self.committing():
            if version is None:
                delta.delete()
            else:
                delta.restore(version)

    # Fencing, which `locks` explains

    def fence(self, table: str) -> None:
        """Fails every write to the table that is under way: Delta commits none across a change of metadata."""
        delta = self.open(table)
        if delta is not None:
            with self.committing():
                delta.alter.set_table_properties({"itemlake.fence": uuid.uuid4().hex}, raise_if_not_exists=False)

    @contextmanager
    def committing(self) -> Iterator[None]:
        """Goes round every commit. A commit that met a successor's fence is explained as the loss of the lease."""
        self.require_lease()
        try:
            yield
        except Exception:
            self.require_lease()
            raise

    def _then_check_lease(self, rows: pa.Table | pa.RecordBatchReader) -> Iterable[pa.RecordBatch]:
        """delta-rs reads these after it has taken its snapshot of the table, and before it commits."""
        yield from rows.to_batches() if isinstance(rows, pa.Table) else rows
        self.require_lease()

    def _create(self, table: str, properties: Mapping[str, str]) -> None:
        """Empty, because only a table that exists can be fenced."""
        if self.open(table) is not None:
            return
        declared = tables()[table]
        with self.committing():
            DeltaTable.create(
                self.uri(table),
                declared.arrow_schema,
                mode="ignore",
                partition_by=list(declared.partition_by),
                description=declared.about,
                configuration=properties,
            )


def conform(table: str, frame: pd.DataFrame, keep_further: bool = False) -> pa.Table:
    """`frame` in the declared types. Undeclared columns are kept as text where asked, and are otherwise a bug."""
    types = {name: column.arrow_type for name, column in tables()[table].columns.items()}
    further = [name for name in frame.columns if name not in types]
    if further and not keep_further:
        raise ValueError(f"The schema of {table} does not declare {further}")
    columns = {}
    for name, arrow_type in (types | dict.fromkeys(further, pa.string())).items():
        if name in frame and frame[name].notna().any():
            columns[name] = pa.array(frame[name], from_pandas=True).cast(arrow_type)
        else:
            columns[name] = pa.nulls(len(frame), arrow_type)
    return pa.table(columns)


def _empty(table: str) -> pa.dataset.Dataset:
    return pa.dataset.dataset(tables()[table].arrow_schema.empty_table())


def _without_false_bounds(table: str, file: pa.dataset.FileFragment) -> pa.dataset.FileFragment:
    """For a file that is older than a column, delta-rs promises `column >= null`, from which Arrow infers that no row
    is null there. `IS NULL` would then find nothing."""
    if "= null[" not in str(file.partition_expression):
        return file
    values = pa.dataset.get_partition_keys(file.partition_expression)
    partition = pa.dataset.scalar(True)
    for name in tables()[table].partition_by:
        partition &= pa.dataset.field(name) == values[name]
    return file.format.make_fragment(file.path, file.filesystem, partition)


def _as_declared(table: str, stored: pa.Schema) -> pa.Schema:
    """The declared columns in their order, then the users' own. A column that is stored keeps its stored type."""
    fields = {field.name: field for field in tables()[table].arrow_schema}
    fields.update((field.name, field) for field in stored)
    return pa.schema(fields.values())


def _distinct_rows(table: str, frame: pd.DataFrame) -> set[tuple[Any, ...]]:
    return {tuple(row.values()) for row in conform(table, frame, keep_further=True).to_pylist()}
