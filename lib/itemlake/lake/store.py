"""A lake's tables, read and written without a JVM."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
from deltalake import DeltaTable, write_deltalake

from itemlake.errors import BadInput, Busy
from itemlake.sources.metadata import overlay
from itemlake.sources.model_names import resolved_aliases
from itemlake.tables import tables

# Raise it, with a migration, when an older itemlake would misread what a newer one writes.
FORMAT, _FORMAT_FILE = 1, "_itemlake.json"
# Delta would drop the log of a version after 30 days, while a fit still names it.
_PROPERTIES = {"delta.enableExpiredLogCleanup": "false"}


@cache
def _file_system(location: str) -> tuple[pa.fs.FileSystem, str]:
    if "://" not in location:
        return pa.fs.LocalFileSystem(), location
    if not location.startswith("s3://"):
        return pa.fs.FileSystem.from_uri(location)
    # With a region given, Arrow asks nobody for it.
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    system = pa.fs.S3FileSystem(region=region, endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))
    return system, location.removeprefix("s3://")


@dataclass(frozen=True)
class Store:
    location: str
    # In object storage: the files that show that this job still holds its locks.
    claims: tuple[str, ...] = ()

    @classmethod
    def at(cls, location: str) -> "Store":
        if location.startswith("file://"):
            location = pa.fs.FileSystem.from_uri(location)[1]
        if "://" in location:
            if "@" in location.split("/")[2] or "?" in location:
                raise BadInput("The lake's URI may not hold credentials or options. Put them in the environment.")
            return cls(location.rstrip("/").replace("s3a://", "s3://", 1))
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

    def spark_uri(self, name: str) -> str:
        return self.uri(name).replace("s3://", "s3a://", 1)

    def why_unwritable(self) -> str | None:
        if self.folder is None:
            return None
        nearest = next(path for path in (self.folder, *self.folder.parents) if os.path.exists(path))
        if not nearest.is_dir():
            return f"{nearest} is a file, not a folder"
        return None if os.access(nearest, os.W_OK | os.X_OK) else f"{nearest} is not writable"

    def require_writable(self) -> None:
        self.require_known_format()
        if problem := self.why_unwritable():
            raise BadInput(f"Cannot write the lake: {problem}. Choose another with --lake.")

    def require_existing(self) -> None:
        self.require_known_format()
        if self.open("ingests") is None and self.open("responses") is None:
            raise BadInput(f"There is no lake at {self.location}. Create it with `itemlake ingest`, or pass --lake.")

    def require_known_format(self) -> None:
        if (content := self.read_file(_FORMAT_FILE)) is not None and (stated := json.loads(content))["format"] > FORMAT:
            raise BadInput(
                f"The lake at {self.location} has format {stated['format']}, and this itemlake reads up to {FORMAT}. "
                "Upgrade itemlake."
            )

    def record_format(self) -> None:
        if self.read_file(_FORMAT_FILE) is None:
            self.write_file(_FORMAT_FILE, json.dumps({"format": FORMAT}).encode())

    def require_lease(self) -> None:
        if any(self.read_file(claim) is None for claim in self.claims):
            raise Busy("This job stalled for so long that another took over the lake. Run it again.")

    def files(self, name: str = "") -> tuple[pa.fs.FileSystem, str]:
        system, root = _file_system(self.location)
        return system, f"{root}/{name}".rstrip("/")

    def read_file(self, name: str) -> bytes | None:
        system, path = self.files(name)
        try:
            with system.open_input_file(path) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write_file(self, name: str, content: bytes) -> None:
        """Whole or not at all."""
        system, path = self.files(name)
        with system.open_output_stream(path if self.folder is None else f"{path}.part") as file:
            file.write(content)
        if self.folder is not None:
            system.move(f"{path}.part", path)

    def remove_file(self, name: str) -> None:
        system, path = self.files(name)
        with suppress(FileNotFoundError):
            system.delete_file(path)

    def make_folder(self, name: str) -> None:
        if self.folder is not None:
            (self.folder / name).mkdir(exist_ok=True)

    def remove_folder(self, name: str) -> None:
        system, path = self.files(name)
        if system.get_file_info(path).type == pa.fs.FileType.Directory:
            system.delete_dir(path)

    def modified(self, folder: str) -> dict[str, datetime]:
        system, path = self.files(folder)
        return {
            one.base_name: one.mtime for one in system.get_file_info(pa.fs.FileSelector(path, allow_not_found=True))
        }

    def open(self, table: str, version: int | None = None) -> DeltaTable | None:
        # delta-rs creates a local folder that it is asked about.
        if self.folder is not None and not (self.folder / table).is_dir():
            return None
        return DeltaTable(self.uri(table), version) if DeltaTable.is_deltatable(self.uri(table)) else None

    def version(self, table: str) -> int | None:
        delta = self.open(table)
        return None if delta is None else delta.version()

    def dataset(self, table: str, version: int | None = None) -> pa.dataset.Dataset:
        """A table that has not been written yet is empty."""
        delta = self.open(table, version)
        if delta is None:
            return pa.dataset.dataset(tables()[table].arrow_schema.empty_table())
        # delta-rs's default file system calls into Python from Arrow's threads, which can abort the process at exit.
        system, root = self.files(table)
        return delta.to_pyarrow_dataset(filesystem=pa.fs.SubTreeFileSystem(root, system))

    def data_files(self, table: str, version: int | None = None) -> pd.DataFrame:
        columns = ["path", "size_bytes", *(f"partition.{name}" for name in tables()[table].partition_by)]
        delta = self.open(table, version)
        rows = pd.DataFrame() if delta is None else pa.table(delta.get_add_actions(flatten=True)).to_pandas()
        return rows.reindex(columns=columns)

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
        self._write(table, arrow, mode="append", schema_mode="merge")

    def _write(self, table: str, rows: pa.Table | pa.RecordBatchReader, **how: Any) -> None:
        self.require_lease()
        write_deltalake(self.uri(table), rows, description=tables()[table].about, configuration=_PROPERTIES, **how)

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

    def fill_in(self, table: str, column: str, by_key: Mapping[str, str]) -> None:
        if by_key:
            rows, (key,) = self.dataset(table).to_table(), tables()[table].key
            values = [
                by_key.get(name, old) for name, old in zip(rows[key].to_pylist(), rows[column].to_pylist(), strict=True)
            ]
            self._write(table, rows.set_column(rows.column_names.index(column), column, [values]), mode="overwrite")

    def rewrite(self, table: str, keep: pa.dataset.Expression | None = None) -> None:
        """Into few files. delta-rs's own MERGE and OPTIMIZE write string views, which Arrow then cannot filter."""
        rows = self.dataset(table)
        self._write(
            table, pa.RecordBatchReader.from_batches(rows.schema, rows.to_batches(filter=keep)), mode="overwrite"
        )

    def replace(self, table: str, rows: pd.DataFrame) -> None:
        self._write(table, conform(table, rows, keep_further=True), mode="overwrite", schema_mode="overwrite")

    def aliases(self, versions: Mapping[str, int] | None = None) -> dict[str, str]:
        rows = self.dataset("model_aliases").to_table() if versions is None else self.pinned("model_aliases", versions)
        return resolved_aliases({row["alias"]: row["model"] for row in rows.to_pylist()})


def conform(table: str, frame: pd.DataFrame, keep_further: bool = False) -> pa.Table:
    """`frame` in the declared types. Undeclared columns are kept as text where asked, and are otherwise a bug."""
    types = {name: column.arrow_type for name, column in tables()[table].columns.items()}
    further = [name for name in frame.columns if name not in types]
    if further and not keep_further:
        raise ValueError(f"The schema of {table} does not declare {further}")
    columns = {
        name: pa.array(frame[name], from_pandas=True).cast(type)
        if name in frame and frame[name].notna().any()
        else pa.nulls(len(frame), type)
        for name, type in (types | dict.fromkeys(further, pa.string())).items()
    }
    return pa.table(columns)
