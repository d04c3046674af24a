"""The line on which each row of a CSV file begins.

Arrow counts rows, and a row takes up several lines where a quoted value holds a line break. Arrow also leaves rows with
the wrong number of fields out of its batches, and reports them apart, possibly ahead of the batch that they lie in.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import InvalidRow

_LINE_BREAK = r"\r\n|\r|\n"


@dataclass(frozen=True)
class Placed:
    # The first line of each of a batch's records.
    lines: np.ndarray
    # The misshapen rows among or just after them, by their first lines.
    misshapen: dict[int, InvalidRow]


class LineCounter:
    """Follows one file: give `set_aside` to Arrow as its handler of invalid rows, and `place` each batch in order."""

    def __init__(self, first_line: int) -> None:
        # Where the first row that is not yet placed begins, and Arrow's number for it.
        self.next_line = first_line
        self._next_row = first_line
        self._waiting: list[InvalidRow] = []

    def set_aside(self, row: InvalidRow) -> str:
        self._waiting.append(row)
        return "skip"

    def place(self, records: pa.Table) -> Placed:
        misshapen = self._take_misshapen(len(records))
        is_misshapen = np.zeros(len(records) + len(misshapen), dtype=bool)
        is_misshapen[[row.number - self._next_row for row in misshapen]] = True

        # How many lines each row takes up.
        heights = np.ones(len(is_misshapen), dtype=np.int64)
        heights[is_misshapen] += _line_breaks(pa.chunked_array([[row.text for row in misshapen]], pa.string()))
        heights[~is_misshapen] += sum(_line_breaks(column) for column in records.columns)
        first_lines = self.next_line + np.cumsum(heights) - heights

        self._next_row += len(heights)
        self.next_line += int(heights.sum())
        by_line = dict(zip(first_lines[is_misshapen].tolist(), misshapen, strict=True))
        return Placed(first_lines[~is_misshapen], by_line)

    def _take_misshapen(self, count_sound: int) -> list[InvalidRow]:
        """The waiting rows that lie among the next `count_sound` sound ones, or straight after them."""
        taken: list[InvalidRow] = []
        for row in self._waiting:
            sound_rows_before = row.number - self._next_row - len(taken)
            if sound_rows_before > count_sound:
                break
            taken.append(row)
        del self._waiting[: len(taken)]
        return taken


def _line_breaks(texts: pa.ChunkedArray) -> np.ndarray:
    """How many each text holds."""
    # Searching the bytes first spares nearly every column the regular expression.
    if any(_holds_line_break(chunk) for chunk in texts.chunks):
        return pc.count_substring_regex(texts, _LINE_BREAK).to_numpy()
    return np.zeros(len(texts), np.int64)


def _holds_line_break(texts: pa.Array) -> bool:
    _validity, _offsets, characters = texts.buffers()
    if not characters:
        return False
    content = characters.to_pybytes()
    return b"\n" in content or b"\r" in content
