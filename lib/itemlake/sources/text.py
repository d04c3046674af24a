"""Opening text files, gzipped or not."""

import gzip
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from itemlake.sources import limits

# Deflate cannot expand further, so a smaller file needs no measuring.
_GZIP_MOST_EXPANSION = 1040
_BLOCK_BYTES = 2**24


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def opened_bytes(path: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(path) if is_gzip(path) else path.open("rb"))


def encoding_of(path: Path, encoding: str | None) -> str:
    """The encoding that the user named, or else the kind of Unicode that the first four bytes show."""
    with opened_bytes(path) as file:
        return encoding or json.detect_encoding(file.read(4))


def opened(path: Path, encoding: str | None = None) -> IO[str]:
    return io.TextIOWrapper(opened_bytes(path), encoding_of(path, encoding))


def lines_of(path: Path, encoding: str | None, limit: int) -> Iterator[str]:
    """A line that reaches `limit` characters is refused before the rest of it is read."""
    with opened(path, encoding) as file:
        while True:
            line = file.readline(limit)
            if not line:
                return
            if len(line) == limit:
                raise limits.too_long(path, limit)
            yield line


def require_modest_gzip(path: Path) -> None:
    """Gzip does not state its size reliably, so the file is decompressed once, a block at a time, to measure it."""
    if not is_gzip(path):
        return
    if _GZIP_MOST_EXPANSION * path.stat().st_size <= limits.most_expanded(path):
        return
    with gzip.open(path) as file:
        while file.read(_BLOCK_BYTES):
            limits.require_modest_expansion(path, file.tell())
