"""What every reader is given and what it yields."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet
from pydantic_core import from_json

from itemlake.sources.text import opened

BATCH_ROWS = 131_072
_PEEK_CHARACTERS = 2**16
# What `Format.explains` says of a file that its reader opens beside another.
COMPANION = "goes with a log"


@dataclass(frozen=True)
class MetricScale:
    minimum: float = 0.0
    maximum: float = 1.0
    higher_is_better: bool = True
    # Nobody declared it, so a score outside it widens it and is not refused.
    inferred: bool = False

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.maximum - self.minimum)

    def __str__(self) -> str:
        ends = f"{self.minimum:g} to {self.maximum:g}" if self.is_bounded else "of unknown ends"
        return ends + ("" if self.higher_is_better else ", lower is better")


@dataclass(frozen=True)
class ReadOptions:
    benchmark: str | None = None
    model: str | None = None
    format: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    # Our column's name to the file's.
    columns: Mapping[str, str] = field(default_factory=dict)
    # For the metrics whose format declares no scale, and for single metrics by name.
    scale: MetricScale | None = None
    metric_scales: Mapping[str, MetricScale] = field(default_factory=dict)
    # What the lake already holds, by benchmark and metric.
    known_scales: Mapping[tuple[str, str], MetricScale] = field(default_factory=dict)
    models_in: str | None = None
    by_group: bool = False
    baseline: str | None = None
    split_ids: Sequence[Path] = ()

    def scale_of(self, benchmark: str, metric: str, of_log: MetricScale | None = None) -> MetricScale:
        declared = of_log if of_log and not of_log.inferred else None
        if stated := self.metric_scales.get(metric) or (None if declared else self.scale):
            return stated
        known = self.known_scales.get((benchmark, metric))
        if known and not known.inferred:
            return known
        if known and not of_log:
            return replace(known, inferred=not known.is_bounded)
        return of_log or MetricScale()


@dataclass(frozen=True)
class RawBatch:
    """Records under the file's own column names, and those that could not be split into columns."""

    records: pa.Table
    lines: pa.Array
    # Line, cause and raw text.
    broken: list[tuple[int, str, str]] = field(default_factory=list)
    # What a log says of its metrics, by benchmark and metric, the leading one first.
    scales: Mapping[tuple[str, str], MetricScale] = field(default_factory=dict)
    # What the file says besides its records: a kind of fact, and its values.
    facts: list[tuple[str, dict[str, Any]]] = field(default_factory=list)


@dataclass(frozen=True)
class Source:
    """One part of one file: the unit that a Spark task reads."""

    path: Path
    options: ReadOptions
    # Scores a row of names as a header, so that a reader can pass over titles and pick a separator.
    known_names: Callable[[list[str]], int] = len
    part: int | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Peek:
    """What can be told of a file without reading it all."""

    path: Path
    encoding: str | None = None

    @property
    def name(self) -> str:
        """In lower case, without `.gz`."""
        return self.path.name.lower().removesuffix(".gz")

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @property
    def is_json(self) -> bool:
        return self.suffix in (".json", ".jsonl", ".ndjson", ".jsonlines")

    @cached_property
    def head(self) -> str:
        with opened(self.path, self.encoding) as file:
            return file.read(_PEEK_CHARACTERS).lstrip()

    @cached_property
    def keys(self) -> frozenset[str]:
        """A Parquet file's columns, or the keys of a JSON file's first object, as far as its first 64 KiB show."""
        if self.suffix in (".parquet", ".pq"):
            return frozenset(pa.parquet.read_schema(self.path).names)
        if not self.is_json:
            return frozenset()
        try:
            first = from_json(self.head.replace("\\ud", "\\u0"), allow_partial="trailing-strings")
        except ValueError:
            return frozenset()
        first = first[0] if isinstance(first, list) and first else first
        return frozenset(first if isinstance(first, dict) else ())


@dataclass(frozen=True)
class Format:
    """A log's `read` yields the records of `itemlake.sources.records`. A table's yields `RawBatch`."""

    name: str
    recognises: Callable[[Peek], bool]
    read: Callable[[Source], Iterator[Any]]
    # Where its records go: responses or preferences. None for a table, whose columns decide.
    table: str | None = "responses"
    # For a file of this producer that is not itself read: COMPANION, or why it is of no use.
    explains: Callable[[Peek], str | None] = lambda peek: None
    count_parts: Callable[[Path], int] = lambda path: 1
    sheets: Callable[[Path], Sequence[str | None]] = lambda path: [None]


def plain_name(header: str) -> str:
    """`Model Name`, `model-name` and `modelName` are all `model_name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header)
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def stem_of(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def benchmark_from_name(path: Path) -> str:
    """For formats that name none: the file's name, or its folder's where that says only what the file is."""
    stem = stem_of(path)
    generic = re.fullmatch(r"(?i)(responses?|results?|scores?|data|matrix)([-_ ](raw|matrix|wide))?", stem)
    return path.resolve().parent.name if generic else stem
