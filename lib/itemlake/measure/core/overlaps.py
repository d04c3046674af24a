"""Sums over the items that two models share, for many pairs at once.

With Y the scores (0 in a gap) and M the mask of what was met, the pairs' differences d have

    n = M Mᵀ        Σd = Y Mᵀ − M Yᵀ        Σd² = Y² Mᵀ + M Y²ᵀ − 2 Y Yᵀ

which is all that a paired test needs. Against models with no gaps, a product with M is only a row's sum.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from itemlake.measure.core.responses import Responses

Matrix: TypeAlias = np.ndarray | csr_array

_MODELS_AT_ONCE = 256
_CELLS_AT_ONCE = 2**22
_ITEMS_IN_A_STEP = 32
# Few and narrow enough to stay in the cache.
_TERMS_AT_ONCE = 2**19
_TALLY = np.uint16


class Sums(NamedTuple):
    """Each is (rows, columns). A difference is the row's score less the column's, on the scale from 0 to 1."""

    n_items: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    # Whether every score on the shared items is 0 or 1, on the metric's own scale.
    is_right_or_wrong: np.ndarray


@dataclass(frozen=True)
class _Layers:
    """Some models' rows of each matrix that the products need."""

    scores: Matrix
    squares: Matrix
    # None where there is no gap.
    met: Matrix | None
    # Marks the scores other than 0 and 1. None where all the responses are binary.
    partial: Matrix | None


