"""Which files an ingest may skip unread, because the lake already holds what they say."""

import hashlib
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from itemlake.lake.store import Store
from itemlake.sources.base import ReadOptions
from itemlake.sources.checks.rows import KINDS


class Stamps:
    """A file's stamp lapses when an ingest that did not meet the file replaces or takes back rows of its benchmarks."""

    def __init__(self, store: Store, options: ReadOptions, force: bool) -> None:
        listings = [(path.resolve(), path.is_file() and path.stat().st_mtime_ns) for path in options.split_ids]
        self._flags = repr((replace(options, known_scales={}, split_ids=()), listings))
        self._taken: dict[str, str] = {}
        self._valid = {} if force else _valid_stamps(store)
        self.skipped: list[str] = []

    def take(self, path: Path) -> bool:
        """Notes the file as it is before it is read. True if it can be skipped."""
        name, status = str(path.resolve()), path.stat()
        if path.is_file():
            facts = name, status.st_size, status.st_mtime_ns, status.st_ctime_ns, self._flags
            self._taken[name] = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        if is_known := self._taken.get(name) in self._valid:
            self.skipped.append(name)
        return is_known

    def of(self, path: Path) -> str | None:
        return self._taken.get(str(path.resolve()))

    @property
    def benchmarks(self) -> set[str]:
        """Of the ingests that read the skipped files."""
        return {benchmark for name in self.skipped for benchmark in self._valid[self._taken[name]]}

    def renewals(self) -> list[dict[str, Any]]:
        return [{"file": name, "status": "unchanged", "stamp": self._taken[name]} for name in self.skipped]


def _valid_stamps(store: Store) -> dict[str, set[str]]:
    met = defaultdict(list)
    columns = ["ingest_id", "stamp", "status", "destination"]
    for row in store.dataset("ingest_files").to_table(columns).to_pylist():
        met[row["ingest_id"]].append(row)
    valid: dict[str, set[str]] = {}
    for ingest in store.dataset("ingests").to_table().sort_by("time").to_pylist():
        rows, benchmarks = met[ingest["ingest_id"]], set(json.loads(ingest["benchmarks"] or "[]"))
        if ingest["replaced"] or ingest["undoes"]:
            renewed = {row["stamp"] for row in rows}
            valid = {stamp: own for stamp, own in valid.items() if stamp in renewed or own.isdisjoint(benchmarks)}
        # Metadata is always read, and with it any workbook that has a sheet of it.
        read = [row for row in rows if row["status"] == "read" and row["stamp"] is not None]
        always = {row["stamp"] for row in read if row["destination"] not in KINDS}
        valid |= {row["stamp"]: benchmarks for row in read if row["stamp"] not in always}
    return valid
