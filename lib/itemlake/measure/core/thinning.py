"""A sample of a large benchmark, so that a backtest takes seconds whatever its size."""

from dataclasses import replace

import numpy as np
import pandas as pd

from itemlake.measure.core.claims import BacktestData


def thinned(data: BacktestData, most_models: int, most_items: int, random: np.random.Generator) -> BacktestData:
    """To whole lineages, and to items spread evenly over the subtasks. No row or column is left empty."""
    n_models, n_items = data.responses.shape
    if n_models <= most_models and n_items <= most_items:
        return data
    columns = _spread_items(data, most_items)
    rows = _whole_lineages(data.lineages, most_models, random)
    seen = ~np.isnan(data.responses.scores)
    rows &= seen[:, columns].any(1)
    columns &= seen[rows].any(0)
    subtasks = None if data.subtasks is None else data.subtasks[columns]
    return replace(
        data,
        responses=data.responses.select(rows, columns),
        lineages=np.unique(data.lineages[rows], return_inverse=True)[1],
        released=None if data.released is None else data.released[rows],
        subtasks=subtasks if subtasks is not None and len(set(subtasks)) > 1 else None,
    )


def _whole_lineages(lineages: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    sizes = np.bincount(lineages)
    order = random.permutation(len(sizes))
    kept = np.isin(lineages, order[np.cumsum(sizes[order]) - sizes[order] < most])
    # One vast lineage would undo the thinning.
    return kept & (pd.Series(lineages).groupby(lineages).cumcount().to_numpy() < most)


def _spread_items(data: BacktestData, most: int) -> np.ndarray:
    n_items = data.responses.shape[1]
    in_order = np.arange(n_items) if data.subtasks is None else np.argsort(data.subtasks, kind="stable")
    n_kept = min(n_items, most)
    return np.isin(np.arange(n_items), in_order[np.arange(n_kept) * n_items // n_kept])
