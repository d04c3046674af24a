"""The header of a table that a person laid out, in CSV or a workbook. It may stand under a title, or come again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from itemlake.sources.raw import RawBatch
from itemlake.sources.reader import Source

HEADER_WITHIN_LINES = 50


class Merit(NamedTuple):
    """How well a row would serve as the header. The first row of the highest merit is taken."""

    known_names: int
    has_several_cells: bool


def header_merit(source: Source, cells: list[str]) -> Merit:
    filled = sum(1 for cell in cells if cell.strip())
    # A single cell is a title, even if it says "Model".
    if filled <= 1:
        return Merit(known_names=0, has_several_cells=False)
    return Merit(source.known_names(cells), has_several_cells=True)


def without_repeated_headers(source: Source, batch: RawBatch) -> RawBatch:
    """Files joined end to end repeat their header."""
    names = batch.records.column_names
    # In a matrix with no header, a row like the first is data.
    if not source.known_names(names):
        return batch
    is_header = np.ones(len(batch.lines), dtype=bool)
    for column, name in zip(batch.records.columns, names, strict=True):
        # Each of the joined files may begin with a byte-order mark.
        trimmed = pc.utf8_trim(column, " \t\ufeff")
        is_header &= pc.equal(trimmed, name.strip()).to_numpy()
        # The first column nearly always settles it.
        if not is_header.any():
            return batch
    return replace(batch, records=batch.records.filter(~is_header), lines=batch.lines.filter(~is_header))
