"""Members of zip files, compressed by deflate or by zstd."""

import copy
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.sources import limits

# The number that the zip format gives this method of compression.
_ZSTD = 93


def members(path: Path, archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By name; of two with one name, the last. No member is read past the size that it declares."""
    limits.require_modest_expansion(path, sum(member.file_size for member in archive.infolist()))
    return {member.filename: member for member in archive.infolist()}


def member_text(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    if member.file_size > limits.MAX_LOG_RECORD_BYTES:
        raise limits.too_long(path, limits.MAX_LOG_RECORD_BYTES)
    if member.compress_type == _ZSTD:
        return _zstd_content(path, archive, member).decode()
    with archive.open(member) as file:
        return file.read(member.file_size + 1).decode()


def _zstd_content(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile knows zstd only from Python 3.14. Told that the member is not compressed and has no checksum, it hands
    # over the bytes as they are stored.
    stored = copy.copy(member)
    stored.compress_type = zipfile.ZIP_STORED
    stored.file_size = member.compress_size
    del stored.CRC
    compressed = pa.BufferReader(archive.read(stored))

    content: bytes = pa.CompressedInputStream(compressed, "zstd").read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise Unreadable(f"{path} is corrupt: {member.filename} fails its checksum.")
    return content
