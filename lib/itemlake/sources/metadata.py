"""Files that describe models or items."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from itemlake.errors import BadInput
from itemlake.sources.base import ReadOptions
from itemlake.sources.checks.values import as_text, day_comes_first, parse_date, parse_number
from itemlake.sources.files import File, raw_batches
from itemlake.sources.tabular.columns import require_columns
from itemlake.tables import Column, tables

_LINE = "line number"


def read_metadata(
    file: File, table_name: str, options: ReadOptions, only: Collection[str] | None = None
) -> pd.DataFrame:
    """One row a key. `only` takes those columns from a file of responses, which repeats them on every row."""
    path, table = file.path, tables()[table_name]
    if only is None:
        options = replace(options, model=None)
    flags = {"benchmark": options.benchmark, "model": options.model}
    given = {name: value for name, value in flags.items() if value and name in table.key}
    required = [name for name, column in table.columns.items() if column.required and name not in given]
    frames = []
    for batch in raw_batches(replace(file, table=table.name), options):
        require_columns(path, batch.records, required)
        if batch.broken and only is None:
            raise BadInput(f"{path}, line {batch.broken[0][0]}: {batch.broken[0][1]}.")
        names = [name for name in batch.records.column_names if only is None or name in {*only, *table.key}]
        frame = pd.DataFrame({name: as_text(batch.records[name]).to_pandas() for name in names})
        frames.append(frame.set_axis(batch.lines.to_numpy()).dropna(how="all").drop_duplicates())
    if not sum(map(len, frames)) and only is None:
        raise BadInput(f"{path} is empty: it has no records.")
    frame = pd.concat(frames).assign(**given)
    key = [name for name in table.key if name in frame]
    keyless = frame[key].isna().any(axis=1)
    if keyless.any() and only is None:
        raise BadInput(f"{path}, line {keyless.idxmax()}: {' or '.join(key)} is empty.")
    frame = frame[~keyless].copy()
    for column in table.columns.values():
        if column.name in frame and column.type != "text":
            frame[column.name] = _parsed(path, frame[column.name], _parser(column, frame[column.name], options))
    _refuse_contradictions(path, frame, key)
    return frame.groupby(key, as_index=False).first()


def _parser(column: Column, texts: pd.Series, options: ReadOptions) -> Callable[[str], Any]:
    if column.type == "boolean":
        return lambda text: parse_number(text, 0, 1) == 1
    if column.type == "date":
        day_first = day_comes_first(texts.dropna().tolist()) if options.day_first is None else options.day_first
        return partial(parse_date, day_first=day_first)

    def parse(text: str) -> float:
        number = parse_number(text)
        if column.minimum is not None and number < column.minimum:
            raise ValueError(f"is below {column.minimum}")
        return number

    return parse


def _parsed(path: Path, texts: pd.Series, parse: Callable[[str], Any]) -> pd.Series:
    values = {}
    for line, text in texts.dropna().drop_duplicates().items():
        try:
            values[text] = parse(text)
        except ValueError as error:
            raise BadInput(f"{path}, line {line}: {texts.name} {text[:60]!r} {error}.") from None
    return texts.map(values)


def _refuse_contradictions(path: Path, frame: pd.DataFrame, key: list[str]) -> None:
    for name in frame.columns.difference(key):
        stated = frame[[*key, name]].dropna().drop_duplicates()
        clashes = stated[stated.duplicated(key, keep=False)].rename_axis(_LINE).sort_values([*key, _LINE])
        if len(clashes):
            first, second = clashes.iloc[0], clashes.iloc[1]
            raise BadInput(
                f"{path}, lines {first.name} and {second.name}: {key[-1]} {first[key[-1]]!r} has two values of "
                f"{name}, {str(first[name])[:60]!r} and {str(second[name])[:60]!r}."
            )


def overlay(frames: Sequence[pd.DataFrame], key: list[str]) -> pd.DataFrame:
    """For each key, the last value that is not empty in each column."""
    return pd.concat([frame.astype(object) for frame in frames]).groupby(key, as_index=False).last()
