"""From files, folders and globs to the files to read, and a reason for each one that is not."""

import codecs
import glob
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from itemlake.errors import BadInput, Unreadable
from itemlake.sources.base import COMPANION, Format, Peek, ReadOptions, stem_of
from itemlake.sources.files import File, unnamed_batches
from itemlake.sources.formats import identify, named_format, reading, table_format
from itemlake.sources.tabular import wide
from itemlake.sources.tabular.columns import our_names, renamed, require_columns, required_columns
from itemlake.sources.tabular.delta_table import is_delta_table
from itemlake.tables import tables

RECORD_TABLES = ("responses", "preferences")
METADATA_TABLES = ("models", "items", "model_aliases")
_METADATA_NAMES = {"models": "models", "items": "items", "aliases": "model_aliases"}
_UNKNOWN = "is not in a known format"
_PLAIN_SUFFIXES = ("", ".txt", ".dat", ".out", ".log")


class Skip(NamedTuple):
    file: str
    # A whole sentence, without the file's name where that leads it.
    reason: str
    # It looks like data, but could not be read.
    unreadable: bool = False

    @classmethod
    def because(cls, file: str, error: Exception | str, unreadable: bool) -> "Skip":
        return cls(file, str(error).removeprefix(f"{file} ").removeprefix(f"{file}, "), unreadable)

    def __str__(self) -> str:
        if self.file.partition(" [")[0] in self.reason:
            return self.reason
        return f"{self.file}{', ' if self.reason.startswith('line ') else ' '}{self.reason}"


@dataclass
class Discovery:
    files: list[File] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

    def of(self, *names: str) -> list[File]:
        return [file for file in self.files if file.table in names]


def discover(
    paths: Iterable[str | Path],
    options: ReadOptions,
    named: Mapping[str, Path] | None = None,
    is_known: Callable[[Path], bool] = lambda path: False,
) -> Discovery:
    """A table that is named outright must be usable; one that lies in a folder may be of something else.

    Metadata is what `named` lists by table, and any table called `models`, `items` or `aliases` that has no scores.
    """
    _check(options)
    found = Discovery()
    candidates: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        for file, is_named in _files(Path(path).expanduser()):
            candidates.setdefault(file.resolve(), (file, is_named))
    for file in (*(named or {}).values(), *options.split_ids):
        candidates.pop(file.resolve(), None)
    fresh = [one for one in candidates.values() if not is_known(one[0])]
    for file, is_named in fresh:
        try:
            _add(found, file, options, is_named)
        except Unreadable as error:
            found.skipped.append(Skip.because(str(file), error, True))
    for table, file in (named or {}).items():
        found.files.append(metadata_file(file, table, options))
    if not found.files and len(fresh) == len(candidates):
        raise nothing_to_read(found.skipped)
    return found


def metadata_file(path: Path, table: str, options: ReadOptions) -> File:
    format = table_format(Peek(path)) or (options.format and named_format(options.format))
    if not format or format.table:
        raise BadInput(f"{path} should be a table: CSV, JSON Lines, Parquet or Excel.")
    return File(path, format.name, table)


def nothing_to_read(skipped: list[Skip]) -> BadInput:
    telling = sorted(skipped, key=lambda skip: (not skip.unreadable, skip.reason in (COMPANION, _UNKNOWN)))
    causes = [str(skip).rstrip(".") + "." for skip in telling[:5]]
    if len(skipped) == 1 or sum(skip.reason != COMPANION for skip in skipped) == 1:
        return BadInput(causes[0] + " Name one with --format." * (telling[0].reason == _UNKNOWN))
    return BadInput("\n  ".join(["No file there could be read." if skipped else "There are no files there.", *causes]))


