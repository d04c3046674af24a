"""`itemlake.read`: files to a DataFrame, with no lake."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from itemlake.errors import BadInput
from itemlake.sources.base import MetricScale, ReadOptions
from itemlake.sources.discovery import discover
from itemlake.sources.responses import COLUMNS, checked_batches
from itemlake.sources.screening import describe, screen


def read(
    path: str | Path | Iterable[str | Path],
    *,
    benchmark: str | None = None,
    model: str | None = None,
    scale: tuple[float, float] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    max_bad: float = 0.05,
) -> pd.DataFrame:
    """The rows that `itemlake ingest` would put in `responses`, from files, folders or globs.

    Up to `max_bad` of the records may be bad. They are left out with a warning that names the first causes.
    """
    if scale is not None and not scale[0] < scale[1]:
        raise BadInput(f"scale={scale} should be (minimum, maximum).")
    options = ReadOptions(
        benchmark, model, format, encoding, columns=columns or {}, scale=MetricScale(*scale) if scale else None
    )
    found = discover([path] if isinstance(path, str | Path) else path, options)
    if not found.responses:
        raise BadInput(f"{path} holds no responses.")
    batches = [batch for file in found.responses for batch in checked_batches(file, options)]
    good, bad = screen(pa.concat_tables(batches), max_bad)
    if len(bad):
        warnings.warn(f"{len(bad):,} bad records were left out:\n  " + "\n  ".join(describe(bad)), stacklevel=2)
    frame = good[COLUMNS].astype({"attempts": "Int64"}).reset_index(drop=True)
    if scale is not None:
        frame.attrs["scale"] = tuple(scale)
    return frame
