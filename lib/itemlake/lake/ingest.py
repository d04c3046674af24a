"""The ingest job. Everything is checked before anything is written."""

import json
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.store import Store, overlay
from itemlake.sources.base import MetricScale, ReadOptions
from itemlake.sources.discovery import METADATA_TABLES, Discovery, discover
from itemlake.sources.metadata import read_metadata
from itemlake.sources.responses import COLUMNS, checked_batches
from itemlake.sources.screening import no_scores, screen, too_many_bad
from itemlake.tables import tables

if TYPE_CHECKING:
    from itemlake.lake.batch import Batch

# A batch this small is judged before the JVM starts. Reading a larger one twice would cost more than it saves.
_PREFLIGHT_RECORDS = 300_000
# Metadata that a file of responses may carry on its rows.
_CARRIED = {"models": ("family", "lineage", "released", "submitted", "parameters"), "items": ("subtask", "text", "key")}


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


@dataclass
class IngestReport:
    ingest_id: str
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
) -> IngestReport:
    store = Store.at(config.lake)
    store.require_writable()
    say("Checking the files")
    options = replace(options, known_scales=_known_scales(store))
    found = _discover(paths, options, metadata_files or {})
    metadata = {table: _read_metadata(found, table, options) for table in METADATA_TABLES}
    _preflight(found, options, config.ingest.max_bad)
    report = IngestReport(uuid.uuid4().hex, notes=_notes(found))
    validation: list[dict[str, Any]] = []
    with ExitStack() as stack:
        batch = None
        if found.responses:
            batch = _start_batch(config, list(found.responses), options, say)
            stack.callback(batch.release)
            say("Validating with Great Expectations")
            validation = _gate(batch, config.ingest.max_bad)
        metrics = batch.metrics if batch else []
        report.benchmarks = sorted({benchmark for benchmark, _ in metrics})
        benchmarks = report.benchmarks or {benchmark for benchmark, _ in options.known_scales}
        metadata["items"] = [_with_benchmark(frame, benchmarks) for frame in metadata["items"]]

        stack.enter_context(store.exclusive("ingest"))
        say("Writing to Delta")
        _declare_metrics(store, metrics, options)
        for table, frames in metadata.items():
            if frames:
                setattr(report.counts, table, store.upsert(table, overlay(frames, list(tables()[table].key))))
        if batch is not None:
            _write(batch, store, report)
        sources = [*found.responses, *(file for files in found.metadata.values() for file in files)]
        record = {
            "ingest_id": report.ingest_id,
            "time": datetime.now(UTC),
            "sources": json.dumps([str(file.resolve()) for file in sources], ensure_ascii=False),
            "status": "ok",
            "responses_version": store.version("responses"),
            "validation": json.dumps({"success": True, "results": validation}),
        }
        store.append("ingests", [record | asdict(report.counts)])
    return report


def _known_scales(store: Store) -> dict[tuple[str, str], MetricScale]:
    return {
        (row.benchmark, row.metric): MetricScale(row.minimum, row.maximum, row.higher_is_better)
        for row in store.frame("metrics").itertuples()
    }


def _discover(paths: Sequence[str | Path], options: ReadOptions, named: Mapping[str, Path | None]) -> Discovery:
    files = {table: file for table, file in named.items() if file is not None}
    for table, file in files.items():
        if not file.is_file():
            raise BadInput(f"--{table} {file}: there is no such file.")
    if not paths and not files:
        raise BadInput("Name at least one file, folder or glob to ingest.")
    return discover(paths, options, files)


def _read_metadata(found: Discovery, table: str, options: ReadOptions) -> list[pd.DataFrame]:
    """Later frames win, so a file of metadata overrides what the responses carry."""
    carriers = [file for file, columns in found.responses.items() if set(columns) & set(_CARRIED[table])]
    return [
        *(read_metadata(file, tables()[table], options, only=_CARRIED[table]) for file in carriers),
        *(read_metadata(file, tables()[table], options) for file in found.metadata[table]),
    ]


