"""`AdaptiveTest`: a model's score on a whole benchmark, from items that are chosen as its answers come in.

Taking the most informative item and trusting the calibration is biased for a model unlike the calibrated ones. Here the
calibration only guides a random draw, and predicts the items that are left. `active_inference` does the rest.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.calibration import Calibration
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.draws import Draws
from itemlake.measure.core.responses import Responses
from itemlake.measure.subsets.active_inference import Forecasts, inferred
from itemlake.measure.subsets.guide import Guide

# The share of each draw that ignores the guide, so that no item's chance is tiny.
_BLIND_SHARE = 0.2
# With fewer, an interval may be narrow by luck, and stopping there would make it too short.
_LEAST_FOR_A_WIDTH = 30
_STATE_VERSION = 1
# Making a guide takes up to seconds, and many models are tested on one calibration.
_GUIDES: "WeakKeyDictionary[Calibration, Guide]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Estimate:
    """Of the score on all the benchmark's own items, on the metric's scale. `low` and `high` bound a 95% interval."""

    score: float
    low: float
    high: float
    # The results that count so far, and how many of those are errors of unknown score.
    n_items: int
    n_errors: int
    _ability: Callable[[], float] = field(repr=False, compare=False)

    @cached_property
    def theta(self) -> float:
        """The ability on the calibration's scale. Unlike the score, it holds only as far as the calibration does."""
        return self._ability()


