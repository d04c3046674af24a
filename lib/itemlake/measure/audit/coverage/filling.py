"""Filling gaps in difficulty: new items' places on a frozen scale, and how far they close the gaps.

The models' abilities and the two ends of the scale stay as they were, so that old and new positions can be compared. A
new item may therefore lie below 0 or above 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.audit.coverage.rasch import Rasch
from itemlake.measure.core.responses import Responses, Scale, as_responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.warnings import Warnings

_CANDIDATE_COLUMNS = ["item", "position", "low", "high"]


@dataclass(frozen=True)
class FrozenScale:
    # Both are (models,).
    models: np.ndarray
    theta: np.ndarray
    # The chance of guessing right.
    floor: float
    # The difficulties, in logits, that have the positions 0 and 1.
    easiest: float
    hardest: float
    # The metric's own scale.
    scores: Scale

    def place(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        """A row for each item in `data`. The intervals take the abilities as known."""
        new = Responses.from_frame(data, self.scores) if isinstance(data, pd.DataFrame) else as_responses(data)
        rows = pd.Index(self.models).get_indexer(new.models)
        if (rows < 0).any():
            raise BadInput(
                f"{new.models[rows.argmin()]!r} is not one of the benchmark's models, so its ability is unknown."
            )
        difficulty, error = Rasch.of(new, self.floor).difficulty_given(self.theta[rows])
        span = self.hardest - self.easiest
        position = (difficulty - self.easiest) / span
        return pd.DataFrame(
            {
                "item": new.items,
                "difficulty": difficulty,
                "position": position,
                "low": position - Z95 * error / span,
                "high": position + Z95 * error / span,
                "n_models": new.margins.item_counts.astype(np.int64),
            }
        )


@dataclass(frozen=True, eq=False, repr=False)
class Filling(Result):
    candidates: pd.DataFrame
    gaps: pd.DataFrame


def place_candidates(
    scale: FrozenScale, gaps: pd.DataFrame, items: pd.DataFrame, data: pd.DataFrame | Responses
) -> Filling:
    candidates = scale.place(data)
    taken_ids = candidates.loc[candidates["item"].isin(items["item"]), "item"]
    if len(taken_ids):
        raise BadInput(f"The candidate {taken_ids.iloc[0]!r} has the id of an item that the benchmark already has.")
    warnings = Warnings()
    if len(candidates) > len(gaps):
        warnings.add(
            "The best of many candidates looks nearer its target than it is. Measure it again on fresh trials."
        )
    return close_gaps(gaps, items, candidates, warnings)


def close_gaps(
    gaps: pd.DataFrame, items: pd.DataFrame, candidates: pd.DataFrame, warnings: Iterable[str], **counts: int
) -> Filling:
    """Adds to each gap the candidate nearest its middle. The reduction is of the sum of the widest gaps.

    `gaps` and `items` are a `Coverage`'s, and `candidates` have been placed on its scale. `warnings` and `counts` join
    the diagnostics.
    """
    table = _best_candidates(gaps, candidates)
    before = gaps["width"].sum()
    after = _sum_of_widest(items["position"], table["position"], len(gaps))
    if_on_target = _sum_of_widest(items["position"], table["target"], len(gaps))
    diagnostics = Diagnostics(
        gap_sum_before=before,
        gap_sum_after=after,
        reduction=1 - after / before,
        best_possible_reduction=1 - if_on_target / before,
        warnings=warnings,
        **counts,
    )
    return Filling(diagnostics, candidates, table)


def _best_candidates(gaps: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """A row for each gap. One in which no candidate lies has no item, and keeps its width."""
    rows = []
    for gap in gaps.itertuples():
        row = {"gap": gap.gap, "target": gap.target, "width": gap.width, "width_after": gap.width}
        inside = candidates[candidates["position"].between(gap.start, gap.stop, inclusive="neither")]
        if len(inside):
            misses = (inside["position"] - gap.target).abs()
            row |= inside.loc[misses.idxmin(), _CANDIDATE_COLUMNS].to_dict()
            # The candidate cuts the gap in two, and this is the wider piece.
            row["width_after"] = gap.width / 2 + misses.min()
        rows.append(row)
    return pd.DataFrame(rows, columns=["gap", "target", *_CANDIDATE_COLUMNS, "width", "width_after"])


def _sum_of_widest(positions: pd.Series, added: pd.Series, n_gaps: int) -> float:
    spacings = np.diff(np.sort([*positions, *added.dropna()]))
    return float(np.sort(spacings)[-n_gaps:].sum())