def _preflight(found: Discovery, options: ReadOptions, max_bad: float) -> None:
    batches, records = [], 0
    for file in found.responses:
        for batch in checked_batches(file, options):
            batches.append(batch)
            records += len(batch)
            if records > _PREFLIGHT_RECORDS:
                return
    if batches:
        good, _ = screen(pa.concat_tables(batches), max_bad)
        _refuse_rescaling(set(zip(good["benchmark"], good["metric"], strict=True)), options)


def _notes(found: Discovery) -> list[str]:
    used = {*COLUMNS, *(name for names in _CARRIED.values() for name in names)}
    unused = sorted({name for columns in found.responses.values() for name in columns} - used)
    notes = [f"Columns not kept: {', '.join(unused[:12])}"] if unused else []
    if found.skipped:
        names = ", ".join(file.name for file in found.skipped[:5]) + (", ..." if len(found.skipped) > 5 else "")
        notes.append(f"Files of other formats, not read ({len(found.skipped)}): {names}")
    return notes


def _start_batch(config: Config, files: list[Path], options: ReadOptions, say: Callable[[str], None]) -> "Batch":
    from itemlake.lake.batch import Batch
    from itemlake.lake.spark import spark_session

    with ThreadPoolExecutor(1) as background:
        # Great Expectations takes as long to import as the JVM takes to start.
        background.submit(import_module, "itemlake.lake.quality")
        say("Starting Spark")
        spark = spark_session(config.spark)
        say(f"Reading {len(files):,} file{'s' * (len(files) > 1)}")
        return Batch(spark, files, options)


def _gate(batch: "Batch", max_bad: float) -> list[dict[str, Any]]:
    from itemlake.lake import quality

    share = quality.judge_batch(batch.records, max_bad)
    if not share.passed:
        raise too_many_bad(batch.quarantined, batch.read, max_bad, batch.first_causes())
    if not batch.keys and not batch.quarantined:
        raise no_scores()
    rules = quality.judge_accepted(batch.accepted)
    if not rules.passed:
        failed = ", ".join(f"{one['expectation']} on {one['column']}" for one in rules.results if not one["success"])
        raise BadInput(f"The batch breaks the rules of `responses`: {failed}. Nothing was written.")
    return share.results + rules.results


def _with_benchmark(items: pd.DataFrame, benchmarks: Collection[str]) -> pd.DataFrame:
    if "benchmark" in items:
        return items
    if len(benchmarks) != 1:
        raise BadInput("The items do not say which benchmark they belong to. Add that column, or pass --benchmark.")
    return items.assign(benchmark=next(iter(benchmarks)))


def _refuse_rescaling(metrics: Collection[tuple[str, str]], options: ReadOptions) -> None:
    for key in sorted(metrics):
        known, scale = options.known_scales.get(key), options.scale_of(*key)
        if known is not None and known != scale:
            raise BadInput(
                f"The lake holds {key[1]!r} of {key[0]!r} on the scale {known}, not {scale}. "
                "Convert the scores, or ingest them under another benchmark or metric."
            )


def _declare_metrics(store: Store, metrics: list[tuple[str, str]], options: ReadOptions) -> None:
    # Read again under the lock, since another ingest may have finished meanwhile.
    known = _known_scales(store)
    for key in metrics:
        _refuse_rescaling([key], replace(options, scale=options.scale_of(*key), known_scales=known))
    led = {benchmark for benchmark, _ in known}
    rows = []
    for benchmark, metric in (key for key in metrics if key not in known):
        scale = asdict(options.scale_of(benchmark, metric))
        rows.append({"benchmark": benchmark, "metric": metric, "primary": benchmark not in led} | scale)
        led.add(benchmark)
    if rows:
        store.append("metrics", rows)


def _write(batch: "Batch", store: Store, report: IngestReport) -> None:
    counts = report.counts
    counts.read, counts.missing = batch.read, batch.missing
    counts.duplicate, counts.quarantined = batch.duplicate, batch.quarantined
    if batch.quarantined:
        batch.write_quarantine(store, report.ingest_id)
        report.causes = batch.first_causes()
    if batch.keys:
        counts.inserted, counts.replaced = batch.merge(store, report.ingest_id)
    counts.unchanged = batch.keys - counts.inserted - counts.replaced