class AdaptiveTest:
    """Call `next` for an item, run it, and `record` its score, until `next` gives None.

    Several items may be in flight. It stops when the interval is at most `width` wide, or when the `budget` is spent.
    That is a number of items or, with `costs` by item, an amount of their units. Cheap items are then drawn more often.

    `items` are the benchmark's, if not the calibration's. An item that errored has an `unknown` score, which widens the
    interval, or with `errors="wrong"` the worst one. `state` resumes a test that was made with the same arguments.
    """

    def __init__(
        self,
        fit: Calibration,
        seed: int = 0,
        *,
        width: float | None = None,
        budget: float | None = None,
        costs: Mapping[Any, float] | pd.Series | None = None,
        items: Iterable[Any] | None = None,
        errors: str = "unknown",
        state: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(fit, Calibration):
            raise BadInput(f"An adaptive test needs a calibration, not a {type(fit).__name__}.")
        if not all(limit is None or limit > 0 for limit in (width, budget)) or seed < 0:
            raise BadInput("A width and a budget should be above 0, and a seed 0 or more.")
        known = fit.engine.responses
        names = pd.Index(known.items if items is None else [str(item) for item in items], dtype=object)
        if fit not in _GUIDES:
            require_connected(known)
            _GUIDES[fit] = Guide.of(fit.engine)

        self._fit = fit
        self._seed = seed
        self._width = width
        self._budget = math.inf if budget is None else budget
        self._draws = Draws(names, known.scale, errors)
        self._guide = _GUIDES[fit] if items is None else _GUIDES[fit].on(known.items, names)
        self._has_costs = costs is not None
        self._costs = _costs_of(names, costs)
        self._forecasts = Forecasts.empty(len(names))
        self._is_left = np.ones(len(names), dtype=bool)
        self._paid = np.zeros(len(names))
        self._traits = np.zeros(self._guide.loadings.shape[1])
        self._expected: np.ndarray | None = None
        # Those that were in flight when a state was taken.
        self._to_repeat: list[str] = []
        if state is not None:
            self._resume(state)

    def next(self) -> str | None:
        """None when no more should start. Record those in flight, and ask again."""
        self._to_repeat = [item for item in self._to_repeat if item in self._draws.pending]
        if self._to_repeat:
            return self._to_repeat.pop(0)
        if not self._is_left.any() or self._is_narrow_enough():
            return None

        expected = self._expected_scores()
        variances = self._guide.dispersion * expected * (1 - expected) * self._is_left
        chances = self._chances(variances)
        position = self._draws.n_drawn
        # By position, so that a resumed test goes on as it would have.
        below = np.random.default_rng([self._seed, position]).random()
        totals = chances.cumsum()
        column = int(np.searchsorted(totals, below * totals[-1], side="right"))
        # Drawing again until one is cheap enough would change the chances.
        if self.spent + self._costs[column] > self._budget + 1e-9:
            return None

        forecasts = self._forecasts
        forecasts.chance[position] = chances[column]
        forecasts.expected[position] = expected[column]
        forecasts.expected_rest[position] = expected @ self._is_left
        forecasts.variance[position] = (variances / np.maximum(chances, 1e-300)).sum() / len(chances) ** 2
        return self._draw(column)

    def record(self, item: Any, score: float | None, *, cost: float | None = None) -> None:
        """None or NaN says that the item errored. `cost` is what it really cost, where the test has `costs`."""
        position = self._draws.record(item, score)
        if cost is not None and self._has_costs:
            self._paid[position] = cost
        self._expected = None

    @property
    def spent(self) -> float:
        """Of the budget, with what those in flight are expected to cost."""
        return float(self._paid[: self._draws.n_drawn].sum())

    @property
    def estimate(self) -> Estimate:
        """Its score lies between the unbiased one and the guide's own, which is sharper for most models."""
        draws = self._draws
        found = inferred(self._forecasts, draws.counted)
        columns, scores = self._answers()
        filled = self._expected_scores().copy()
        filled[columns] = scores
        pull = np.clip((filled.mean() - found.unbiased) / 2, -found.se, found.se)
        score = np.clip(found.unbiased + pull if np.isfinite(found.se) else filled.mean(), found.low, found.high)
        low, high = draws.scale.interval(np.array(found.low), np.array(found.high))
        return Estimate(
            score=float(draws.scale.from_unit(score)),
            low=float(low),
            high=float(high),
            n_items=draws.n_counted,
            n_errors=int(np.isnan(draws.counted).sum()),
            _ability=partial(_ability, self._fit, draws.items[columns], scores),
        )

    @property
    def state(self) -> dict[str, Any]:
        """Plain values, which JSON can hold."""
        draws = self._draws
        drawn = slice(draws.n_drawn)
        scores = draws.scale.from_unit(draws.scores[drawn])
        return {
            "version": _STATE_VERSION,
            "n_items": len(draws.items),
            "items": draws.items[draws.columns[drawn]].tolist(),
            "scores": [None if math.isnan(score) else score for score in scores.tolist()],
            "pending": list(draws.pending),
            "paid": self._paid[drawn].tolist(),
            **{part.name: getattr(self._forecasts, part.name)[drawn].tolist() for part in fields(Forecasts)},
        }

    def _resume(self, state: Mapping[str, Any]) -> None:
        names = self._draws.items
        if (
            state.get("version") != _STATE_VERSION
            or state["n_items"] != len(names)
            or not set(state["items"]) <= set(names)
        ):
            raise BadInput("That state is not of a test on these items.")
        for item, score in zip(state["items"], state["scores"], strict=True):
            self._draw(names.get_loc(item))
            if item not in state["pending"]:
                self._draws.record(item, score)
        count = len(state["items"])
        self._paid[:count] = state["paid"]
        for part in fields(Forecasts):
            getattr(self._forecasts, part.name)[:count] = state[part.name]
        self._to_repeat = list(state["pending"])

    def _draw(self, column: int) -> str:
        self._is_left[column] = False
        self._paid[self._draws.n_drawn] = self._costs[column]
        return self._draws.add(column)

    def _is_narrow_enough(self) -> bool:
        if self._width is None or self._draws.n_counted < _LEAST_FOR_A_WIDTH:
            return False
        found = inferred(self._forecasts, self._draws.counted)
        return (found.high - found.low) * self._draws.scale.width <= self._width

    def _answers(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns and scores of the results that count, less the errors."""
        scores = self._draws.counted
        is_known = ~np.isnan(scores)
        return self._draws.columns[: len(scores)][is_known], scores[is_known]

    def _expected_scores(self) -> np.ndarray:
        if self._expected is None:
            self._traits = self._guide.likeliest(*self._answers(), start=self._traits)
            self._expected = self._guide.expected(self._traits)
        return self._expected

    def _chances(self, variances: np.ndarray) -> np.ndarray:
        """Neyman's: an item's standard deviation, over the root of its cost."""
        blind = self._is_left / np.sqrt(self._costs)
        guided = np.sqrt(variances + 1e-12) * blind
        return _BLIND_SHARE * blind / blind.sum() + (1 - _BLIND_SHARE) * guided / guided.sum()


def _costs_of(names: pd.Index, costs: Mapping[Any, float] | pd.Series | None) -> np.ndarray:
    """An item whose cost is unknown, or nothing, is taken to cost the mean."""
    if costs is None:
        return np.ones(len(names))
    stated = pd.to_numeric(pd.Series({str(item): cost for item, cost in costs.items()}), errors="coerce").reindex(names)
    if not (stated > 0).any() or (stated < 0).any() or np.isinf(stated).any():
        raise BadInput("costs should give some of the benchmark's items a number above 0, and none a negative one.")
    return stated.where(stated > 0).fillna(stated[stated > 0].mean()).to_numpy(dtype=float)


def _ability(fit: Calibration, items: pd.Index, scores: np.ndarray) -> float:
    """NaN where the scores do not suit the calibration's kind."""
    is_calibrated = items.isin(fit.frozen.items)
    if not is_calibrated.any():
        return 0.0
    answers = scores[None, is_calibrated]
    attempts = np.ones(answers.shape) if fit.engine.responses.is_right_or_wrong else None
    new = Responses(
        np.array(["new"], dtype=object), items[is_calibrated].to_numpy(), answers, attempts, scale=fit.frozen.scale
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            return float(fit.frozen.score(new)["theta"].iloc[0])
    except InsufficientData:
        return math.nan