def _check(options: ReadOptions) -> None:
    known = {name for table in (*RECORD_TABLES, *METADATA_TABLES) for name in tables()[table].columns}
    for name in options.columns.keys() - known:
        raise BadInput(f"--column {name}=...: {name!r} is not one of our columns. Write it as OURS=THEIRS.")
    if options.models_in not in (None, "rows", "columns"):
        raise BadInput(f"--models-in {options.models_in}: choose rows or columns.")
    for listing in options.split_ids:
        if not listing.is_file():
            raise BadInput(f"--split-ids {listing}: there is no such file.")
    if options.format:
        named_format(options.format)
    try:
        codecs.lookup(options.encoding or "utf-8")
    except LookupError:
        raise BadInput(f"--encoding {options.encoding} is not a known encoding.") from None


def _format_of(path: Path, options: ReadOptions, is_named: bool) -> Format | str:
    """`--format` decides for a file that is named. In a folder it picks that format's files."""
    if options.format and is_named:
        return named_format(options.format)
    with reading(path, "its name suggests", options.encoding):
        format = identify(Peek(path, options.encoding)) or _UNKNOWN
    if options.format and format == _UNKNOWN and path.suffix.lower() in _PLAIN_SUFFIXES:
        return named_format(options.format)
    if options.format and isinstance(format, Format) and format is not named_format(options.format):
        is_metadata = stem_of(path).lower() in _METADATA_NAMES
        return format if is_metadata else f"is {format.name}, not {options.format}"
    return format


def _add(found: Discovery, path: Path, options: ReadOptions, is_named: bool) -> None:
    format = _format_of(path, options, is_named)
    if isinstance(format, str):
        found.skipped.append(Skip(str(path), format))
    elif format.table:
        found.files.append(File(path, format.name, format.table))
    else:
        with reading(path, format.name, options.encoding):
            sheets = format.sheets(path)
        for file in (File(path, format.name, sheet=sheet) for sheet in sheets):
            try:
                found.files.append(_examined(file, options))
            except BadInput as error:
                if is_named and len(sheets) == 1 and not isinstance(error, Unreadable):
                    raise
                # Folders of logs are full of settings and summaries in JSON, whose keys are of no interest.
                is_other = path.suffix.lower() == ".json" and "--column" in str(error)
                reason = "is JSON, but not a known log or a table of results" if is_other else error
                found.skipped.append(Skip.because(str(file), reason, isinstance(error, Unreadable)))


def _examined(file: File, options: ReadOptions) -> File:
    """What a table holds, by its columns."""
    first = next(unnamed_batches(file, options), None)
    if first is None:
        raise BadInput(f"{file} is empty: it has no records.")
    headers = first.records.column_names
    metadata = _METADATA_NAMES.get((file.sheet or stem_of(file.path)).lower())
    if metadata and "score" not in our_names(tables()["responses"], options, headers):
        return replace(file, table=metadata)
    if {"model_a", "model_b"} <= set(our_names(tables()["preferences"], options, headers)):
        file = replace(file, table="preferences")
    elif matrix := wide.matrix_layout(file.source(options), first.records):
        return replace(file, matrix=matrix, columns=tuple(matrix.beside))
    table = tables()[file.table]
    records = renamed(file.path, first.records, table, options)
    require_columns(file.path, records, required_columns(table, options))
    return replace(file, columns=tuple(records.column_names))


def _files(path: Path) -> Iterator[tuple[Path, bool]]:
    """Each with whether it was named outright."""
    if path.is_file() or is_delta_table(path):
        yield path, True
        return
    matches = [path] if path.is_dir() else sorted(map(Path, glob.glob(str(path), recursive=True)))
    if not matches:
        raise BadInput(f"{path} does not exist, and matches no file.")
    for match in matches:
        yield from ((file, False) for file in _walk(match, frozenset()))


def _walk(path: Path, above: frozenset[Path]) -> Iterator[Path]:
    if not path.is_dir() or is_delta_table(path):
        # A pipe or a device would never end.
        yield from [path] * (path.is_file() or path.is_dir())
    # A lake kept beside its sources must not be read as one, and a link to a parent must not be followed for ever.
    elif not is_delta_table(path / "ingests") and path.resolve() not in above:
        for child in sorted(path.iterdir()):
            if not child.name.startswith((".", "~$")):
                yield from _walk(child, above | {path.resolve()})
