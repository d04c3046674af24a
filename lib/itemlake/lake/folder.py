"""Where a lake is, on a disk or in object storage, and its plain files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.fs

from itemlake.errors import BadInput, Busy


@cache
def _file_system(location: str) -> tuple[pa.fs.FileSystem, str]:
    if "://" not in location:
        return pa.fs.LocalFileSystem(), location
    if location.startswith("abfss://"):
        return _azure(location)
    if not location.startswith("s3://"):
        return pa.fs.FileSystem.from_uri(location)
    # With a region given, Arrow asks nobody for it.
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    system = pa.fs.S3FileSystem(region=region, endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))
    return system, location.removeprefix("s3://")


def _azure(location: str) -> tuple[pa.fs.FileSystem, str]:
    """From the variables that delta-rs reads. With no key, both use Azure's usual chain of credentials."""
    address = urlsplit(location)
    account = str(address.hostname).partition(".")[0]
    settings = {"account_key": os.environ.get("AZURE_STORAGE_ACCOUNT_KEY")}
    if endpoint := os.environ.get("AZURE_STORAGE_ENDPOINT"):
        other = urlsplit(endpoint)
        for service in ("blob", "dfs"):
            settings |= {f"{service}_storage_authority": other.netloc, f"{service}_storage_scheme": other.scheme}
    return pa.fs.AzureFileSystem(account, **settings), f"{address.username}{address.path}"


@dataclass(frozen=True)
class LakeFolder:
    """Files are named relative to the lake. Every change first checks that this job still holds its leases."""

    location: str
    # In object storage: the files that show that this job still holds its leases. See `locks`.
    claims: tuple[str, ...] = ()

    @classmethod
    def at(cls, location: str) -> Self:
        if location.startswith("file://"):
            location = pa.fs.FileSystem.from_uri(location)[1]
        if "://" in location:
            address = urlsplit(location)
            # On Azure, what stands before the @ is the container.
            login = address.password if address.scheme == "abfss" else address.username
            if login is not None or "?" in location:
                raise BadInput("The lake's URI may not hold credentials or options. Put them in the environment.")
            return cls(location.rstrip("/").replace("s3a://", "s3://", 1))
        if os.name == "nt":
            raise BadInput("A lake cannot be kept on Windows itself. Run itemlake under WSL.")
        folder = Path(location).expanduser().resolve()
        if any(character in str(folder) for character in "%\\[]{}*?^|"):
            # Hadoop expands these as globs and delta-rs decodes them as URLs, so the two would part ways.
            raise BadInput(f"The lake's path {folder} may not contain any of % \\ [ ] {{ }} * ? ^ |.")
        return cls(str(folder))

    @property
    def folder(self) -> Path | None:
        """None for a lake in object storage."""
        return None if "://" in self.location else Path(self.location)

    def uri(self, name: str) -> str:
        return f"{self.location}/{name}"

    def spark_uri(self, name: str) -> str:
        return self.uri(name).replace("s3://", "s3a://", 1)

    def files(self, name: str = "") -> tuple[pa.fs.FileSystem, str]:
        """Arrow's file system, and the path of `name` in it."""
        system, root = _file_system(self.location)
        return system, f"{root}/{name}".rstrip("/")

    def why_unwritable(self) -> str | None:
        if self.folder is None:
            return None
        nearest = next(path for path in (self.folder, *self.folder.parents) if os.path.exists(path))
        if not nearest.is_dir():
            return f"{nearest} is a file, not a folder"
        if not os.access(nearest, os.W_OK | os.X_OK):
            return f"{nearest} is not writable"
        return None

    def holds_lease(self) -> bool:
        return all(self.read_file(claim) is not None for claim in self.claims)

    def require_lease(self) -> None:
        if not self.holds_lease():
            raise Busy("This job stalled for so long that another took over the lake. Run it again.")

    def read_file(self, name: str) -> bytes | None:
        system, path = self.files(name)
        try:
            with system.open_input_file(path) as file:
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def modified(self, folder: str) -> dict[str, datetime]:
        """When each file in it was last written, by the storage's own clock."""
        system, path = self.files(folder)
        listing = system.get_file_info(pa.fs.FileSelector(path, allow_not_found=True))
        return {file.base_name: file.mtime for file in listing}

    def write_file(self, name: str, content: bytes) -> None:
        """Whole or not at all. Object storage sees to that, and on a disk a rename does."""
        self.require_lease()
        system, path = self.files(name)
        draft = path if self.folder is None else f"{path}.part"
        with system.open_output_stream(draft) as file:
            file.write(content)
        if draft != path:
            system.move(draft, path)

    def remove_file(self, name: str) -> None:
        self.remove_files([name])

    def remove_files(self, names: Iterable[str]) -> None:
        self.require_lease()
        for name in names:
            system, path = self.files(name)
            with suppress(FileNotFoundError):
                system.delete_file(path)

    def make_folder(self, name: str) -> None:
        if self.folder is not None:
            (self.folder / name).mkdir(parents=True, exist_ok=True)

    def remove_folder(self, name: str) -> None:
        system, path = self.files(name)
        if system.get_file_info(path).type == pa.fs.FileType.Directory:
            self.require_lease()
            system.delete_dir(path)
