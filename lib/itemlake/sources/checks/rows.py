"""Checked rows: a table's own columns, and where each row came from. Spark and `itemlake.read` both start from these.

A row is good, missing (it has no outcome), or has a `reason` against it. A row with a `fact` is none of these: it
carries something else that its file says, as JSON in `record`, from an executor to the driver.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from itemlake.sources.checks.values import parse_number, parse_numbers
from itemlake.sources.options import ReadOptions
from itemlake.sources.raw import RawBatch
from itemlake.tables import Column, Table, tables


@dataclass(frozen=True)
class Kind:
    """A table of records. The first of `compared` is the outcome; a change in any of them replaces a row."""

    table: Table
    compared: tuple[str, ...]
    # Who the outcome is about, in a message.
    subject: str

    @property
    def outcome(self) -> str:
        return self.compared[0]

    @property
    def key(self) -> list[str]:
        return list(self.table.key)

    @property
    def key_but_setup(self) -> list[str]:
        return [name for name in self.key if name != "setup"]

    @property
    def details(self) -> list[str]:
        """The other columns, such as `answer`. Copies of a record may state them or leave them empty."""
        return [name for name in self.columns if name not in (*self.key, *self.compared)]

    @property
    def columns(self) -> list[str]:
        return [name for name in self.table.columns if name != "ingest_id"]

    @cached_property
    def schema(self) -> pa.Schema:
        own = (self.table.arrow_schema.field(name) for name in self.columns)
        texts = ((name, pa.string()) for name in ("run", "file", "reason", "record", "fact"))
        # The score as a share of its metric's scale, so that one expectation covers every metric.
        return pa.schema([*own, ("scaled_score", pa.float64()), ("line", pa.int64()), *texts])


KINDS = {
    "responses": Kind(tables()["responses"], ("score", "attempts"), "model"),
    "preferences": Kind(tables()["preferences"], ("winner", "both_bad", "weight", "share_b"), "model_a"),
}


class Reasons:
    """The first thing wrong with each record."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.by_row: dict[int, str] = {}

    def add(self, where: np.ndarray | pa.Array, column: str, texts: pa.Array, fault: str | dict[str, str]) -> None:
        rows = np.flatnonzero(where)
        for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True):
            shown = "" if text is None else f" {text[:60]!r}"
            self.by_row.setdefault(row, f"{column}{shown} {fault if isinstance(fault, str) else fault[text]}")

    def add_faults(self, column: str, texts: pa.Array, faults: dict[str, str], among: Any = True) -> None:
        if faults:
            self.add(among & np.asarray(pc.is_in(texts, pa.array(list(faults), pa.string()))), column, texts, faults)

    def spread(self, values: list[str]) -> pa.Array:
        """`values`, in the order of `by_row`, on their rows; null elsewhere."""
        positions = np.full(self.count, -1)
        positions[list(self.by_row)] = np.arange(len(values))
        return pa.array(values, pa.string()).take(pa.array(positions, mask=positions < 0))


def with_keys(kind: Kind, texts: dict[str, pa.Array], options: ReadOptions, reasons: Reasons) -> dict[str, pa.Array]:
    """Every column as text, with the flags and defaults filled in, and the key checked."""
    columns = {name: texts.get(name, pa.nulls(reasons.count, pa.string())) for name in kind.columns}
    model = options.model if "model" in texts else options.model or options.unnamed_model
    for name, given in (("benchmark", options.benchmark), ("model", model)):
        if given and name in columns:
            columns[name] = pa.repeat(given, reasons.count)
    for declared in map(kind.table.columns.__getitem__, kind.key):
        name = declared.name
        # A blank benchmark among named ones is a slip, not a request for the default.
        if declared.default is not None and not (name == "benchmark" and name in texts):
            columns[name] = columns[name].fill_null(declared.default)
        if declared.required or declared.default is not None:
            reasons.add(columns[name].is_null(), name, columns[name], "is empty")
        for reserved in declared.reserved:
            reasons.add(pc.equal(columns[name], reserved).fill_null(False), name, columns[name], "is a reserved name")
    return columns


def numbers(column: Column, texts: pa.Array, reasons: Reasons, high: float = 2**31) -> pa.Array:
    values, faults = parse_numbers(texts, partial(parse_number, high=high if high == 1 else np.inf))
    valid = (values >= column.minimum) & (values <= high)
    if column.type == "integer":
        valid &= values == np.round(values)
        fault = f"is not a whole number from {column.minimum}"
    elif high == 1:
        fault = f"is not a number from {column.minimum} to {high}"
    else:
        fault = f"is not a number from {column.minimum}"
    reasons.add_faults(column.name, texts, faults)
    reasons.add(~valid & ~np.isnan(values), column.name, texts, fault)
    return pa.array(np.where(valid, values, 0), mask=~valid).cast(column.arrow_type)


def checked_table(kind: Kind, file: str, batch: RawBatch, columns: dict[str, pa.Array], reasons: Reasons) -> pa.Table:
    records = batch.records.take(pa.array(list(reasons.by_row), pa.int64())).to_pylist()
    columns = columns | {
        "file": pa.repeat(file, reasons.count),
        "line": batch.lines,
        "reason": reasons.spread(list(reasons.by_row.values())),
        "record": reasons.spread([json.dumps(record, ensure_ascii=False, default=str) for record in records]),
    }
    arrays = [columns.get(field.name, pa.nulls(reasons.count, field.type)) for field in kind.schema]
    return pa.table(arrays, schema=kind.schema)


def side_rows(kind: Kind, file: str, **columns: Iterable[Any]) -> pa.Table:
    """Rows with none of the table's own columns."""
    given = {name: pa.array(values, kind.schema.field(name).type) for name, values in columns.items()}
    count = len(given["record"])
    given["file"] = pa.repeat(file, count)
    return pa.table([given.get(field.name, pa.nulls(count, field.type)) for field in kind.schema], schema=kind.schema)
