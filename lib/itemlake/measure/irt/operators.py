"""Matrices of per-cell statistics, which the engine only ever multiplies."""

import warnings
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses

# Past this many cells, reading the matrix is the cost of a pass, and single precision halves it.
_SINGLE_PRECISION_CELLS = 200_000


class Operator(Protocol):
    def by_model(self, item_values: Tensor) -> Tensor:
        """items × k to models × k, or to 1 × k where every model gets the same."""

    def by_item(self, model_values: Tensor) -> Tensor:
        """models × k to items × k, or to 1 × k where every item gets the same."""


class Ones:
    def by_model(self, item_values: Tensor) -> Tensor:
        return item_values.sum(0, keepdim=True)

    def by_item(self, model_values: Tensor) -> Tensor:
        return model_values.sum(0, keepdim=True)


class Stored:
    def __init__(self, matrix: Tensor, transposed: Tensor) -> None:
        self._matrix, self._transposed = matrix, transposed

    def by_model(self, item_values: Tensor) -> Tensor:
        return _product(self._matrix, item_values)

    def by_item(self, model_values: Tensor) -> Tensor:
        return _product(self._transposed, model_values)


def _product(matrix: Tensor, values: Tensor) -> Tensor:
    values = values.to(matrix.dtype).contiguous()
    return (torch.mv(matrix, values[:, 0])[:, None] if values.shape[1] == 1 else matrix @ values).double()


class Layout(Protocol):
    """Turns functions of the scores into operators."""

    models: int
    device: torch.device
    # The cells' weights alone.
    trials: Operator

    def statistic(self, of_scores: Callable[[Tensor], Tensor]) -> Operator:
        """A function of each score, times the cell's weight; zero where there is no score."""


class TensorLayout:
    """Of one small matrix that is already on the device, with NaN for missing. It can be built under `vmap`."""

    def __init__(self, scores: Tensor, weights: Tensor) -> None:
        self._scores, self._weights, self.models, self.device = scores, weights, len(scores), scores.device
        self.trials: Operator = Stored(weights, weights.T)

    def statistic(self, of_scores: Callable[[Tensor], Tensor]) -> Operator:
        values = (of_scores(self._scores) * self._weights).nan_to_num(0.0)
        return Stored(values, values.T)


class ResponseLayout:
    """Dense or sparse, as the responses are. A complete matrix in single precision is used in place."""

    def __init__(self, responses: Responses, device: torch.device, weights: np.ndarray | None = None) -> None:
        self._responses, self.models, self.device = responses, responses.shape[0], device
        self._dtype = torch.float32 if responses.scores.size > _SINGLE_PRECISION_CELLS else torch.float64
        self._weights = None if weights is None else self._tensor(weights)
        if responses.index is not None:
            columns = responses.index[1].astype(np.min_scalar_type(responses.shape[1]))
            self._by_column = np.argsort(columns, kind="stable")
        complete = responses.is_complete and weights is None
        self.trials: Operator = Ones() if complete else self.statistic(lambda scores: scores >= 0)

    def _tensor(self, values: np.ndarray) -> Tensor:
        # torch refuses reversed strides, and warns of arrays that are read-only.
        return torch.as_tensor(np.require(values, requirements=["C", "W"])).to(self.device)

    def statistic(self, of_scores: Callable[[Tensor], Tensor]) -> Operator:
        values = of_scores(self._tensor(self._responses.scores))
        values = (values if self._weights is None else values * self._weights).to(self._dtype)
        if self._responses.index is not None:
            return self._sparse(values, *self._responses.index)
        values = values if self._responses.is_complete else values.nan_to_num(0.0)
        return Stored(values, values.T)

    def _sparse(self, values: Tensor, rows: np.ndarray, columns: np.ndarray) -> Operator:
        def compressed(counts: np.ndarray, positions: np.ndarray, ordered: Tensor, shape: tuple[int, int]) -> Tensor:
            starts = np.concatenate([[0], np.cumsum(counts)])
            indices = (torch.as_tensor(part.astype(np.int32), device=self.device) for part in (starts, positions))
            with warnings.catch_warnings(action="ignore"):  # torch calls this layout beta
                return torch.sparse_csr_tensor(next(indices), next(indices), ordered, shape, check_invariants=False)

        margins, shape, order = self._responses.margins, self._responses.shape, self._by_column
        return Stored(
            compressed(margins.model_counts, columns, values, shape),
            compressed(
                margins.item_counts, rows[order], values[torch.as_tensor(order, device=self.device)], shape[::-1]
            ),
        )
