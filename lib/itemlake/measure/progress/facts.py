"""What a `models` or `items` table says, as numbers: dates, steps, prices and minutes."""

from typing import Any

import numpy as np
import pandas as pd

from itemlake.checkpoints import are_earlier_checkpoints, left_out_notice, with_runs_as_lineages
from itemlake.errors import BadInput
from itemlake.measure.core.attributes import as_numbers
from itemlake.measure.core.labels import aligned, lineage_codes
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.tidy import require_columns
from itemlake.measure.core.warnings import Warnings

DAYS_A_YEAR = 365.25
_ORIGIN = pd.Timestamp("2020-01-01")


def described(models: pd.DataFrame | None, names: np.ndarray) -> pd.DataFrame:
    """A row for each of `names`, indexed by them."""
    if models is None:
        return aligned(None, "model", names)
    require_columns(models, ["model"], "The models")
    return aligned(with_runs_as_lineages(models), "model", names)


def amounts_in(table: pd.DataFrame, name: str) -> np.ndarray:
    """A column of numbers that are not negative, with NaN where it is empty or absent."""
    if name not in table:
        return np.full(len(table), np.nan)
    values = as_numbers(table[name])
    is_bad = table[name].notna().to_numpy() & ~(np.isfinite(values) & (values >= 0))
    if is_bad.any():
        raise BadInput(f"{name} should hold numbers from 0 up, not {str(table[name][is_bad].iloc[0])!r}.")
    return values


def years_of(models: pd.DataFrame) -> np.ndarray:
    """Each model's date as a number of years, or NaN: `released`, or `submitted` where no model has that."""
    for name in ("released", "submitted"):
        if name in models and models[name].notna().any():
            stated = models[name]
            dates = pd.to_datetime(stated.astype(str), format="ISO8601", errors="coerce", utc=True)
            is_bad = dates.isna() & stated.notna()
            if is_bad.any():
                raise BadInput(f"{name} {str(stated[is_bad].iloc[0])!r} is not a date like 2024-03-25.")
            return (dates.dt.tz_localize(None) - _ORIGIN).dt.days.to_numpy(dtype=float) / DAYS_A_YEAR
    return np.full(len(models), np.nan)


def as_dates(years: Any) -> Any:
    """The inverse of `years_of`, for a number or an array."""
    return _ORIGIN + pd.to_timedelta(np.round(np.multiply(years, DAYS_A_YEAR)), unit="D")


def lineages_of(models: pd.DataFrame) -> np.ndarray:
    """Codes from 0, of the lineages that are stated."""
    return lineage_codes(models.index.to_numpy(), models.get("lineage"))


def are_finished(models: pd.DataFrame, warnings: Warnings) -> np.ndarray:
    """Marks every model but a training run's earlier checkpoints, which would count one model many times."""
    is_earlier = are_earlier_checkpoints(models)
    if is_earlier.any():
        warnings.add(left_out_notice(is_earlier.sum()))
    return ~is_earlier


def finished_models(responses: Responses, models: pd.DataFrame | None, warnings: Warnings) -> Responses:
    is_finished = are_finished(described(models, responses.models), warnings)
    return responses if is_finished.all() else responses.select(is_finished)
