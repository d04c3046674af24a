"""Which groups are compared with which, on what models and items, and why the others cannot be.

Two groups are compared only on items that both met. Were other items to count towards the matching score, one
group's easier items would pass for more ability, and every shared item would seem to favour the other group.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.connectivity import LINKING_ITEMS
from itemlake.measure.core.responses import MOST_DENSE_CELLS, Responses

REST = "rest"
LEAST_ITEMS = 4
# A model that met only one shared item could be matched on nothing but that item.
_LEAST_ITEMS_MET = 2
_GROUPS_LISTED = 6


@dataclass(frozen=True)
class Pair:
    """A focal group and its reference. The arrays are masks over all the models, or all the items."""

    reference: str
    focal: str
    is_focal: np.ndarray
    # The models of the two groups that are tested, and those that are kept for measuring the impact.
    tested: np.ndarray
    held_out: np.ndarray
    items: np.ndarray

    def sides(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows & self.is_focal, rows & ~self.is_focal]


@dataclass(frozen=True)
class Refusal:
    """A group that is large enough, and yet cannot be tested. `reason` is in whole sentences."""

    focal: str
    reason: str


def pairs_of(
    responses: Responses, labels: np.ndarray, reference: str | None, held_out: np.ndarray, min_group: int
) -> list[Pair | Refusal]:
    """One for each group of `min_group` models or more. `labels` is (models,), with None for those in no group."""
    sizes = _group_sizes(labels[~held_out])
    reference = _chosen_reference(reference, sizes)
    everything = np.ones(responses.shape[1], dtype=bool)
    pairs = []
    for focal in sizes.index[sizes.index != reference]:
        is_focal = labels == focal
        involved = pd.notna(labels) if reference is None else is_focal | (labels == reference)
        against = REST if reference is None else reference
        pair = Pair(against, focal, is_focal, involved & ~held_out, involved & held_out, everything)
        if all(side.sum() >= min_group for side in pair.sides(pair.tested)):
            pairs.append(_on_shared_items(responses, pair, min_group))
    if not pairs:
        raise InsufficientData(
            f"DIF needs {min_group} models in a group and as many to compare them with. The groups: {_listed(sizes)}."
        )
    return pairs


def _on_shared_items(responses: Responses, pair: Pair, min_group: int) -> Pair | Refusal:
    if responses.is_complete:
        return pair
    # An item that few of a group met gives a wild estimate with a tame-looking error.
    least_met = -(-min_group // 2)
    shared = np.minimum(*(_models_by_item(responses, side) for side in pair.sides(pair.tested))) >= least_met
    matchable = _items_by_model(responses, shared) >= _LEAST_ITEMS_MET
    tested = pair.tested & matchable
    if shared.sum() < LEAST_ITEMS or any(side.sum() < least_met for side in pair.sides(tested)):
        return Refusal(
            pair.focal,
            f"Too few models on each side met the same items, so a group's effect cannot be told from the items'. To "
            f"mend that, run {min_group} models of each side on the same {min(LINKING_ITEMS, len(shared))} items "
            "or more.",
        )
    if responses.index is not None and int(matchable.sum()) * int(shared.sum()) > MOST_DENSE_CELLS:
        return Refusal(
            pair.focal,
            f"DIF lays out every cell, and takes at most {MOST_DENSE_CELLS:,} of a matrix that is mostly gaps. With "
            f"these {matchable.sum():,} models, give it up to {MOST_DENSE_CELLS // matchable.sum():,} items at a time.",
        )
    return Pair(pair.reference, pair.focal, pair.is_focal, tested, pair.held_out & matchable, shared)


def _models_by_item(responses: Responses, models: np.ndarray) -> np.ndarray:
    """(items,): how many of the marked models met each."""
    if responses.index is None:
        return (~np.isnan(responses.scores))[models].sum(axis=0)
    rows, columns = responses.index
    return np.bincount(columns[models[rows]], minlength=responses.shape[1])


def _items_by_model(responses: Responses, items: np.ndarray) -> np.ndarray:
    """(models,): how many of the marked items each met."""
    if responses.index is None:
        return (~np.isnan(responses.scores) & items).sum(axis=1)
    rows, columns = responses.index
    return np.bincount(rows[items[columns]], minlength=responses.shape[0])


def _group_sizes(labels: np.ndarray) -> pd.Series:
    """The largest first, and equal ones by name."""
    by_name = pd.Series(labels).value_counts().sort_index()
    return by_name.sort_values(ascending=False, kind="stable")


def _chosen_reference(asked: str | None, sizes: pd.Series) -> str | None:
    """None means that each group is compared with all the others."""
    if asked is None:
        return sizes.index[0] if len(sizes) == 2 else None
    name = str(asked)
    if name not in sizes:
        raise InsufficientData(f"No model here is in the reference group {name!r}. The groups: {_listed(sizes)}.")
    return name


def _listed(sizes: pd.Series) -> str:
    entries = [f"{name} {size}" for name, size in sizes.head(_GROUPS_LISTED).items()]
    if len(sizes) > _GROUPS_LISTED:
        entries.append("...")
    return ", ".join(entries) or "none"
