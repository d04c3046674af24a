"""Matrices of per-cell statistics, which the engine only ever multiplies.

A response model asks a `Layout` for a function of the scores, such as log y, and gets an `Operator`: a (models, items)
matrix that is zero where there is no score. So no response model knows whether the data are complete, gappy or sparse.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses

# Past this many cells, reading the matrix is the cost of a pass, and single precision halves it.
_SINGLE_PRECISION_CELLS = 200_000


class Operator(Protocol):
    def by_model(self, item_values: Tensor) -> Tensor:
        """Sums over each model's items: from (items, k) to (models, k), or to (1, k) if all models get the same."""

    def by_item(self, model_values: Tensor) -> Tensor:
        """Sums over each item's models: from (models, k) to (items, k), or to (1, k) if all items get the same."""


class Ones:
    """A matrix of ones, which need not be stored."""

    def by_model(self, item_values: Tensor) -> Tensor:
        return item_values.sum(0, keepdim=True).double()

    def by_item(self, model_values: Tensor) -> Tensor:
        return model_values.sum(0, keepdim=True)


@dataclass(frozen=True, eq=False)
class EvenRows:
    """A matrix in which each model has one value for all the items."""

    # (models, 1)
    values: Tensor

    def by_model(self, item_values: Tensor) -> Tensor:
        return self.values.double() * item_values.sum(0, keepdim=True)

    def by_item(self, model_values: Tensor) -> Tensor:
        return (self.values * model_values).sum(0, keepdim=True)


@dataclass(frozen=True, eq=False)
class Repeated:
    """A matrix whose columns each stand for several items that are alike."""

    distinct: Operator
    # (items,)
    copies: Tensor

    def by_model(self, item_values: Tensor) -> Tensor:
        return self.distinct.by_model(item_values * self.copies[:, None].to(item_values.dtype))

    def by_item(self, model_values: Tensor) -> Tensor:
        return self.distinct.by_item(model_values)


@dataclass(frozen=True, eq=False)
class Stored:
    matrix: Tensor
    # A view of a dense matrix. A sparse one is fast only along its rows, so it is stored a second time.
    transposed: Tensor

    def by_model(self, item_values: Tensor) -> Tensor:
        return _product(self.matrix, item_values)

    def by_item(self, model_values: Tensor) -> Tensor:
        return _product(self.transposed, model_values)


def _product(matrix: Tensor, values: Tensor) -> Tensor:
    """Taken in the matrix's precision, so that the matrix is never copied, and returned in double precision."""
    values = values.to(matrix.dtype).contiguous()
    if values.shape[1] == 1:
        return torch.mv(matrix, values[:, 0])[:, None].double()
    return (matrix @ values).double()


class Layout(ABC):
    """Turns functions of the scores into operators."""

    # How many models and items there are.
    models: int
    items: int
    device: torch.device
    # The cells' weights alone.
    trials: Operator
    # How many items each column stands for. None if each is one.
    copies: Tensor | None = None

    @abstractmethod
    def statistic(self, of_scores: Callable[[Tensor], Tensor]) -> Operator:
        """A function of each score, times the cell's weight; zero where there is no score."""

    def summed_over_items(self, values: Tensor) -> Tensor:
        return values.sum() if self.copies is None else values @ self.copies


class RepeatedLayout(Layout):
    def __init__(self, distinct: Layout, copies: Tensor) -> None:
        self.models = distinct.models
        self.items = distinct.items
        self.device = distinct.device
        self.trials = Repeated(distinct.trials, copies)
        self.copies = copies
        self._repeated = partial(Repeated, copies=copies)
        self._distinct = distinct

    def statistic(self, of_scores: Callable[[Tensor], Tensor]) -> Operator:
        return self._repeated(self._distinct.statistic(of_scores))


class TensorLayout(Layout):
    """Of one small matrix that is already on the device. It can be built under `vmap`.

    A gap has a weight of 0, and a score that any model can take. One column of weights serves for all the items.
    """

    def __init__(self, scores: Tensor, weights: Tensor) -> None:
        self.models, self.items = scores.shape
        self.device = scores.device
        self.trials = EvenRows(weights) if weights.shape[1] == 1 else Stored(weights, weights.T)
        self._scores = scores
        self._weights = weights

    def statistic(self, of_scores: Callable[[Tensor], Tensor]) -> Operator:
        values = of_scores(self._scores) * self._weights
        return Stored(values, values.T)


class ResponseLayout(Layout):
    """Dense or sparse, as the responses are. A complete matrix in single precision is used in place."""

    def __init__(self, responses: Responses, device: torch.device, weights: np.ndarray | None = None) -> None:
        self.models, self.items = responses.shape
        self.device = device
        self._responses = responses
        self._dtype = torch.float32 if responses.scores.size > _SINGLE_PRECISION_CELLS else torch.float64
        self._weights = None if weights is None else self._tensor(weights)
        if responses.is_complete and weights is None:
            self.trials = Ones()
        else:
            # Only NaN fails the test.
            self.trials = self.statistic(lambda scores: scores >= 0)

    def statistic(self, of_scores: Callable[[Tensor], Tensor]) -> Operator:
        values = of_scores(self._tensor(self._responses.scores))
        if self._weights is not None:
            values = values * self._weights
        values = values.to(self._dtype)
        if self._responses.index is not None:
            rows, columns = self._responses.index
            return self._sparse(values, rows, columns)
        if not self._responses.is_complete:
            values = values.nan_to_num(0.0)
        return Stored(values, values.T)

    def _tensor(self, values: np.ndarray) -> Tensor:
        # torch refuses reversed strides, and warns of arrays that are read-only.
        return torch.as_tensor(np.require(values, requirements=["C", "W"])).to(self.device)

    @cached_property
    def _item_order(self) -> np.ndarray:
        """What sorts the listed cells by item. NumPy sorts small integers by radix, hence the narrow type."""
        narrowest = np.min_scalar_type(self._responses.shape[1])
        return np.argsort(self._responses.cells.columns.astype(narrowest), kind="stable")

    def _sparse(self, values: Tensor, rows: np.ndarray, columns: np.ndarray) -> Operator:
        n_models, n_items = self._responses.shape
        margins = self._responses.margins
        matrix = _compressed_rows(margins.model_counts, columns, values, width=n_items)
        order = self._item_order
        values = values[torch.as_tensor(order, device=self.device)]
        transposed = _compressed_rows(margins.item_counts, rows[order], values, width=n_models)
        return Stored(matrix, transposed)


def _compressed_rows(row_counts: np.ndarray, columns: np.ndarray, values: Tensor, width: int) -> Tensor:
    """A sparse matrix, from its entries in order of row."""
    row_starts = np.concatenate([[0], np.cumsum(row_counts)])
    with warnings.catch_warnings(action="ignore"):  # torch calls this layout beta
        return torch.sparse_csr_tensor(
            torch.as_tensor(row_starts.astype(np.int32), device=values.device),
            torch.as_tensor(columns.astype(np.int32), device=values.device),
            values,
            size=(len(row_counts), width),
            check_invariants=False,
        )
