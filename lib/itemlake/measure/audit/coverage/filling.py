"""Filling gaps in difficulty: briefs for new items, and their places on a frozen scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.audit.coverage.rasch import Counts
from itemlake.measure.core.labels import aligned
from itemlake.measure.core.responses import Responses, Scale, as_responses
from itemlake.measure.core.results import Z95, Diagnostics, Result

PARENTS, _REFERENCES_A_SIDE = 4, 2


@dataclass(frozen=True)
class FrozenScale:
    models: np.ndarray
    theta: np.ndarray
    floor: float
    easiest: float
    hardest: float
    scores: Scale

    def place(self, data: pd.DataFrame | Responses) -> pd.DataFrame:
        new = Responses.from_frame(data, self.scores) if isinstance(data, pd.DataFrame) else as_responses(data)
        rows = pd.Index(self.models).get_indexer(new.models)
        if (rows < 0).any():
            raise BadInput(
                f"{new.models[rows.argmin()]!r} is not one of the benchmark's models, so its ability is unknown."
            )
        mean, error = Counts.of(new, self.floor).placed(self.theta[rows])
        position, se = (mean - self.easiest) / (self.hardest - self.easiest), error / (self.hardest - self.easiest)
        columns = {"difficulty": mean, "position": position, "low": position - Z95 * se, "high": position + Z95 * se}
        return pd.DataFrame({"item": new.items, **columns, "n_models": new.margins.item_counts.astype(np.int64)})


@dataclass(frozen=True, eq=False, repr=False)
class Filling(Result):
    candidates: pd.DataFrame
    gaps: pd.DataFrame


def fill(scale: FrozenScale, gaps: pd.DataFrame, items: pd.DataFrame, data: pd.DataFrame | Responses) -> Filling:
    candidates = scale.place(data)
    if len(old := candidates["item"][candidates["item"].isin(items["item"])]):
        raise BadInput(f"The candidate {old.iloc[0]!r} has the id of an item that the benchmark already has.")
    filling = closure(gaps, items, candidates)
    caution = "The best of many candidates looks nearer its target than it is. Measure it again on fresh trials."
    warnings = [caution] * (len(candidates) > len(gaps))
    return replace(filling, diagnostics=Diagnostics(**{**filling.diagnostics, "warnings": warnings}))


def closure(gaps: pd.DataFrame, items: pd.DataFrame, candidates: pd.DataFrame) -> Filling:
    """With the candidate nearest the middle of each gap added. The reduction is of the sum of the widest gaps."""
    rows = []
    for gap in gaps.itertuples():
        inside = candidates[candidates["position"].between(gap.start, gap.stop, inclusive="neither")]
        row = {"gap": gap.gap, "target": gap.target, "width": gap.width, "width_after": gap.width}
        if len(inside):
            best = inside.loc[(inside["position"] - gap.target).abs().idxmin()]
            row |= best[["item", "position", "low", "high"]].to_dict()
            row["width_after"] = gap.width / 2 + abs(best["position"] - gap.target)
        rows.append(row)
    table = pd.DataFrame(rows, columns=["gap", "target", "item", "position", "low", "high", "width", "width_after"])

    def widest(added: pd.Series) -> float:
        return float(np.sort(np.diff(np.sort([*items["position"], *added.dropna()])))[-len(gaps) :].sum())

    before, after, ideal = gaps["width"].sum(), widest(table["position"]), widest(table["target"])
    facts = {"reduction": 1 - after / before, "best_possible_reduction": 1 - ideal / before}
    return Filling(Diagnostics(gap_sum_before=before, gap_sum_after=after, **facts), candidates, table)


def briefs(gaps: pd.DataFrame, positions: pd.DataFrame, items: pd.DataFrame | None) -> list[dict[str, Any]]:
    memory = described(positions, items)
    return [
        {"gap": gap.gap, "start": gap.start, "stop": gap.stop, "target": gap.target, "artefact": gap.artefact}
        | {"target_difficulty": gap.target_difficulty, **neighbours(memory, gap.target)}
        for gap in gaps.itertuples()
    ]


def described(positions: pd.DataFrame, items: pd.DataFrame | None) -> pd.DataFrame:
    known = aligned(items, "item", positions["item"].to_numpy()).reindex(columns=["text", "key"]).astype(object)
    return positions[["item", "position"]].join(known.where(known.notna(), None).reset_index(drop=True))


def neighbours(memory: pd.DataFrame, target: float) -> dict[str, list[dict[str, Any]]]:
    """The nearest items as parents, and those on either side as references."""
    nearest = memory.iloc[np.argsort((memory["position"] - target).abs().to_numpy(), kind="stable")]
    return {
        "parents": nearest.head(PARENTS).to_dict("records"),
        "easier": nearest[nearest["position"] < target].head(_REFERENCES_A_SIDE).to_dict("records"),
        "harder": nearest[nearest["position"] >= target].head(_REFERENCES_A_SIDE).to_dict("records"),
    }