@dataclass(frozen=True)
class Overlaps:
    responses: Responses

    def sums(self, rows: np.ndarray, columns: np.ndarray) -> Sums:
        if self._can_be_tallied:
            return self._tallied_sums(rows, columns)
        if self.responses.index is not None:
            return self._sums(self._listed_layers(rows), self._listed_layers(columns))
        own = self._layers(rows)
        size = max(_MODELS_AT_ONCE, _CELLS_AT_ONCE // self.responses.shape[1])
        runs = np.split(columns, range(size, len(columns), size))
        pieces = [self._sums(own, self._layers(run)) for run in runs]
        return Sums(*map(np.hstack, zip(*pieces, strict=True)))

    def differing(self, first: np.ndarray, second: np.ndarray, enough: float) -> np.ndarray:
        """For each pair, the shared items on which its scores differ. Counting may stop once there are `enough`."""
        if self.responses.index is not None:
            rows, row_of_pair = np.unique(first, return_inverse=True)
            shared = _product(self._met[rows], self._met)
            equal = _product(self._by_value[rows], self._by_value)
            return (shared - equal)[row_of_pair, second]
        counts = np.zeros(len(first), dtype=np.int64)
        pending = np.arange(len(first))
        start = 0
        while len(pending) and start < self.responses.shape[1]:
            # The first step settles most pairs, and the few that are left can take longer ones.
            width = min(max(start, _ITEMS_IN_A_STEP), max(_CELLS_AT_ONCE // len(pending), 1))
            scores = self.responses.scores[:, start : start + width]
            counts[pending] += (np.abs(scores[first[pending]] - scores[second[pending]]) > 0).sum(1)
            pending = pending[counts[pending] < enough]
            start += width
        return counts

    def _sums(self, own: _Layers, other: _Layers) -> Sums:
        own_sum = _over_shared(own.scores, other)
        other_sum = _over_shared(other.scores, own).T
        if own.partial is None or other.partial is None:
            squares = own_sum + other_sum
            is_right_or_wrong = self._has_unit_scale
        else:
            squares = _over_shared(own.squares, other) + _over_shared(other.squares, own).T
            is_right_or_wrong = _over_shared(own.partial, other) + _over_shared(other.partial, own).T == 0
        squares = squares - 2 * _product(own.scores, other.scores)

        if own.met is not None:
            n_items = _over_shared(own.met, other)
        elif other.met is not None:
            n_items = _over_shared(other.met, own).T
        else:
            n_items = np.array(self.responses.shape[1])
        return Sums(*np.broadcast_arrays(n_items, own_sum - other_sum, squares, is_right_or_wrong))

    def _layers(self, models: np.ndarray) -> _Layers:
        """Single precision counts exactly, but Σd² of two similar models' fractions needs double."""
        is_binary = self.responses.is_binary
        scores = self.responses.scores[models].astype(np.float32 if is_binary else np.float64, copy=False)
        partial = None if is_binary else self._is_partial(scores).astype(scores.dtype)
        met = None
        if self.responses.margins.model_counts[models].min() < self.responses.shape[1]:
            met = (~np.isnan(scores)).astype(scores.dtype)
            scores = np.fmax(scores, 0)
        return _Layers(scores, scores if is_binary else scores**2, met, partial)

    def _is_partial(self, scores: np.ndarray) -> np.ndarray:
        zero, one = self.responses.scale.to_unit(np.array([0.0, 1.0]))
        return (scores != zero) & (scores != one) & ~np.isnan(scores)

    @property
    def _has_unit_scale(self) -> np.ndarray:
        return np.asarray(~self._is_partial(np.array([0.0, 1.0])).any())

    # The rest is for responses that are stored as a list of cells.

    def _listed_layers(self, models: np.ndarray) -> _Layers:
        scores = self._scores[models]
        partial = None if self.responses.is_binary else _with_values(scores, self._is_partial(scores.data))
        return _Layers(scores, _with_values(scores, scores.data**2), self._met[models], partial)

    @cached_property
    def _scores(self) -> csr_array:
        cells = self.responses.cells
        starts = np.append(0, np.cumsum(self.responses.margins.model_counts)).astype(np.int64)
        return csr_array((cells.scores.astype(np.float64), cells.columns, starts), shape=self.responses.shape)

    @cached_property
    def _met(self) -> csr_array:
        return _with_values(self._scores, np.ones(self._scores.nnz))

    @cached_property
    def _by_value(self) -> csr_array:
        """A column for each score that each item was given, so that a product counts equal scores."""
        values, value_codes = np.unique(self._scores.data, return_inverse=True)
        kinds, columns = np.unique(self._scores.indices * np.int64(len(values)) + value_codes, return_inverse=True)
        return csr_array((self._met.data, columns, self._met.indptr), shape=(self.responses.shape[0], len(kinds)))

    @property
    def _can_be_tallied(self) -> bool:
        responses = self.responses
        is_countable = responses.margins.model_counts.max() <= np.iinfo(_TALLY).max
        return responses.index is not None and responses.is_binary and is_countable

    @cached_property
    def _answers(self) -> csr_array:
        """(2 × models, items): for each model, a row of the items that it got wrong and then one of those right."""
        n_models, n_items = self.responses.shape
        cells = self.responses.cells
        rows = 2 * cells.rows + (cells.scores == 1)
        places = (rows.astype(np.int32), cells.columns.astype(np.int32))
        return csr_array((np.ones(len(rows), dtype=_TALLY), places), shape=(2 * n_models, n_items))

    @cached_property
    def _answers_by_item(self) -> csr_array:
        return self._answers.T.tocsr()

    def _tallied_sums(self, rows: np.ndarray, columns: np.ndarray) -> Sums:
        """From each pair's table of wrong and right against wrong and right."""
        own = self._answers[(2 * rows[:, None] + [0, 1]).ravel()]
        tables = _tallies(own, self._answers_by_item).reshape(len(rows), 2, -1, 2)
        gained = tables[:, 1, columns, 0].astype(np.float32)
        lost = tables[:, 0, columns, 1].astype(np.float32)
        alike = tables[:, 0, columns, 0] + tables[:, 1, columns, 1]
        return Sums(*np.broadcast_arrays(alike + gained + lost, gained - lost, gained + lost, self._has_unit_scale))


def _tallies(first: csr_array, second: csr_array) -> np.ndarray:
    """`first @ second` for matrices of ones. SciPy adds up repeated entries sooner than it takes a sparse product."""
    n_terms = np.diff(second.indptr)[first.indices].sum()
    step = max(1, int(first.shape[0] * _TERMS_AT_ONCE / (n_terms + 1)))
    tallies = []
    for start in range(0, first.shape[0], step):
        bounds = first.indptr[start : start + step + 1]
        terms = second[first.indices[bounds[0] : bounds[-1]]]
        shape = (len(bounds) - 1, second.shape[1])
        tallies.append(csr_array((terms.data, terms.indices, terms.indptr[bounds - bounds[0]]), shape).toarray())
    return np.vstack(tallies)


def _with_values(pattern: csr_array, values: np.ndarray) -> csr_array:
    return csr_array((values.astype(np.float64), pattern.indices, pattern.indptr), shape=pattern.shape)


def _over_shared(values: Matrix, other: _Layers) -> np.ndarray:
    """Each row's sum over the items that each of the `other` models met. One column serves for all with no gap."""
    if other.met is None:
        return values.sum(1)[:, None]
    return _product(values, other.met)


def _product(first: Matrix, second: Matrix) -> np.ndarray:
    product = first @ second.T
    return product if isinstance(product, np.ndarray) else product.toarray()
