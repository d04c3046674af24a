"""Charts and findings, made from result tables under their lake names. The report, MLflow and notebooks share them."""

from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

Tables: TypeAlias = Mapping[str, pd.DataFrame]


def has(tables: Tables, name: str) -> bool:
    return name in tables and len(tables[name]) > 0
