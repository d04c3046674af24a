"""The ingest job. Everything is checked before anything is written."""

import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.ingest import staging
from itemlake.lake.ingest.changes import Changes, Metadata
from itemlake.lake.ingest.stamps import Stamps
from itemlake.lake.locks import exclusive
from itemlake.lake.snapshots import roll_back, transaction
from itemlake.lake.store import Store
from itemlake.sources import remarks
from itemlake.sources.base import ReadOptions
from itemlake.sources.catalogue import scale_in
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.checks.screening import describe, too_many_bad
from itemlake.sources.discovery import Discovery, Skip, discover
from itemlake.sources.facts import Facts
from itemlake.sources.survey import Survey, identified, require_few_bad, require_something, survey
from itemlake.wording import counted

if TYPE_CHECKING:
    from itemlake.lake.ingest.batch import Batch

# A batch this small is judged before the JVM starts. Reading a larger one twice would cost more than it saves.
_PREFLIGHT_RECORDS, _PREFLIGHT_BYTES = 300_000, 32 * 2**20
_FLAGS = {"models": "--models", "items": "--items", "model_aliases": "--aliases"}


@dataclass
class Counts:
    read: int = 0
    inserted: int = 0
    replaced: int = 0
    unchanged: int = 0
    duplicate: int = 0
    missing: int = 0
    quarantined: int = 0
    models: int = 0
    items: int = 0
    unreadable: int = 0
    already_ingested: int = 0


@dataclass
class IngestReport:
    """A dry run has no id, and does not tell inserted from replaced or unchanged."""

    ingest_id: str | None
    counts: Counts = field(default_factory=Counts)
    benchmarks: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def ingest(
    config: Config,
    paths: Sequence[str | Path],
    options: ReadOptions,
    metadata_files: Mapping[str, Path | None] | None = None,
    say: Callable[[str], None] = lambda stage: None,
    dry_run: bool = False,
    force: bool = False,
) -> IngestReport:
    store = Store.at(config.lake)
    store.require_writable()
    with ExitStack() as stack:
        if not dry_run:
            store = stack.enter_context(exclusive(store, "ingest"))
            roll_back(store)
            store.remove_folder(staging.FOLDER)
        say("Checking the files")
        metrics = store.dataset("metrics").to_table().to_pylist()
        options = replace(options, known_scales={(row["benchmark"], row["metric"]): scale_in(row) for row in metrics})
        stamps = Stamps(store, options, force)
        found = _discover(store, paths, options, metadata_files or {}, stamps)
        _require_all_readable(config, found.skipped)
        metadata, files = Metadata.read(found, options), found.of(*KINDS)
        if dry_run or sum(file.path.stat().st_size for file in files) < _PREFLIGHT_BYTES:
            whole = survey(files, options, store.frame("harness_runs"), None if dry_run else _PREFLIGHT_RECORDS)
            preview = whole and _preview(config, store, found, metadata, whole, stamps)
            if preview and dry_run:
                return preview

        facts = Facts()
        batches = _read_in_spark(config, store, found, options, facts, say, stack) if files else []
        report = IngestReport(None, benchmarks=sorted({name for one in batches for name in one.benchmarks}))
        for name in ("read", "missing", "duplicate", "quarantined"):
            setattr(report.counts, name, sum(getattr(batch, name) for batch in batches))
        if batches:
            say("Validating with Great Expectations")
        validation = [result for batch in batches if batch.read for result in _gate(batch, config.ingest.max_bad)]
        changes = _changes(config, store, found, metadata, facts, report, stamps)

        say("Writing to Delta")
        store.record_format()
        with transaction(store) as record:
            report.ingest_id = ingest_id = record["ingest_id"]
            for batch in batches:
                _write(batch, ingest_id, report)
            changed = changes.write(ingest_id, stamps.renewals() if report.counts.replaced else [])
            report.counts.models, report.counts.items = changed["models"], changed["items"]
            record |= asdict(report.counts) | {
                "sources": json.dumps([str(file.resolved()) for file in found.files], ensure_ascii=False),
                "benchmarks": json.dumps(report.benchmarks, ensure_ascii=False),
                "status": "ok",
                "validation": json.dumps({"success": True, "results": validation}),
            }
    return report


