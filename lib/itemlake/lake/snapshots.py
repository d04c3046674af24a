"""Consistent states of a lake: now, or earlier.

An ingest writes several tables, and its row in `ingests` commits them all. Until then, a marker names the versions
that readers should see, and to which the next writer goes back if the ingest was killed.
"""

import json
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from itemlake.errors import BadInput
from itemlake.lake.store import Store
from itemlake.tables import tables

INPUT_TABLES = ("responses", "preferences", "models", "model_aliases", "items", "metrics")
INGESTED_TABLES = (*INPUT_TABLES, "quarantine", "harness_runs", "harness_checks", "item_conflicts", "ingest_files")
_MARKER = "_unfinished_ingest.json"


def _latest(store: Store, names: Collection[str]) -> dict[str, int]:
    return {name: version for name in names if (version := store.version(name)) is not None}


def _unfinished(store: Store) -> dict[str, int] | None:
    if (content := store.read_file(_MARKER)) is None:
        return None
    marker = json.loads(content)
    committed = store.dataset("ingests").to_table(["ingest_id"])["ingest_id"].to_pylist()
    return None if marker["ingest_id"] in committed else marker["versions"]


def pin(store: Store, names: Collection[str] = INPUT_TABLES) -> dict[str, int]:
    """The versions of the last whole ingest. A table that it had not yet made has none."""
    while True:
        before, versions = store.version("ingests"), _latest(store, names)
        if (earlier := _unfinished(store)) is not None:
            return {name: earlier[name] for name in names if name in earlier}
        if store.version("ingests") == before:
            return versions


def roll_back(store: Store) -> bool:
    """Takes back what a killed ingest wrote. The caller holds the ingest lock."""
    if (versions := _unfinished(store)) is not None:
        for name in INGESTED_TABLES:
            if name not in versions:
                store.remove_folder(name)
            elif (table := store.open(name)) is not None and table.version() != versions[name]:
                table.restore(versions[name])
    store.remove_file(_MARKER)
    return versions is not None


@contextmanager
def transaction(store: Store) -> Iterator[dict[str, Any]]:
    """Yields the row of `ingests` to fill in. Whatever is written meanwhile shows only once that row is committed."""
    before = _latest(store, INGESTED_TABLES)
    record: dict[str, Any] = {"ingest_id": uuid.uuid4().hex, "versions_before": json.dumps(before)}
    store.write_file(_MARKER, json.dumps({"ingest_id": record["ingest_id"], "versions": before}).encode())
    try:
        yield record
    except Exception:
        # On a full disk this fails too, and the next writer does it.
        with suppress(Exception):
            roll_back(store)
        raise
    after = _latest(store, INGESTED_TABLES)
    record |= {"time": datetime.now(UTC), "versions": json.dumps(after), "responses_version": after.get("responses")}
    store.append("ingests", [record])
    store.remove_file(_MARKER)


def find(store: Store, table: str, prefix: str, columns: Collection[str]) -> list[dict[str, Any]]:
    """The rows with an id that starts so."""
    rows = store.dataset(table).to_table().to_pylist()
    return [row for row in rows if len(prefix) >= 4 and any((row[name] or "").startswith(prefix) for name in columns)]


@dataclass(frozen=True)
class Moment:
    """Results are kept as history, so an earlier state of them is only the fits up to `time`."""

    time: datetime | None = None
    # Of the ingested tables; None is the present.
    ingested: Mapping[str, int] | None = None
    # Exact Delta versions of any tables.
    versions: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, store: Store, as_of: str | datetime | None, versions: Mapping[str, int] | None = None) -> "Moment":
        """`as_of` is a time, an ingest's id or a fit's id."""
        for name, version in (versions or {}).items():
            if name not in tables() or not 0 <= version <= (-1 if (last := store.version(name)) is None else last):
                raise BadInput(f"The lake has no version {version} of a table called {name!r}.")
        if as_of is None:
            return cls(versions=versions or {})
        named = [*find(store, "ingests", str(as_of), ["ingest_id"]), *find(store, "fits", str(as_of), ["fit_id"])]
        time = named[0]["time"] if len(named) == 1 else _time(as_of)
        earlier = [row for row in store.dataset("ingests").to_table().to_pylist() if row["time"] <= time]
        if not earlier:
            raise BadInput(f"The lake had no data at {time:%Y-%m-%d %H:%M} UTC.")
        ingested = json.loads(max(earlier, key=lambda row: row["time"])["versions"])
        return cls(
            time, ingested | (json.loads(named[0]["versions"] or "{}") if len(named) == 1 else {}), versions or {}
        )


def _time(text: str | datetime) -> datetime:
    try:
        return pd.to_datetime(text, utc=True, format="ISO8601").to_pydatetime()
    except ValueError:
        raise BadInput(f"{text!r} is not the id of one ingest or fit, nor a time such as 2026-03-25T14:00.") from None
