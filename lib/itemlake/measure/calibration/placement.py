"""Where a new model lands among the calibrated ones, with nothing fitted again.

Ranks are by score on the whole benchmark. Where a model lacks an item, the frozen curve says what it would have scored.
The range of ranks and the verdicts on neighbours come from the leaderboard's paired tests.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemlake.measure.calibration.frozen import FrozenItems
from itemlake.measure.core.all_pairs import OnSharedItems
from itemlake.measure.core.intervals import score_intervals
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.standings import are_apart, places, standings

# With this share of the items, a run is placed by its own answers. A shorter one needs a short form's estimate.
_NEARLY_ALL = 0.95
_NEIGHBOURS_EACH_WAY = 2
_SURPRISES_EACH_WAY = 3
# An answer is a surprise if it lies this far from what was expected, on a scale of 0 to 1.
_SURPRISING = 0.9
_WORTH_LISTING = 0.5
_TIE = 1e-9


@dataclass(frozen=True)
class Standing:
    """On the metric's own scale."""

    estimate: float
    low: float
    high: float
    rank: int
    rank_low: int
    rank_high: int


@dataclass(frozen=True)
class Newcomer:
    """One new model beside the calibrated ones."""

    # Those, and then the new one in the last row, on the calibrated items.
    field: Responses
    # (models,): each one's score on all the items, from 0 to 1.
    scores: np.ndarray
    # (items,): the new model's expected score on each, at the ability that its answers show.
    expected: np.ndarray

    @classmethod
    def of(cls, model: str, everyone: Responses, frozen: FrozenItems, abilities: pd.DataFrame) -> "Newcomer":
        """`everyone` has its responses and the calibrated models'. `abilities` is the calibration's table."""
        everyone = replace(everyone, answers=None).of_items(pd.Index(everyone.items).isin(frozen.items))
        abilities = abilities.set_index("model")
        is_known = pd.Index(everyone.models).isin(abilities.index) & (everyone.models != model)
        field = everyone.select(np.append(np.flatnonzero(is_known), np.flatnonzero(everyone.models == model)))

        fit = frozen.as_fit(frozen.on_these_items(field.select([-1])))
        columns = pd.Index(frozen.items).get_indexer(field.items)
        expected = fit.predict(np.zeros(len(columns), dtype=np.int64), columns)
        own = np.where(np.isnan(field.scores[-1]), expected, field.scores[-1]).mean()

        fitted = field.scale.to_unit(abilities["expected_score"].reindex(field.models[:-1]).to_numpy())
        is_whole = field.margins.model_counts[:-1] >= _NEARLY_ALL * len(field.items)
        return cls(field, np.append(np.where(is_whole, field.model_means[:-1], fitted), own), expected)

    @property
    def n_items(self) -> int:
        return int(self.field.margins.model_counts[-1])

    @property
    def is_whole_run(self) -> bool:
        return self.n_items >= _NEARLY_ALL * len(self.field.items)

    def with_estimate(self, estimate: float) -> "Newcomer":
        """For a short run, whose score comes from its form. It is on the metric's own scale."""
        return replace(self, scores=np.append(self.scores[:-1], self.field.scale.to_unit(np.array([estimate]))))

    def standing(self) -> Standing:
        """For a whole run. The interval and the range are for more items like these."""
        field = self.field
        in_one_part = np.ones(len(field.models), dtype=np.int64)
        ranks = standings(field.models, self.scores, in_one_part, OnSharedItems(field)).iloc[-1]
        own = field.select([-1])
        shift = self.scores[-1] - own.model_means
        low, high = field.scale.interval(*((end + shift).clip(0, 1) for end in score_intervals(own)))
        estimate = field.scale.from_unit(self.scores[-1])
        return Standing(estimate, low[0], high[0], *map(int, ranks[["rank", "rank_low", "rank_high"]]))

    def standing_by_estimate(self, estimate: float, low: float, high: float) -> Standing:
        """For a run with an interval of its own for the score on these items, whose ends bound its rank."""
        ranks = places(self.field.scale.to_unit(np.array([estimate, low, high])), self.scores[:-1], _TIE)
        return Standing(estimate, low, high, int(ranks[0]), int(ranks.min()), int(ranks.max()))

    def neighbours(self) -> pd.DataFrame:
        """The models just ahead and just behind, best first. `apart` is empty for a short run."""
        known = self.scores[:-1]
        best_first = np.argsort(-known, kind="stable")
        n_ahead = int((known > self.scores[-1] + _TIE).sum())
        near = best_first[max(n_ahead - _NEIGHBOURS_EACH_WAY, 0) : n_ahead + _NEIGHBOURS_EACH_WAY]
        apart = None
        if self.is_whole_run:
            apart = are_apart(OnSharedItems(self.field), np.append(near, len(known)), len(self.scores))[-1, :-1]
        return pd.DataFrame(
            {
                "model": self.field.models[near],
                "rank": places(known[near], self.scores),
                "score": self.field.scale.from_unit(known[near]),
                "apart": apart,
            }
        )

    def surprises(self) -> pd.DataFrame:
        """The items that it did worst on against what was expected, and then those that it did best on."""
        scale = self.field.scale
        residuals = pd.Series(self.field.scores[-1] - self.expected)
        lowest = residuals[residuals < -_WORTH_LISTING].nsmallest(_SURPRISES_EACH_WAY)
        highest = residuals[residuals > _WORTH_LISTING].nlargest(_SURPRISES_EACH_WAY)
        columns = np.append(lowest.index, highest.index).astype(int)
        return pd.DataFrame(
            {
                "item": self.field.items[columns],
                "score": scale.from_unit(self.field.scores[-1, columns].astype(float)),
                "expected": scale.from_unit(self.expected[columns]),
            }
        )

    def count_surprises(self) -> tuple[int, float]:
        """How many answers were very unlike what was expected, and how many chance would give. NaN if fractional."""
        own = self.field.scores[-1]
        count = int((np.abs(own - self.expected) > _SURPRISING).sum())
        if not self.field.is_binary:
            return count, np.nan
        chances = np.minimum(self.expected, 1 - self.expected)[~np.isnan(own)]
        return count, float(chances[chances < 1 - _SURPRISING].sum())
