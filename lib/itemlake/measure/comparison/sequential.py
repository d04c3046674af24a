"""`SequentialComparison`: running a candidate only until it is known to be better, worse or equivalent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.comparison.betting import Bets
from itemlake.measure.core.draws import Draws
from itemlake.measure.core.scales import Scale, as_scale, unit_scores
from itemlake.measure.core.tidy import numbers
from itemlake.provenance import MORE_ITEMS, THESE_ITEMS

# Before any result, the candidate is expected to follow the baseline this closely, with the weight of this many items.
_FIRST_SLOPE = 0.5
_PRIOR_ITEMS = 4


@dataclass(frozen=True)
class Difference:
    """The candidate's mean less the baseline's. The interval holds however often one looks."""

    difference: float
    low: float
    high: float
    # The results that count so far, and how many of those are errors of unknown score.
    n_items: int
    n_errors: int


class SequentialComparison:
    """Call `next` for an item, run the candidate on it, and `record` its score, until `next` gives None.

    `baseline` has the baseline's score by item. Several items may be in flight. A difference that is surely within
    `margin` is equivalent. The chance of any false verdict is at most `alpha`.

    A verdict is `about` "more items like these", as that of `compare` is. One about "these items" comes sooner, but it
    takes both runs' luck for a real difference, so use it only where a second run would give the same scores.

    An item that errored has an `unknown` score, which tells against any verdict, or with `errors="wrong"` the worst.
    """

    def __init__(
        self,
        baseline: pd.Series | Mapping[Any, float],
        seed: int = 0,
        *,
        margin: float = 0.0,
        alpha: float = 0.05,
        about: str = MORE_ITEMS,
        scale: Scale | tuple[float, float] | None = None,
        errors: str = "unknown",
    ) -> None:
        if not isinstance(baseline, pd.Series | Mapping):
            raise BadInput(f"The baseline should be a Series or dict of scores by item, not {type(baseline).__name__}.")
        if not 0 < alpha < 1 or not margin >= 0 or seed < 0 or about not in (MORE_ITEMS, THESE_ITEMS):
            raise BadInput(
                f"Give an alpha between 0 and 1, a margin and a seed of 0 or more, and about={MORE_ITEMS!r} or "
                f"{THESE_ITEMS!r}."
            )
        stated = pd.Series(baseline, name="The baseline")
        # Trials are averaged, and the order in which the baseline lists its items changes nothing.
        by_item = pd.Series(numbers(stated), stated.index.astype(str)).dropna().groupby(level=0).mean()
        by_item = by_item.iloc[np.random.default_rng(seed).permutation(len(by_item))]

        self._draws = Draws(by_item.index, as_scale(scale), errors)
        self._baseline = unit_scores(by_item.to_numpy(), self._draws.scale)
        self._margin = margin / self._draws.scale.width
        self._alpha = alpha
        self._about = about
        self._verdict = "open"
        self._n_judged = 0

    def next(self) -> str | None:
        """None once there is a verdict, or when no item is left."""
        draws = self._draws
        return draws.add(draws.n_drawn) if self.verdict == "open" and draws.n_drawn < len(draws.items) else None

    def record(self, item: Any, score: float | None) -> None:
        """None or NaN says that the item errored."""
        self._draws.record(item, score)

    @property
    def verdict(self) -> str:
        """`open`, `better`, `worse` or `equivalent`. Once it is not open, it stands."""
        if self._verdict == "open" and self._n_judged < self._draws.n_counted:
            self._n_judged = self._draws.n_counted
            gains, losses = self._bets()
            if self._margin and all(bets.rule_out(-self._margin, self._alpha) for bets in (gains, losses)):
                self._verdict = "equivalent"
            elif gains.rule_out(0, self._alpha):
                self._verdict = "better"
            elif losses.rule_out(0, self._alpha):
                self._verdict = "worse"
        return self._verdict

    @property
    def estimate(self) -> Difference:
        """A run stops when its difference looks large, so trust the interval more than the difference."""
        scale = self._draws.scale
        gaps = self._draws.counted - self._baseline[: self._draws.n_counted]
        is_known = ~np.isnan(gaps)
        gains, losses = self._bets()
        low, high = sorted([gains.lower_bound(self._alpha), -losses.lower_bound(self._alpha)])
        difference = np.clip(gaps[is_known].mean(), low, high) if is_known.any() else 0.0
        factor = scale.width if scale.higher_is_better else -scale.width
        low, high = sorted([factor * low, factor * high])
        return Difference(float(factor * difference), low, high, len(gaps), int((~is_known).sum()))

    def _bets(self) -> tuple[Bets, Bets]:
        """On the candidate's gain, and on its loss. Each takes an unknown score for the one that tells against it."""
        scores = self._draws.counted
        sides = [(scores, self._baseline), (1 - scores, 1 - self._baseline)]
        bet = _on_these_items if self._about == THESE_ITEMS else _on_more_items
        gains, losses = (bet(np.nan_to_num(candidate), baseline) for candidate, baseline in sides)
        return gains, losses


def _on_more_items(candidate: np.ndarray, baseline: np.ndarray) -> Bets:
    return Bets(len(baseline), candidate - baseline[: len(candidate)])


def _on_these_items(candidate: np.ndarray, baseline: np.ndarray) -> Bets:
    """The baseline's scores on the items that are left are known, so what they predict need not be left to chance.

    Each value is unbiased for the mean gain on those items, whatever the slope, which comes from earlier draws alone.
    """
    count = len(candidate)
    drawn = baseline[:count]
    n_left = len(baseline) - np.arange(count)
    mean_left = (baseline.sum() - _before(drawn)) / n_left

    centred = drawn - baseline.mean()
    seen = np.maximum(np.arange(count), 1)
    prior = _PRIOR_ITEMS * baseline.var() + 1e-9
    products = _before(centred * candidate) - _before(centred) * _before(candidate) / seen
    squares = _before(centred**2) - _before(centred) ** 2 / seen
    slope = ((products + _FIRST_SLOPE * prior) / (squares + prior)).clip(0, 1)
    return Bets(
        horizon=len(baseline),
        values=candidate - slope * (drawn - mean_left) - mean_left,
        floor=-slope * (baseline.max() - mean_left) - mean_left,
        slope=len(baseline) / n_left,
        offset=-_before(candidate - drawn) / n_left,
    )


def _before(values: np.ndarray) -> np.ndarray:
    """For each, the sum of the earlier ones."""
    return values.cumsum() - values
