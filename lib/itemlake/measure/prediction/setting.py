"""From what a user passes to a `Problem`: the scores as a matrix, and the items' features, skills and paraphrases."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.labels import aligned, items_in
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.prediction.features import (
    PARAPHRASE,
    Described,
    Encoder,
    common_levels,
    memberships,
    text_column,
)
from itemlake.measure.prediction.problem import Paraphrases, Problem

MOST_CELLS = 20_000_000
_LEAST_MODELS = 5
_LEAST_ITEMS = 10
# Where skills are looked for, in this order, unless the user names a column.
SKILL_COLUMNS = ("tags", "subtask")


@dataclass(frozen=True)
class Setting:
    """A problem, and what it takes to name its results and to describe further items."""

    problem: Problem
    encoder: Encoder
    # Every item's attributes, indexed by its name: the items with responses first, then the new ones.
    table: pd.DataFrame
    # The names of the columns of `problem.skills`.
    skills: list[str]

    @cached_property
    def item_clusters(self) -> np.ndarray:
        """(items,): codes from 0, shared by paraphrases and by items with the same words, even through a new item."""
        n_described = len(self.table)
        originals = self.table.index.get_indexer(text_column(self.table, PARAPHRASE))
        sources = np.tile(np.arange(n_described), 2)
        targets = np.concatenate([originals, _first_with_same_words(self.table)])
        linked = targets >= 0
        links = coo_array((np.ones(linked.sum()), (sources[linked], targets[linked])), (n_described, n_described))
        _, clusters = connected_components(links, directed=False)
        codes, _ = pd.factorize(clusters[: self.problem.responses.shape[1]])
        return codes


def setting_of(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None,
    skills: str | None,
    text_model: str,
    seed: int,
    device: str | None,
) -> Setting:
    responses = as_matrix(data)
    n_items = responses.shape[1]
    table = item_table(data, items, responses)
    known = table[:n_items]
    skill_names, skill_memberships = _skills(known, skills)
    encoder = Encoder(known, text_model, seed)
    described = encoder.describe(table)
    problem = Problem(
        responses=responses,
        items=described.take(np.arange(n_items)),
        feature_blocks=encoder.feature_blocks,
        skills=skill_memberships,
        paraphrases=_paraphrases(table, described, n_items),
        device=resolve_device(device),
        seed=seed,
    )
    return Setting(problem, encoder, table, skill_names)


def as_matrix(data: pd.DataFrame | Responses) -> Responses:
    """Unlike `Responses.dense`, it keeps the models and items that have no scores, since they are to be predicted."""
    responses = as_responses(data)
    n_models, n_items = responses.shape
    if n_models * n_items > MOST_CELLS:
        raise InsufficientData(f"Prediction takes at most {MOST_CELLS:,} cells, models times items, observed or not.")
    if n_models < _LEAST_MODELS or n_items < _LEAST_ITEMS:
        raise InsufficientData(
            f"Prediction needs {_LEAST_MODELS} models and {_LEAST_ITEMS} items; there are {n_models} and {n_items}."
        )
    if np.nanmin(responses.scores) == np.nanmax(responses.scores):
        raise InsufficientData("Every score is the same, so there is nothing to predict.")
    # A selection is always a matrix. No predictor reads the answers, which each fold would otherwise copy.
    return replace(responses, answers=None).select()


def item_table(data: pd.DataFrame | Responses, items: pd.DataFrame | None, responses: Responses) -> pd.DataFrame:
    """The attributes of the items of `responses`, in its order, and then of this benchmark's other items, by name."""
    items = items_in(data, items)
    if items is None or "item" not in items:
        return aligned(items, "item", responses.items)
    if isinstance(data, pd.DataFrame) and "benchmark" in items and "benchmark" in data:
        items = items[items["benchmark"].isin(data["benchmark"][:1])]
    listed = pd.Index(items["item"].astype(str).unique(), dtype=object)
    return aligned(items, "item", np.concatenate([responses.items, listed.difference(responses.items)]))


def _skills(known: pd.DataFrame, column: str | None) -> tuple[list[str], np.ndarray]:
    """The skills' names and (items, skills) memberships, from the first suitable column. There may be none."""
    if column is not None and column not in known:
        raise BadInput(f"The items have no {column!r} column.")
    candidates = [column] if column else [name for name in SKILL_COLUMNS if name in known]
    for name in candidates:
        levels = sorted(common_levels(known[name]))
        if len(levels) > 1:
            return levels, memberships(known[name], levels)
    return [], np.zeros((len(known), 0))


def _paraphrases(table: pd.DataFrame, described: Described, n_items: int) -> Paraphrases:
    """The rows of `table` that reword another item, which is among the first `n_items`."""
    originals = table.index[:n_items].get_indexer(text_column(table, PARAPHRASE))
    reworded = np.flatnonzero((originals >= 0) & (originals != np.arange(len(table))))
    return Paraphrases(originals[reworded], described.take(reworded))


def _first_with_same_words(table: pd.DataFrame) -> np.ndarray:
    """For each item, the position of the first with its words, whatever the case and punctuation. −1 if it has none."""
    words = text_column(table, "text").str.lower().str.replace(r"\W+", " ", regex=True).str.strip()
    codes, _ = pd.factorize(words)
    _, firsts = np.unique(codes, return_index=True)
    return np.where(words.to_numpy(dtype=object) == "", -1, firsts[codes])
