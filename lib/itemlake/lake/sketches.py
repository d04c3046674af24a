"""A short text that stands for a set of rows, so that two sets can be compared without keeping either.

The rows' hashes are dealt into buckets, and each bucket keeps a mark of its least hash. Two sets give a bucket the same
mark when its least row belongs to both, so the share of marks that differ estimates the share of rows that do. At a
tenth, that is right to about 0.02.
"""

import numpy as np
from numpy.typing import ArrayLike

BUCKETS = 256
_EMPTY = "--"


def sketch_of(hashes: ArrayLike) -> str:
    """From unsigned 64-bit hashes. The least of each bucket alone give the same sketch as all of them."""
    ascending = np.sort(np.asarray(hashes, dtype=np.uint64))
    buckets, firsts = np.unique(ascending % BUCKETS, return_index=True)
    marks = [_EMPTY] * BUCKETS
    for bucket, least in zip(buckets.tolist(), ascending[firsts].tolist(), strict=True):
        marks[bucket] = f"{least // BUCKETS % 256:02x}"
    return "".join(marks)


def share_changed(before: str, after: str) -> float:
    """Of the rows in either set, about what share is not in both."""
    old = _marks(before)
    new = _marks(after)
    is_used = (old != _EMPTY) | (new != _EMPTY)
    return float((old != new).sum() / max(is_used.sum(), 1))


def _marks(sketch: str) -> np.ndarray:
    return np.array([sketch[at : at + 2] for at in range(0, len(sketch), 2)])
