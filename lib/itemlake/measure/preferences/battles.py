"""Votes as arrays, with like ones counted together."""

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

WIN, LOSS, TIE, BOTH_BAD = range(4)
_OUTCOMES = {
    **dict.fromkeys(("a", "model a", "left"), WIN),
    **dict.fromkeys(("b", "model b", "right"), LOSS),
    **dict.fromkeys(("tie", "draw"), TIE),
    **dict.fromkeys(("tie (bothbad)", "tie bothbad", "both bad", "bothbad"), BOTH_BAD),
}


@dataclass(frozen=True)
class Battles:
    """An outcome is from the side of the model shown first."""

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
        """A row for each of the frame's."""
        sides = [f"{name}_{side}" for name in style for side in "ab"]
        require_columns(frame, ["model_a", "model_b", "winner", *sides], "The battles")
        require_one_benchmark(frame)
        if frame.empty:
            raise InsufficientData("There are no votes.")
        (first, firsts), (second, seconds) = coded(frame["model_a"]), coded(frame["model_b"])
        models = np.union1d(firsts, seconds)
        first, second = models.searchsorted(firsts)[first], models.searchsorted(seconds)[second]
        outcome, ones = _outcomes(frame["winner"], models, first, second), np.broadcast_to(1.0, len(frame))
        if both_bad and "both_bad" in frame:
            outcome[(outcome == TIE) & frame["both_bad"].eq(True).to_numpy(dtype=bool, na_value=False)] = BOTH_BAD
        prompt, prompts = np.broadcast_to(0, len(frame)), np.array(["all"], dtype=object)
        if "item" in frame and varies(frame["item"]):
            prompt, prompts = coded(frame["item"])
        weight = np.nan_to_num(numbers(frame["weight"]), nan=1.0) if "weight" in frame else ones
        if weight.min() < 0:
            raise BadInput("A vote's weight cannot be negative.")
        features = np.array([_contrast(frame, name) for name in style]).reshape(-1, len(frame)).T
        return cls(models, prompts, first, second, outcome, prompt, ones, weight, features)

    def take(self, rows: np.ndarray) -> "Battles":
        columns = ("first", "second", "outcome", "prompt", "votes", "weight", "style")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def counted(self) -> "Battles":
        """Style is kept to a hundredth of its spread. Rows that cannot inform a rating are left out."""
        keys = [(self.first * len(self.models) + self.second) * 4 + self.outcome]
        keys += [self.prompt] * (len(self.prompts) > 1)
        keys += [pd.factorize(self.weight, sort=True)[0]] if np.ptp(self.weight) else []
        steps = (
            (self.style * 100 / np.maximum(self.style.std(0), 1e-12)).round().astype(np.int64)
            if self.style.size
            else self.style
        )
        kinds = crossed(*keys, *(column - column.min() for column in steps.T))
        votes = np.bincount(kinds, self.votes)
        means = [np.bincount(kinds, self.votes * column) / votes for column in self.style.T]
        rows = replace(self.take(representatives(kinds)), votes=votes, style=np.array(means).reshape(-1, len(votes)).T)
        return rows.take((rows.first != rows.second) & (rows.weight > 0))

    def by_model(self, of_first: np.ndarray, of_second: np.ndarray) -> np.ndarray:
        count = len(self.models)
        return np.bincount(self.first, of_first, count) + np.bincount(self.second, of_second, count)

    @property
    def points(self) -> np.ndarray:
        return np.array([1, 0, 0.5, 0.5])[self.outcome]


def _outcomes(winners: pd.Series, models: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    codes, labels = coded(winners)
    words = (label.strip().lower().replace("_", " ") for label in labels)
    outcome = np.array([_OUTCOMES.get(word, -1) for word in words])[codes]
    # Models may be called a and b. Our own three labels always mean sides; beside any other, a name wins.
    if (named := pd.Index(models).get_indexer(labels)).max() >= 0 and not set(labels) <= {"a", "b", "tie"}:
        outcome = np.select([named[codes] == first, named[codes] == second], [WIN, LOSS], outcome)
    if (unknown := outcome < 0).any():
        raise BadInput(
            f"The winner {labels[codes[unknown.argmax()]]!r} is not a, b, tie or one of the two models "
            f"({unknown.sum():,} votes have an unknown winner)."
        )
    return outcome


def _contrast(frame: pd.DataFrame, name: str) -> np.ndarray:
    one, other = numbers(frame[f"{name}_a"]), numbers(frame[f"{name}_b"])
    if np.isnan(one + other).all():
        raise InsufficientData(f"No vote has both {name}_a and {name}_b.")
    return np.nan_to_num((one - other) / np.maximum(np.abs(one) + np.abs(other), 1e-300))
