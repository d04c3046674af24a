"""The models of one comparison, and the score on which they are matched.

An item has DIF if two groups do differently on it at the same ability. The mean score on the anchor items, those
that are taken to be free of DIF, stands in for ability.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.significance import Clusters
from itemlake.measure.invariance.design_effects import lineage_weights
from itemlake.wording import counted

# The Rasch fit only fills gaps in a matching score. It takes a fixed number of steps, and seeks no tolerance.
_JOINT_STEPS = 6
_ABILITY_STEPS = 3
_LONGEST_STEP = 1.5
_PRIOR_VARIANCE = 9
# A fractional score is moved off 0 and 1 as if it were the mean of at least this many items.
_FRACTIONAL_RESOLUTION = 100
# How alike two models are is judged on at most this many items.
_MOST_ITEMS_COMPARED = 2000


@dataclass(frozen=True)
class MatchingScore:
    """Both are (models,)."""

    mean: np.ndarray
    anchors_met: np.ndarray


@dataclass(frozen=True)
class _Rasch:
    """P(right) = σ(θ + ease). A normal prior about 0 on both fixes the origin."""

    theta: np.ndarray
    ease: np.ndarray


@dataclass(frozen=True, eq=False)
class Panel:
    """`focal` marks the models of the focal group, and the others are the reference. `lineages` holds their codes."""

    responses: Responses
    focal: np.ndarray
    lineages: np.ndarray

    def only(self, rows: np.ndarray, columns: np.ndarray | None = None) -> "Panel":
        """The models that `rows` marks, on the items that `columns` marks or else on all."""
        if columns is None or columns.all():
            if rows.all() and self.responses.index is None:
                return self
            return Panel(self.responses.select(rows), self.focal[rows], self.lineages[rows])
        return Panel(self.responses.select(rows, columns), self.focal[rows], self.lineages[rows])

    @property
    def n_models(self) -> int:
        return self.responses.shape[0]

    @property
    def n_items(self) -> int:
        return self.responses.shape[1]

    @property
    def reference(self) -> np.ndarray:
        return ~self.focal

    @property
    def smaller_group(self) -> int:
        return int(min(self.focal.sum(), self.reference.sum()))

    @property
    def has_lineages(self) -> bool:
        return len(np.unique(self.lineages)) < len(self.lineages)

    @property
    def points_per_unit(self) -> float:
        """Turns a difference of scores from 0 to 1 into one on the metric's scale. Negative if lower is better."""
        scale = self.responses.scale
        return scale.from_unit(1) - scale.from_unit(0)

    @property
    def spaced_items(self) -> slice:
        """All the items or, of very many, an even selection."""
        return evenly(self.n_items, _MOST_ITEMS_COMPARED)

    @cached_property
    def lineage_names(self) -> dict[int, str]:
        """By code: the member whose name sorts first, and how many relatives it has here."""
        members = pd.Series(self.responses.models, index=self.lineages).sort_values().groupby(level=0)
        return {
            code: first if size == 1 else f"{first} and {counted(size - 1, 'relative')}"
            for code, first, size in members.agg(["first", "size"]).itertuples()
        }

    @cached_property
    def weights(self) -> np.ndarray:
        """(models,): how much each counts in the tests of items. Relatives count for less."""
        if not self.has_lineages:
            return np.ones(self.n_models, dtype=np.float32)
        scores = self.scores[:, self.spaced_items]
        seen = self.seen[:, self.spaced_items]
        return lineage_weights(scores, seen, self.overall_covariate, self.lineages, self.focal)

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters.of(self.lineages, self.focal, self.weights)

    @cached_property
    def overall_covariate(self) -> np.ndarray:
        """The matching covariate, with every item as an anchor."""
        return self.matching_covariate(np.ones(self.n_items, dtype=bool))

    @cached_property
    def seen(self) -> np.ndarray:
        """(models, items): 1 where there is a score. It is float32, as `scores` is, so that sums are fast products."""
        return (~np.isnan(self.responses.matrix())).astype(np.float32)

    @cached_property
    def scores(self) -> np.ndarray:
        """(models, items), with 0 where there is no score."""
        matrix = self.responses.matrix()
        if not self.responses.is_complete:
            matrix = np.fmax(matrix, 0)
        return matrix.astype(np.float32, copy=False)

    @cached_property
    def completed(self) -> np.ndarray:
        """(models, items), with what a Rasch model expects where there is no score."""
        if self.responses.is_complete:
            return self.scores
        expected = expit(self._rasch.theta[:, None] + self._rasch.ease)
        return np.where(self.seen > 0, self.scores, expected)

    @cached_property
    def fewest_met(self) -> np.ndarray:
        """For each item, how many models met it in the group where fewer did."""
        groups = np.stack([self.reference, self.focal]).astype(np.float32)
        return (groups @ self.seen).min(axis=0)

    def matching_score(self, anchors: np.ndarray) -> MatchingScore:
        """Each model's mean score on the items that `anchors` marks.

        A model with gaps gets the mean that a Rasch model expects on all of them, so that easier items do not count
        as more ability.
        """
        chosen = anchors.astype(np.float32)
        anchors_met = (self.seen @ chosen).astype(float)
        totals = (self.scores @ chosen).astype(float)
        if not self.responses.is_complete:
            gapped = anchors_met < anchors.sum()
            totals[gapped] += self._expected_in_gaps(gapped, anchors, totals[gapped])
        return MatchingScore(totals / anchors.sum(), anchors_met)

    def matching_covariate(self, anchors: np.ndarray) -> np.ndarray:
        """The logit of the matching score, standardised. Items are closer to linear in it than in the raw score."""
        score = self.matching_score(anchors)
        resolution = score.anchors_met
        if not self.responses.is_binary:
            resolution = np.maximum(resolution, _FRACTIONAL_RESOLUTION)
        covariate = logit((score.mean * resolution + 0.5) / (resolution + 1))
        return (covariate - covariate.mean()) / max(covariate.std(), 1e-9)

    def _expected_in_gaps(self, rows: np.ndarray, anchors: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """These models' expected totals on the anchors that they did not meet, from their `totals` on the others."""
        seen = self.seen[rows][:, anchors]
        ease = self._rasch.ease[anchors]
        theta = self._rasch.theta[rows]
        for _ in range(_ABILITY_STEPS):
            theta = _newton_step(theta, ease, seen, totals)
        return ((1 - seen) * expit(theta[:, None] + ease)).sum(axis=1)

    @cached_property
    def _rasch(self) -> _Rasch:
        """A rough joint fit to all the items. It serves fractional scores too."""
        margins = self.responses.margins
        theta = np.zeros(self.n_models, dtype=np.float32)
        ease = logit((margins.item_sums + 0.5) / (margins.item_counts + 1)).astype(np.float32)
        for _ in range(_JOINT_STEPS):
            theta = _newton_step(theta, ease, self.seen, margins.model_sums)
            ease = _newton_step(ease, theta, self.seen.T, margins.item_sums)
        return _Rasch(theta, ease)


def evenly(count: int, most: int) -> slice:
    """At most `most` of `count` places, at equal steps."""
    return slice(None, None, math.ceil(count / most))


def _newton_step(rows: np.ndarray, columns: np.ndarray, seen: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Improves the Rasch parameters of the rows of `seen`, given their total scores and those of its columns."""
    chance = expit(rows[:, None] + columns)
    expected = chance * seen
    gradient = totals - expected.sum(axis=1) - rows / _PRIOR_VARIANCE
    information = (expected * (1 - chance)).sum(axis=1) + 1 / _PRIOR_VARIANCE
    step = np.clip(gradient / information, -_LONGEST_STEP, _LONGEST_STEP)
    return (rows + step).astype(np.float32)
