"""A whole batch read in this process: for `itemlake.read`, a dry run, and a check before the JVM starts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.sources.base import ReadOptions
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.checks.screening import Screened, describe, screen, too_many_bad
from itemlake.sources.discovery import Discovery, Skip, nothing_to_read
from itemlake.sources.facts import Facts
from itemlake.sources.files import File
from itemlake.sources.logs.common import digest, file_digest
from itemlake.sources.parts import PartReader


@dataclass(frozen=True)
class Survey:
    facts: Facts
    by_table: dict[str, Screened]


def content_hash(file: File) -> str:
    whole = file_digest(file.path) if file.path.is_file() else digest(str(file.path.resolve()))
    return whole if file.sheet is None else digest([whole, file.sheet])


def identified(file: File, earlier: Mapping[str, str]) -> File:
    """Battles are the same source as `earlier` ones with this full path or this content."""
    if file.table != "preferences":
        return file
    content = content_hash(file)
    return replace(file, identity=earlier.get(str(file.resolved())) or earlier.get(content) or content)


def survey(
    files: Sequence[File], options: ReadOptions, known_runs: pd.DataFrame, most: int | None = None
) -> Survey | None:
    """None if there are more than `most` rows."""
    facts, reader, rows = Facts(), PartReader(options), 0
    checked: dict[str, list[pa.Table]] = {}
    for file in files:
        for table in reader.read(file):
            checked.setdefault(file.table, []).append(table)
            if (rows := rows + len(table)) > (rows if most is None else most):
                return None
    frames = {name: pa.concat_tables(tables).to_pandas() for name, tables in checked.items()}
    for frame in frames.values():
        facts.add(frame.loc[frame["fact"].notna(), ["file", "fact", "record"]].itertuples(index=False))
    prefixes, failed = facts.trial_prefixes(known_runs), [skip.file for skip in facts.unreadable]
    by_table = {}
    for name, frame in frames.items():
        frame = frame[frame["fact"].isna() & ~frame["file"].isin(failed)].astype({"line": "int64"})
        if prefixes and "trial" in frame:
            frame = frame.assign(trial=frame["run"].map(prefixes).fillna("") + frame["trial"])
        by_table[name] = screen(KINDS[name], frame)
    return Survey(facts, by_table)


def require_few_bad(screened: Iterable[Screened], max_bad: float) -> None:
    for one in screened:
        if len(one.bad) > max_bad * one.read:
            raise too_many_bad(len(one.bad), one.read, max_bad, describe(one.bad))


def require_something(found: Discovery, facts: Facts, read: int, missing: int) -> None:
    """Unless there is a record or metadata to keep, say why not."""
    if read > missing or (not read and (facts.of("item") or len(found.files) > len(found.of(*KINDS)))):
        return
    failures: list[Skip] = [*facts.unreadable, *(skip for skip in found.skipped if skip.unreadable)]
    if failures and not read:
        raise nothing_to_read(failures)
    notes = dict.fromkeys([*(note["text"] for note in facts.of("note")), *map(str, failures[:3])])
    raise BadInput(" ".join([f"No record has a score ({missing:,} missing), so there is nothing to keep.", *notes]))
