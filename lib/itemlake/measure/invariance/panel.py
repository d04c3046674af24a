"""The models of one comparison, and the score on which they are matched."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.significance import Clusters


@dataclass(frozen=True, eq=False)
class Panel:
    responses: Responses
    focal: np.ndarray
    lineages: np.ndarray

    def only(self, rows: np.ndarray) -> "Panel":
        return self if rows.all() else Panel(self.responses.select(rows), self.focal[rows], self.lineages[rows])

    @cached_property
    def seen(self) -> np.ndarray:
        return (~np.isnan(self.responses.matrix())).astype(np.float32)

    @cached_property
    def scores(self) -> np.ndarray:
        """Zero where missing."""
        matrix = self.responses.matrix()
        return (matrix if self.responses.is_complete else np.fmax(matrix, 0)).astype(np.float32, copy=False)

    def cells(self, rows: np.ndarray, columns: slice) -> tuple[np.ndarray, np.ndarray]:
        return self.scores[rows, columns], self.seen[rows, columns]

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters.of(self.lineages, self.focal)

    @property
    def has_lineages(self) -> bool:
        return len(np.unique(self.lineages)) < len(self.lineages)

    @property
    def smaller_group(self) -> int:
        return int(min(self.focal.sum(), (~self.focal).sum()))

    @cached_property
    def group_counts(self) -> np.ndarray:
        """2 × items: the reference and focal models that met each item."""
        return np.stack([~self.focal, self.focal]).astype(np.float32) @ self.seen

    def matching_score(self, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each model's mean score on the anchor items, and how many of them it met.

        A model with gaps gets the mean that a Rasch model expects on all of them, so that easier items do not count
        as more ability.
        """
        chosen = anchors.astype(np.float32)
        counts, totals = (self.seen @ chosen).astype(float), (self.scores @ chosen).astype(float)
        if self.responses.is_complete:
            return totals / counts, counts
        return self._completed(anchors, counts, totals), counts

    def _completed(self, anchors: np.ndarray, counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
        gapped = counts < anchors.sum()
        seen, ease = self.seen[gapped][:, anchors], self._rasch[1][anchors]
        theta = self._rasch[0][gapped]
        for _ in range(3):
            theta = _newton(theta, ease, seen, totals[gapped])
        totals = totals.copy()
        totals[gapped] += ((1 - seen) * expit(theta[:, None] + ease)).sum(1)
        return totals / anchors.sum()

    @cached_property
    def _rasch(self) -> tuple[np.ndarray, np.ndarray]:
        """A rough joint fit. It only fills gaps in a matching score, and serves fractional scores too."""
        margins = self.responses.margins
        theta = np.zeros(len(self.focal), dtype=np.float32)
        ease = logit((margins.item_sums + 0.5) / (margins.item_counts + 1)).astype(np.float32)
        for _ in range(6):
            theta = _newton(theta, ease, self.seen, margins.model_sums)
            ease = _newton(ease, theta, self.seen.T, margins.item_sums)
        return theta, ease


def _newton(own: np.ndarray, other: np.ndarray, seen: np.ndarray, totals: np.ndarray) -> np.ndarray:
    chance = expit(own[:, None] + other)
    expected = chance * seen
    step = (totals - expected.sum(1) - own / 9) / ((expected * (1 - chance)).sum(1) + 1 / 9)
    return (own + step.clip(-1.5, 1.5)).astype(np.float32)
