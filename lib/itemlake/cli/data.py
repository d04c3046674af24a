"""Commands that put data in and take it out."""

import json
import math
import sys
from contextlib import nullcontext
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from itemlake.cli import terminal
from itemlake.cli.options import ConfigFile, Json, Lake
from itemlake.errors import BadInput

if TYPE_CHECKING:
    from itemlake.lake.ingest import IngestReport
    from itemlake.sources.base import MetricScale

_ROWS_SHOWN = 1000


def ingest(
    paths: Annotated[list[str] | None, typer.Argument(metavar="PATH...", help="Files, folders or globs.")] = None,
    benchmark: Annotated[str | None, typer.Option(metavar="B", help="File every record under this benchmark.")] = None,
    model: Annotated[str | None, typer.Option(metavar="M", help="File every record under this model.")] = None,
    models: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Model metadata: family, lineage, released...")
    ] = None,
    items: Annotated[Path | None, typer.Option(metavar="FILE", help="Item metadata: subtask, text, key...")] = None,
    scale: Annotated[str | None, typer.Option(metavar="MIN:MAX", help="The scores' scale. Default: 0:1.")] = None,
    lower_is_better: Annotated[bool, typer.Option("--lower-is-better", help="For error rates and the like.")] = False,
    format: Annotated[str | None, typer.Option(metavar="F", help="csv, jsonl or parquet. Default: by suffix.")] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="OURS=THEIRS", help="Name a column. Repeatable.")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="For text that is not Unicode: cp1252...")
    ] = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    max_bad: Annotated[str | None, typer.Option(metavar="SHARE", help="Bad records to tolerate. Default: 5%.")] = None,
    as_json: Json = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Validate responses and add them to the lake."""
    from itemlake.config import load_config
    from itemlake.lake.ingest import ingest as ingest_files
    from itemlake.sources.base import ReadOptions

    settings = load_config(config, lake, {} if max_bad is None else {"ingest.max_bad": _share(max_bad)})
    columns = dict(pair(one, "--column", "OURS=THEIRS") for one in column or [])
    options = ReadOptions(benchmark, model, format, encoding, day_first, columns, _scale(scale, lower_is_better))
    with terminal.progress() as say:
        report = ingest_files(settings, paths or [], options, {"models": models, "items": items}, say)
    show_ingest(report, as_json)


def pair(text: str, flag: str, form: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise BadInput(f"{flag} {text}: write it as {form}.")
    return name, value


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not 0 <= share <= 1:
        raise BadInput(f"--max-bad {text}: write a share such as 0.1, or a percentage such as 10%.")
    return share


def _scale(text: str | None, lower_is_better: bool) -> "MetricScale | None":
    from itemlake.sources.base import MetricScale

    if text is None and not lower_is_better:
        return None
    try:
        low, high = map(float, (text or "0:1").split(":"))
    except ValueError:
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise BadInput(f"--scale {text}: write it as MIN:MAX with the lower number first, such as 0:100.")
    return MetricScale(low, high, not lower_is_better)


def show_ingest(report: "IngestReport", as_json: bool) -> None:
    counts = asdict(report.counts)
    for note in report.notes:
        terminal.note(note)
    if report.causes:
        terminal.note("\n  ".join(["Set aside in the quarantine table, among them:", *report.causes]))
    if as_json:
        print(json.dumps({"ingest_id": report.ingest_id, **counts}))
        return
    read, models, items = (counts.pop(name) for name in ("read", "models", "items"))
    if read:
        outcomes = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "inserted")
        names = ", ".join(report.benchmarks[:8]) + (", ..." if len(report.benchmarks) > 8 else "")
        print(terminal.printable(f"Read {read:,} records for {names or 'no benchmark'}: {outcomes}."))
    if models or items or not read:
        print(f"Metadata added or changed for {models:,} models and {items:,} items.")


class OutputFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    parquet = "parquet"


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT, in DuckDB's dialect. Try SHOW TABLES.")],
    format: Annotated[OutputFormat | None, typer.Option(help="Default: by --output's suffix, else table.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Run SQL over the lake's tables."""
    from itemlake.config import load_config
    from itemlake.lake import export
    from itemlake.lake.sql import query as run_query
    from itemlake.lake.store import Store

    chosen = format or (output.suffix.lower().removeprefix(".") if output else "table")
    if output is not None and chosen not in export.WRITERS:
        raise BadInput(f"--output needs --format csv, json or parquet, or a file name that ends so, not {output.name}.")
    if output is None and chosen == "parquet" and sys.stdout.isatty():
        raise BadInput("Parquet is not text. Name a file with --output.")
    result = run_query(Store.at(load_config(config, lake).lake), sql)
    if chosen == "table":
        shown = result.slice(0, _ROWS_SHOWN)
        terminal.print_table(result.column_names, zip(*(column.to_pylist() for column in shown.columns), strict=True))
        if len(result) > _ROWS_SHOWN:
            terminal.note(f"The first {_ROWS_SHOWN:,} of {len(result):,} rows. --format csv gives them all.")
        return
    try:
        destination = output.open("wb") if output else nullcontext(sys.stdout.buffer)
    except OSError as error:
        raise BadInput(f"Cannot write {output}: {error.strerror}.") from None
    with destination as file:
        export.WRITERS[chosen](result, file)
