"""`itemlake.Lake`: the lake's tables and views from Python."""

import warnings
from collections.abc import Mapping
from datetime import datetime
from difflib import get_close_matches
from functools import partial
from os import PathLike

import pandas as pd

from itemlake.config import load_config
from itemlake.errors import BadInput
from itemlake.lake.queries.sql import Parameters, query
from itemlake.lake.snapshots import Moment
from itemlake.lake.store import Store
from itemlake.tables import key_of, tables, view_about, view_columns, views


class Lake:
    """Read-only. `as_of` is a time in UTC, an ingest's id or a fit's id; `versions` fixes tables' Delta versions."""

    def __init__(
        self,
        path: str | PathLike[str] | None = None,
        *,
        as_of: str | datetime | None = None,
        versions: Mapping[str, int] | None = None,
    ) -> None:
        self._store = Store.at(load_config(lake=None if path is None else str(path)).lake)
        self._store.require_existing()
        self._moment = Moment.of(self._store, as_of, versions)

    def __repr__(self) -> str:
        return f"Lake({self._store.location!r})"

    def query(self, sql: str, parameters: Parameters = ()) -> pd.DataFrame:
        """One SELECT in DuckDB's dialect. `parameters` fill its `?` or `$name` marks."""
        return query(self._store, sql, parameters, self._moment, partial(warnings.warn, stacklevel=3)).to_pandas()

    def table(self, name: str, benchmark: str | None = None) -> pd.DataFrame:
        _require_known(name)
        if benchmark is None:
            return self.query(f"FROM {name}")
        return self.query(f"FROM {name} WHERE benchmark = ?", [benchmark])

    def tables(self) -> pd.DataFrame:
        """Every view and table, with what it holds. The first few answer most questions."""
        rows = [(name, "view", view_about(name)) for name in views()]
        declared = sorted(tables().values(), key=lambda table: table.analysis or "")
        rows += [(table.name, table.analysis or "lake", table.about) for table in declared]
        return pd.DataFrame(rows, columns=["name", "kind", "about"])

    def columns(self, name: str) -> pd.DataFrame:
        """A view's column is described as in the table that it comes from. Those in the `key` name one row."""
        _require_known(name)
        found = self.query(f"DESCRIBE {name}")
        text = views().get(name, name.removesuffix("_history") if name not in tables() else name)
        sources = sorted((table for table in tables() if table in text.split()), key=text.split().index, reverse=True)
        about = {column.name: column.about for table in sources for column in tables()[table].columns.values()}
        about |= view_columns(name) if name in views() else {}
        names = found["column_name"]
        return pd.DataFrame(
            {"column": names, "type": found["column_type"], "about": names.map(about), "key": names.isin(key_of(name))}
        )


def _require_known(name: str) -> None:
    known = [*views(), *tables(), *(f"{table.name}_history" for table in tables().values() if table.analysis)]
    if name not in known:
        near = get_close_matches(name, [*views(), *tables()], cutoff=0.5)
        hint = f" Did you mean {' or '.join(near)}?" if near else ""
        raise BadInput(f"There is no table called {name}.{hint}")
