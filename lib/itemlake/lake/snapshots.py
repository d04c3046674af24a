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
from itemlake.lake.history import abbreviates, all_ingests
from itemlake.lake.results import all_fits
from itemlake.lake.store import Store
from itemlake.tables import tables

INPUT_TABLES = (
    "responses",
    "preferences",
    "models",
    "model_aliases",
    "items",
    "metrics",
    "unscored",
    "harness_runs",
    "run_estimates",
    "reviews",
)
INGESTED_TABLES = (*INPUT_TABLES, "quarantine", "harness_checks", "item_conflicts", "ingest_files")
_MARKER = "_unfinished_ingest.json"


def pin(store: Store, names: Collection[str] = INPUT_TABLES) -> dict[str, int]:
    """The versions of the last whole ingest. A table that it had not yet made has none."""
    while True:
        ingests_before = store.version("ingests")
        versions = _latest(store, names)
        earlier = _before_unfinished(store)
        if earlier is not None:
            return {name: earlier[name] for name in names if name in earlier}
        # Otherwise an ingest committed meanwhile, and `versions` may hold a part of it.
        if store.version("ingests") == ingests_before:
            return versions


def roll_back(store: Store) -> bool:
    """Takes back what a killed ingest wrote, and says whether there was one. The caller holds the ingest lock."""
    earlier = _before_unfinished(store)
    if earlier is not None:
        for name in INGESTED_TABLES:
            store.restore(name, earlier.get(name))
    store.remove_file(_MARKER)
    return earlier is not None


@dataclass
class Transaction:
    ingest_id: str
    # What its row of `ingests` is to say, by column, besides its id, time and versions.
    record: dict[str, Any] = field(default_factory=dict)


@contextmanager
def transaction(store: Store) -> Iterator[Transaction]:
    """Whatever is written inside shows only once its row of `ingests` is committed, at the end."""
    pending = Transaction(uuid.uuid4().hex)
    before = _latest(store, INGESTED_TABLES)
    marker = {"ingest_id": pending.ingest_id, "versions": before, "ingests": store.dataset("ingests").count_rows()}
    store.write_file(_MARKER, json.dumps(marker).encode())
    try:
        yield pending
    except Exception:
        # On a full disk, or with the lease lost, this fails too, and the next writer does it.
        with suppress(Exception):
            roll_back(store)
        raise
    after = _latest(store, INGESTED_TABLES)
    row = {
        **pending.record,
        "ingest_id": pending.ingest_id,
        "time": datetime.now(UTC),
        "versions_before": json.dumps(before),
        "versions": json.dumps(after),
        "responses_version": after.get("responses"),
    }
    store.append("ingests", [row])
    if store.holds_lease():
        store.remove_file(_MARKER)


def _latest(store: Store, names: Collection[str]) -> dict[str, int]:
    versions = {name: store.version(name) for name in names}
    return {name: version for name, version in versions.items() if version is not None}


def _before_unfinished(store: Store) -> dict[str, int] | None:
    """The versions from before the ingest that is under way or was killed. None if there is no such ingest."""
    content = store.read_file(_MARKER)
    if content is None:
        return None
    marker = json.loads(content)
    committed = store.dataset("ingests").to_table(["ingest_id"])["ingest_id"].to_pylist()
    # Any later commit voids a marker, so one that a stalled writer put down late takes back no other's ingest.
    is_void = marker["ingest_id"] in committed or len(committed) > marker.get("ingests", len(committed))
    return None if is_void else marker["versions"]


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
        versions = versions or {}
        for name, version in versions.items():
            _require_version(store, name, version)
        if as_of is None:
            return cls(versions=versions)

        ingests = all_ingests(store)
        named = [(row.time, row.versions_after) for row in ingests if abbreviates(str(as_of), row.ingest_id)]
        named += [(fit.time, fit.versions_read) for fit in all_fits(store) if abbreviates(str(as_of), fit.fit_id)]
        if len(named) == 1:
            time, own_versions = named[0]
        else:
            time = _parsed_time(as_of)
            own_versions = {}
        earlier = [row for row in ingests if row.time <= time]
        if not earlier:
            raise BadInput(f"The lake had no data at {time:%Y-%m-%d %H:%M} UTC.")
        return cls(time, earlier[-1].versions_after | own_versions, versions)


def _require_version(store: Store, name: str, version: int) -> None:
    last = store.version(name) if name in tables() else None
    if last is None or not 0 <= version <= last:
        raise BadInput(f"The lake has no version {version} of a table called {name!r}.")


def _parsed_time(text: str | datetime) -> datetime:
    try:
        return pd.to_datetime(text, utc=True, format="ISO8601").to_pydatetime()
    except ValueError:
        raise BadInput(f"{text!r} is not the id of one ingest or fit, nor a time such as 2026-03-25T14:00.") from None
