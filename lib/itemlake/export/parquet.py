"""An edition as Parquet files, in the columns of the lake's own tables."""

from pathlib import Path

import pandas as pd
import pyarrow.parquet

from itemlake.export.contents import Contents
from itemlake.lake.store import conform


def write_responses(contents: Contents, folder: Path) -> None:
    write_table("responses", contents.responses.dropna(axis=1, how="all"), folder)


def write_table(name: str, rows: pd.DataFrame, folder: Path) -> None:
    """Nothing, if there are no rows."""
    if len(rows):
        table = conform(name, rows, keep_further=True).select(list(rows.columns))
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet", compression="zstd")
