"""What every reader is given and what it yields."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from itemlake.errors import BadInput

BATCH_ROWS = 131_072
MAX_RECORD_BYTES = 8 * 2**20


@dataclass(frozen=True)
class MetricScale:
    minimum: float = 0.0
    maximum: float = 1.0
    higher_is_better: bool = True

    def __str__(self) -> str:
        return f"{self.minimum:g} to {self.maximum:g}" + ("" if self.higher_is_better else ", lower is better")


@dataclass(frozen=True)
class ReadOptions:
    benchmark: str | None = None
    model: str | None = None
    format: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    # Our column's name to the file's.
    columns: Mapping[str, str] = field(default_factory=dict)
    scale: MetricScale | None = None
    # What the lake already holds, by benchmark and metric; used where `scale` is not given.
    known_scales: Mapping[tuple[str, str], MetricScale] = field(default_factory=dict)

    def scale_of(self, benchmark: str, metric: str) -> MetricScale:
        return self.scale or self.known_scales.get((benchmark, metric), MetricScale())


@dataclass(frozen=True)
class RawBatch:
    """Records under the file's own column names, and those that could not be split into columns."""

    records: pa.Table
    lines: pa.Array
    # Line, cause and raw text.
    broken: list[tuple[int, str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Source:
    """One part of one file: the unit that a Spark task reads."""

    path: Path
    options: ReadOptions
    # Scores a row of names as a header, so that a reader can pass over titles and pick a separator.
    known_names: Callable[[list[str]], int]
    part: int | None = None


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Source], Iterator[RawBatch]]
    count_parts: Callable[[Path], int] = lambda path: 1


def plain_name(header: str) -> str:
    """`Model Name`, `model-name` and `modelName` are all `model_name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header)
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def record_too_long(path: Path) -> BadInput:
    return BadInput(
        f"{path} has a record longer than the limit of {MAX_RECORD_BYTES // 2**20} MiB, or a quote that never closes."
    )
