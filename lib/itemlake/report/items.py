"""A benchmark's items, with every flag, and what each flag means for the ranking."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.display import Tables, has
from itemlake.display.declarations import named
from itemlake.measure.core.dropping import effect_of_dropping
from itemlake.measure.core.responses import Responses
from itemlake.wording import counted

# The columns of the view `item_flags` that a reader can choose items by.
FLAGS = {
    "suspect": "May be broken",
    "tilted": "Favours or hinders a group",
    "drifted": "Drifts",
    "dependent": "Goes with other items",
    "backwards": "Stronger models do worse",
    "unanimous": "All models score alike",
    "failed_by_all": "No model passes",
}
ITEM_TABLES = ("item_audit", "item_parameters", "item_thresholds")
_OF_THE_VIEW = ["review_rank", "suspicion", "reasons", "favours", "hinders", "cluster", "verdict"]
_OF_THE_AUDIT = ["leading_wrong_answer", "item_rest_r", "infit", "outfit"]
_OF_THE_CURVE = ["difficulty", "discrimination", "intercept", "guessing"]
_OPENING_LETTERS = 120


@dataclass(frozen=True)
class Flag:
    name: str
    title: str
    n_items: int
    # What the ranking would be without them.
    effect: str


def item_table(names: np.ndarray, described: pd.DataFrame, flagged: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """A row for each name, in that order. `described` is from `items`, and `flagged` from `item_flags`."""

    def lined_up(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        return table.set_index("item").reindex(index=names, columns=columns)

    parts = [lined_up(described, ["subtask", "key", "text"]), lined_up(flagged, _OF_THE_VIEW)]
    parts.append(lined_up(flagged, list(FLAGS)).eq(True).astype(np.int8))
    if has(tables, "item_audit"):
        parts.append(lined_up(tables["item_audit"], _OF_THE_AUDIT))
    # A graded item has a curve for each of its levels.
    if has(tables, "item_parameters") and not has(tables, "item_thresholds"):
        parts.append(lined_up(tables["item_parameters"], _OF_THE_CURVE))
    items = pd.concat(parts, axis=1).reset_index(names="item")
    texts = items["text"].astype("string")
    items["opening"] = texts.str.slice(0, _OPENING_LETTERS).mask(
        texts.str.len() > _OPENING_LETTERS, lambda cut: cut + "…"
    )
    return items


def flags_of(items: pd.DataFrame, responses: Responses | None) -> Iterator[Flag]:
    for name, title in FLAGS.items():
        is_flagged = items[name].to_numpy(dtype=bool)
        if is_flagged.any():
            can_tell = responses is not None and len(responses.models) > 1 and not is_flagged.all()
            effect = _effect(responses, is_flagged) if responses is not None and can_tell else ""
            yield Flag(name, title, int(is_flagged.sum()), effect)


def _effect(responses: Responses, is_flagged: np.ndarray) -> str:
    effect = effect_of_dropping(responses, is_flagged)
    if not effect.n_moved:
        return "No. Every model keeps its rank."
    moves = f"{counted(effect.n_moved, 'model')} would move, by up to {counted(effect.furthest_move, 'place')}"
    leader = "The first stays first." if effect.new_leader is None else f"{named(effect.new_leader)} would be first."
    if effect.beyond_random:
        return f"Yes. Without them {moves}, which is more than without random items. {leader}"
    return f"No more than any items would. Without them {moves}. {leader}"
