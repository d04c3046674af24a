"""From a model's scores on a short form to its score and rank on the whole benchmark.

For a model like the known ones, the 95% interval is

    estimate ± margin · relative_error(estimate) · √(items in the form / items answered),

with a blend and a margin that are learned from held-out models, in `validation`. Those say nothing of a model near or
beyond the panel's ends. So the interval also takes in every score out there that the answers cannot rule out.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.subsets.estimates import Blend, Estimates
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.sample_mean import sample_mean
from itemlake.measure.subsets.selection import Selection

# Scores nearer than this share a rank.
_TIE = 1e-9
# Beyond these quantiles of the known scores, too few models were held out to vouch for the margin.
_WELL_KNOWN = (0.05, 0.95)


def relative_error(estimate: np.ndarray) -> np.ndarray:
    """How an error's size varies with the score: like a proportion's, from 1 at one half to a quarter at the ends."""
    return 0.25 + 1.5 * np.sqrt((estimate * (1 - estimate)).clip(min=0))


@dataclass(frozen=True)
class FullScores:
    """Each is (models,), on a scale of 0 to 1."""

    estimate: np.ndarray
    worst: np.ndarray
    best: np.ndarray
    # Whether the interval reaches well beyond every known model.
    extrapolated: np.ndarray


@dataclass(frozen=True)
class Scorer:
    panel: Panel
    selection: Selection
    blend: Blend
    # The 95% interval's half-width for a score of one half, on a scale of 0 to 1.
    margin: float

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """A row for each model in `data`."""
        scale = self.panel.responses.scale
        new = Responses.from_frame(data, scale) if isinstance(data, pd.DataFrame) else as_responses(data)
        scores = self._scores_on_form(new)
        n_answered = (~np.isnan(scores)).sum(1)
        self._require_half(new.models, n_answered)

        found = self.predict(scores)
        low, high = scale.interval(found.worst, found.best)
        known = self.panel.full_scores
        return pd.DataFrame(
            {
                "model": new.models,
                "estimate": scale.from_unit(found.estimate),
                "low": low,
                "high": high,
                "rank": _rank_among(known, found.estimate),
                "rank_low": _rank_among(known, found.best),
                "rank_high": _rank_among(known, found.worst),
                "ranked_among": len(known) + 1,
                "n_items": n_answered,
                "extrapolated": found.extrapolated,
            }
        )

    def predict(self, scores: np.ndarray) -> FullScores:
        """`scores` is (models, the form's items), with NaN for a gap."""
        estimates = Estimates.of(self.panel, self.selection, scores)
        estimate = estimates.blended(self.blend)
        share_answered = np.mean(~np.isnan(scores), axis=1)
        half_width = self.margin * relative_error(estimate) / np.sqrt(share_answered)
        worst, best = self._interval(scores, estimate, half_width, estimates.outside)
        known = self.panel.full_scores
        extrapolated = (best > known.max() + half_width / 2) | (worst < known.min() - half_width / 2)
        return FullScores(estimate, worst, best, extrapolated)

    def _interval(
        self, scores: np.ndarray, estimate: np.ndarray, half_width: np.ndarray, outside: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Passes to the sample mean's interval as the model grows likely to lie `outside` the panel."""
        sample_low, sample_high = sample_mean(self.panel, self.selection, scores).interval()
        weight = np.minimum(2 * outside, 1)
        worst = (1 - weight) * (estimate - half_width) + weight * sample_low
        best = (1 - weight) * (estimate + half_width) + weight * sample_high

        bottom, top = np.quantile(self.panel.full_scores, _WELL_KNOWN)
        worst = np.where(sample_low < bottom, np.minimum(worst, sample_low), worst)
        best = np.where(sample_high > top, np.maximum(best, sample_high), best)
        if not self.selection.is_sample:
            # On picked items, a run that only guesses looks like the weakest known model. Nothing bounds it below.
            worst = np.where(sample_low < self.panel.edges[0], self._least_possible(scores), worst)
        return np.minimum(worst, estimate).clip(0, 1), np.maximum(best, estimate).clip(0, 1)

    def _least_possible(self, scores: np.ndarray) -> np.ndarray:
        return np.nansum(scores, axis=1) / self.panel.responses.shape[1]

    @property
    def _items(self) -> np.ndarray:
        return self.panel.responses.items[self.selection.columns]

    def _scores_on_form(self, new: Responses) -> np.ndarray:
        """(models, the form's items), with NaN for an item that a model did not meet."""
        return pd.DataFrame(new.matrix(), columns=new.items).reindex(columns=self._items).to_numpy()

    def _require_half(self, models: np.ndarray, n_answered: np.ndarray) -> None:
        size = len(self._items)
        if n_answered.min() < size / 2:
            raise InsufficientData(
                f"{models[n_answered.argmin()]!r} has scores for {n_answered.min()} of the form's {size} "
                f"items (such as {self._items[0]!r}). It needs half of them."
            )


def _rank_among(known: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return 1 + (known > scores[:, None] + _TIE).sum(1)
