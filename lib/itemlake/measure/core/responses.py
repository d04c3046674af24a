"""One benchmark's scores as a models × items matrix with gaps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.tidy import coded, numbers, require_one_benchmark

# Below this share of observed cells, a list of cells is smaller and faster than a matrix.
_SPARSE_BELOW = 0.15
_BLOCK_CELLS = 2**19
MOST_DENSE_CELLS = 50_000_000


@dataclass(frozen=True)
class Scale:
    """A metric's own scale. Inside, scores run from 0 (worst) to 1 (best)."""

    minimum: float = 0.0
    maximum: float = 1.0
    higher_is_better: bool = True

    @property
    def width(self) -> float:
        return self.maximum - self.minimum

    def to_unit(self, scores: np.ndarray) -> np.ndarray:
        if self == Scale():
            return scores
        return (scores - self.minimum if self.higher_is_better else self.maximum - scores) / self.width

    def from_unit(self, scores: Any) -> Any:
        return self.minimum + self.width * (scores if self.higher_is_better else 1 - scores)

    def interval(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ends = self.from_unit(low), self.from_unit(high)
        return ends if self.higher_is_better else ends[::-1]


class Cells(NamedTuple):
    """Observed cells, ordered by row and then by column."""

    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray
    attempts: np.ndarray | None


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

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, scale: Scale | tuple[float, float] | None = None) -> "Responses":
        """From columns model, item, score and, optionally, attempts and answer.

        Several rows for one cell (trials, judges, conditions) are averaged; right/wrong ones count as attempts.
        """
        _check_frame(frame)
        scale = _as_scale(scale or scale_as_read(frame))
        scores = scale.to_unit(numbers(frame["score"]))
        _check_range(scores, scale)
        (rows, models), (columns, items) = coded(frame["model"]), coded(frame["item"])
        seen = ~np.isnan(scores)
        scores, cell = scores[seen], (rows * len(items) + columns)[seen]
        stated = numbers(frame["attempts"])[seen] if "attempts" in frame else np.full(len(scores), np.nan)
        if (stated < 1).any():
            raise BadInput("attempts must be 1 or more.")
        weights = np.nan_to_num(stated, nan=1.0)
        cells, first, position = np.unique(cell, return_index=True, return_inverse=True)
        totals = np.bincount(position, weights)
        are_counts = (~np.isnan(stated) | (scores == 0) | (scores == 1)).all() and (totals > 1).any()
        answers = options = None
        if "answer" in frame and frame["answer"].notna().any() and len(cells) == len(cell):
            codes, options = pd.factorize(frame["answer"].to_numpy(dtype=object), sort=True)
            answers = np.where(codes < 0, np.nan, codes)[seen][first]
        means = scores[first] if len(cells) == len(cell) else np.bincount(position, scores * weights) / totals
        index = (cells // len(items), cells % len(items))
        return cls(
            models, items, means, totals if are_counts else None, index, scale, answers, _cautions(frame), options
        )._compact()

    @classmethod
    def from_matrix(
        cls, array: Any, attempts: Any = None, scale: Scale | tuple[float, float] | None = None
    ) -> "Responses":
        """Models in rows, items in columns, NaN for missing. Both are labelled "0", "1", and so on."""
        scores = np.asarray(array)
        if scores.ndim != 2 or scores.dtype.kind not in "biuf":
            raise BadInput(
                f"Expected a matrix of numbers, models by items, not {scores.dtype} of shape {scores.shape}."
            )
        scale = _as_scale(scale)
        scores = scale.to_unit(scores if scores.dtype in (np.float32, np.float64) else scores.astype(np.float32))
        _check_range(scores, scale)
        if attempts is not None:
            attempts = np.where(np.isnan(scores), np.nan, attempts)
            if not (attempts[~np.isnan(scores)] >= 1).all():
                raise BadInput("attempts must be 1 or more wherever there is a score.")
        models, items = (np.array([str(number) for number in range(size)], dtype=object) for size in scores.shape)
        return cls(models, items, scores, attempts, None, scale)._compact()

    @classmethod
    def pool(cls, benchmarks: Mapping[str, "Responses"]) -> "Responses":
        """Several benchmarks as one, each on a scale of 0 to 1, with items named `benchmark/item`."""
        frames = [
            replace(part, items=pooled_name(name, pd.Series(part.items)).to_numpy()).to_frame()
            for name, part in benchmarks.items()
        ]
        return cls.from_frame(pd.concat(frames))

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
    def margins(self) -> "Margins":
        if self.index is not None:
            sums = (
                np.bincount(at, weights, size)
                for at, size in zip(self.index, self.shape, strict=True)
                for weights in (None, self.scores)
            )
            return Margins(*sums)
        return _dense_margins(self.scores)

    @property
    def coverage(self) -> float:
        return float(self.margins.model_counts.sum() / (self.shape[0] * self.shape[1]))

    @property
    def is_complete(self) -> bool:
        return self.coverage == 1

    @cached_property
    def is_binary(self) -> bool:
        return not any(((block > 0) & (block < 1)).any() for block in blocks(self.scores))

    @cached_property
    def is_right_or_wrong(self) -> bool:
        """Right/wrong scores, counts of them, or scores such as F1 that mostly lie at the ends, where no Beta fits."""
        if self.is_binary or self.attempts is not None:
            return True
        between = sum(((block > 0) & (block < 1)).sum() for block in blocks(self.scores))
        return bool(between < self.margins.model_counts.sum() / 2)

    @cached_property
    def model_means(self) -> np.ndarray:
        """NaN for a model with no responses."""
        counts = self.margins.model_counts
        return self.margins.model_sums / np.where(counts > 0, counts, np.nan)

    @cached_property
    def cells(self) -> Cells:
        if self.index is not None:
            return Cells(*self.index, self.scores, self.attempts)
        seen = ~np.isnan(self.scores)
        attempts = None if self.attempts is None else self.attempts[seen]
        rows, columns = np.divmod(np.flatnonzero(seen), self.shape[1])
        return Cells(rows, columns, self.scores[seen].astype(np.float64), attempts)

    def cells_in_blocks(self, size: int) -> Iterator[Cells]:
        """`cells`, without ever listing all those of a large matrix."""
        if self.index is not None:
            yield self.cells
            return
        step = max(1, size // self.shape[1])
        for start in range(0, self.shape[0], step):
            cells = self.select(slice(start, start + step)).cells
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
        """Some models and items, by mask or by position."""
        labels = {"models": self.models[rows], "items": self.items[columns]}
        if self.index is None:
            return self._mapped(lambda values: values[rows][:, columns], **labels)
        return self._mapped(lambda values: self.matrix(values)[rows][:, columns], index=None, **labels)

    def dense(self, task: str, least_models: int, least_items: int) -> "Responses":
        """As a matrix with no empty row or column, for a `task` that needs one."""
        rows, columns = self.margins.model_counts > 0, self.margins.item_counts > 0
        if rows.sum() < least_models or columns.sum() < least_items:
            raise InsufficientData(
                f"{task} needs {least_models} models and {least_items} items, not {rows.sum()} and {columns.sum()}."
            )
        if self.shape[0] * self.shape[1] > MOST_DENSE_CELLS:
            raise InsufficientData(f"{task} takes at most {MOST_DENSE_CELLS:,} cells, models times items.")
        return self if self.index is None and rows.all() and columns.all() else self.select(rows, columns)

    def without(self, hidden: np.ndarray) -> "Responses":
        """The same models and items, less the cells that `hidden` marks. It is laid out like `scores`."""
        if self.index is None:
            return self._mapped(lambda values: np.where(hidden, np.nan, values))
        return self._mapped(lambda values: values[~hidden], index=(self.index[0][~hidden], self.index[1][~hidden]))

    def with_scores(self, scores: np.ndarray) -> "Responses":
        """Other scores in the same cells, listed like `cells`."""
        if self.index is not None:
            return replace(self, scores=scores)
        matrix = np.full(self.shape, np.nan)
        matrix[self.cells[:2]] = scores
        return replace(self, scores=matrix)

    def _mapped(self, change: Any, **others: Any) -> "Responses":
        layers = {name: getattr(self, name) for name in ("scores", "attempts", "answers")}
        return replace(self, **{name: change(layer) for name, layer in layers.items() if layer is not None}, **others)

    def _compact(self) -> "Responses":
        if not self.margins.model_counts.any():
            raise InsufficientData("There are no scores.")
        if self.coverage >= _SPARSE_BELOW:
            return self if self.index is None else self._mapped(self.matrix, index=None)
        if self.index is not None:
            return self
        index = self.cells[:2]
        return self._mapped(lambda values: values[index].astype(np.float64), index=index)


class Margins(NamedTuple):
    model_counts: np.ndarray
    model_sums: np.ndarray
    item_counts: np.ndarray
    item_sums: np.ndarray


def blocks(array: np.ndarray) -> list[np.ndarray]:
    """Runs of rows that fit in cache, so that no temporary is as large as the matrix."""
    return np.array_split(array, max(1, min(len(array), array.size // _BLOCK_CELLS)))


def _dense_margins(scores: np.ndarray) -> Margins:
    by_model, item_counts, item_sums = [], np.zeros(scores.shape[1]), np.zeros(scores.shape[1])
    for block in blocks(scores):
        sums = block.sum(axis=1)
        if np.isnan(sums).any():
            seen = ~np.isnan(block)
            block = np.fmax(block, 0)
            by_model.append([seen.sum(axis=1), block.sum(axis=1)])
            item_counts += seen.sum(axis=0)
        else:
            by_model.append([np.full(len(block), block.shape[1]), sums])
            item_counts += len(block)
        item_sums += block.sum(axis=0)
    model_counts, model_sums = np.concatenate(by_model, axis=1, dtype=np.float64)
    return Margins(model_counts, model_sums, item_counts, item_sums)


def pooled_name(benchmark: Any, name: pd.Series) -> pd.Series:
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


def _check_frame(frame: pd.DataFrame) -> None:
    absent = [name for name in ("model", "item", "score") if name not in frame]
    if absent:
        raise BadInput(f"The data have no {' or '.join(absent)} column. They need model, item and score.")
    require_one_benchmark(frame)


def _cautions(frame: pd.DataFrame) -> tuple[str, ...]:
    if "condition" not in frame or frame["condition"].nunique() < 2:
        return ()
    met = frame[["model", "condition"]].drop_duplicates()
    if len(met) == met["model"].nunique() * met["condition"].nunique():
        return ()
    shown = "; ".join(map(str, met["condition"].unique()[:3]))
    return (f"The models did not all run under the same conditions ({shown}), which may explain some differences.",)


def scale_as_read(frame: pd.DataFrame) -> Scale | None:
    """`itemlake.read` leaves each metric's scale on the frame."""
    for metric in frame.attrs.get("metrics", ()) if len(frame) else ():
        is_this = all(name not in frame or frame[name].iloc[0] == metric[name] for name in ("benchmark", "metric"))
        if is_this and metric["minimum"] is not None:
            return Scale(metric["minimum"], metric["maximum"], metric["higher_is_better"])
    return None


def _as_scale(scale: Scale | tuple[float, float] | None) -> Scale:
    scale = scale if isinstance(scale, Scale) else Scale(*(scale or ()))
    if not scale.width > 0:
        raise BadInput("A scale is (minimum, maximum), with the minimum first.")
    return scale


def _check_range(scores: np.ndarray, scale: Scale) -> None:
    if not scores.size:
        raise InsufficientData("There are no scores.")
    for extreme in (np.fmin.reduce(scores, axis=None), np.fmax.reduce(scores, axis=None)):
        if extreme < 0 or extreme > 1:
            raise BadInput(
                f"The score {scale.from_unit(extreme):g} is outside the scale {scale.minimum:g} to {scale.maximum:g}. "
                "Declare the scale with Responses.from_frame(frame, scale=(minimum, maximum))."
            )


def scored(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a score, with a lower-is-better scale, as `itemlake.read` notes it, turned round."""
    scores, scale = numbers(frame["score"]), scale_as_read(frame)
    if scale is not None and not scale.higher_is_better:
        scores = scale.minimum + scale.maximum - scores
    if (missing := np.isnan(scores)).all():
        raise InsufficientData("There are no scores.")
    rows = frame.copy(deep=False)
    rows["score"], rows.attrs = scores, {}
    return rows[~missing] if missing.any() else rows
