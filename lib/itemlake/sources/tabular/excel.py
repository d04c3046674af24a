"""Excel workbooks. Each visible sheet is a table of its own, and a formula gives its saved value."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from itemlake.sources.archives import members
from itemlake.sources.raw import BATCH_ROWS, RawBatch, in_chunks
from itemlake.sources.reader import Format, Peek, Source
from itemlake.sources.tabular.headers import HEADER_WITHIN_LINES, header_merit, without_repeated_headers

# A wide sheet is read in batches of fewer rows.
_BATCH_CELLS = 8 * BATCH_ROWS
# Excel keeps 15 digits, so a larger number is not a whole number that someone typed.
_LARGEST_EXACT = 1e15


class _Row(NamedTuple):
    number: int
    cells: list[str]


def _recognises(peek: Peek) -> bool:
    return peek.suffix in (".xlsx", ".xlsm")


def _explains(peek: Peek) -> str | None:
    if peek.suffix in (".xls", ".ods"):
        return "is an old or foreign workbook; save it as .xlsx"
    return None


def _sheet_names(path: Path) -> list[str | None]:
    """A workbook's only sheet goes unnamed, so that the file's own name stands for it."""
    with _workbook(path) as book:
        names = [sheet.title for sheet in _sheets_in_use(book)]
    return names if len(names) > 1 else [None]


def _read(source: Source) -> Iterator[RawBatch]:
    with _workbook(source.path) as book:
        sheet = book[source.sheet] if source.sheet else next(_sheets_in_use(book), None)
        if sheet is None:
            return
        rows = _rows(sheet)
        top = list(islice(rows, HEADER_WITHIN_LINES))
        header = max(top, key=lambda row: header_merit(source, row.cells))
        below_header = chain((row for row in top if row.number > header.number), rows)

        batch_rows = max(1, min(BATCH_ROWS, _BATCH_CELLS // len(header.cells)))
        for chunk in in_chunks(below_header, batch_rows):
            yield without_repeated_headers(source, _raw_batch(header.cells, chunk))


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    # Imported late, since every Spark task loads this module and few read a workbook.
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        members(path, archive)  # refuses one that expands past the limit
    # openpyxl warns of styles and extensions that it drops, and judges a path by its suffix.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            yield book


def _sheets_in_use(book: Any) -> Iterator[Any]:
    """Those that are visible and not empty."""
    return (sheet for sheet in book.worksheets if sheet.sheet_state == "visible" and any(_rows(sheet)))


def _rows(sheet: Any) -> Iterator[_Row]:
    """Those that are not empty."""
    # Some writers state the sheet's size wrongly.
    sheet.reset_dimensions()
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = [_text(value) for value in values]
        if any(cells):
            yield _Row(number, cells)


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat()
    # The identifier 7 must not become 7.0.
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_EXACT:
        return str(int(value))
    return str(value)


def _raw_batch(names: list[str], rows: list[_Row]) -> RawBatch:
    """Each row is cut or padded to the header's width."""
    columns = []
    for position in range(len(names)):
        cells = [row.cells[position] if position < len(row.cells) else "" for row in rows]
        columns.append(pa.array(cells, pa.string()))
    lines = pa.array([row.number for row in rows], pa.int64())
    return RawBatch(pa.table(columns, names=names), lines)


EXCEL = Format("excel", _recognises, _read, table=None, explains=_explains, sheets=_sheet_names)
