"""DuckDB over the Delta tables, with no JVM."""

import re

import duckdb
import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.lake.store import Store, conform
from itemlake.sources.model_names import merged_models
from itemlake.tables import SCHEMAS, tables

_READING = {duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN}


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


def query(store: Store, statement: str) -> pa.Table:
    store.require_existing()
    with connect() as connection:
        try:
            parsed = connection.extract_statements(statement)
            if len(parsed) != 1 or parsed[0].type not in _READING:
                raise BadInput("A query is one SELECT statement. It cannot change the lake.")
            _define_views(connection, store, statement)
            return connection.sql(statement).to_arrow_table()
        except duckdb.Error as error:
            raise BadInput(str(error)) from None


def _define_views(connection: duckdb.DuckDBPyConnection, store: Store, statement: str) -> None:
    views = {path.stem: path.read_text() for path in sorted(SCHEMAS.glob("*.sql"))}
    words = {word.removesuffix("_history") for word in re.findall(r"\w+", statement.lower())}
    # `fits` opens first. It is committed last, so every fit that it lists is whole in the tables opened after it.
    connection.register("fits", store.dataset("fits"))
    for name, definition in views.items():
        connection.execute(f"CREATE TEMP VIEW {name} AS {definition}")
    for name, table in tables().items():
        if name == "fits":
            continue
        # A table that the statement does not name is never opened, but can still be listed and suggested.
        rows = store.dataset(name) if name in words else table.arrow_schema.empty_table()
        if name in ("responses", "preferences", "models") and name in words and (aliases := store.aliases()):
            _define_under_aliases(connection, name, rows, aliases)
            continue
        if table.analysis is None:
            connection.register(name, rows)
            continue
        for view, fits in ((name, "current_fits"), (f"{name}_history", "fits WHERE status = 'ok'")):
            connection.from_arrow(rows).filter(f"fit_id IN (SELECT fit_id FROM {fits})").create_view(view)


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
