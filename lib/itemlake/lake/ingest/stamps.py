"""Which files an ingest may skip unread, because the lake already holds what they say.

A stamp is a hash of a file's path, size and times, and of the flags that it was read with. It lapses when an ingest
that did not meet the file replaces or takes back rows of its benchmarks.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from itemlake.lake.history import all_ingests
from itemlake.lake.store import Store
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.discovery import Discovery, Skip
from itemlake.sources.files import without_sheet
from itemlake.sources.options import ReadOptions
from itemlake.sources.survey import content_hash


@dataclass(frozen=True)
class FileRecord:
    """A row of `ingest_files`, whose schema describes each field."""

    file: str
    status: str
    format: str | None = None
    destination: str | None = None
    reason: str | None = None
    source: str | None = None
    content_hash: str | None = None
    stamp: str | None = None


class Stamps:
    def __init__(self, store: Store, options: ReadOptions, force: bool) -> None:
        listings = [(path.resolve(), path.is_file() and path.stat().st_mtime_ns) for path in options.split_ids]
        self._flags = repr((replace(options, known_scales={}, split_ids=()), listings))
        self._stamp_by_path: dict[str, str] = {}
        self._benchmarks_by_stamp = {} if force else _valid_stamps(store)
        self.skipped: list[str] = []

    def take(self, path: Path) -> bool:
        """Notes the file as it is before it is read. True if it can be skipped."""
        if not path.is_file():
            return False
        name = str(path.resolve())
        status = path.stat()
        facts = (name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, self._flags)
        stamp = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        self._stamp_by_path[name] = stamp
        if stamp not in self._benchmarks_by_stamp:
            return False
        self.skipped.append(name)
        return True

    @property
    def benchmarks(self) -> set[str]:
        """Of the ingests that read the skipped files."""
        stamps = [self._stamp_by_path[name] for name in self.skipped]
        return {benchmark for stamp in stamps for benchmark in self._benchmarks_by_stamp[stamp]}

    def records_of(self, found: Discovery, left_out: Sequence[Skip], renew: bool) -> list[FileRecord]:
        """A row for each file that the ingest met. With `renew`, the stamps of those that it skipped stay valid."""
        failed = {skip.file for skip in left_out}
        # A workbook with a sheet that failed is read again next time.
        partly_failed = {without_sheet(skip.file) for skip in left_out if skip.unreadable}
        records = []
        for file in found.files:
            if str(file) in failed:
                continue
            stamp = None if str(file.path) in partly_failed else self._stamp_by_path.get(str(file.path.resolve()))
            records.append(
                FileRecord(
                    file=str(file.resolved()),
                    status="read",
                    format=file.format,
                    destination=file.table,
                    source=file.identity,
                    content_hash=content_hash(file) if file.identity else None,
                    stamp=stamp,
                )
            )
        for skip in left_out:
            status = "unreadable" if skip.unreadable else "skipped"
            records.append(FileRecord(os.path.realpath(skip.file), status, reason=skip.reason))
        if renew:
            records += [FileRecord(name, "unchanged", stamp=self._stamp_by_path[name]) for name in self.skipped]
        return records


def _valid_stamps(store: Store) -> dict[str, set[str]]:
    """Each with the benchmarks of the ingest that read its file. This replays the lake's history."""
    files_by_ingest = defaultdict(list)
    for row in store.dataset("ingest_files").to_table(["ingest_id", "stamp", "status", "destination"]).to_pylist():
        files_by_ingest[row["ingest_id"]].append(row)

    valid: dict[str, set[str]] = {}
    for ingest in all_ingests(store):
        files = files_by_ingest[ingest.ingest_id]
        benchmarks = set(ingest.benchmarks)
        if ingest.replaced or ingest.undoes:
            met = {row["stamp"] for row in files}
            valid = {stamp: own for stamp, own in valid.items() if stamp in met or own.isdisjoint(benchmarks)}
        read = [row for row in files if row["status"] == "read" and row["stamp"] is not None]
        # Metadata is always read, and with it any workbook that has a sheet of it.
        always_read = {row["stamp"] for row in read if row["destination"] not in KINDS}
        valid |= {row["stamp"]: benchmarks for row in read if row["stamp"] not in always_read}
    return valid
