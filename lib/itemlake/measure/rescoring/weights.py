"""A user's weights, by item, by subtask or by the cost of an error, as a weight for each item."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.attributes import as_numbers
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.tidy import require_columns

Weights: TypeAlias = "Mapping[str, float] | pd.Series | pd.DataFrame"

_BY = ("item", "subtask", "key")


@dataclass(frozen=True)
class Weighted:
    # (models, items), from 0 to 1 or NaN, and (items,).
    scores: np.ndarray
    weights: np.ndarray

    @property
    def means(self) -> np.ndarray:
        return np.nan_to_num(self.scores) @ self.weights / self.totals

    @property
    def totals(self) -> np.ndarray:
        """Each model's sum of weights, or NaN if it met no item that counts."""
        totals = np.isfinite(self.scores) @ self.weights
        return np.where(totals > 0, totals, np.nan)


def weighted(responses: Responses, items: pd.DataFrame, weights: "Weights | None") -> Weighted:
    """`items` has a row for each item, indexed by it.

    An item or a kind of error that is not listed weighs 1. A subtask's weight is its share of the score, whatever its
    size, and one that is not listed counts for nothing, as in the audit.
    """
    scores = responses.matrix().astype(float)
    if weights is None:
        return Weighted(scores, np.ones(len(items)))
    table, by = _as_table(weights, items)
    labels = items.index.to_series() if by == "item" else items[by].astype("string")
    if by == "key" and "answer" in table and table["answer"].notna().any():
        return _by_kind_of_error(responses, labels, table)
    if table[by].duplicated().any():
        raise BadInput(f"The weights list the {by} {table[by][table[by].duplicated()].iloc[0]!r} more than once.")
    stated = labels.map(table.set_index(by)["weight"]).astype(float)
    each = (stated / labels.map(labels.value_counts()).astype(float)).fillna(0) if by == "subtask" else stated.fillna(1)
    if not each.sum() > 0:
        raise BadInput("Weights should not all be 0.")
    return Weighted(scores, each.to_numpy())


def _as_table(weights: Weights, items: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    if isinstance(weights, Mapping | pd.Series):
        stated = pd.Series(weights, dtype=object)
        by = "item" if stated.index.astype(str).isin(items.index).any() or "subtask" not in items else "subtask"
        weights = pd.DataFrame({by: stated.index, "weight": stated.to_numpy()})
    require_columns(weights, ["weight"], "The weights")
    named = [name for name in _BY if name in weights]
    if not named:
        raise BadInput("The weights need a column item, subtask or key, beside weight.")
    by = named[0]
    table = weights.assign(weight=as_numbers(weights["weight"]), **{by: weights[by].astype(str)})
    if not table["weight"].between(0, np.inf, inclusive="left").all():
        raise BadInput("Weights should be numbers from 0 up.")
    known = items.index if by == "item" else items[by].dropna().astype(str) if by in items else []
    unknown = table[by][~table[by].isin(known)]
    if len(unknown):
        raise BadInput(f"The weights name the {by} {unknown.iloc[0]!r}, which the benchmark does not have.")
    return table, by


def _by_kind_of_error(responses: Responses, keys: pd.Series, table: pd.DataFrame) -> Weighted:
    """An item weighs as its costliest error, and a wrong answer earns back what it costs less than that."""
    if responses.answers is None or responses.options is None:
        raise BadInput("Weights by answer need each response's answer, and one response for each model and item.")
    codes = responses.matrix(responses.answers)
    by_key = table[table["answer"].isna()].groupby("key")["weight"].last()
    costs = np.tile(keys.map(by_key).astype(float).fillna(1).to_numpy(), (len(codes), 1))
    worst = costs[0].copy()
    for row in table.dropna(subset="answer").itertuples():
        has_key = keys.eq(row.key).fillna(False).to_numpy(dtype=bool)
        costs[np.isin(codes, np.flatnonzero(responses.options.astype(str) == str(row.answer))) & has_key] = row.weight
        worst[has_key] = np.maximum(worst[has_key], row.weight)
    return Weighted(1 - (1 - responses.matrix()) * costs / worst.clip(1e-12), worst)
