"""Nested JSON, as harnesses write it. The parser takes NaN and Infinity, and refuses nesting past 200 levels."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from itemlake.errors import Unreadable
from itemlake.sources import limits
from itemlake.sources.base import Peek, Source
from itemlake.sources.records import Broken, Record
from itemlake.sources.text import is_gzip, lines_of, opened, require_modest_gzip

# What a record of the wrong shape raises in a reader.
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
# Models emit halves of surrogate pairs, which JSON allows and text does not.
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")


def parse_json(text: str) -> Any:
    if "\\ud" in text:
        text = _ESCAPES.sub(lambda escape: "\ufffd" if escape[1] else escape[0], text)
    return from_json(text)


def document(path: Path, encoding: str | None = None) -> str:
    require_modest_gzip(path)
    if path.stat().st_size <= limits.MAX_DOCUMENT_BYTES:
        with opened(path, encoding) as file:
            text = file.read(limits.MAX_DOCUMENT_BYTES + 1 if is_gzip(path) else -1)
        if len(text) <= limits.MAX_DOCUMENT_BYTES:
            return text
    raise limits.too_long(path, limits.MAX_DOCUMENT_BYTES)


def load_json(path: Path, encoding: str | None = None) -> Any:
    try:
        return parse_json(document(path, encoding))
    except UnicodeError:
        raise
    except ValueError as error:
        raise Unreadable(f"{path} is cut short, or is not valid JSON: {error}.") from None


def beside(path: Path, name: str) -> Path | None:
    """The file of that name in the same folder, gzipped or not."""
    return next((one for one in (path.with_name(name), path.with_name(f"{name}.gz")) if one.is_file()), None)


def is_one_document(path: Path, encoding: str | None) -> bool:
    """Whether the file is an array or an indented object, and so not JSON Lines, whatever its name says."""
    return bool(re.match(r"\[|\{\s*\n", Peek(path, encoding).head))


def describe_fault(error: Exception) -> str:
    return f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200]


def converted(line: int, value: Any, convert: Callable[[int, Any], Iterable[Record]]) -> list[Record]:
    """All that one record gives or, if it has the wrong shape, a `Broken` in its place."""
    try:
        return list(convert(line, value))
    except MISSHAPEN as error:
        return [Broken(line, f"not a record of this format: {describe_fault(error)}", str(value))]


def each_record(source: Source, convert: Callable[[int, Any], Iterable[Record]]) -> Iterator[Record]:
    """`convert(line, record)` over JSON Lines or an array, where the line is the position from 1."""
    path, encoding = source.path, source.options.encoding
    if is_one_document(path, encoding):
        values = load_json(path, encoding)
        for line, value in enumerate(values if isinstance(values, list) else [values], start=1):
            yield from converted(line, value, convert)
        return
    for line, text in enumerate(lines_of(path, encoding, limits.MAX_LOG_RECORD_BYTES), start=1):
        if text.strip():
            yield from converted(line, text, lambda line, text: convert(line, parse_json(text)))
