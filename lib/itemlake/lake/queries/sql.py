"""DuckDB over the Delta tables, with no JVM."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import count
from typing import Any

import duckdb
import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.lake.results import FIT_COLUMNS, FitRecord, out_of_date_notice
from itemlake.lake.snapshots import INGESTED_TABLES, Moment, pin
from itemlake.lake.store import Store, conform
from itemlake.sources.model_names import merged_models
from itemlake.tables import tables, views

Parameters = Sequence[Any] | Mapping[str, Any]
_READING = {duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI}
_CATALOGUE = {"show", "information_schema", "duckdb_tables", "duckdb_views", "duckdb_columns", "sqlite_master"}
_WITH_MODELS = {"responses", "unscored", "harness_runs", "preferences", "models"}


def connect() -> duckdb.DuckDBPyConnection:
    """A connection that sees only what is registered with it: no files, and no extension downloads."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_access": False,
            "python_enable_replacements": False,
        }
    )
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def query(
    store: Store,
    statement: str,
    parameters: Parameters = (),
    moment: Moment | None = None,
    warn: Callable[[str], None] | None = None,
) -> pa.Table:
    """`warn` is told if the statement reads a table that holds results that are out of date."""
    store.require_existing()
    with connect() as connection, _explained():
        parsed = connection.extract_statements(statement)
        if len(parsed) != 1 or parsed[0].type not in _READING:
            raise BadInput("A query is one SELECT statement. It cannot change the lake.")
        if parsed[0].type == duckdb.StatementType.MULTI:
            # A PIVOT that must first find its values. Only one that reads can stand as a subquery.
            statement = f"FROM ({statement.rstrip().removesuffix(';')}\n)"
        words = _words(statement)
        _define(connection, store, words, moment or Moment())
        result = connection.sql(statement, params=parameters or None).to_arrow_table()
        if warn is not None and (stale := _out_of_date(connection, words)):
            warn(out_of_date_notice(stale))
        return result.rename_columns(_distinct(result.column_names))


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gets a number, as in DuckDB's own subqueries, since JSON and Parquet need one name a column."""
    found: list[str] = []
    for name in names:
        numbered = (f"{name}_{number}" for number in count(1))
        found.append(next(new for new in numbered if new not in (*names, *found)) if name in found else name)
    return found


def _out_of_date(connection: duckdb.DuckDBPyConnection, words: set[str]) -> list[FitRecord]:
    """Of the analyses whose tables the statement reads."""
    analyses = {table.analysis for name, table in tables().items() if name in words and table.analysis}
    if not analyses:
        return []
    rows = connection.sql(f"SELECT {', '.join(FIT_COLUMNS)} FROM current_fits WHERE out_of_date").to_arrow_table()
    return [FitRecord(**row) for row in rows.to_pylist() if row["analysis"] in analyses]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if missing := re.match(r"Catalog Error: Table with name (.+?) does not exist", str(error)):
            near = get_close_matches(missing[1].strip('"').lower(), [*tables(), *views()], cutoff=0.5)
            hint = f"Did you mean {' or '.join(near)}?" if near else "`itemlake tables` lists them."
            raise BadInput(f"There is no table called {missing[1]}. {hint}") from None
        if re.search(r"Failed to open local file|Path does not exist", str(error)):
            raise BadInput("That version's files are gone: `itemlake maintain` keeps only recent ones.") from None
        raise BadInput(str(error)) from None


def _words(statement: str) -> set[str]:
    """With those of the views that it names. A table that is not among them is never opened."""
    words = set(re.findall(r"\w+", statement.lower()))
    words |= {word.removesuffix("_history") for word in words}
    return words.union(*(_words(views()[name]) for name in words & views().keys()))


def views_in_order() -> list[str]:
    """Each comes after those that it names, since it has all of their words."""
    return sorted(views(), key=lambda name: len(_words(name)))


def _define(connection: duckdb.DuckDBPyConnection, store: Store, words: set[str], moment: Moment) -> None:
    listing = bool(words & _CATALOGUE)
    wanted = [name for name in tables() if name in words or listing]
    pinned = [name for name in INGESTED_TABLES if name in words or (name == "model_aliases" and words & _WITH_MODELS)]
    ingested = {**(pin(store, pinned) if moment.ingested is None else moment.ingested), **moment.versions}
    aliases = store.aliases(ingested)

    def rows_of(name: str) -> Any:
        if name in INGESTED_TABLES:
            return store.dataset_at(name, ingested)
        if name != "fits" and name not in words:
            return tables()[name].arrow_schema.empty_table()
        rows = store.dataset(name, moment.versions.get(name))
        if moment.time and name in ("fits", "ingests"):
            return rows.to_table(filter=pa.dataset.field("time") <= moment.time)
        return rows

    # `fits` opens first. It is committed last, so every fit that it lists is whole in the tables opened after it.
    connection.register("fits", rows_of("fits"))
    connection.execute(f"CREATE TEMP VIEW current_fits AS {views()['current_fits']}")
    for name in (name for name in wanted if name != "fits"):
        if name in _WITH_MODELS and name in ingested and aliases:
            _define_under_aliases(connection, name, rows_of(name), aliases)
        elif tables()[name].analysis is None:
            connection.register(name, rows_of(name))
        else:
            rows = connection.from_arrow(rows_of(name))
            for view, fits in ((name, "current_fits"), (f"{name}_history", "fits WHERE status = 'ok'")):
                rows.filter(f"fit_id IN (SELECT fit_id FROM {fits})").create_view(view)
    for name in views_in_order():
        if name != "current_fits" and (name in words or listing):
            connection.execute(f"CREATE TEMP VIEW {name} AS {views()[name]}")


def _define_under_aliases(
    connection: duckdb.DuckDBPyConnection, name: str, rows: pa.dataset.Dataset, aliases: dict[str, str]
) -> None:
    if name == "models":
        connection.register(name, conform(name, merged_models(rows.to_table().to_pandas(), aliases), keep_further=True))
        return
    connection.register(f"{name}_as_written", rows)
    connection.register("resolved_aliases", pa.table({"alias": list(aliases), "meant": list(aliases.values())}))
    renames = ", ".join(
        f"coalesce((SELECT meant FROM resolved_aliases WHERE alias = {column}), {column}) AS {column}"
        for column in ("model", "model_a", "model_b")
        if column in rows.schema.names
    )
    connection.execute(f"CREATE TEMP VIEW {name} AS SELECT * REPLACE ({renames}) FROM {name}_as_written")
