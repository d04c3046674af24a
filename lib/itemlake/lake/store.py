"""A lake's tables, read and written without a JVM."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
from deltalake import DeltaTable, write_deltalake
from filelock import FileLock, Timeout

from itemlake.errors import BadInput, ItemlakeError
from itemlake.sources.metadata import overlay
from itemlake.sources.model_names import resolved_aliases
from itemlake.tables import tables

INPUT_TABLES = ("responses", "preferences", "models", "model_aliases", "items", "metrics")


@dataclass(frozen=True)
class Store:
    location: str

    @classmethod
    def at(cls, location: str) -> "Store":
        if location.startswith("file://"):
            location = pa.fs.FileSystem.from_uri(location)[1]
        if "://" in location:
            return cls(location.rstrip("/"))
        folder = Path(location).expanduser().resolve()
        if any(character in str(folder) for character in "%\\[]{}*?^|"):
            # Hadoop expands these as globs and delta-rs decodes them as URLs, so the two would part ways.
            raise BadInput(f"The lake's path {folder} may not contain any of % \\ [ ] {{ }} * ? ^ |.")
        return cls(str(folder))

    @property
    def folder(self) -> Path | None:
        """None for a lake in object storage."""
        return None if "://" in self.location else Path(self.location)

    def uri(self, table: str) -> str:
        return f"{self.location}/{table}"

    def why_unwritable(self) -> str | None:
        if self.folder is None:
            return None
        nearest = next(path for path in (self.folder, *self.folder.parents) if os.path.exists(path))
        if not nearest.is_dir():
            return f"{nearest} is a file, not a folder"
        return None if os.access(nearest, os.W_OK | os.X_OK) else f"{nearest} is not writable"

    def require_writable(self) -> None:
        if problem := self.why_unwritable():
            raise BadInput(f"Cannot write the lake: {problem}. Choose another with --lake.")

    def require_existing(self) -> None:
        if self.open("ingests") is None and self.open("responses") is None:
            raise BadInput(f"There is no lake at {self.location}. Create it with `itemlake ingest`, or pass --lake.")

    @contextmanager
    def exclusive(self, job: str) -> Iterator[None]:
        """Refuse a second job of the same kind. The system releases the lock when its holder dies."""
        if self.folder is None:
            yield
            return
        is_new = not self.folder.exists()
        lock = FileLock(self.folder / f".{job}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ItemlakeError(f"Another {job} is writing to {self.location}. Try again when it ends.") from None
        try:
            yield
        finally:
            # A job that wrote nothing leaves no lake behind.
            if is_new and list(self.folder.iterdir()) == [Path(lock.lock_file)]:
                shutil.rmtree(self.folder)
            lock.release()

    def open(self, table: str, version: int | None = None) -> DeltaTable | None:
        # delta-rs creates a local folder that it is asked about.
        if self.folder is not None and not (self.folder / table).is_dir():
            return None
        return DeltaTable(self.uri(table), version) if DeltaTable.is_deltatable(self.uri(table)) else None

    def version(self, table: str) -> int | None:
        delta = self.open(table)
        return None if delta is None else delta.version()

    def pin(self) -> dict[str, int]:
        # Responses first: an ingest commits them last, so the metadata read next is never older.
        return {name: version for name in INPUT_TABLES if (version := self.version(name)) is not None}

    def dataset(self, table: str, version: int | None = None) -> pa.dataset.Dataset:
        """A table that has not been written yet is empty."""
        delta = self.open(table, version)
        if delta is None:
            return pa.dataset.dataset(tables()[table].arrow_schema.empty_table())
        # delta-rs's default file system calls into Python from Arrow's threads, which can abort the process at exit.
        system, root = pa.fs.FileSystem.from_uri(self.uri(table))
        return delta.to_pyarrow_dataset(filesystem=pa.fs.SubTreeFileSystem(root, system))

    def frame(self, table: str) -> pd.DataFrame:
        return self.dataset(table).to_table().to_pandas()

    def pinned(
        self,
        table: str,
        versions: Mapping[str, int],
        where: Mapping[str, Sequence[str]] | None = None,
        columns: list[str] | None = None,
    ) -> pa.Table:
        if table not in versions:
            return tables()[table].arrow_schema.empty_table()
        condition = pa.dataset.scalar(True)
        for name, values in (where or {}).items():
            condition &= pa.dataset.field(name).isin(list(values))
        return self.dataset(table, versions[table]).to_table(columns, filter=condition)

    def append(self, table: str, *parts: pd.DataFrame | list[dict[str, Any]]) -> None:
        arrow = pa.concat_tables(conform(table, pd.DataFrame(rows)) for rows in parts)
        write_deltalake(self.uri(table), arrow, mode="append", schema_mode="merge", description=tables()[table].about)

    def upsert(self, table: str, rows: pd.DataFrame) -> int:
        """Lay `rows` over a small table, key by key; an empty cell erases nothing. Returns the rows that changed."""
        key = list(tables()[table].key)
        before = self.frame(table)
        after = overlay([before, rows], key)
        old, new = (
            {tuple(row.values()) for row in conform(table, frame.reindex(columns=after.columns), True).to_pylist()}
            for frame in (before, after)
        )
        if new - old:
            self.replace(table, after)
        return len(new - old)

    def replace(self, table: str, rows: pd.DataFrame) -> None:
        arrow = conform(table, rows, keep_further=True)
        write_deltalake(
            self.uri(table), arrow, mode="overwrite", schema_mode="overwrite", description=tables()[table].about
        )

    def aliases(self, versions: Mapping[str, int] | None = None) -> dict[str, str]:
        rows = self.dataset("model_aliases").to_table() if versions is None else self.pinned("model_aliases", versions)
        return resolved_aliases({row["alias"]: row["model"] for row in rows.to_pylist()})


def conform(table: str, frame: pd.DataFrame, keep_further: bool = False) -> pa.Table:
    """`frame` in the declared types. Undeclared columns are kept as text where asked, and are otherwise a bug."""
    types = {name: column.arrow_type for name, column in tables()[table].columns.items()}
    further = [name for name in frame.columns if name not in types]
    if further and not keep_further:
        raise ValueError(f"schemas/{table}.yaml does not declare {further}")
    columns = {
        name: pa.array(frame[name], from_pandas=True).cast(type)
        if name in frame and frame[name].notna().any()
        else pa.nulls(len(frame), type)
        for name, type in (types | dict.fromkeys(further, pa.string())).items()
    }
    return pa.table(columns)
