"""The ingest job: find the files, check everything, and only then write."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake import migrations
from itemlake.lake.engines import MOST_LOCAL_BYTES, MOST_LOCAL_RECORDS, may_write_locally, writes_locally
from itemlake.lake.ingest import staging
from itemlake.lake.ingest.batch import Batch
from itemlake.lake.ingest.changes import Changes, Metadata
from itemlake.lake.ingest.counts import Counts
from itemlake.lake.ingest.local.batch import LocalBatch
from itemlake.lake.ingest.rereading import without_misread
from itemlake.lake.ingest.stamps import Stamps
from itemlake.lake.snapshots import roll_back, transaction
from itemlake.lake.store import Store
from itemlake.lake.writing import writing
from itemlake.sources import remarks
from itemlake.sources.catalogue import scale_in
from itemlake.sources.checks.rows import KINDS
from itemlake.sources.discovery import Discovery, Skip, discover
from itemlake.sources.facts import Facts
from itemlake.sources.files import File
from itemlake.sources.options import ReadOptions
from itemlake.sources.survey import Survey, identified, require_few_bad, require_something, survey
from itemlake.wording import counted

if TYPE_CHECKING:
    from itemlake.lake.ingest.quality import Check

# A batch this small is judged before the JVM starts. Reading a larger one twice would cost more than it saves.
_PREFLIGHT_BYTES = 32 * 2**20
# The gate takes seconds to import. A batch this large is read meanwhile, and a smaller one is refused without the wait.
_SLOW_TO_READ_BYTES = 4 * 2**20
_GATE = "itemlake.lake.ingest.quality"
_FLAGS = {"models": "--models", "items": "--items", "model_aliases": "--aliases"}

Say = Callable[[str], None]


@dataclass
class IngestReport:
    """A dry run has no id, and does not tell inserted from replaced or unchanged."""

    ingest_id: str | None = None
    counts: Counts = field(default_factory=Counts)
    benchmarks: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Intake:
    """The files of one ingest, before their records are read."""

    config: Config
    store: Store
    options: ReadOptions
    found: Discovery
    metadata: Metadata
    stamps: Stamps


def ingest(
    config: Config,
    paths: Sequence[str | Path],
    options: ReadOptions,
    metadata_files: Mapping[str, Path | None] | None = None,
    say: Say = lambda stage: None,
    dry_run: bool = False,
    force: bool = False,
) -> IngestReport:
    with _opened(config, dry_run, say) as store:
        say("Checking the files")
        intake = _find_files(config, store, paths, options, metadata_files or {}, force)
        whole = _read_here(intake, dry_run)
        if dry_run:
            assert whole is not None
            return _preview(intake, whole)
        with _batches(intake, whole, say) as (batches, facts):
            checks = _pass_gate(batches, config.ingest.max_bad, say)
            report = _report_on(batches)
            changes = _plan_changes(intake, facts, report)
            say("Writing to Delta")
            _write(intake, batches, changes, checks, report)
        return report


@contextmanager
def _opened(config: Config, dry_run: bool, say: Say) -> Iterator[Store]:
    """A dry run only reads the lake. A real one first clears away what a killed ingest left."""
    if dry_run:
        store = Store.at(config.lake)
        migrations.require_known_format(store)
        yield store
        return
    with writing(config, ["ingest"], say) as store:
        roll_back(store)
        store.remove_folder(staging.FOLDER)
        yield store


def _find_files(
    config: Config,
    store: Store,
    paths: Sequence[str | Path],
    options: ReadOptions,
    metadata_files: Mapping[str, Path | None],
    force: bool,
) -> _Intake:
    named = {table: file for table, file in metadata_files.items() if file is not None}
    for table, file in named.items():
        if not file.is_file():
            raise BadInput(f"{_FLAGS[table]} {file}: there is no such file.")
    if not paths and not named:
        raise BadInput("Name at least one file, folder or glob to ingest.")

    metrics = store.dataset("metrics").to_table().to_pylist()
    options = replace(options, known_scales={(row["benchmark"], row["metric"]): scale_in(row) for row in metrics})
    stamps = Stamps(store, options, force)
    found = discover(paths, options, named, stamps.take, config.ingest.max_bad)
    if found.of("preferences") or options.number_trials:
        sources = _earlier_sources(store)
        found.files = [identified(file, options, sources) for file in found.files]
    found = without_misread(store, found)
    _require_all_readable(config, found.skipped)
    return _Intake(config, store, options, found, Metadata.read(found, options), stamps)


def _earlier_sources(store: Store) -> dict[str, str]:
    """The `source` of each file that the lake has given one, by its path and by its content's hash."""
    rows = store.frame("ingest_files").dropna(subset="source").itertuples()
    return {name: row.source for row in rows for name in (row.file, row.content_hash)}


def _require_all_readable(config: Config, skipped: list[Skip]) -> None:
    failures = remarks.what_failed(skipped)
    if config.ingest.strict and failures:
        raise BadInput(f"Nothing was written, because of --strict. {failures[0].replace(', and left out whole', '')}")


