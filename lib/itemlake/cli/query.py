"""Commands that read tables."""

import shutil
import sys
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from itemlake.cli import terminal
from itemlake.cli.options import ConfigFile, JsonRows, Lake
from itemlake.cli.parsing import pair
from itemlake.errors import BadInput

_ROWS_SHOWN = 1000


class OutputFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    parquet = "parquet"


def query(
    sql: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT, in DuckDB's dialect. See `itemlake tables`.")],
    format: Annotated[OutputFormat | None, typer.Option(help="Default: by --output's suffix, else table.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="WHEN", help="The lake as it was: a time in UTC, or an ingest's or fit's id.")
    ] = None,
    version: Annotated[list[str] | None, typer.Option(metavar="TABLE=N", help="A Delta version. Repeatable.")] = None,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """Run SQL over the lake's tables."""
    from itemlake.config import load_config
    from itemlake.lake.queries import export
    from itemlake.lake.queries.sql import query as run_query
    from itemlake.lake.snapshots import Moment
    from itemlake.lake.store import Store

    chosen = format or (output.suffix.lower().removeprefix(".") if output else "table")
    if output is not None and chosen not in export.WRITERS:
        raise BadInput(f"--output needs --format csv, json or parquet, or a file name that ends so, not {output.name}.")
    if output is None and chosen == "parquet" and sys.stdout.isatty():
        raise BadInput("Parquet is not text. Name a file with --output.")
    versions = dict(pair(text, "--version", "TABLE=N") for text in version or [])
    if not all(number.isdecimal() for number in versions.values()):
        raise BadInput("--version takes a whole number, as in responses=3.")
    store = Store.at(load_config(config, lake).lake)
    store.require_existing()
    moment = Moment.of(store, as_of, {name: int(number) for name, number in versions.items()})
    result = run_query(store, sql, (), moment, terminal.note)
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


def tables(
    name: Annotated[str | None, typer.Argument(metavar="[TABLE]", help="List this one's columns.")] = None,
    as_json: JsonRows = False,
    lake: Lake = None,
    config: ConfigFile = None,
) -> None:
    """List the views and tables, the most useful first, or one's key and columns."""
    from itemlake.config import load_config
    from itemlake.lake.queries.api import Lake as Reader

    reader = Reader(load_config(config, lake).lake)
    listed = reader.tables() if name is None else reader.columns(name.lower())
    if name is not None and not as_json:
        key = listed["column"][listed.pop("key")]
        print(f"It has one row for each {', '.join(key)}.\n" if len(key) else "It has no key.\n")
    terminal.print_frame(listed, as_json, shutil.get_terminal_size((160, 0)).columns)
