"""From what a user passes to a `Problem`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.labels import aligned, items_in
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.prediction.features import PARAPHRASE, Encoder, common_levels, memberships
from itemlake.measure.prediction.problem import Paraphrases, Problem

MOST_CELLS = 20_000_000
_LEAST_MODELS, _LEAST_ITEMS = 5, 10


@dataclass(frozen=True)
class Setting:
    problem: Problem
    encoder: Encoder
    # Every described item by name: those with responses first, then the new ones.
    table: pd.DataFrame
    skills: list[str]

    @property
    def item_clusters(self) -> np.ndarray:
        """Paraphrases, and items with the same words, belong together."""
        table = self.table.reindex(columns=[PARAPHRASE, "text"]).astype("string")
        words = table["text"].str.lower().str.replace(r"\W+", " ", regex=True).str.strip().replace("", None)
        own = np.arange(len(table))
        firsts = pd.Series(own).groupby(words.to_numpy(dtype=object, na_value=None)).transform("min").fillna(-1)
        others = np.concatenate([table.index.get_indexer(table[PARAPHRASE].fillna("")), firsts.to_numpy(dtype=int)])
        links = coo_array(
            (np.ones((others >= 0).sum()), (np.tile(own, 2)[others >= 0], others[others >= 0])), (len(own), len(own))
        )
        return pd.factorize(connected_components(links, directed=False)[1][: self.problem.responses.shape[1]])[0]


def dense(data: pd.DataFrame | Responses) -> Responses:
    responses = as_responses(data)
    models, items = responses.shape
    if models * items > MOST_CELLS:
        raise InsufficientData(f"Prediction takes at most {MOST_CELLS:,} cells, models times items, observed or not.")
    if models < _LEAST_MODELS or items < _LEAST_ITEMS:
        raise InsufficientData(
            f"Prediction needs {_LEAST_MODELS} models and {_LEAST_ITEMS} items; there are {models} and {items}."
        )
    if np.nanmin(responses.scores) == np.nanmax(responses.scores):
        raise InsufficientData("Every score is the same, so there is nothing to predict.")
    attempts = None if responses.attempts is None else responses.matrix(responses.attempts)
    return replace(responses, scores=responses.matrix(), attempts=attempts, index=None, answers=None)


def item_table(data: pd.DataFrame | Responses, items: pd.DataFrame | None, responses: Responses) -> pd.DataFrame:
    items = items_in(data, items)
    if items is not None and isinstance(data, pd.DataFrame) and "benchmark" in items and "benchmark" in data:
        items = items[items["benchmark"].isin(data["benchmark"][:1])]
    named = [] if items is None or "item" not in items else items["item"].astype(str).unique()
    return aligned(
        items, "item", np.concatenate([responses.items, pd.Index(named, dtype=object).difference(responses.items)])
    )


def setting_of(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None,
    skills: str | None,
    text_model: str,
    seed: int,
    device: str | None,
) -> Setting:
    responses = dense(data)
    table = item_table(data, items, responses)
    known = table[: responses.shape[1]]
    if skills is not None and skills not in table:
        raise BadInput(f"The items have no {skills!r} column.")
    labelled = [skills] if skills else [name for name in ("tags", "subtask") if name in table]
    column = next((name for name in labelled if len(common_levels(known[name])) > 1), None)
    levels = sorted(common_levels(known[column])) if column else []
    encoder = Encoder(known, text_model, seed)
    described = encoder.describe(table)
    originals = known.index.get_indexer(table.reindex(columns=[PARAPHRASE])[PARAPHRASE].astype("string").fillna(""))
    reworded = np.flatnonzero((originals >= 0) & (originals != np.arange(len(table))))
    problem = Problem(
        responses,
        described.take(np.arange(len(known))),
        encoder.groups,
        memberships(known[column], levels) if column else np.zeros((len(known), 0)),
        Paraphrases(originals[reworded], described.take(reworded)),
        resolve_device(device),
        seed,
    )
    return Setting(problem, encoder, table, levels)
