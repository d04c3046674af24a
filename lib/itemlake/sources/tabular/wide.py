"""Matrices of scores, with a row or a column for each model, turned into one record a cell."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from itemlake.errors import Unreadable
from itemlake.sources.base import RawBatch, Source, benchmark_from_name, plain_name
from itemlake.sources.checks.values import as_text, parse_number, parse_numbers
from itemlake.sources.logs.common import digest
from itemlake.sources.tabular.columns import our_names
from itemlake.tables import tables

CARRIED = {"models": ("family", "lineage", "released", "submitted", "parameters"), "items": ("subtask", "text", "key")}
_AXES = dict.fromkeys(("userid", "user_id", "subject_id", "system", "agent", "llm"), "model") | dict.fromkeys(
    ("prompt", "question", "problem", "instruction", "input"), "text"
)
_BESIDE = {*tables()["responses"].key, *CARRIED["models"], *CARRIED["items"]} - {"model", "item"}
_INDEX = re.compile(r"|unnamed_\d+|index|index_level_0|id")
# Columns that mark a long table of one model's results, whose score column we do not know.
_OF_LONG_TABLES = re.compile(r"(.*_)?(label|prediction|pred|target|gold|answer|score|seed|tokens|latency|cost)")
_SUMMARY = re.compile(r"(grand_)?total|average|avg|mean|overall")
_CELLS_AT_ONCE = 500_000


def roles(source: Source, headers: list[str]) -> list[str]:
    """Our name for each column that labels rows."""
    names = our_names(tables()["responses"], source.options, headers)
    for table in CARRIED:
        names = our_names(tables()[table], source.options, names) if not source.options.columns else names
    return [_AXES.get(name, name) for name in names]


@dataclass(frozen=True)
class Matrix:
    """How a wide table is laid out. Columns are given by position."""

    rows_are: str
    labels: int | None
    scores: list[int]
    beside: dict[str, int]
    has_header: bool
    left_out: list[int]


def matrix_layout(source: Source, records: pa.Table) -> Matrix | None:
    """None for a long table, even one that lacks a column."""
    headers, asked = records.column_names, source.options.models_in
    names = roles(source, headers)
    has_model, has_item = "model" in names, bool({"item", "text"} & set(names))
    if "score" in names or (has_model and has_item) or (source.options.model and not asked):
        return None
    has_header = not _is_row_of_scores(source, headers)
    marked = {name: at for at, name in enumerate(names) if has_header and name in {*_BESIDE, "model", "item"}}
    indices = [
        at for at, name in enumerate(names[:2]) if has_header and _INDEX.fullmatch(name) and headers[at].isascii()
    ]
    labels = next((marked.pop(name) for name in ("model", "item") if name in marked), marked.get("text"))
    if labels is None and (indices or not _holds_scores(records.column(0))):
        labels = indices[-1] if indices else 0
    taken = {labels, *indices, *marked.values()}
    others = [at for at in range(len(headers)) if at not in taken and (headers[at].strip() or not has_header)]
    replies = {f"{plain_name(headers[at])}_response" for at in others}
    scores = [at for at in others if names[at] not in replies]
    if not asked:
        repeats = has_model and len(set(records.column(labels).to_pylist()) - {"", None}) < 0.9 * _filled(
            records, labels
        )
        looks_long = any(_OF_LONG_TABLES.fullmatch(names[at]) and "_" not in names[at] for at in scores)
        if len(scores) < 2 or (repeats and not marked) or looks_long:
            return None
        numeric = sum(_holds_scores(records.column(at)) for at in scores[:50])
        if numeric < max(2, 0.6 * len(scores[:50])):
            return None
        if not has_model and not has_item:
            raise Unreadable(
                f"{source.path} looks like a matrix of scores, but nothing says which way it lies. "
                "Pass --models-in rows or --models-in columns."
            )
    rows_are = "model" if (asked == "rows" if asked else has_model) else "item"
    # Remarks and averages sit at a matrix's edges.
    edges = {*scores[:5], *scores[-5:]} if has_header else ()
    aside = [at for at in edges if _SUMMARY.fullmatch(names[at]) or not _holds_scores(records.column(at), 0.9)]
    return Matrix(rows_are, labels, [at for at in scores if at not in aside], marked, has_header, sorted(aside))


def _filled(records: pa.Table, at: int | None) -> int:
    return len(records) - int(as_text(records.column(at)).null_count)


def _is_row_of_scores(source: Source, cells: list[str]) -> bool:
    """A header of 0, 1, 2... numbers the columns, as pandas does."""
    values = [cell.strip() for cell in cells if cell.strip()]
    if values in ([str(number) for number in range(start, start + len(values))] for start in (0, 1)):
        return False
    scale = source.options.scale_of("", "")
    numbers, faults = parse_numbers(pa.array(values, pa.string()), lambda text: parse_number(text, 0, scale.maximum))
    labelled = values[0] in faults and len(faults) == 1 and len(set(values)) < len(values) if values else False
    return (labelled or not faults) and not ((numbers < scale.minimum) | (numbers > scale.maximum)).any()


def _holds_scores(column: pa.ChunkedArray, most_text: float = 0.5) -> bool:
    texts = as_text(column.slice(0, 200)).drop_null()
    _, faults = parse_numbers(texts, lambda text: parse_number(text, 0, 1))
    return sum(text in faults for text in texts.to_pylist()) <= most_text * len(texts)


def _identifiers(texts: pa.Array) -> pa.Array:
    """Of items known only by their prompts. A prompt that repeats is another item."""
    digests = pd.Series([None if text is None else digest(text) for text in texts.to_pylist()], dtype=object)
    repeat = digests.groupby(digests, dropna=False).cumcount()
    return pa.array(digests.where(repeat == 0, digests + "#" + (repeat + 1).astype(str)), pa.string(), from_pandas=True)


def melted(source: Source, layout: Matrix, batches: list[RawBatch]) -> Iterator[RawBatch]:
    headers = batches[0].records.column_names
    used = {at for at in (*layout.scores, *layout.beside.values(), layout.labels) if at is not None}
    parts = [_by_position(source, batch.records, len(headers)) for batch in batches]
    lines = np.concatenate([batch.lines.to_numpy() for batch in batches])
    if not layout.has_header:
        parts, lines = [[pa.chunked_array([[cell]]) for cell in headers], *parts], np.append(lines[0] - 1, lines)
    columns = {at: pa.concat_arrays([as_text(part[at]) for part in parts]) for at in used}
    filled = np.flatnonzero(np.any([column.is_valid().to_numpy(False) for column in columns.values()], axis=0))
    left_out = [headers[at] for at in layout.left_out]
    last = columns[layout.labels][filled[-1]].as_py() if layout.labels is not None and len(filled) else None
    if last and _SUMMARY.fullmatch(plain_name(last)):
        filled, left_out = filled[:-1], [*left_out, last]
    if layout.labels is None:
        labels = pa.array(np.searchsorted(filled, np.arange(len(lines))).astype(str))
    else:
        labels = columns[layout.labels]
        labels = _identifiers(labels) if layout.labels == layout.beside.get("text") else labels
    names = pa.array([headers[at].strip() if layout.has_header else str(n) for n, at in enumerate(layout.scores)])
    columns_are = "item" if layout.rows_are == "model" else "model"
    shown = ", ".join(names[:3].to_pylist()) + ", ..." * (len(names) > 3)
    text = (
        f"Read as a matrix with {len(filled):,} {layout.rows_are}s in rows and {len(names):,} {columns_are}s ({shown})."
    )
    text += f" Left out as remarks or averages: {', '.join(left_out)}." * bool(left_out)
    facts, broken = [("note", {"text": text})], [one for batch in batches for one in batch.broken]
    step = max(1, _CELLS_AT_ONCE // max(len(filled), 1))
    for start in range(0, len(names), step):
        chosen = layout.scores[start : start + step]
        rows = np.tile(filled, len(chosen))
        records = {name: columns[at].take(rows) for name, at in layout.beside.items()} | {
            layout.rows_are: labels.take(rows),
            columns_are: names.take(np.repeat(np.arange(start, start + len(chosen)), len(filled))),
            "score": pa.concat_arrays([columns[at].take(filled) for at in chosen]),
        }
        records.setdefault("benchmark", pa.repeat(source.sheet or benchmark_from_name(source.path), len(rows)))
        yield RawBatch(pa.table(records), pa.array(lines[rows]), broken, facts=facts)
        facts, broken = [], []


def _by_position(source: Source, records: pa.Table, width: int) -> list[pa.ChunkedArray]:
    if records.num_columns != width:
        raise Unreadable(f"{source.path} is a matrix whose later rows have more columns than its first.")
    return list(records.columns)
