"""Raw records to rows of `responses`. Each row is good, missing (no score) or has a `reason` against it."""

import json
from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from itemlake.sources.base import RawBatch, ReadOptions
from itemlake.sources.formats import raw_batches, require_columns
from itemlake.sources.values import as_text, parse_number, parse_numbers
from itemlake.tables import tables

RESPONSES = tables()["responses"]
COLUMNS = [name for name in RESPONSES.columns if name != "ingest_id"]
CHECKED_SCHEMA = pa.schema(
    [
        *(RESPONSES.arrow_schema.field(name) for name in COLUMNS),
        # The score as a share of its metric's scale, so that one expectation covers every metric.
        ("scaled_score", pa.float64()),
        ("file", pa.string()),
        ("line", pa.int64()),
        ("reason", pa.string()),
        ("record", pa.string()),
    ]
)


def checked_batches(path: Path, options: ReadOptions, part: int | None = None) -> Iterator[pa.Table]:
    for batch in raw_batches(path, RESPONSES, options, part):
        require_columns(path, batch.records, required_columns(options))
        texts = {name: as_text(batch.records[name]) for name in COLUMNS if name in batch.records.column_names}
        is_blank = reduce(pc.and_, (column.is_null() for column in texts.values()))
        yield _checked(path, batch, texts, options).filter(pc.invert(is_blank))
        if batch.broken:
            rows = [{"file": str(path), "line": at, "reason": why, "record": raw} for at, why, raw in batch.broken]
            yield pa.Table.from_pylist(rows, CHECKED_SCHEMA)


def required_columns(options: ReadOptions) -> list[str]:
    given = {"model"} if options.model else set()
    return [name for name, column in RESPONSES.columns.items() if column.required and name not in given]


class _Reasons:
    """The first thing wrong with each record."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.by_row: dict[int, str] = {}

    def add(self, where: np.ndarray | pa.Array, column: str, texts: pa.Array, fault: str | dict[str, str]) -> None:
        rows = np.flatnonzero(where)
        for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True):
            shown = "" if text is None else f" {text[:60]!r}"
            self.by_row.setdefault(row, f"{column}{shown} {fault if isinstance(fault, str) else fault[text]}")

    def spread(self, values: list[str]) -> pa.Array:
        """`values`, in the order of `by_row`, on their rows; null elsewhere."""
        positions = np.full(self.count, -1)
        positions[list(self.by_row)] = np.arange(len(values))
        return pa.array(values, pa.string()).take(pa.array(positions, mask=positions < 0))


def _checked(path: Path, batch: RawBatch, texts: dict[str, pa.Array], options: ReadOptions) -> pa.Table:
    count = len(batch.lines)
    reasons = _Reasons(count)
    columns = {name: texts.get(name, pa.nulls(count, pa.string())) for name in COLUMNS}
    for name, given in (("benchmark", options.benchmark), ("model", options.model)):
        if given:
            columns[name] = pa.repeat(given, count)
    for name in RESPONSES.key:
        declared = RESPONSES.columns[name]
        # A blank benchmark among named ones is a slip, not a request for the default.
        if declared.default is not None and not (name == "benchmark" and name in texts):
            columns[name] = columns[name].fill_null(declared.default)
        reasons.add(columns[name].is_null(), name, columns[name], "is empty")
        for reserved in declared.reserved:
            reasons.add(pc.equal(columns[name], reserved).fill_null(False), name, columns[name], "is a reserved name")
    columns["score"], columns["scaled_score"] = _scores(columns, options, reasons)
    columns["attempts"] = _attempts(columns["attempts"], reasons)
    records = batch.records.take(pa.array(list(reasons.by_row), pa.int64())).to_pylist()
    columns |= {
        "file": pa.repeat(str(path), count),
        "line": batch.lines,
        "reason": reasons.spread(list(reasons.by_row.values())),
        "record": reasons.spread([json.dumps(record, ensure_ascii=False, default=str) for record in records]),
    }
    return pa.table(columns, schema=CHECKED_SCHEMA)


def _scores(columns: dict[str, pa.Array], options: ReadOptions, reasons: _Reasons) -> tuple[pa.Array, pa.Array]:
    texts = columns["score"]
    scores, scaled = np.full((2, len(texts)), np.nan)
    benchmarks, metrics = (columns[name].fill_null("").dictionary_encode() for name in ("benchmark", "metric"))
    pairs = benchmarks.indices.to_numpy().astype(np.int64) * len(metrics.dictionary) + metrics.indices.to_numpy()
    present, first_rows = np.unique(pairs, return_index=True)
    scales = [options.scale_of(benchmarks[row].as_py(), metrics[row].as_py()) for row in first_rows]
    for scale in dict.fromkeys(scales):
        rows = np.isin(pairs, present[[one == scale for one in scales]])
        parse = partial(parse_number, low=scale.minimum, high=scale.maximum)
        scores[rows], faults = parse_numbers(texts.filter(rows), parse)
        scaled[rows] = (scores[rows] - scale.minimum) / (scale.maximum - scale.minimum)
        reasons.add(rows & np.asarray(pc.is_in(texts, pa.array(list(faults), pa.string()))), "score", texts, faults)
        outside = f"is outside the scale {scale.minimum:g} to {scale.maximum:g} (declare another with --scale MIN:MAX)"
        reasons.add(rows & ((scaled < 0) | (scaled > 1)), "score", texts, outside)
    return pa.array(scores, from_pandas=True), pa.array(scaled, from_pandas=True)


def _attempts(texts: pa.Array, reasons: _Reasons) -> pa.Array:
    attempts, faults = parse_numbers(texts, parse_number)
    minimum = RESPONSES.columns["attempts"].minimum
    valid = (attempts >= minimum) & (attempts < 2**31) & (attempts == np.round(attempts))
    reasons.add(pc.is_in(texts, pa.array(list(faults), pa.string())), "attempts", texts, faults)
    reasons.add(~valid & ~np.isnan(attempts), "attempts", texts, f"is not a whole number from {minimum}")
    return pa.array(np.where(valid, attempts, 0).astype(np.int64), mask=~valid)
