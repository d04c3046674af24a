"""One benchmark's scores as a models × items matrix with gaps.

A well-filled matrix is stored as it is, and a thin one as a list of its cells. The methods give the same answers for
both, so an analysis seldom needs to know which it has.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.cells import Cells, tabulate
from itemlake.measure.core.margins import Margins, blocks, margins_of_cells, margins_of_matrix
from itemlake.measure.core.scales import Scale, as_scale, scale_as_read, unit_scores
from itemlake.measure.core.selection import selected
from itemlake.measure.core.setups import Setups
from itemlake.measure.core.tidy import numbers, require_one_benchmark, some_names

# Below this share of observed cells, a list of cells is smaller and faster than a matrix.
_SPARSE_BELOW = 0.15
MOST_DENSE_CELLS = 50_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """Build it with `from_frame` or `from_matrix`.

    `scores` and `attempts` are matrices with NaN for a missing cell or, where `index` gives rows and columns, lists.
    """

    models: np.ndarray
    items: np.ndarray
    scores: np.ndarray
    attempts: np.ndarray | None = None
    index: tuple[np.ndarray, np.ndarray] | None = None
    scale: Scale = field(default_factory=Scale)
    # The chosen options as integer codes, laid out like `scores`, with NaN where unknown.
    answers: np.ndarray | None = None
    # What a result on these data should warn of.
    cautions: tuple[str, ...] = ()
    # What the codes in `answers` stand for.
    options: np.ndarray | None = None
    # The judges and conditions of the rows that were averaged into the cells.
    setups: Setups = field(default_factory=Setups, kw_only=True)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, scale: Scale | tuple[float, float] | None = None) -> "Responses":
        """From columns model, item, score and, optionally, attempts and answer.

        Of a model's several setups or conditions, its primary one is used, unless `choose_setups` said otherwise.
        Several rows for one cell (trials, judges) are averaged; right/wrong ones count as attempts.
        A model with no score is left out, and named in `cautions`.
        """
        _check_frame(frame)
        selection = selected(frame)
        frame = selection.rows
        scale = as_scale(scale or scale_as_read(frame))
        table = tabulate(frame, unit_scores(numbers(frame["score"]), scale))
        listed = cls(
            models=table.models,
            items=table.items,
            scores=table.cells.scores,
            attempts=table.cells.attempts,
            index=(table.cells.rows, table.cells.columns),
            scale=scale,
            answers=table.answers,
            cautions=(*selection.notes, *table.setups.cautions()),
            options=table.options,
            setups=table.setups,
        )
        return listed.with_scored_models()._compact()

    @classmethod
    def from_matrix(
        cls, array: Any, attempts: Any = None, scale: Scale | tuple[float, float] | None = None
    ) -> "Responses":
        """Models in rows, items in columns, NaN for missing. Both are labelled "0", "1", and so on.

        The matrix keeps its shape, so that positions hold. A model with no score is named in `cautions`.
        """
        scores = np.asarray(array)
        if scores.ndim != 2 or scores.dtype.kind not in "biuf":
            raise BadInput(
                f"Expected a matrix of numbers, models by items, not {scores.dtype} of shape {scores.shape}."
            )
        scale = as_scale(scale)
        if scores.dtype not in (np.float32, np.float64):
            scores = scores.astype(np.float32)
        scores = unit_scores(scores, scale)
        if attempts is not None:
            attempts = np.where(np.isnan(scores), np.nan, attempts)
            if not (attempts[~np.isnan(scores)] >= 1).all():
                raise BadInput("attempts must be 1 or more wherever there is a score.")
        n_models, n_items = scores.shape
        matrix = cls(_numbered(n_models), _numbered(n_items), scores, attempts, scale=scale)
        return matrix._compact()._naming_unscored_models()

    @classmethod
    def pool(cls, benchmarks: Mapping[str, "Responses"]) -> "Responses":
        """Several benchmarks as one, each on a scale of 0 to 1, with items named `benchmark/item`."""
        frames = []
        for name, part in benchmarks.items():
            items = pooled_name(name, pd.Series(part.items)).to_numpy()
            frames.append(replace(part, items=items).to_frame())
        cautions = tuple(f"{name}: {caution}" for name, part in benchmarks.items() for caution in part.cautions)
        return replace(cls.from_frame(pd.concat(frames)), cautions=cautions)

    def to_frame(self) -> pd.DataFrame:
        """The observed cells, with scores from 0 to 1."""
        rows, columns, scores, attempts = self.cells
        frame = pd.DataFrame({"model": self.models[rows], "item": self.items[columns], "score": scores})
        return frame if attempts is None else frame.assign(attempts=attempts)

    def __repr__(self) -> str:
        return f"Responses({self.shape[0]:,} models × {self.shape[1]:,} items, {self.coverage:.0%} observed)"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.models), len(self.items)

    @cached_property
    def margins(self) -> Margins:
        if self.index is None:
            return margins_of_matrix(self.scores)
        rows, columns = self.index
        return margins_of_cells(rows, columns, self.scores, self.shape)

    @property
    def coverage(self) -> float:
        """The share of the cells that have a score."""
        return float(self.margins.model_counts.sum() / (self.shape[0] * self.shape[1]))

    @property
    def is_complete(self) -> bool:
        return self.coverage == 1

    @cached_property
    def is_binary(self) -> bool:
        return not any(_is_fractional(block).any() for block in blocks(self.scores))

    @cached_property
    def is_right_or_wrong(self) -> bool:
        """Right/wrong scores, counts of them, or scores such as F1 that mostly lie at the ends, where no Beta fits."""
        if self.is_binary or self.attempts is not None:
            return True
        n_fractional = sum(_is_fractional(block).sum() for block in blocks(self.scores))
        return bool(n_fractional < self.margins.model_counts.sum() / 2)

    @cached_property
    def model_means(self) -> np.ndarray:
        """NaN for a model with no responses."""
        counts = self.margins.model_counts
        return self.margins.model_sums / np.where(counts > 0, counts, np.nan)

    @cached_property
    def cells(self) -> Cells:
        if self.index is not None:
            rows, columns = self.index
            return Cells(rows, columns, self.scores, self.attempts)
        seen = ~np.isnan(self.scores)
        attempts = None if self.attempts is None else self.attempts[seen]
        rows, columns = np.divmod(np.flatnonzero(seen), self.shape[1])
        return Cells(rows, columns, self.scores[seen].astype(np.float64), attempts)

    def cells_in_blocks(self, size: int) -> Iterator[Cells]:
        """`cells`, without ever listing all those of a large matrix."""
        if self.index is not None:
            yield self.cells
            return
        rows_at_once = max(1, size // self.shape[1])
        for start in range(0, self.shape[0], rows_at_once):
            cells = self.select(slice(start, start + rows_at_once)).cells
            yield cells._replace(rows=cells.rows + start)

    def matrix(self, values: np.ndarray | None = None) -> np.ndarray:
        """`scores`, or `values` laid out like them, as a matrix with NaN for missing."""
        values = self.scores if values is None else values
        if self.index is None:
            return values
        matrix = np.full(self.shape, np.nan)
        matrix[self.index] = values
        return matrix

    def select(self, rows: Any = slice(None), columns: Any = slice(None)) -> "Responses":
        """Some models and items, by mask or by position. They are stored as a matrix."""
        return self._with_each_layer(
            lambda values: self.matrix(values)[rows][:, columns],
            models=self.models[rows],
            items=self.items[columns],
            index=None,
        )

    def in_bands(self, size: int) -> Iterator["Responses"]:
        """So many models at a time, each as a matrix, so that a thin list of cells is never laid out whole."""
        for start in range(0, len(self.models), size):
            rows = slice(start, start + size)
            if self.index is None:
                yield self.select(rows)
                continue
            inside = (self.index[0] >= start) & (self.index[0] < start + size)
            index = (self.index[0][inside] - start, self.index[1][inside])
            yield self._with_each_layer(itemgetter(inside), models=self.models[rows], index=index).select()

    def joined_by(self, new: "Responses") -> "Responses":
        """As a matrix on these items, with the `new` models last. They take the place of any of the same name."""
        kept = self.select(~np.isin(self.models, new.models))
        added = pd.DataFrame(new.matrix(), columns=new.items).reindex(columns=self.items).to_numpy()
        attempts = None
        if self.attempts is not None or new.attempts is not None:
            own, theirs = (
                part.matrix(np.ones(part.scores.shape) if part.attempts is None else part.attempts)
                for part in (kept, new)
            )
            attempts = np.vstack([own, pd.DataFrame(theirs, columns=new.items).reindex(columns=self.items)])
        models = np.append(kept.models, new.models)
        return Responses(models, self.items, np.vstack([kept.scores, added]), attempts, scale=self.scale)

    def of_items(self, kept: np.ndarray) -> "Responses":
        """All the models on the items that the mask `kept` marks. A list of cells stays a list."""
        if self.index is None:
            return self.select(columns=kept)
        rows, columns = self.index
        in_kept = kept[columns]
        places = (np.cumsum(kept) - 1).astype(columns.dtype)
        index = (rows[in_kept], places[columns[in_kept]])
        return self._with_each_layer(lambda values: values[in_kept], items=self.items[kept], index=index)

    def dense(self, task: str, least_models: int, least_items: int) -> "Responses":
        """As a matrix with no empty row or column, for a `task` that needs one."""
        rows = self.margins.model_counts > 0
        columns = self.margins.item_counts > 0
        if rows.sum() < least_models or columns.sum() < least_items:
            raise InsufficientData(
                f"{task} needs {least_models} models and {least_items} items, not {rows.sum()} and {columns.sum()}."
            )
        if self.shape[0] * self.shape[1] > MOST_DENSE_CELLS:
            raise InsufficientData(f"{task} takes at most {MOST_DENSE_CELLS:,} cells, models times items.")
        if self.index is None and rows.all() and columns.all():
            return self
        return self.select(rows, columns)

    def with_scored_models(self) -> "Responses":
        """Less the models that have no score, which `cautions` then names. A list of cells stays a list."""
        is_scored = self.margins.model_counts > 0
        if is_scored.all():
            return self
        named = self._naming_unscored_models()
        if self.index is None:
            return named.select(is_scored)
        rows, columns = self.index
        places = is_scored.cumsum() - 1
        return replace(named, models=self.models[is_scored], index=(places[rows], columns))

    def without(self, hidden: np.ndarray) -> "Responses":
        """The same models and items, less the cells that `hidden` marks. It is laid out like `scores`."""
        if self.index is None:
            return self._with_each_layer(lambda values: np.where(hidden, np.nan, values))
        rows, columns = self.index
        kept = ~hidden
        return self._with_each_layer(lambda values: values[kept], index=(rows[kept], columns[kept]))

    def with_scores(self, scores: np.ndarray) -> "Responses":
        """Other scores in the same cells, listed like `cells`."""
        if self.index is not None:
            return replace(self, scores=scores)
        matrix = np.full(self.shape, np.nan)
        matrix[self.cells.rows, self.cells.columns] = scores
        return replace(self, scores=matrix)

    def _with_each_layer(self, change: Callable[[np.ndarray], np.ndarray], **other_fields: Any) -> "Responses":
        """Scores, attempts and answers are laid out alike, so whatever moves one must move them all."""
        return replace(
            self,
            scores=change(self.scores),
            attempts=None if self.attempts is None else change(self.attempts),
            answers=None if self.answers is None else change(self.answers),
            **other_fields,
        )

    def _naming_unscored_models(self) -> "Responses":
        unscored = self.models[self.margins.model_counts == 0]
        caution = f"Models with no scores count for nothing here: {some_names(unscored)}."
        if not len(unscored) or caution in self.cautions:
            return self
        return replace(self, cautions=(*self.cautions, caution))

    def _compact(self) -> "Responses":
        """Stored as a matrix or as a list, whichever suits the coverage."""
        if not self.margins.model_counts.any():
            raise InsufficientData("There are no scores.")
        is_thin = self.coverage < _SPARSE_BELOW
        if is_thin and self.index is None:
            index = (self.cells.rows, self.cells.columns)
            return self._with_each_layer(lambda values: values[index].astype(np.float64), index=index)
        if not is_thin and self.index is not None:
            return self._with_each_layer(self.matrix, index=None)
        return self


def _numbered(count: int) -> np.ndarray:
    return np.array([str(number) for number in range(count)], dtype=object)


def _is_fractional(scores: np.ndarray) -> np.ndarray:
    return (scores > 0) & (scores < 1)


def _check_frame(frame: pd.DataFrame) -> None:
    absent = [name for name in ("model", "item", "score") if name not in frame]
    if absent:
        raise BadInput(f"The data have no {' or '.join(absent)} column. They need model, item and score.")
    require_one_benchmark(frame)


def pooled_name(benchmark: Any, name: pd.Series) -> pd.Series:
    """`benchmark/name`. `benchmark` is one text, or a text for each name."""
    # Escaping keeps a/b + c apart from a + b/c.
    escaped = pd.Series(benchmark, index=name.index, dtype=object).str.replace("/", "//")
    return escaped + "/" + name


def as_responses(data: "pd.DataFrame | Responses") -> Responses:
    if isinstance(data, Responses):
        return data
    if isinstance(data, pd.DataFrame):
        return Responses.from_frame(data)
    raise BadInput(
        f"Expected a DataFrame or Responses, not {type(data).__name__}. For arrays, use Responses.from_matrix."
    )


def scored(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a score, with a lower-is-better scale, as `itemlake.read` notes it, turned round."""
    scores = numbers(frame["score"])
    scale = scale_as_read(frame)
    if scale is not None and not scale.higher_is_better:
        scores = scale.minimum + scale.maximum - scores
    missing = np.isnan(scores)
    if missing.all():
        raise InsufficientData("There are no scores.")
    rows = frame.copy(deep=False)
    rows["score"] = scores
    # Without the note of its scale, the frame cannot be turned round a second time.
    rows.attrs = {}
    return rows[~missing] if missing.any() else rows
