"""One writer of each kind at a time.

On a disk, a writer holds a file lock, which the system releases when its holder dies. Object storage has no locks, so
there a writer holds a lease: a claim file that it writes once, and a heartbeat file that it keeps rewriting. A writer
whose heartbeat has stopped may be dead or merely stalled, so its successor fences it out in two steps:

1. It removes the claim. Every write checks the claim after it has taken its snapshot of the table, so no further write
   gets as far as its commit.
2. It commits a change of metadata to each table. A write that had passed its check then conflicts with that commit.
   delta-rs commits by a conditional write, so the two cannot cross. Spark looks for the version and then uploads it,
   since Hadoop's S3A makes no ordinary write conditional, which leaves the moment between those two requests.
"""

import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from itemlake.errors import Busy
from itemlake.lake.store import Store
from itemlake.tables import tables

LEASE_SECONDS = 45
_HEARTBEAT = ".heartbeat"

Lock = Literal["ingest", "run"]
# Undoing, maintaining and migrating take both locks.
_HOLDERS = {"ingest": "Another ingest, or an undo or maintenance,", "run": "Another run, or an undo or maintenance,"}


@contextmanager
def exclusive(store: Store, job: Lock) -> Iterator[Store]:
    """Yields the store to write through."""
    with _leased(store, job) if store.folder is None else _locked(store, store.folder, job) as held:
        yield held


@contextmanager
def _locked(store: Store, folder: Path, job: Lock) -> Iterator[Store]:
    is_new = not folder.exists()
    lock = FileLock(folder / f".{job}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Busy(f"{_HOLDERS[job]} is writing to {folder}. Try again when it ends.") from None
    try:
        yield store
    finally:
        # A job that wrote nothing leaves no lake behind.
        if is_new and list(folder.iterdir()) == [Path(lock.lock_file)]:
            shutil.rmtree(folder)
        lock.release()


@contextmanager
def _leased(store: Store, job: Lock) -> Iterator[Store]:
    """Claim, then look for other claims. Two at once may both give way, but cannot both go on."""
    claim = f"_locks/{job}/{uuid.uuid4().hex}"
    # A job gives up its own lease even when it has lost another.
    unfenced = replace(store, claims=())
    unfenced.make_folder(f"_locks/{job}")
    unfenced.write_file(claim, b"")
    try:
        with _heartbeat(unfenced, claim + _HEARTBEAT):
            held = replace(store, claims=(*store.claims, claim))
            _take_over(held, job, claim)
            yield held
    finally:
        unfenced.remove_files([claim, claim + _HEARTBEAT])


@contextmanager
def _heartbeat(store: Store, name: str) -> Iterator[None]:
    """A file of its own, so that a late beat cannot bring back a claim that a successor has removed."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(LEASE_SECONDS / 5):
            with suppress(OSError):
                store.write_file(name, b"")

    store.write_file(name, b"")
    beating = threading.Thread(target=beat, daemon=True)
    beating.start()
    try:
        yield
    finally:
        done.set()
        beating.join()


def _take_over(store: Store, job: Lock, claim: str) -> None:
    """Gives way to a live writer, and fences out any other."""
    folder = f"_locks/{job}"
    written = {f"{folder}/{name}": time for name, time in store.modified(folder).items()}
    store.require_lease()
    # Both times are the storage's, so no machine's clock matters.
    now = written[claim]
    others = {name: time for name, time in written.items() if not name.startswith(claim)}
    if not others:
        return
    if (now - max(others.values())).total_seconds() < LEASE_SECONDS:
        raise Busy(f"{_HOLDERS[job]} is writing to {store.location}. If it was killed, try again in a minute.")
    store.remove_files(name for name in others if not name.endswith(_HEARTBEAT))
    for table in _tables_under(job):
        store.fence(table)
    # Last, so that if this job is killed before it has fenced every table, the next one does so.
    store.remove_files(others)


def _tables_under(job: Lock) -> list[str]:
    of_runs = {name for name, table in tables().items() if table.analysis or name == "fits"}
    return [name for name in tables() if (name in of_runs) == (job == "run")]