def _read_here(intake: _Intake, dry_run: bool) -> Survey | None:
    """The batch as this process reads it, refused if Spark would refuse it. None if it is too large to read here."""
    config = intake.config
    files = intake.found.of(*KINDS)
    size = sum(map(_size_of, files))
    takes_any_size = dry_run or config.ingest.engine == "local"
    if not takes_any_size and size > (MOST_LOCAL_BYTES if may_write_locally(config) else _PREFLIGHT_BYTES):
        return None
    with ThreadPoolExecutor(1) as background:
        if size > _SLOW_TO_READ_BYTES and not dry_run:
            background.submit(import_module, _GATE)
        most = None if takes_any_size else MOST_LOCAL_RECORDS
        whole = survey(files, intake.options, intake.store.frame("harness_runs"), most)
    if whole is not None:
        require_few_bad(whole.by_table.values(), config.ingest.max_bad)
    return whole


def _size_of(file: File) -> int:
    """A Delta table is a folder."""
    paths = file.path.rglob("*.parquet") if file.path.is_dir() else [file.path]
    return sum(path.stat().st_size for path in paths)


def _preview(intake: _Intake, whole: Survey) -> IngestReport:
    batches = _local_batches(whole)
    report = _report_on(batches)
    report.causes = [cause for batch in batches for cause in batch.first_causes()]
    _plan_changes(intake, whole.facts, report)
    return report


def _local_batches(whole: Survey) -> list[Batch]:
    return [LocalBatch(KINDS[name], rows) for name, rows in whole.by_table.items()]


def _report_on(batches: Sequence[Batch]) -> IngestReport:
    return IngestReport(
        counts=sum((batch.counts for batch in batches), Counts()),
        benchmarks=sorted({name for batch in batches for name in batch.benchmarks}),
    )


@contextmanager
def _batches(intake: _Intake, whole: Survey | None, say: Say) -> Iterator[tuple[list[Batch], Facts]]:
    """One for each table of records, in the engine that is to write them. Metadata alone has none, and needs none."""
    if whole is not None:
        batches = _local_batches(whole)
        if not batches or writes_locally(intake.config, intake.store, _report_on(batches).benchmarks):
            yield batches, whole.facts
            return
        # What can be refused is refused before the JVM starts.
        _preview(intake, whole)
    facts = Facts()
    with _read_in_spark(intake, facts, say) as batches:
        yield batches, facts


@contextmanager
def _read_in_spark(intake: _Intake, facts: Facts, say: Say) -> Iterator[list[Batch]]:
    from itemlake.lake.ingest.on_spark.batch import read_batch
    from itemlake.lake.spark import spark_session

    # Executors do not share this process's working folder.
    options = replace(intake.options, split_ids=[path.resolve() for path in intake.options.split_ids])
    batches: list[Batch] = []
    with staging.area(intake.store), ExitStack() as caches:
        with ThreadPoolExecutor(1) as background:
            # Great Expectations takes as long to import as the JVM takes to start.
            background.submit(import_module, _GATE)
            say("Starting Spark")
            spark = spark_session(intake.config.spark, intake.store)
            for name, kind in KINDS.items():
                files = intake.found.of(name)
                if files:
                    say(f"Reading {counted(len(files), 'file')} of {name}")
                    batch = read_batch(spark, intake.store, kind, files, options, facts)
                    caches.callback(batch.release)
                    batches.append(batch)
        yield batches


def _pass_gate(batches: Sequence[Batch], max_bad: float, say: Say) -> list["Check"]:
    batches = [batch for batch in batches if batch.counts.read]
    if not batches:
        return []
    say("Validating with Great Expectations")
    from itemlake.lake.ingest.quality import pass_gate

    return [check for batch in batches for check in pass_gate(batch, max_bad)]


def _plan_changes(intake: _Intake, facts: Facts, report: IngestReport) -> Changes:
    """The last point at which the ingest can be refused. Adds what there is to say of it to `report`."""
    stamps = intake.stamps
    _require_all_readable(intake.config, facts.unreadable)
    if not stamps.skipped:
        require_something(intake.found, facts, report.counts.read, report.counts.missing)
    changes = Changes(intake.store, intake.found, intake.metadata, facts, {*report.benchmarks, *stamps.benchmarks})
    report.notes = changes.remarks()
    report.counts.already_ingested = len(stamps.skipped)
    report.counts.unreadable = sum(skip.unreadable for skip in changes.skipped)
    return changes


def _write(
    intake: _Intake, batches: Sequence[Batch], changes: Changes, checks: Sequence["Check"], report: IngestReport
) -> None:
    store = intake.store
    if migrations.stated_format(store) is None:
        migrations.state_format(store, migrations.newest_format())
    with transaction(store) as pending:
        report.ingest_id = pending.ingest_id
        for batch in batches:
            _write_records(store, batch, pending.ingest_id, report)
        files = intake.stamps.records_of(intake.found, changes.skipped, renew=bool(report.counts.replaced))
        report.counts += changes.write(pending.ingest_id, files)
        pending.record = {
            **asdict(report.counts),
            "status": "ok",
            "sources": json.dumps([str(file.resolved()) for file in intake.found.files], ensure_ascii=False),
            "benchmarks": json.dumps(report.benchmarks, ensure_ascii=False),
            "validation": json.dumps({"success": True, "results": [check.as_json() for check in checks]}),
        }


def _write_records(store: Store, batch: Batch, ingest_id: str, report: IngestReport) -> None:
    if batch.counts.quarantined:
        batch.write_quarantine(store, ingest_id)
        report.causes += batch.first_causes()
    if batch.n_accepted:
        report.counts += batch.merge(store, ingest_id)
