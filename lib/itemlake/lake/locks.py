"""One writer of each kind at a time."""

import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from itemlake.errors import Busy
from itemlake.lake.store import Store

LEASE_SECONDS = 45


@contextmanager
def exclusive(store: Store, job: str) -> Iterator[Store]:
    """Yields the store to write through. In object storage, that one stops writing if the lease has lapsed."""
    with _leased(store, job) if store.folder is None else _locked(store, store.folder, job) as held:
        yield held


@contextmanager
def _locked(store: Store, folder: Path, job: str) -> Iterator[Store]:
    """The system releases the lock when its holder dies."""
    is_new, lock = not folder.exists(), FileLock(folder / f".{job}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Busy(f"Another {job} is writing to {folder}. Try again when it ends.") from None
    try:
        yield store
    finally:
        # A job that wrote nothing leaves no lake behind.
        if is_new and list(folder.iterdir()) == [Path(lock.lock_file)]:
            shutil.rmtree(folder)
        lock.release()


@contextmanager
def _leased(store: Store, job: str) -> Iterator[Store]:
    """Claim, then look for other claims. Two at once may both give way, but cannot both go on."""
    name, done = uuid.uuid4().hex, threading.Event()
    store.write_file(claim := f"_locks/{job}/{name}", b"")

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 5):
            with suppress(OSError):
                if store.read_file(claim) is not None:
                    store.write_file(claim, b"")

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        # Both times are the storage's, so no machine's clock matters.
        claims = store.modified(f"_locks/{job}")
        now = claims.pop(name)
        if any((now - time).total_seconds() < LEASE_SECONDS for time in claims.values()):
            raise Busy(f"Another {job} is writing to {store.location}. If it was killed, try again in a minute.")
        for lapsed in claims:
            store.remove_file(f"_locks/{job}/{lapsed}")
        yield replace(store, claims=(*store.claims, claim))
    finally:
        done.set()
        renewing.join()
        store.remove_file(claim)
