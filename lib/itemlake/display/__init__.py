"""Sentences and charts, made from result tables under their lake names. The report, MLflow and notebooks share them.

Each analysis has one file here, which declares its `SENTENCES` and its `CHARTS`, and one line in `catalogue`. A result
must print on a host with no matplotlib. So a chart is declared as data, in the terms of `plots`, and only `charts` and
`drawing` import matplotlib.
"""

from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

Tables: TypeAlias = Mapping[str, pd.DataFrame]


def has(tables: Tables, name: str) -> bool:
    """Whether the table is there, with at least one row."""
    return name in tables and len(tables[name]) > 0
