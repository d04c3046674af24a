"""From files, folders and globs to the files to read, each checked for its columns."""

import codecs
import glob
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from itemlake.errors import BadInput
from itemlake.sources.base import ReadOptions
from itemlake.sources.formats import FORMATS, format_by_suffix, raw_batches, require_columns
from itemlake.sources.responses import RESPONSES, required_columns
from itemlake.tables import tables

METADATA_TABLES = ("models", "items")


@dataclass
class Discovery:
    # Each file of responses, with its columns.
    responses: dict[Path, list[str]] = field(default_factory=dict)
    metadata: dict[str, list[Path]] = field(default_factory=lambda: {name: [] for name in METADATA_TABLES})
    skipped: list[Path] = field(default_factory=list)


def discover(paths: Iterable[str | Path], options: ReadOptions, named: Mapping[str, Path] | None = None) -> Discovery:
    """Metadata is what `named` lists by table, and any file called `models` or `items` that has no score column."""
    _check(options)
    found = Discovery()
    files: dict[Path, Path] = {}
    for path in paths:
        for file in _files(Path(path).expanduser(), options, found.skipped):
            files.setdefault(file.resolve(), file)
    for file in (named or {}).values():
        files.pop(file.resolve(), None)
    for file in files.values():
        first = next(
            (batch for batch in raw_batches(file, RESPONSES, options) if len(batch.lines) or batch.broken), None
        )
        if first is None:
            raise BadInput(f"{file} is empty: it has no records.")
        if file.stem.lower() in METADATA_TABLES and "score" not in first.records.column_names:
            found.metadata[file.stem.lower()].append(file)
        else:
            require_columns(file, first.records, required_columns(options))
            found.responses[file] = first.records.column_names
    for table, file in (named or {}).items():
        found.metadata[table].append(file)
    return found


def _check(options: ReadOptions) -> None:
    known = {name for table in ("responses", *METADATA_TABLES) for name in tables()[table].columns}
    for name in options.columns.keys() - known:
        raise BadInput(f"--column {name}=...: {name!r} is not one of our columns. Write it as OURS=THEIRS.")
    try:
        codecs.lookup(options.encoding or "utf-8")
    except LookupError:
        raise BadInput(f"--encoding {options.encoding} is not a known encoding.") from None


def _files(path: Path, options: ReadOptions, skipped: list[Path]) -> list[Path]:
    if path.is_file():
        return [path]
    matches = [path] if path.is_dir() else sorted(map(Path, glob.glob(str(path), recursive=True)))
    if not matches:
        raise BadInput(f"{path} does not exist, and matches no file.")
    files: list[Path] = []
    for match in matches:
        for file in _walk(match):
            wanted = format_by_suffix(file) or (options.format and file == match)
            (files if wanted else skipped).append(file)
    if not files:
        raise BadInput(f"{path} holds no {', '.join(FORMATS)} files.")
    return files


def _walk(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # A lake kept beside its sources must not be read as one.
    if (path / "_delta_log").exists() or path.name == "mlflow":
        return []
    return [file for child in sorted(path.iterdir()) if not child.name.startswith(".") for file in _walk(child)]