def _discover(
    store: Store, paths: Sequence[str | Path], options: ReadOptions, named: Mapping[str, Path | None], stamps: Stamps
) -> Discovery:
    files = {table: file for table, file in named.items() if file is not None}
    for table, file in files.items():
        if not file.is_file():
            raise BadInput(f"{_FLAGS[table]} {file}: there is no such file.")
    if not paths and not files:
        raise BadInput("Name at least one file, folder or glob to ingest.")
    found = discover(paths, options, files, stamps.take)
    if found.of("preferences"):
        rows = store.frame("ingest_files").dropna(subset="source").itertuples()
        earlier = {name: row.source for row in rows for name in (row.file, row.content_hash)}
        found.files = [identified(file, earlier) for file in found.files]
    return found


def _require_all_readable(config: Config, skipped: list[Skip]) -> None:
    if config.ingest.strict and (failures := remarks.what_failed(skipped)):
        raise BadInput(f"Nothing was written, because of --strict. {failures[0].replace(', and left out whole', '')}")


def _changes(
    config: Config,
    store: Store,
    found: Discovery,
    metadata: Metadata,
    facts: Facts,
    report: IngestReport,
    stamps: Stamps,
) -> Changes:
    _require_all_readable(config, facts.unreadable)
    if not stamps.skipped:
        require_something(found, facts, report.counts.read, report.counts.missing)
    report.counts.already_ingested = len(stamps.skipped)
    changes = Changes(store, found, metadata, facts, {*report.benchmarks, *stamps.benchmarks}, stamps.of)
    report.notes, report.counts.unreadable = changes.remarks(), sum(skip.unreadable for skip in changes.skipped)
    return changes


def _preview(
    config: Config, store: Store, found: Discovery, metadata: Metadata, whole: Survey, stamps: Stamps
) -> IngestReport:
    require_few_bad(whole.by_table.values(), config.ingest.max_bad)
    report = IngestReport(None)
    for rows in whole.by_table.values():
        report.counts.read += rows.read
        report.counts.missing += rows.missing
        report.counts.quarantined += len(rows.bad)
        report.counts.duplicate += rows.read - rows.missing - len(rows.bad) - len(rows.good)
        report.benchmarks = sorted({*report.benchmarks, *rows.good["benchmark"].unique()})
        report.causes += describe(rows.bad)
    _changes(config, store, found, metadata, whole.facts, report, stamps)
    return report


def _read_in_spark(
    config: Config,
    store: Store,
    found: Discovery,
    options: ReadOptions,
    facts: Facts,
    say: Callable[[str], None],
    stack: ExitStack,
) -> list["Batch"]:
    from itemlake.lake.ingest.batch import Batch
    from itemlake.lake.spark import spark_session

    batches = []
    with ThreadPoolExecutor(1) as background:
        # Great Expectations takes as long to import as the JVM takes to start.
        background.submit(import_module, "itemlake.lake.ingest.quality")
        say("Starting Spark")
        spark = spark_session(config.spark, store)
        store.make_folder(staging.FOLDER)
        stack.callback(store.remove_folder, staging.FOLDER)
        # Executors do not share this process's working folder.
        options = replace(options, split_ids=[path.resolve() for path in options.split_ids])
        for name, kind in KINDS.items():
            if files := found.of(name):
                say(f"Reading {counted(len(files), 'file')} of {name}")
                batches.append(Batch(spark, store, kind, files, options, facts))
                stack.callback(batches[-1].release)
    return batches


def _gate(batch: "Batch", max_bad: float) -> list[dict[str, Any]]:
    from itemlake.lake.ingest import quality

    share = quality.judge_batch(batch.records, max_bad)
    if not share.passed:
        raise too_many_bad(batch.quarantined, batch.read, max_bad, batch.first_causes())
    rules = quality.judge_accepted(batch.accepted, batch.kind.table)
    if not rules.passed:
        failed = ", ".join(f"{one['expectation']} on {one['column']}" for one in rules.results if not one["success"])
        raise BadInput(f"The batch breaks the rules of `{batch.kind.table.name}`: {failed}. Nothing was written.")
    return share.results + rules.results


def _write(batch: "Batch", ingest_id: str, report: IngestReport) -> None:
    if batch.quarantined:
        batch.write_quarantine(ingest_id)
        report.causes += batch.first_causes()
    inserted, replaced = batch.merge(ingest_id) if batch.keys else (0, 0)
    report.counts.inserted += inserted
    report.counts.replaced += replaced
    report.counts.unchanged += batch.keys - inserted - replaced
