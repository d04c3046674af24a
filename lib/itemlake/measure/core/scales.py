"""A metric's own scale, and the scale from 0 (worst) to 1 (best) on which the models work."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData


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
        if self.higher_is_better:
            return (scores - self.minimum) / self.width
        return (self.maximum - scores) / self.width

    def from_unit(self, scores: Any) -> Any:
        return self.minimum + self.width * (scores if self.higher_is_better else 1 - scores)

    def interval(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An interval from the unit scale, still with its smaller end first."""
        if self.higher_is_better:
            return self.from_unit(low), self.from_unit(high)
        return self.from_unit(high), self.from_unit(low)


def as_scale(scale: Scale | tuple[float, float] | None) -> Scale:
    if not isinstance(scale, Scale):
        scale = Scale(*scale) if scale else Scale()
    if not scale.width > 0:
        raise BadInput("A scale is (minimum, maximum), with the minimum first.")
    return scale


def scale_as_read(frame: pd.DataFrame) -> Scale | None:
    """`itemlake.read` leaves each metric's scale on the frame. This is that of the first row's metric."""
    if not len(frame):
        return None
    keys = [name for name in ("benchmark", "metric") if name in frame]
    for metric in frame.attrs.get("metrics", ()):
        is_this = all(frame[name].iloc[0] == metric[name] for name in keys)
        if is_this and metric["minimum"] is not None:
            return Scale(metric["minimum"], metric["maximum"], metric["higher_is_better"])
    return None


def unit_scores(scores: np.ndarray, scale: Scale) -> np.ndarray:
    """`scale.to_unit`, which refuses scores that lie outside the scale."""
    if not scores.size:
        raise InsufficientData("There are no scores.")
    scores = scale.to_unit(scores)
    # These pass over NaN, and unlike nanmin do not warn when there is nothing else.
    for extreme in (np.fmin.reduce(scores, axis=None), np.fmax.reduce(scores, axis=None)):
        if extreme < 0 or extreme > 1:
            raise BadInput(
                f"The score {scale.from_unit(extreme):g} is outside the scale {scale.minimum:g} to {scale.maximum:g}. "
                "Declare the scale with Responses.from_frame(frame, scale=(minimum, maximum))."
            )
    return scores
