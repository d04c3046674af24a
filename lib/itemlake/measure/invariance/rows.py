"""Tables whose rows are dataclasses."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import pandas as pd


def table_of(rows: Iterable[Any]) -> pd.DataFrame:
    """A field that is None becomes NaN, and one that is None in every row gets no column."""
    return pd.DataFrame([{name: value for name, value in asdict(row).items() if value is not None} for row in rows])
