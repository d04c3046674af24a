"""The public surface, as one fact a line. A later release may add lines, and may not lose any.

Run as a module, it prints the surface of the installed itemlake. It uses only what every release has.
"""

import dataclasses
import enum
import inspect
import json
from collections.abc import Mapping

import duckdb
import pandas as pd
import typer

import itemlake
import itemlake.runner.pyfunc
import itemlake.sources
from itemlake import errors
from itemlake.cli import app
from itemlake.config import load_config
from itemlake.lake.queries.sql import views_in_order
from itemlake.tables import tables, views
from tests.promises.calls import CALLS

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def surface():
    facts = [*_python(), *_results(), *_commands(), *_exit_statuses(), *_settings(), *_tables(), *_views()]
    return sorted(set(facts))


def _python():
    for module in (itemlake, itemlake.sources):
        for name in module.__all__:
            yield from _definition(f"{module.__name__}.{name}", getattr(module, name))
    for name in ("Scorer", "_load_pyfunc"):
        yield from _definition(f"itemlake.runner.pyfunc.{name}", getattr(itemlake.runner.pyfunc, name))


def _definition(name, value):
    yield f"name {name}"
    if inspect.isclass(value) and issubclass(value, Exception):
        for base in value.__mro__[1:-2]:
            yield f"base {name}: {base.__name__}"
        return
    yield from _parameters(name, value)
    if inspect.isclass(value):
        yield from _members(name, value)


def _members(name, kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for member in _public([*fields, *dir(kind)]):
        yield f"attribute {name}.{member}"
        value = getattr(kind, member, None)
        if member not in fields and (inspect.isfunction(value) or inspect.ismethod(value)):
            yield from _parameters(f"{name}.{member}", value)


def _public(names):
    return [name for name in names if not name.startswith("_")]


def _parameters(name, function):
    parameters = [value for key, value in inspect.signature(function).parameters.items() if key != "self"]
    for place, parameter in enumerate(parameters):
        where = f"place {place}" if parameter.kind in _BY_POSITION else parameter.kind.description
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"parameter {name}(*): {where}"
        elif parameter.default is parameter.empty:
            yield f"parameter {name}({parameter.name}): {where}, required"
        else:
            default = "a function" if callable(parameter.default) else repr(parameter.default)
            yield f"parameter {name}({parameter.name}): {where}, default {default}"


def _results():
    for name, call in CALLS.items():
        result = call()
        yield f"returns {name}(): {type(result).__name__}"
        yield from _contents(f"{name}()", result)
        if type(result).__module__.startswith("itemlake."):
            yield from _members(f"{name}()", type(result))
            for member in _public(dir(result)):
                yield from _contents(f"{name}().{member}", getattr(result, member))


def _contents(name, value):
    """A frame's columns, and the keys of a row or of diagnostics."""
    if isinstance(value, pd.DataFrame | pd.Series | Mapping):
        for key in value.keys():  # noqa: SIM118 (a Series iterates over its values)
            yield f"key {name}[{key}]"


def _commands():
    root = typer.main.get_command(app)
    commands = {"itemlake": root} | {f"itemlake {name}": command for name, command in root.commands.items()}
    for name, command in commands.items():
        yield f"command {name}"
        arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
        for parameter in command.params:
            spellings = [*parameter.opts, *parameter.secondary_opts]
            if parameter in arguments:
                spellings = [f"<argument {arguments.index(parameter)}>"]
            for spelling in spellings:
                yield from _flag(f"{name} {spelling}", parameter)


def _flag(name, parameter):
    need = "required" if parameter.required else f"default {parameter.default}"
    yield f"flag {name}: {need}"
    if getattr(parameter, "is_flag", False):
        yield f"flag {name}: takes no value"
    if parameter.multiple or parameter.nargs == -1:
        yield f"flag {name}: repeats"
    annotation = parameter.type_descriptor.annotation
    if isinstance(annotation, enum.EnumType):
        for choice in annotation:
            yield f"flag {name}: accepts {choice.value}"


def _exit_statuses():
    for name, error in inspect.getmembers(errors, inspect.isclass):
        yield f"exit {name}: {error.exit_status}"


def _settings():
    from itemlake.analyses import ANALYSES

    yield from _defaults("", load_config().model_dump())
    for name, analysis in ANALYSES.items():
        for key, schema in analysis.settings.model_json_schema()["properties"].items():
            for choice in schema.get("items", schema).get("enum", ()):
                yield f"setting analyses.{name}.{key}: accepts {choice}"


def _defaults(prefix, values):
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _defaults(f"{prefix}{key}.", value)
        else:
            yield f"setting {prefix}{key}: default {json.dumps(value)}"


def _tables():
    for name, table in tables().items():
        yield f"table {name}: from {table.analysis or 'the lake'}"
        for column in table.columns.values():
            yield f"column {name}.{column.name}: {column.type}"
            for synonym in column.synonyms:
                yield f"column {name}.{column.name}: read from {synonym}"


def _views():
    with duckdb.connect() as connection:
        for name, table in tables().items():
            connection.register(name, table.arrow_schema.empty_table())
            connection.register(f"{name}_history", table.arrow_schema.empty_table())
        for name in views_in_order():
            connection.execute(f"CREATE VIEW {name} AS {views()[name]}")
            for column, kind, *_ in connection.execute(f"DESCRIBE {name}").fetchall():
                yield f"view {name}.{column}: {kind}"


if __name__ == "__main__":
    print("\n".join(surface()))
