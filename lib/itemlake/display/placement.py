"""Where a new model landed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from itemlake.display.declarations import named
from itemlake.display.document import Block, Entries, Listing, Section
from itemlake.display.points import Points
from itemlake.provenance import MORE_ITEMS
from itemlake.wording import counted


@dataclass(frozen=True)
class Placement:
    """The fields are the keys of `itemlake score --json`. Scores are on the metric's own scale."""

    model: str
    estimate: float
    low: float
    high: float
    rank: int
    rank_low: int
    rank_high: int
    ranked_among: int
    n_items: int
    extrapolated: bool
    # `more items like these` for a whole run, and `these items`, the benchmark's own, for a short one.
    interval_for: str
    benchmark: str = ""
    scale_width: float = 1.0
    # The rest need a stored calibration.
    neighbours: pd.DataFrame = field(default_factory=pd.DataFrame)
    surprises: pd.DataFrame = field(default_factory=pd.DataFrame)
    n_surprises: int | None = None
    surprises_by_chance: float | None = None

    def as_json(self) -> object:
        row = pd.Series(vars(self), dtype=object)
        for name in ("neighbours", "surprises"):
            row[name] = getattr(self, name).to_dict("records")
        return json.loads(row.to_json(double_precision=15))


def section_of(placed: Placement) -> Section:
    points = Points(are_shares=placed.scale_width == 1)
    standing = f"rank {placed.rank:,} of {placed.ranked_among:,}"
    title = f"{named(placed.model)} scores {points.score(placed.estimate)} on {named(placed.benchmark)}: {standing}"
    where = "On more items like these" if placed.interval_for == MORE_ITEMS else "On the whole benchmark"
    scores = points.range(placed.low, placed.high)
    ranks = f"{placed.rank_low:,}" + (f" to {placed.rank_high:,}" if placed.rank_high > placed.rank_low else "")
    answer = f"It answered {counted(placed.n_items, 'item')}. {where} it could score {scores} and rank {ranks}, at 95%."
    return Section(title, [answer, *_neighbours(placed, points), *_surprises(placed, points)])


def _neighbours(placed: Placement, points: Points) -> Iterator[Block]:
    if placed.neighbours.empty:
        return
    rows = [(placed.rank, placed.model, "(new)", placed.estimate)]
    for row in placed.neighbours.itertuples():
        side = "ahead" if row.rank < placed.rank else "behind"
        verdict = "" if row.apart is None else f"clearly {side}" if row.apart else "cannot be told apart"
        rows.append((row.rank, row.model, verdict, row.score))
    rows.sort(key=lambda row: row[0])
    cells = [[f"{rank:,}", named(model), verdict, points.score(score)] for rank, model, verdict, score in rows]
    yield Listing(["rank", "model", "", "score"], cells, n_names=3)


def _surprises(placed: Placement, points: Points) -> Iterator[Block]:
    if placed.surprises.empty:
        return
    opening = "Its most surprising answers follow."
    if placed.surprises_by_chance is not None and pd.notna(placed.surprises_by_chance):
        opening += (
            f" In all, {placed.n_surprises:,} had under a tenth of a chance for a model of its level, and about "
            f"{placed.surprises_by_chance:.0f} would by luck."
        )
    yield opening
    rows = []
    for row in placed.surprises.itertuples():
        outcome = f"scored {row.score:.3g}, where {row.expected:.2f} was expected"
        if points.are_shares and row.score in (0, 1):
            chance = f"{min(max(row.expected, 0.01), 0.99):.0%}"
            outcome = f"{'right' if row.score else 'wrong'}, where its level expects a score of {chance}"
        line = f"{named(row.item)}: {outcome}"
        rows.append([line, row.text if pd.notna(row.text) else ""])
    yield Entries(["item", "text"], rows)
