"""JSON Lines: one flat object a line."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.sources.base import BATCH_ROWS, Format, RawBatch, Source
from itemlake.sources.text import lines_of

# Numbers stay as written, so the identifier 1e3 does not become 1000.0.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def _read(source: Source) -> Iterator[RawBatch]:
    numbered = ((number, line) for number, line in enumerate(lines_of(source), start=1) if line.strip())
    names: dict[str, None] = {}
    while chunk := list(islice(numbered, BATCH_ROWS)):
        records, lines, broken = [], [], []
        for number, line in chunk:
            try:
                records.append(_record(line))
                lines.append(number)
            except (ValueError, RecursionError) as error:
                broken.append((number, f"not a JSON object ({getattr(error, 'msg', error)})", line.strip()))
        if not records and not names:
            raise BadInput(f"{source.path}, line {broken[0][0]}: {broken[0][1]}. JSON Lines has one object a line.")
        names |= {name: None for record in records for name in record}
        columns = {name: pa.array([_text(record.get(name)) for record in records], pa.string()) for name in names}
        yield RawBatch(pa.table(columns), pa.array(lines, pa.int64()), broken)


def _record(line: str) -> dict[str, Any]:
    record = _DECODER.decode(line)
    if not isinstance(record, dict):
        raise ValueError("a list or a single value")
    if "\\ud" in line.lower():
        # Half of a surrogate pair is valid JSON but not text.
        json.dumps(record, ensure_ascii=False).encode()
    return record


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


JSON_LINES = Format("jsonl", (".jsonl", ".ndjson"), _read)
