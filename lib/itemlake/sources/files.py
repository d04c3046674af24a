"""One file of a known format, read as batches under our column names."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from itemlake.sources.base import RawBatch, ReadOptions, Source
from itemlake.sources.formats import formats, reading
from itemlake.sources.logs.batches import log_batch
from itemlake.sources.tabular import wide
from itemlake.sources.tabular.columns import our_names, renamed
from itemlake.sources.text import require_modest_gzip
from itemlake.tables import tables


@dataclass(frozen=True)
class File:
    """A file, or one sheet of a workbook, and the table that its records are for."""

    path: Path
    format: str
    table: str = "responses"
    sheet: str | None = None
    # Of a table: its columns under our names, and whether it is a matrix.
    columns: tuple[str, ...] = ()
    matrix: wide.Matrix | None = None
    # Of battles, which have no key of their own: what stands for this file from one ingest to the next.
    identity: str | None = None

    def __str__(self) -> str:
        return str(self.path) if self.sheet is None else f"{self.path} [{self.sheet}]"

    def resolved(self) -> "File":
        return replace(self, path=self.path.resolve())

    @property
    def is_log(self) -> bool:
        return formats()[self.format].table is not None

    def parts(self) -> list[int | None]:
        """A matrix is turned whole, and battles are numbered through the file."""
        try:
            count = 1 if self.matrix or self.table != "responses" else formats()[self.format].count_parts(self.path)
        except (OSError, ValueError):  # reading it will say what is wrong
            count = 1
        return list(range(count)) if count > 1 else [None]

    def source(self, options: ReadOptions, part: int | None = None) -> Source:
        return Source(self.path, options, partial(_count_known, self.table, options), part, self.sheet)


def unnamed_batches(file: File, options: ReadOptions, part: int | None = None) -> Iterator[RawBatch]:
    """A table's batches that hold anything, under its own column names."""
    with reading(file.path, file.format, options.encoding):
        require_modest_gzip(file.path)
        yield from (
            one for one in formats()[file.format].read(file.source(options, part)) if len(one.lines) or one.broken
        )


def raw_batches(file: File, options: ReadOptions, part: int | None = None) -> Iterator[RawBatch]:
    source = file.source(options, part)
    with reading(file.path, file.format, options.encoding):
        if file.is_log:
            require_modest_gzip(file.path)
            yield log_batch(source, formats()[file.format].read(source))
        elif file.matrix:
            yield from wide.melted(source, file.matrix, list(unnamed_batches(file, options)))
        else:
            for batch in unnamed_batches(file, options, part):
                yield replace(batch, records=renamed(file.path, batch.records, tables()[file.table], options))


def _count_known(table: str, options: ReadOptions, headers: list[str]) -> int:
    """Until a file's header is found, it may be of responses, of battles or of a matrix."""
    known = {name for one in (table, "responses", "preferences") for name in tables()[one].columns}
    names = (our_names(tables()[one], options, headers) for one in {table, "preferences"})
    return len({*chain(*names), *wide.roles(Source(Path(), options), headers)} & (known | {"text"}))
