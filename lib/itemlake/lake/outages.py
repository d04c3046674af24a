"""Waiting for object storage that has been cut off, so that a short outage does not cost a long run."""

import time
from collections.abc import Callable
from typing import TypeVar

from itemlake.lake.folder import LakeFolder
from itemlake.lake.migrations import FORMAT_FILE

T = TypeVar("T")
_PATIENCE_SECONDS = 300
_PAUSE_SECONDS = 3
_MOST_TRIES = 3
# How Arrow words the failures that may pass, on S3 and on Azure. A refused key will not.
_PASSING = (
    "NETWORK_CONNECTION",
    "SERVICE_UNAVAILABLE",
    "INTERNAL_FAILURE",
    "SLOW_DOWN",
    "Fail to get a new connection",
)


def patiently(lake: LakeFolder, work: Callable[[], T]) -> T:
    """`work` must be safe to repeat. Each library reports an outage in its own way, so any failure earns a new try."""
    for _ in range(_MOST_TRIES - 1 if lake.folder is None else 0):
        try:
            return work()
        except Exception:
            if not _comes_back(lake):
                raise
    return work()


def _comes_back(lake: LakeFolder) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            lake.read_file(FORMAT_FILE)
            return True
        except OSError as error:
            if not any(sign in str(error) for sign in _PASSING):
                return False
        time.sleep(_PAUSE_SECONDS)
    return False
