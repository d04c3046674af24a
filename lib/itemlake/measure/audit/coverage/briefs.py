"""What the writer of a new item is shown: items near the wanted difficulty to vary, and others to judge it by.

Briefs are plain dicts, since they leave as JSON.
"""

from dataclasses import dataclass
from typing import ClassVar, TypedDict

import numpy as np
import pandas as pd

from itemlake.measure.core.labels import aligned


class PlacedItem(TypedDict):
    item: str
    position: float
    text: str | None
    key: str | None


class Brief(TypedDict):
    gap: int
    # Positions, from 0 to 1.
    start: float
    stop: float
    target: float
    artefact: bool
    # In logits.
    target_difficulty: float
    parents: list[PlacedItem]
    easier: list[PlacedItem]
    harder: list[PlacedItem]


@dataclass(frozen=True)
class Neighbours:
    """Of a target position. Each list has the nearest first."""

    # The items of which to write variants.
    parents: list[PlacedItem]
    # References from either side, which show what the difficulty means.
    easier: list[PlacedItem]
    harder: list[PlacedItem]


@dataclass(frozen=True)
class ItemBank:
    """Items of known position, with their text and key where those are known."""

    # Its columns are the keys of `PlacedItem`.
    table: pd.DataFrame
    PARENTS: ClassVar[int] = 4
    REFERENCES_A_SIDE: ClassVar[int] = 2

    @classmethod
    def of(cls, positions: pd.DataFrame, items: pd.DataFrame | None) -> "ItemBank":
        """`positions` is a `Coverage`'s items, and `items` is like the lake's table."""
        known = aligned(items, "item", positions["item"].to_numpy())
        wording = known.reindex(columns=["text", "key"]).astype(object).reset_index(drop=True)
        # JSON has no NaN.
        wording = wording.where(wording.notna(), None)
        return cls(positions[["item", "position"]].join(wording))

    def __len__(self) -> int:
        return len(self.table)

    def with_text_and_key(self) -> "ItemBank":
        return ItemBank(self.table.dropna(subset=["text", "key"]))

    def including(self, placed: pd.DataFrame) -> "ItemBank":
        return ItemBank(pd.concat([self.table, placed[self.table.columns]], ignore_index=True))

    def has_text(self, texts: pd.Series) -> pd.Series:
        return texts.isin(self.table["text"])

    def near(self, target: float) -> Neighbours:
        distances = (self.table["position"] - target).abs().to_numpy()
        nearest = self.table.iloc[np.argsort(distances, kind="stable")]
        is_easier = nearest["position"] < target
        return Neighbours(
            parents=nearest.head(self.PARENTS).to_dict("records"),
            easier=nearest[is_easier].head(self.REFERENCES_A_SIDE).to_dict("records"),
            harder=nearest[~is_easier].head(self.REFERENCES_A_SIDE).to_dict("records"),
        )


def briefs_for(gaps: pd.DataFrame, bank: ItemBank) -> list[Brief]:
    briefs = []
    for gap in gaps.itertuples():
        neighbours = bank.near(gap.target)
        briefs.append(
            Brief(
                gap=gap.gap,
                start=gap.start,
                stop=gap.stop,
                target=gap.target,
                artefact=gap.artefact,
                target_difficulty=gap.target_difficulty,
                parents=neighbours.parents,
                easier=neighbours.easier,
                harder=neighbours.harder,
            )
        )
    return briefs
