"""Excel workbooks. Each visible sheet is a table of its own, and a formula gives its saved value."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from itemlake.sources.archives import members
from itemlake.sources.base import BATCH_ROWS, Format, RawBatch, Source
from itemlake.sources.tabular.delimited import HEADER_WITHIN_LINES, header_merit, without_headers


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        members(path, archive)
    # openpyxl warns of styles and extensions that it drops, and judges a path by its suffix.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            yield book


def _sheets(path: Path) -> list[str | None]:
    with _workbook(path) as book:
        used = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible" and any(_rows(sheet))]
    return used if len(used) > 1 else [None]


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value)


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # Some writers state the sheet's size wrongly.
    sheet.reset_dimensions()
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        if any(cells := [_text(value) for value in values]):
            yield number, cells


def _read(source: Source) -> Iterator[RawBatch]:
    with _workbook(source.path) as book:
        visible = (one for one in book.worksheets if one.sheet_state == "visible" and any(_rows(one)))
        sheet = book[source.sheet] if source.sheet else next(visible, None)
        if sheet is None:
            return
        rows = _rows(sheet)
        top = list(islice(rows, HEADER_WITHIN_LINES))
        header_line, names = max(top, key=lambda row: header_merit(source, row[1]))
        rows = chain((row for row in top if row[0] > header_line), rows)
        while chunk := list(islice(rows, max(1, BATCH_ROWS * 8 // max(len(names), 8)))):
            columns = [
                pa.array([cells[at] if at < len(cells) else "" for _, cells in chunk], pa.string())
                for at in range(len(names))
            ]
            lines = pa.array([number for number, _ in chunk], pa.int64())
            yield without_headers(source, RawBatch(pa.table(columns, names=names), lines))


EXCEL = Format(
    "excel",
    lambda peek: peek.suffix in (".xlsx", ".xlsm"),
    _read,
    None,
    explains=lambda peek: (
        "is an old or foreign workbook; save it as .xlsx" if peek.suffix in (".xls", ".ods") else None
    ),
    sheets=_sheets,
)
