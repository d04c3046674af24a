"""Votes as arrays, with like ones counted together. Millions of votes become a few thousand rows before any fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.tidy import (
    coded,
    crossed,
    numbers,
    representatives,
    require_columns,
    require_one_benchmark,
    varies,
)

# The outcomes. Both kinds of tie are `TIE` or above.
WIN, LOSS, TIE, BOTH_BAD = range(4)
_POINTS = np.array([1, 0, 0.5, 0.5])
_UNKNOWN = -1
_OUTCOMES = {
    **dict.fromkeys(("a", "model a", "left"), WIN),
    **dict.fromkeys(("b", "model b", "right"), LOSS),
    **dict.fromkeys(("tie", "draw"), TIE),
    **dict.fromkeys(("tie (bothbad)", "tie bothbad", "both bad", "bothbad"), BOTH_BAD),
}
_STYLE_STEPS_PER_SD = 100


@dataclass(frozen=True)
class Battles:
    """An outcome is from the side of the model shown first."""

    # The names that `first`, `second` and `prompt` are codes for. Every other array has an entry for each row.
    models: np.ndarray
    prompts: np.ndarray
    first: np.ndarray
    second: np.ndarray
    outcome: np.ndarray
    prompt: np.ndarray
    # The votes that a row stands for, and the weight of each.
    votes: np.ndarray
    weight: np.ndarray
    # rows × features: the first answer's less the second's, over their sum.
    style: np.ndarray

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, style: Sequence[str] = (), both_bad: bool = False) -> "Battles":
        """A row for each of the frame's. With `both_bad`, a column of that name tells the two kinds of tie apart."""
        sides = [f"{name}_{side}" for name in style for side in "ab"]
        require_columns(frame, ["model_a", "model_b", "winner", *sides], "The battles")
        require_one_benchmark(frame)
        if frame.empty:
            raise InsufficientData("There are no votes.")
        first, shown_first = coded(frame["model_a"])
        second, shown_second = coded(frame["model_b"])
        models = np.union1d(shown_first, shown_second)
        first = _recoded(first, shown_first, models)
        second = _recoded(second, shown_second, models)
        outcome = _outcomes(frame["winner"], models, first, second)
        if both_bad and "both_bad" in frame:
            is_marked = frame["both_bad"].eq(True).to_numpy(dtype=bool, na_value=False)
            outcome[(outcome == TIE) & is_marked] = BOTH_BAD
        prompt, prompts = _prompts(frame)
        weight = _weights(frame)
        contrasts = np.array([_contrast(frame, name) for name in style]).reshape(-1, len(frame)).T
        votes = np.broadcast_to(1.0, len(frame))
        return cls(models, prompts, first, second, outcome, prompt, votes, weight, contrasts)

    def __len__(self) -> int:
        return len(self.first)

    @property
    def points(self) -> np.ndarray:
        """The first model's: 1 for a win, ½ for a tie and 0 for a loss."""
        return _POINTS[self.outcome]

    @property
    def mass(self) -> np.ndarray:
        """How much each row counts in a likelihood."""
        return self.votes * self.weight

    @property
    def is_tie(self) -> np.ndarray:
        return self.outcome >= TIE

    def take(self, rows: np.ndarray) -> "Battles":
        columns = ("first", "second", "outcome", "prompt", "votes", "weight", "style")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def counted(self) -> "Battles":
        """One row for each kind of vote. Rows that cannot inform a rating are left out."""
        kinds = self._kinds()
        votes = np.bincount(kinds, self.votes)
        mean_style = np.empty((len(votes), self.style.shape[1]))
        for feature, contrast in enumerate(self.style.T):
            mean_style[:, feature] = np.bincount(kinds, self.votes * contrast) / votes
        rows = replace(self.take(representatives(kinds)), votes=votes, style=mean_style)
        return rows.take((rows.first != rows.second) & (rows.weight > 0))

    def _kinds(self) -> np.ndarray:
        """A code shared by the rows that agree in everything, with style taken to a hundredth of its spread."""
        # In place, since there may be millions of rows.
        result = self.first * len(self.models)
        result += self.second
        result *= len(_POINTS)
        result += self.outcome
        keys = [result]
        if len(self.prompts) > 1:
            keys.append(self.prompt)
        if (self.weight != self.weight[0]).any():
            keys.append(pd.factorize(self.weight, sort=True)[0])
        for contrast in self.style.T:
            steps = (contrast * _STYLE_STEPS_PER_SD / max(contrast.std(), 1e-12)).round().astype(np.int64)
            keys.append(steps - steps.min())
        return crossed(*keys)

    def by_model(self, of_first: np.ndarray, of_second: np.ndarray) -> np.ndarray:
        """Each model's total, of one value for the rows where it is first and another where it is second."""
        n_models = len(self.models)
        return np.bincount(self.first, of_first, n_models) + np.bincount(self.second, of_second, n_models)


def _recoded(codes: np.ndarray, names: np.ndarray, models: np.ndarray) -> np.ndarray:
    """Codes for `names` as codes for `models`, which is sorted and holds them all."""
    if len(names) == len(models):
        return codes
    return models.searchsorted(names)[codes]


def _outcomes(winners: pd.Series, models: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A winner is given as a side, or by its name."""
    codes, labels = coded(winners)
    words = [label.strip().lower().replace("_", " ") for label in labels]
    outcome = np.array([_OUTCOMES.get(word, _UNKNOWN) for word in words], dtype=np.int8)[codes]
    model_of_label = pd.Index(models).get_indexer(labels)
    # Models may be called a and b. Our own three labels always mean sides; beside any other, a name wins.
    if (model_of_label >= 0).any() and not set(labels) <= {"a", "b", "tie"}:
        named = model_of_label[codes]
        outcome = np.select([named == first, named == second], [WIN, LOSS], outcome)
    unknown = outcome == _UNKNOWN
    if unknown.any():
        raise BadInput(
            f"The winner {labels[codes[unknown.argmax()]]!r} is not a, b, tie or one of the two models "
            f"({unknown.sum():,} votes have an unknown winner)."
        )
    return outcome


def _prompts(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    if "item" in frame and varies(frame["item"]):
        return coded(frame["item"])
    return np.broadcast_to(0, len(frame)), np.array(["all"], dtype=object)


def _weights(frame: pd.DataFrame) -> np.ndarray:
    if "weight" not in frame:
        return np.broadcast_to(1.0, len(frame))
    weight = np.nan_to_num(numbers(frame["weight"]), nan=1.0)
    if weight.min() < 0:
        raise BadInput("A vote's weight cannot be negative.")
    return weight


def _contrast(frame: pd.DataFrame, name: str) -> np.ndarray:
    """(a − b) / (|a| + |b|), or 0 for a vote that lacks either."""
    of_first = numbers(frame[f"{name}_a"])
    of_second = numbers(frame[f"{name}_b"])
    if np.isnan(of_first + of_second).all():
        raise InsufficientData(f"No vote has both {name}_a and {name}_b.")
    total = np.maximum(np.abs(of_first) + np.abs(of_second), 1e-300)
    return np.nan_to_num((of_first - of_second) / total)
