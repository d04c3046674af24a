"""Limits on what is read. Each lies well above real files, and is checked before the work that it would cause."""

from pathlib import Path

from itemlake.errors import Unreadable

MAX_ROW_BYTES = 8 * 2**20
MAX_LOG_RECORD_BYTES = 256 * 2**20
MAX_DOCUMENT_BYTES = 2 * 2**30
# A compressed file may expand to this many bytes, or to this many times its size, whichever is more.
_ALWAYS_EXPANDS_TO = 512 * 2**20
_MOST_EXPANSION = 300

# Of what a log or a conversation holds, only this many characters are kept.
LONGEST_TEXT = 10_000
LONGEST_ANSWER = 200


def too_long(path: Path, limit: int) -> Unreadable:
    cause = ", or a quote that never closes" if limit == MAX_ROW_BYTES else ""
    return Unreadable(f"{path} has a record longer than the limit of {limit // 2**20:,} MiB{cause}.")


def most_expanded(path: Path) -> int:
    """The most bytes that this file may hold once it is decompressed."""
    return max(_ALWAYS_EXPANDS_TO, _MOST_EXPANSION * path.stat().st_size)


def require_modest_expansion(path: Path, size: int) -> None:
    if size > most_expanded(path):
        raise Unreadable(
            f"{path} expands past the limit: {_MOST_EXPANSION} times its size, or {_ALWAYS_EXPANDS_TO // 2**20} MiB."
        )
