"""The ingest command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from itemlake.cli import terminal
from itemlake.cli.options import (
    ByGroup,
    Columns,
    ConfigFile,
    Encoding,
    Json,
    Lake,
    LowerIsBetter,
    NumberTrials,
    Scales,
    SplitIds,
)
from itemlake.cli.parsing import share, with_columns_and_scales
from itemlake.errors import BadInput

if TYPE_CHECKING:
    from itemlake.config import Config
    from itemlake.lake.ingest.job import IngestReport


def ingest(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH...", help="Files, folders or globs.")] = None,
    benchmark: Annotated[str | None, typer.Option(metavar="B", help="File every record under this benchmark.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="File every record under this model.")] = None,
    models: Annotated[Path | None, typer.Option(metavar="FILE", help="Model metadata: family, lineage...")] = None,
    items: Annotated[Path | None, typer.Option(metavar="FILE", help="Item metadata: subtask, text, key...")] = None,
    aliases: Annotated[Path | None, typer.Option(metavar="FILE", help="Names to merge: alias, model.")] = None,
    scale: Scales = None,
    lower_is_better: LowerIsBetter = False,
    format: Annotated[
        str | None, typer.Option(metavar="F", help="Such as csv or lm-eval. Default: by content.")
    ] = None,
    column: Columns = None,
    number_trials: NumberTrials = False,
    models_in: Annotated[str | None, typer.Option(metavar="rows|columns", help="Which way a matrix lies.")] = None,
    by_group: ByGroup = False,
    split_ids: SplitIds = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="M", help="Arena-Hard's baseline, if not in the file.")
    ] = None,
    encoding: Encoding = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    max_bad: Annotated[str | None, typer.Option(metavar="SHARE", help="Bad records to tolerate. Default: 5%.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Write nothing if any file cannot be read.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be read, and write nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Read files that were ingested before, too.")] = False,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Take back this ingest, and read nothing.")] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="auto|spark|local", help="local needs no Java. Default: by size.")
    ] = None,
    as_json: Json = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Validate harness logs and tables of results, and add them to the lake."""
    from itemlake.config import load_config
    from itemlake.lake.ingest.job import ingest as ingest_files
    from itemlake.sources.options import ReadOptions

    overrides = {
        "ingest.max_bad": max_bad and share(max_bad, "--max-bad"),
        "ingest.strict": strict or None,
        "ingest.engine": engine,
    }
    settings = load_config(config, lake, {key: value for key, value in overrides.items() if value is not None})
    if undo is not None:
        if paths or models or items or aliases or dry_run:
            raise BadInput("--undo reads no files and has no dry run. Run it on its own.")
        _undo(settings, undo, as_json)
        return
    options = ReadOptions(
        benchmark=benchmark,
        model=model,
        format=format,
        encoding=encoding,
        day_first=day_first,
        models_in=models_in,
        by_group=by_group,
        baseline=baseline,
        split_ids=split_ids or (),
        number_trials=number_trials,
    )
    options = with_columns_and_scales(options, column, scale, lower_is_better)
    named = {"models": models, "items": items, "model_aliases": aliases}
    with terminal.progress() as say:
        report = ingest_files(settings, paths or [], options, named, say, dry_run, force)
    show_ingest(report, as_json)


def _undo(settings: "Config", ingest_id: str, as_json: bool) -> None:
    from itemlake.lake.ingest.undo import undo

    with terminal.progress() as say:
        report = undo(settings, ingest_id, say)
    counts = asdict(report)
    for note in counts.pop("notes"):
        terminal.note(note)
    summary = f"Took back {report.undoes[:8]}: {report.removed:,} records removed, {report.restored:,} restored."
    if report.withdrawn_fits:
        summary += f" {report.withdrawn_fits:,} fits are withdrawn until the next run."
    print(json.dumps(counts) if as_json else summary)


def show_ingest(report: "IngestReport", as_json: bool, missing: str = "missing") -> None:
    """`missing` is what to call the records that have no outcome."""
    from itemlake.wording import counted, listed

    counts = asdict(report.counts)
    for note in report.notes:
        terminal.note(note)
    if report.causes:
        terminal.note("\n  ".join(["For the quarantine table, among others:", *report.causes]))
    if report.ingest_id is None:
        for name in ("inserted", "replaced", "unchanged", "models", "items"):
            del counts[name]
        counts["accepted"] = counts["read"] - counts["duplicate"] - counts["missing"] - counts["quarantined"]
    if as_json:
        print(json.dumps({"ingest_id": report.ingest_id, **counts}))
        return
    apart = ("read", "models", "items", "unreadable", "already_ingested")
    outcomes = {missing if name == "missing" else name: count for name, count in counts.items() if name not in apart}
    totals = report.counts
    if totals.already_ingested:
        known = counted(totals.already_ingested, "file")
        print(f"Skipped {known} that the lake already has. --force reads them again.")
    if totals.read:
        said = ", ".join(f"{count:,} {name}" for name, count in outcomes.items() if count or name == "inserted")
        names = listed(report.benchmarks, 8) or "no benchmark"
        terminal.tell(f"Read {counted(totals.read, 'record')} for {names}: {said}.")
    if totals.unreadable:
        print(f"{counted(totals.unreadable, 'file')} could not be read.")
    if report.ingest_id is None:
        print("This was a dry run: nothing was written.")
        return
    if totals.models or totals.items or not (totals.read or totals.already_ingested):
        print(f"Metadata added or changed for {counted(totals.models, 'model')} and {counted(totals.items, 'item')}.")
    if totals.read or not totals.already_ingested:
        terminal.note(f"To take it back: itemlake ingest --undo {report.ingest_id[:8]}")
