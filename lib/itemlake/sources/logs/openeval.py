"""OpenEval: nested records, one an item, or its Parquet tables of items and responses."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from itemlake.sources.base import COMPANION, Format, Peek, Source
from itemlake.sources.json_values import converted, each_record, parse_json
from itemlake.sources.logs.common import joined, subtask_in
from itemlake.sources.records import Item, Record, Response
from itemlake.sources.tabular.parquet import count_row_groups, rows_of

_ITEM_ID = re.compile(r"((.+?)_\d{8}T\d{6}Z_\d+)(?:_|$)")


def _is_item_table(peek: Peek) -> bool:
    return {"item_id", "item_metadata"} <= peek.keys or {"item_id", "item_content"} <= peek.keys


def _recognises(peek: Peek) -> bool:
    return _is_item_table(peek) or {"response_id", "model", "scores"} <= peek.keys


def _decoded(value: Any) -> Any:
    """Parquet holds objects as JSON text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return parse_json(value)
        except ValueError:  # a question may begin with a bracket
            return value
    return value


def _benchmark(row: dict[str, Any]) -> str:
    origin = _decoded((_decoded(row.get("item_metadata")) or {}).get("source"))
    name = origin.get("benchmark_name") if isinstance(origin, dict) else origin
    return name or _slug(row["item_id"])


def _slug(identifier: str) -> str:
    if (match := _ITEM_ID.match(identifier)) is None:
        raise ValueError(f"{identifier[:80]!r} names no known item or benchmark")
    return match[2].replace("_", "-")


def _item(line: int, row: dict[str, Any]) -> Iterator[Record]:
    content, benchmark = _decoded(row.get("item_content")) or {}, _benchmark(row)
    inputs, references = ([_decoded(one) for one in content.get(name) or ()] for name in ("input", "references"))
    tagged = [one for one in references if isinstance(one, dict) and "output" in one]
    key = [one["output"]["text"] for one in tagged if "correct" in one.get("tags", ())] if tagged else references
    first = inputs[0] if inputs else None
    text = (first.get("question") or first.get("text") or first) if isinstance(first, dict) else joined(inputs)
    yield Item(benchmark, row["item_id"], subtask_in(first), text, joined(key))
    for response in row.get("responses") or ():
        yield from converted(line, response, lambda line, one: _responses(line, one, benchmark, row["item_id"]))


def _responses(line: int, response: dict[str, Any], benchmark: str, item: str) -> Iterator[Record]:
    scores, index = _decoded(response["scores"]), re.search(r"_(\d+)$", response.get("response_id") or "")
    if isinstance(scores, dict):
        if len(scores["metric"]) != len(scores["value"]):
            raise ValueError(f"it has {len(scores['metric'])} metrics and {len(scores['value'])} values")
        scores = [{"metric": metric, "value": v} for metric, v in zip(scores["metric"], scores["value"], strict=True)]
    model = _decoded(response["model"])["name"]
    for score in scores:
        metric, trial = _decoded(score["metric"]), int(index[1]) + 1 if index else None
        judge = "+".join(sorted(metric.get("models") or ())) or None
        yield Response(line, benchmark, item, model, score["value"], metric["name"], trial=trial, judge=judge)


def _benchmarks_by_item(source: Source) -> dict[str, str]:
    """From the item tables: in `item/` beside `response/`, or in the same folder."""
    folder = source.path.resolve().parent
    files = [*folder.parent.glob("item/*.parquet"), *(() if folder.name == "response" else folder.glob("*.parquet"))]
    prefix = source.path.name.rsplit("-", 3)[0]
    own = [file for file in files if file.name.rsplit("-", 3)[0] == prefix and file != source.path.resolve()]
    return {
        row["item_id"]: _benchmark(row)
        for file in own or files
        if _is_item_table(Peek(file))
        for _, row in rows_of(Source(file, source.options), ("item_id", "item_metadata.source"))
    }


def _item_of(response_id: str, known: Mapping[str, str]) -> str:
    """A response names its item only as the start of its id, where `_1` must not be taken for `_10`."""
    if match := _ITEM_ID.match(response_id):
        return match[1]
    starts = (response_id[: gap.start()] for gap in reversed(list(re.finditer("_", response_id))))
    return next((start for start in starts if start in known), response_id)


def _read(source: Source) -> Iterator[Record]:
    peek = Peek(source.path)
    if peek.suffix != ".parquet":
        yield from each_record(source, _item)
    elif _is_item_table(peek):
        for line, row in rows_of(source, ("item_id", "item_metadata.source", "item_content", "responses")):
            yield from converted(line, row, _item)
    else:
        known = _benchmarks_by_item(source)

        def convert(line: int, row: dict[str, Any]) -> Iterator[Record]:
            item = _item_of(row["response_id"], known)
            return _responses(line, row, known.get(item) or _slug(item), item)

        for line, row in rows_of(source, ("response_id", "model.name", "scores")):
            yield from converted(line, row, convert)


def _count_parts(path: Path) -> int:
    return count_row_groups(path) if path.suffix.lower() == ".parquet" else 1


OPENEVAL = Format(
    "openeval",
    _recognises,
    _read,
    explains=lambda peek: COMPANION if {"benchmark_name", "benchmark_version"} <= peek.keys else None,
    count_parts=_count_parts,
)
