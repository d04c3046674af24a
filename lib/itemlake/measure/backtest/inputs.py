"""From a user's tables to what each analysis's backtest takes."""

import numpy as np
import pandas as pd

from itemlake.measure.core.claims import BacktestData
from itemlake.measure.core.labels import aligned, items_in, subtasks_of
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.lineages import relatives_of

_DATES = ("released", "submitted")


def backtest_data(
    data: pd.DataFrame | Responses,
    models: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
    *,
    seed: int = 0,
    device: str | None = None,
) -> BacktestData:
    """Models and items with no score are left out, and the responses are stored as a matrix."""
    responses = as_responses(data).dense("A backtest", least_models=1, least_items=1)
    items = items_in(data, items)
    attributes = aligned(models, "model", responses.models)
    given = _known(attributes, "lineage")
    return BacktestData(
        responses=responses,
        models=models,
        items=items,
        lineages=relatives_of(responses, given).codes,
        given_lineages=given,
        released=_release_dates(attributes),
        subtasks=subtasks_of(aligned(items, "item", responses.items)),
        seed=seed,
        device=device,
    )


def _known(attributes: pd.DataFrame, name: str) -> pd.Series | None:
    if name not in attributes or attributes[name].isna().all():
        return None
    return attributes[name].dropna()


def _release_dates(attributes: pd.DataFrame) -> np.ndarray | None:
    """From the first kind of date that any model has."""
    for name in _DATES:
        if _known(attributes, name) is not None:
            dates = pd.to_datetime(attributes[name].astype("string"), format="ISO8601", errors="coerce", utc=True)
            return dates.dt.tz_localize(None).to_numpy()
    return None
