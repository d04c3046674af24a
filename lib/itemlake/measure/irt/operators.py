"""Matrices of per-cell statistics, which the engine only ever multiplies."""

import warnings
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from itemlake.errors import BadInput
from itemlake.measure.responses import Responses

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


def resolve_device(device: str | None) -> torch.device:
    try:
        resolved = torch.device(device or "cpu")
    except RuntimeError:
        raise BadInput(f"device={device!r} is not a device. Use 'cpu' or 'cuda'.") from None
    if resolved.type != "cpu" and not (resolved.type == "cuda" and torch.cuda.is_available()):
        raise BadInput(f"device={device!r} is not available here. Use 'cpu'.")
    return resolved


class Layout:
    """Turns values laid out like `responses.scores` into operators on a device."""

    def __init__(self, responses: Responses, device: torch.device, weights: np.ndarray | None = None) -> None:
        self.responses, self.device, self._weights = responses, device, weights
        large = responses.scores.size > _SINGLE_PRECISION_CELLS
        self._dtype = torch.float32 if large else torch.float64
        if responses.index is not None:
            self._by_column = np.argsort(
                responses.index[1].astype(np.min_scalar_type(responses.shape[1])), kind="stable"
            )
        complete = responses.is_complete and weights is None
        self.trials: Operator = Ones() if complete else self.statistic(lambda scores: scores >= 0)

    def statistic(self, of_scores: Callable[[np.ndarray], np.ndarray]) -> Operator:
        """A function of each score, times the cell's weight; zero where there is no score."""
        values = of_scores(self.responses.scores)
        with warnings.catch_warnings():
            # Arrays from Arrow are read-only, and torch calls its sparse layout beta. We only read both.
            warnings.simplefilter("ignore", UserWarning)
            tensor = torch.as_tensor(np.ascontiguousarray(values if self._weights is None else values * self._weights))
            tensor = tensor.to(self.device, self._dtype)
            if self.responses.index is not None:
                return self._sparse(tensor, *self.responses.index)
        if not self.responses.is_complete:
            tensor = tensor.nan_to_num(0.0)
        return Stored(tensor, tensor.T)

    def _sparse(self, values: Tensor, rows: np.ndarray, columns: np.ndarray) -> Operator:
        def compressed(counts: np.ndarray, positions: np.ndarray, ordered: Tensor, shape: tuple[int, int]) -> Tensor:
            starts = np.concatenate([[0], np.cumsum(counts)])
            indices = (torch.as_tensor(part.astype(np.int32), device=self.device) for part in (starts, positions))
            return torch.sparse_csr_tensor(next(indices), next(indices), ordered, shape, check_invariants=False)

        margins, shape, order = self.responses.margins, self.responses.shape, self._by_column
        return Stored(
            compressed(margins.model_counts, columns, values, shape),
            compressed(
                margins.item_counts, rows[order], values[torch.as_tensor(order, device=self.device)], shape[::-1]
            ),
        )
