"""A straight line through a value by date: for all models, and for the frontier, those that led when released."""

import numpy as np
import pandas as pd

from itemlake.measure.core.standings import members_of
from itemlake.measure.progress.facts import as_dates

REPLICATES = 400
ALL = "all"
FRONTIER = "frontier"
_LEAST_DATES = 3
_COLUMNS = ["series", "per_year", "low", "high", "n_models", "first_date", "last_date", "first_value", "last_value"]


def on_frontier(years: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Marks each model that beat all earlier ones and those of its own day. An unknown date or value is passed over."""
    known = np.flatnonzero(np.isfinite(years) & np.isfinite(values))
    order = known[np.lexsort((-values[known], years[known]))]
    best_before = np.maximum.accumulate(np.append(-np.inf, values[order]))[:-1]
    is_record = np.zeros(len(years), dtype=bool)
    is_record[order] = values[order] > best_before
    return is_record


def slope_of(years: np.ndarray, values: np.ndarray, series: str) -> float:
    """Per year. NaN with fewer than two dates."""
    chosen = _members(years, values, series)
    if len(np.unique(years[chosen])) < 2:
        return np.nan
    centred = years[chosen] - years[chosen].mean()
    return float(centred @ values[chosen] / (centred @ centred))


def trend_table(
    years: np.ndarray, values: np.ndarray, draws: np.ndarray, lineages: np.ndarray, random: np.random.Generator
) -> pd.DataFrame:
    """A row for each series that has enough dates. `draws` is (replicates, models): values as they might have been.

    A frontier is a running maximum of noisy values, so each replicate resamples the lineages and finds its own.
    """
    groups = members_of(lineages)
    samples = [np.concatenate([groups[at] for at in random.integers(len(groups), size=len(groups))]) for _ in draws]
    rows = []
    for series in (ALL, FRONTIER):
        chosen = _members(years, values, series)
        if len(np.unique(years[chosen])) < _LEAST_DATES:
            continue
        slope = slope_of(years, values, series)
        slopes = [slope_of(years[sample], draw[sample], series) for draw, sample in zip(draws, samples, strict=True)]
        low, high = np.nanquantile([slope, *slopes], [0.025, 0.975])
        ends = np.array([years[chosen].min(), years[chosen].max()])
        heights = values[chosen].mean() + slope * (ends - years[chosen].mean())
        rows.append([series, slope, min(low, slope), max(high, slope), chosen.sum(), *as_dates(ends), *heights])
    return pd.DataFrame(rows, columns=_COLUMNS)


def _members(years: np.ndarray, values: np.ndarray, series: str) -> np.ndarray:
    return on_frontier(years, values) if series == FRONTIER else np.isfinite(years) & np.isfinite(values)
