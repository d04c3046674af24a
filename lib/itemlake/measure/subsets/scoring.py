"""From a model's scores on a short form to its score and rank on the whole benchmark.

The estimate is a blend of the panel's two predictions, and its 95% interval is

    estimate ± margin · relative_error(estimate) · √(items in the form / items answered).

Both the blend and the margin are learned from held-out models, in `validation`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.subsets.panel import Panel

# Scores nearer than this share a rank.
_TIE = 1e-9


def relative_error(estimate: np.ndarray) -> np.ndarray:
    """How an error's size varies with the score: like a proportion's, from 1 at one half to a quarter at the ends."""
    return 0.25 + 1.5 * np.sqrt((estimate * (1 - estimate)).clip(min=0))


@dataclass(frozen=True)
class Scorer:
    panel: Panel
    # The form's items, as columns of the panel.
    columns: np.ndarray
    # The linear prediction's weight in the blend.
    linear_share: float
    # The 95% interval's half-width for a score of one half, on a scale of 0 to 1.
    margin: float

    def score(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """A row for each model in `data`."""
        scale = self.panel.responses.scale
        new = Responses.from_frame(data, scale) if isinstance(data, pd.DataFrame) else as_responses(data)
        scores = self._scores_on_form(new)
        n_answered = (~np.isnan(scores)).sum(1)
        self._require_half(new.models, n_answered)

        estimate = self.panel.predict(self.columns, scores).blended(self.linear_share)
        half_width = self.margin * relative_error(estimate) * np.sqrt(len(self.columns) / n_answered)
        worst = (estimate - half_width).clip(0, 1)
        best = (estimate + half_width).clip(0, 1)
        low, high = scale.interval(worst, best)
        known = self.panel.full_scores
        return pd.DataFrame(
            {
                "model": new.models,
                "estimate": scale.from_unit(estimate),
                "low": low,
                "high": high,
                "rank": _rank_among(known, estimate),
                "rank_low": _rank_among(known, best),
                "rank_high": _rank_among(known, worst),
                "ranked_among": len(known) + 1,
                "n_items": n_answered,
                "extrapolated": (best > known.max() + half_width / 2) | (worst < known.min() - half_width / 2),
            }
        )

    @property
    def _items(self) -> np.ndarray:
        return self.panel.responses.items[self.columns]

    def _scores_on_form(self, new: Responses) -> np.ndarray:
        """(models, the form's items), with NaN for an item that a model did not meet."""
        return pd.DataFrame(new.matrix(), columns=new.items).reindex(columns=self._items).to_numpy()

    def _require_half(self, models: np.ndarray, n_answered: np.ndarray) -> None:
        size = len(self.columns)
        if n_answered.min() < size / 2:
            raise InsufficientData(
                f"{models[n_answered.argmin()]!r} has scores for {n_answered.min()} of the form's {size} "
                f"items (such as {self._items[0]!r}). It needs half of them."
            )


def _rank_among(known: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return 1 + (known > scores[:, None] + _TIE).sum(1)
