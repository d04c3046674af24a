"""A spreadsheet of verdicts, such as the review queue with its `verdict` column filled in."""

import json
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pandas as pd

from itemlake.errors import BadInput
from itemlake.sources.checks.values import as_text, day_comes_first, parse_date
from itemlake.sources.discovery import metadata_file
from itemlake.sources.files import raw_batches
from itemlake.sources.options import ReadOptions
from itemlake.sources.tabular.columns import require_columns
from itemlake.tables import tables

_READ = ["benchmark", "item", "verdict", "key", "new_key", "note", "reviewer", "time"]
# The apostrophe with which an export keeps a spreadsheet from running text as a formula.
_GUARD = re.compile(r"^'(?=[=+\-@])")
_LONGEST_SHOWN = 60


def read_reviews(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A row for each record: the columns that a person fills in, its `line`, and any `reason` against it."""
    if not path.is_file():
        raise BadInput(f"{path}: there is no such file.")
    pieces = []
    for batch in raw_batches(metadata_file(path, "reviews", options), options):
        require_columns(path, batch.records, ["item", "verdict"])
        stated = {
            name: as_text(batch.records[name]).to_pandas() for name in _READ if name in batch.records.column_names
        }
        pieces.append(pd.DataFrame(stated).assign(line=batch.lines.to_numpy()).dropna(how="all", subset=list(stated)))
        pieces += [pd.DataFrame([{"line": row.line, "reason": row.reason, "record": row.raw}]) for row in batch.broken]
    if not any(map(len, pieces)):
        raise BadInput(f"{path} is empty: it has no records.")
    rows = pd.concat(pieces, ignore_index=True).reindex(columns=[*_READ, "line", "reason", "record"]).astype(object)
    rows = rows.sort_values("line", ignore_index=True).assign(file=str(path))
    rows["record"] = rows["record"].where(rows["record"].notna(), rows[_READ].apply(_as_json, axis=1))
    rows[_READ] = rows[_READ].map(_cleaned)
    if options.benchmark:
        rows["benchmark"] = options.benchmark
    return _checked(rows, options).drop(columns="new_key")


def set_aside(rows: pd.DataFrame, is_bad: pd.Series, column: str, fault: str) -> None:
    """In place. A row keeps its first reason, and one with no verdict needs none."""
    chosen = is_bad & rows["reason"].isna() & rows["verdict"].notna()
    shown = rows[column][chosen].map(lambda value: "" if value is None else f" {str(value)[:_LONGEST_SHOWN]!r}")
    rows.loc[chosen, "reason"] = column + shown.astype(object) + f" {fault}"


def _as_json(row: pd.Series) -> str:
    return json.dumps(row.dropna().to_dict(), ensure_ascii=False)


def _cleaned(value: object) -> str | None:
    return None if pd.isna(value) else _GUARD.sub("", str(value).strip()) or None


def _checked(rows: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    verdicts = rows["verdict"].map(lambda text: re.sub(r"[\s-]", "", text.lower()), na_action="ignore")
    is_known = verdicts.isin(tables()["reviews"].columns["verdict"].choices)
    set_aside(rows, rows["item"].isna(), "item", "is empty")
    set_aside(rows, ~is_known, "verdict", "is not keep, drop or rekey")
    rows["verdict"] = verdicts.where(is_known, rows["verdict"])

    # The queue's own `key` is the present one, so the new one may stand beside it.
    is_rekey = rows["verdict"] == "rekey"
    set_aside(rows, rows["new_key"].notna() & ~is_rekey, "new_key", "is given, but the verdict is not rekey")
    rows["key"] = rows["new_key"].where(rows["new_key"].notna(), rows["key"]).where(is_rekey, None)
    set_aside(rows, is_rekey & rows["key"].isna(), "key", "is empty, and a rekey needs the new one")

    texts = rows["time"].dropna()
    day_first = day_comes_first(texts.tolist()) if options.day_first is None else options.day_first
    parse = partial(_parse_time, day_first=day_first)
    times = {}
    for text in texts.unique():
        try:
            times[text] = parse(text)
        except ValueError as error:
            set_aside(rows, rows["time"] == text, "time", str(error))
    return rows.assign(time=pd.to_datetime(rows["time"].map(times), utc=True))


def _parse_time(text: str, day_first: bool | None) -> datetime | None:
    """A time of day is kept only in ISO 8601."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        day = parse_date(text, day_first)
        return None if day is None else datetime(day.year, day.month, day.day, tzinfo=UTC)
    return moment.replace(tzinfo=moment.tzinfo or UTC)
