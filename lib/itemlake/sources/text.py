"""Opening text files."""

import json
from collections.abc import Iterator

from itemlake.sources.base import MAX_RECORD_BYTES, Source, record_too_long


def encoding_of(source: Source) -> str:
    with source.path.open("rb") as file:
        return source.options.encoding or json.detect_encoding(file.read(4))


def lines_of(source: Source) -> Iterator[str]:
    with source.path.open(encoding=encoding_of(source)) as file:
        while line := file.readline(MAX_RECORD_BYTES):
            if len(line) == MAX_RECORD_BYTES:
                raise record_too_long(source.path)
            yield line
