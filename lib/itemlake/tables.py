"""The tables declared in `schemas/`. Run as a module, it prints their reference page."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml

# A folder for each analysis holds its result tables. `lake` holds the other tables, and `views` the views.
SCHEMAS = Path(__file__).parent / "schemas"
_VIEWS = SCHEMAS / "views"

# These answer most questions.
_MAIN_VIEWS = ("leaderboard", "benchmark_health", "model_profile", "item_flags", "items_to_review")

_ARROW_TYPES = {
    "text": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", tz="UTC"),
}

_FIT_COLUMNS = {
    "fit_id": {"type": "text", "about": "The row of `fits` that produced this row."},
    "benchmark": {"type": "text", "about": "The benchmark or suite."},
    "metric": {"type": "text", "about": "The metric that was analysed."},
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    about: str
    required: bool = False
    default: Any = None
    minimum: float | None = None
    choices: tuple[str, ...] = ()
    reserved: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()

    @property
    def arrow_type(self) -> pa.DataType:
        return _ARROW_TYPES[self.type]


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    columns: dict[str, Column]
    key: tuple[str, ...] = ()
    partition_by: tuple[str, ...] = ()
    analysis: str | None = None
    # A result table that declares `benchmark` has rows about several, and fills that column itself.
    names_benchmarks: bool = False

    @property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.arrow_type) for column in self.columns.values()])


@cache
def tables() -> dict[str, Table]:
    paths = sorted(SCHEMAS.glob("*/*.yaml"), key=lambda path: path.name)
    return {path.stem: _declared(path) for path in paths}


@cache
def views() -> dict[str, str]:
    """Each without its comments, which describe it, give its key, and describe its own columns. The main ones lead."""
    names = dict.fromkeys([*_MAIN_VIEWS, *sorted(path.stem for path in _VIEWS.glob("*.sql"))])
    return {name: re.sub(r"--.*\n", "", (_VIEWS / f"{name}.sql").read_text()) for name in names}


def key_of(name: str) -> tuple[str, ...]:
    """The columns that name one row of a table, of a view, or of a result's history. Empty where none do."""
    if name in views():
        (key,) = re.findall(r"^-- Key: (.*)", (_VIEWS / f"{name}.sql").read_text(), re.MULTILINE)
        return tuple(key.split(", "))
    return tables()[name].key if name in tables() else ("fit_id", *tables()[name.removesuffix("_history")].key)


def view_about(name: str) -> str:
    return (_VIEWS / f"{name}.sql").read_text().splitlines()[0].removeprefix("-- ")


def view_columns(name: str) -> dict[str, str]:
    return dict(re.findall(r"^-- ([a-z_]+): (.*)", (_VIEWS / f"{name}.sql").read_text(), re.MULTILINE))


def _declared(path: Path) -> Table:
    declaration = yaml.load(path.read_bytes(), yaml.CSafeLoader)
    columns = declaration.pop("columns")
    analysis = None if path.parent.name == "lake" else path.parent.name
    names_benchmarks = analysis is not None and "benchmark" in columns
    if analysis is not None:
        columns = _FIT_COLUMNS | columns
        declaration["key"] = ["benchmark", "metric", *declaration.get("key", [])]
    return Table(
        path.stem,
        columns={name: Column(name, **_with_tuples(fields)) for name, fields in columns.items()},
        analysis=analysis,
        names_benchmarks=names_benchmarks,
        **_with_tuples(declaration),
    )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


def reference_page() -> str:
    lines = [
        "# Tables",
        "",
        "Generated from `schemas/` by `make reference`. Each table is a Delta table in the lake's folder.",
        "",
        "Every result table also has `fit_id`, `benchmark` and `metric`. In `itemlake query`, a result table's name",
        "gives the newest good fit of each partition, and `NAME_history` gives every good fit. `current_fits` lists",
        "the former. `low` and `high` bound a 95% interval.",
        *("", "## Views", "", "| view | holds | key | columns of its own |", "|---|---|---|---|"),
    ]
    for name in views():
        own = " ".join(f"`{column}`: {about}" for column, about in view_columns(name).items())
        lines.append(f"| `{name}` | {view_about(name)} | {', '.join(key_of(name))} | {own} |")
    for table in sorted(tables().values(), key=lambda table: (table.analysis or "", table.name)):
        key = f" Key: {', '.join(table.key)}." if table.key else ""
        origin = f" Written by the `{table.analysis}` analysis." if table.analysis else ""
        lines += ["", f"## {table.name}", "", table.about + key + origin, "", "| column | type | meaning |"]
        lines.append("|---|---|---|")
        for column in table.columns.values():
            is_its_own = table.names_benchmarks and column.name == "benchmark"
            if table.analysis and column.name in _FIT_COLUMNS and not is_its_own:
                continue
            default = "" if column.default is None else f" Default: `{column.default}`."
            synonyms = f" Also read from: {', '.join(column.synonyms)}." if column.synonyms else ""
            lines.append(f"| `{column.name}` | {column.type} | {column.about}{default}{synonyms} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference_page())
