"""CSV and its relatives. Every value is read as text, and each record knows its line."""

import csv
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from itemlake.errors import Unreadable
from itemlake.sources.base import Format, RawBatch, Source
from itemlake.sources.limits import MAX_ROW_BYTES, too_long
from itemlake.sources.text import encoding_of, is_gzip, lines_of

_SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
_LINE_BREAK = r"\r\n|\r|\n"


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: list[str]


def header_merit(source: Source, names: list[str]) -> tuple[int, bool]:
    """The first row of the highest merit is the header: the most columns that we know, and more than a title."""
    is_row = sum(bool(name.strip()) for name in names) > 1
    return source.known_names(names) * is_row, is_row


def _lines(source: Source) -> Iterator[str]:
    return lines_of(source.path, source.options.encoding, MAX_ROW_BYTES)


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator))
    except csv.Error:  # a field too long to be a name
        return []


def _find_header(source: Source) -> _Header | None:
    candidates = [
        _Header(number, separator, _split(line, separator))
        for number, line in enumerate(islice(_lines(source), HEADER_WITHIN_LINES), start=1)
        for separator in _SEPARATORS
        if line.strip()
    ]
    return max(candidates, key=lambda one: header_merit(source, one.names), default=None)


def _read(source: Source) -> Iterator[RawBatch]:
    header = _find_header(source)
    if header is None or not header.names:
        return
    misshapen: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        misshapen.append(row)
        return "skip"

    # Positions stand in for names, which may repeat or be empty. The header is parsed as the first row.
    positions = [str(position) for position in range(len(header.names))]
    try:
        reader = pyarrow.csv.open_csv(
            pa.input_stream(source.path, "gzip" if is_gzip(source.path) else None),
            read_options=pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=MAX_ROW_BYTES,
                skip_rows=header.line - 1,
                column_names=positions,
                encoding=encoding_of(source.path, source.options.encoding),
            ),
            parse_options=pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
        )
        counter = _LineCounter(header.line, misshapen)
        last_value = ""
        for batch in reader:
            last_value = batch.columns[-1][-1].as_py() if len(batch) else last_value
            yield _raw_batch(source, header, pa.table(batch), counter)
        # Arrow lets the end of the file close a quote.
        if "\n" in last_value and not deque(_lines(source), maxlen=1)[0].rstrip().endswith('"'):
            raise _unclosed_quote(source, counter.line - 1 - last_value.count("\n"))
        yield _raw_batch(source, header, reader.schema.empty_table(), counter)
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            raise too_long(source.path, MAX_ROW_BYTES) from None
        raise


def _unclosed_quote(source: Source, line: int) -> Unreadable:
    """Fatal, because all the lines that the quote swallowed would pass as one record."""
    return Unreadable(f"{source.path}, line {line}: a quote opens and never closes.")


class _LineCounter:
    """Arrow numbers rows, not lines, and reports misshapen rows apart. This puts both back on their lines."""

    def __init__(self, first_line: int, misshapen: list[pyarrow.csv.InvalidRow]) -> None:
        self._row = self.line = first_line
        self._misshapen = misshapen

    def place(self, records: pa.Table) -> tuple[np.ndarray, list[tuple[int, pyarrow.csv.InvalidRow]]]:
        taken = 0
        while taken < len(self._misshapen) and self._misshapen[taken].number - self._row <= len(records) + taken:
            taken += 1
        rows, self._misshapen[:taken] = self._misshapen[:taken], []
        is_misshapen = np.zeros(len(records) + taken, dtype=bool)
        is_misshapen[[row.number - self._row for row in rows]] = True
        heights = np.ones(len(is_misshapen), dtype=np.int64)
        heights[is_misshapen] += _line_breaks(pa.array([row.text for row in rows], pa.string()))
        heights[~is_misshapen] += sum(_line_breaks(column) for column in records.columns)
        lines = self.line + np.cumsum(heights) - heights
        self._row += len(heights)
        self.line += int(heights.sum())
        return lines[~is_misshapen], list(zip(lines[is_misshapen].tolist(), rows, strict=True))


def _line_breaks(texts: pa.Array) -> np.ndarray:
    """Searching the bytes first spares nearly every column the regular expression."""
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    contents = (chunk.buffers()[2].to_pybytes() for chunk in chunks if chunk.buffers()[2])
    if not any(b"\n" in content or b"\r" in content for content in contents):
        return np.zeros(len(texts), np.int64)
    return pc.count_substring_regex(texts, _LINE_BREAK).to_numpy()


def _raw_batch(source: Source, header: _Header, records: pa.Table, counter: _LineCounter) -> RawBatch:
    lines, misshapen = counter.place(records)
    broken = []
    for line, row in misshapen:
        if row.text.count('"') % 2 and "\n" in row.text.strip():
            raise _unclosed_quote(source, line)
        if row.text.strip(f" \t\r\n{header.separator}"):
            broken.append((line, f"{row.actual_columns} fields where the header has {row.expected_columns}", row.text))
    columns = records.columns
    # Identifiers keep their spaces, unless the header shows that the file was typed as `a, b, c`.
    if any(name != name.strip() for name in header.names):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    keep = lines != header.line
    records = pa.table(columns, names=header.names)
    records = records if keep.all() else records.filter(keep)
    return without_headers(source, RawBatch(records, pa.array(lines[keep]), broken))


def without_headers(source: Source, batch: RawBatch) -> RawBatch:
    """Files joined end to end repeat their header. In a bare matrix, a row like the first is data."""
    names = batch.records.column_names
    if not source.known_names(names):
        return batch
    is_header = np.ones(len(batch.lines), dtype=bool)
    for column, name in zip(batch.records.columns, names, strict=True):
        is_header &= pc.equal(pc.utf8_trim(column, " \t\ufeff"), name.strip()).to_numpy()
        if not is_header.any():
            return batch
    return replace(batch, records=batch.records.filter(~is_header), lines=batch.lines.filter(~is_header))


CSV = Format("csv", lambda peek: peek.suffix in (".csv", ".tsv"), _read, None)
