"""A whole batch read in this process: for `itemlake.read`, a small ingest, a dry run, and a check before Spark."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from itemlake.errors import BadInput
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.checks.screening import Screened, describe, screen, too_many_bad
from itemlake.sources.digests import digest, file_digest
from itemlake.sources.discovery import Discovery, nothing_to_read
from itemlake.sources.fact_kinds import ItemFact, NoteFact
from itemlake.sources.facts import Facts
from itemlake.sources.files import File
from itemlake.sources.health import broken_runs
from itemlake.sources.options import ReadOptions
from itemlake.sources.parts import PartReader

_FAILURES_SHOWN = 3


@dataclass(frozen=True)
class Survey:
    facts: Facts
    # Responses and preferences, as far as the batch has files of them.
    by_table: dict[str, Screened]


def content_hash(file: File) -> str:
    """Of a file's content and the sheet's name. A Delta table is a folder, so its path stands in for its content."""
    whole = file_digest(file.path) if file.path.is_file() else digest(str(file.path.resolve()))
    return whole if file.sheet is None else digest([whole, file.sheet])


def identified(file: File, options: ReadOptions, earlier: Mapping[str, str]) -> File:
    """Battles, and trials that are to be numbered, have no key, so their file needs an identity.

    It is that of an `earlier` file with this full path or this content.
    """
    if file.table != "preferences" and not (file.table == "responses" and options.number_trials):
        return file
    content = content_hash(file)
    identity = earlier.get(str(file.resolved())) or earlier.get(content) or content
    return replace(file, identity=identity)


def survey(
    files: Sequence[File], options: ReadOptions, known_runs: pd.DataFrame, most: int | None = None
) -> Survey | None:
    """None if there are more than `most` rows. `known_runs` is the lake's `harness_runs`."""
    checked = _checked_rows(files, options, most)
    if checked is None:
        return None

    facts = Facts()
    for rows in checked.values():
        fact_rows = rows.select(["file", "fact", "record"]).filter(rows["fact"].is_valid())
        facts.add(zip(*fact_rows.to_pydict().values(), strict=True))

    prefixes = facts.numbering(known_runs).trial_prefixes
    failed_files = [skip.file for skip in facts.unreadable]
    by_table = {name: screen(KINDS[name], _records(rows, failed_files, prefixes)) for name, rows in checked.items()}
    return Survey(facts, by_table)


def _checked_rows(files: Sequence[File], options: ReadOptions, most: int | None) -> dict[str, pa.Table] | None:
    """By the table that they are for. It stops reading as soon as there are more than `most`."""
    reader = PartReader(options)
    pieces: dict[str, list[pa.Table]] = defaultdict(list)
    count = 0
    for file in files:
        for piece in reader.read(file):
            pieces[file.table].append(piece)
            count += len(piece)
            if most is not None and count > most:
                return None
    return {name: pa.concat_tables(of_table) for name, of_table in pieces.items()}


def _records(rows: pa.Table, failed_files: list[str], trial_prefixes: dict[str, str]) -> pd.DataFrame:
    """The rows that are records of sound files, with the responses of a repeated run as further trials."""
    has_failed = pc.is_in(rows["file"], pa.array(failed_files, pa.string()))
    records = rows.filter(pc.and_not(rows["fact"].is_null(), has_failed)).drop_columns("fact").to_pandas()
    if trial_prefixes and "trial" in records:
        records["trial"] = records["run"].map(trial_prefixes).fillna("") + records["trial"]
    return records


def require_few_bad(screened: Iterable[Screened], max_bad: float) -> None:
    """`max_bad` is a share of each table's records."""
    for rows in screened:
        if len(rows.bad) > max_bad * rows.read:
            raise too_many_bad(len(rows.bad), rows.read, max_bad, describe(rows.bad))


def require_something(found: Discovery, facts: Facts, read: int, missing: int) -> None:
    """Unless there is a record or metadata to keep, say why not. Of `read` records, `missing` had no outcome."""
    if read > missing:
        return

    failures = [*facts.unreadable, *(skip for skip in found.skipped if skip.unreadable)]
    if read == 0:
        has_metadata_files = any(file.table not in KINDS for file in found.files)
        # A log that has items and no scores says why in a note. A table of items has nothing to explain.
        has_only_items = facts.of(ItemFact.kind) and not facts.of(NoteFact.kind)
        if has_metadata_files or has_only_items:
            return
        if failures:
            raise nothing_to_read(failures)

    hints = [note.text for _, note in facts.with_files(NoteFact)]
    hints += broken_runs(facts)
    hints += [str(failure) for failure in failures[:_FAILURES_SHOWN]]
    count = f" ({missing:,} missing)" if missing else ""
    verdict = f"No record has a score{count}, so there is nothing to keep."
    raise BadInput(" ".join([verdict, *dict.fromkeys(hints)]))
