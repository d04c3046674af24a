"""Flat JSON objects: one a line, or in an array."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.sources.base import BATCH_ROWS, Format, RawBatch, Source
from itemlake.sources.json_values import document, is_one_document, parse_json
from itemlake.sources.limits import MAX_ROW_BYTES
from itemlake.sources.text import lines_of

# Numbers stay as written, so the identifier 1e3 does not become 1000.0.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def _numbered(source: Source) -> Iterator[tuple[int, Any]]:
    """Each record's line and text or, in an array, its position and value."""
    path, encoding = source.path, source.options.encoding
    if not is_one_document(path, encoding):
        lines = enumerate(lines_of(path, encoding, MAX_ROW_BYTES), start=1)
        return ((number, line) for number, line in lines if line.strip())
    try:
        values = _decoded(document(path, encoding))
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"{path} is cut short, or is not valid JSON: {error}.") from None
    return enumerate(values if isinstance(values, list) else [values], start=1)


def _read(source: Source) -> Iterator[RawBatch]:
    numbered = _numbered(source)
    names: dict[str, None] = {}
    while chunk := list(islice(numbered, BATCH_ROWS)):
        records, lines, broken = [], [], []
        for number, line in chunk:
            try:
                records.append(_record(line))
                lines.append(number)
            except (ValueError, RecursionError) as error:
                broken.append((number, f"not a JSON object ({getattr(error, 'msg', error)})", str(line).strip()))
        if not records and not names:
            raise Unreadable(f"{source.path}, line {broken[0][0]}: {broken[0][1]}. JSON Lines has one object a line.")
        names |= {name: None for record in records for name in record}
        columns = {name: pa.array([_text(record.get(name)) for record in records], pa.string()) for name in names}
        yield RawBatch(pa.table(columns), pa.array(lines, pa.int64()), broken)


def _decoded(text: str) -> Any:
    value = _DECODER.decode(text)
    # Half of a surrogate pair is valid JSON but not text. The other parser replaces it.
    return parse_json(json.dumps(value)) if "\\ud" in text or "\\uD" in text else value


def _record(line: Any) -> dict[str, Any]:
    record = _decoded(line) if isinstance(line, str) else line
    if not isinstance(record, dict):
        raise ValueError("a list or a single value")
    return record


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


JSON_LINES = Format("jsonl", lambda peek: peek.is_json, _read, None)
