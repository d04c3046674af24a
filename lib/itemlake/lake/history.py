"""The ingests that a lake has taken, and finding one, or a fit, by the start of its id."""

import json
from dataclasses import dataclass
from datetime import datetime

from itemlake.lake.store import Store

_SHORTEST_PREFIX = 4


@dataclass(frozen=True)
class IngestRecord:
    """A row of `ingests`, as far as later jobs need it. An undo has one too, with no counts."""

    ingest_id: str
    time: datetime
    benchmarks: list[str]
    # The Delta version of each table that an ingest writes. One that did not exist is left out.
    versions_before: dict[str, int]
    versions_after: dict[str, int]
    read: int
    inserted: int
    replaced: int
    unchanged: int
    undoes: str | None

    def changed(self, table: str) -> bool:
        return self.versions_before.get(table) != self.versions_after.get(table)


def all_ingests(store: Store) -> list[IngestRecord]:
    """The oldest first."""
    return [
        IngestRecord(
            ingest_id=row["ingest_id"],
            time=row["time"],
            benchmarks=json.loads(row["benchmarks"] or "[]"),
            versions_before=json.loads(row["versions_before"]),
            versions_after=json.loads(row["versions"]),
            read=row["read"] or 0,
            inserted=row["inserted"] or 0,
            replaced=row["replaced"] or 0,
            unchanged=row["unchanged"] or 0,
            undoes=row["undoes"],
        )
        for row in store.dataset("ingests").to_table().sort_by("time").to_pylist()
    ]


def abbreviates(prefix: str, *ids: str | None) -> bool:
    return len(prefix) >= _SHORTEST_PREFIX and any((whole or "").startswith(prefix.lower()) for whole in ids)
