"""The real data sets, read in place."""

import pandas as pd

from tests.report import REAL_DATA


def table(name, kind="responses", **where):
    path = REAL_DATA / name / f"{kind}.{'csv' if kind == 'models' else 'parquet'}"
    if not path.exists():
        return None
    frame = pd.read_csv(path) if kind == "models" else pd.read_parquet(path)
    for column, value in where.items():
        frame = frame[frame[column] == value]
    return frame
