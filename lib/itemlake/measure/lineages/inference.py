"""Inferring lineages from the responses alone.

Near-copies are found first, so that each set of them has one say in the items' curves and cannot pass for a broad
skill. Then the curves are fitted again, with the skills, and looser relatives are found from what is left.
"""

import hashlib
import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from itemlake.measure.core.connectivity import linked_groups
from itemlake.measure.core.responses import Responses
from itemlake.measure.lineages.clustering import sets_of_relatives
from itemlake.measure.lineages.pairs import LEAST_SHARED_ITEMS, Bar, neighbours_of
from itemlake.measure.lineages.residuals import residuals_of

LEAST_MODELS = 6
# The correlation of residuals from which models count as relatives.
_RELATIVES = 0.15
# That of near-copies, before skills are allowed for. Continuous scores have less noise to dilute a shared skill.
_NEAR_COPIES_IF_BINARY = 0.3
_NEAR_COPIES_OTHERWISE = 0.7

# Bounds on the cost: the models that shape the curves, and the items kept, which are fewer where models are many.
_MOST_SHAPING_MODELS = 1000
_USUAL_CELLS = 1_000_000
_USUAL_ITEMS = 1000
_LEAST_COVERAGE = 0.2
_MOST_PRODUCTS = 2e10
_FEWEST_ITEMS = 300
# The chance that any two strangers have the same scores must be below this for equal scores to mark a duplicate.
_CHANCE_DUPLICATE = 0.01


@dataclass(frozen=True)
class Inference:
    """Each is (models,)."""

    # Relatives share a code.
    sets: np.ndarray
    # The row of the most alike model, and −1 where there is none to compare with.
    closest: np.ndarray
    correlations: np.ndarray


# Several steps of one fit ask about the same responses.
_KNOWN: WeakKeyDictionary[Responses, Inference] = WeakKeyDictionary()


def infer(responses: Responses) -> Inference:
    if responses not in _KNOWN:
        _KNOWN[responses] = _infer(responses)
    return _KNOWN[responses]


def _infer(responses: Responses) -> Inference:
    scores = _columns_of(responses, _telling_items(responses))
    n_models = len(scores)
    # Equal rows share a code. Working in the order of these codes makes the order of the rows irrelevant.
    digests = np.array([hashlib.sha1(row, usedforsecurity=False).hexdigest() for row in np.nan_to_num(scores, nan=-1)])
    contents = pd.factorize(digests, sort=True)[0]
    ordered = np.argsort(contents, kind="stable")
    rows = ordered[(~np.isnan(scores)).sum(axis=1)[ordered] >= LEAST_SHARED_ITEMS]

    sets = np.arange(n_models)
    closest = np.full(n_models, -1)
    correlations = np.full(n_models, np.nan)
    if len(rows) >= LEAST_MODELS:
        found = _by_correlation(scores[rows], responses.is_binary)
        sets[rows] = n_models + found.sets
        closest[rows] = np.where(found.closest < 0, -1, rows[found.closest])
        correlations[rows] = found.correlations

    copies, originals = _duplicates(scores, contents)
    closest[copies] = originals
    closest[originals] = copies
    correlations[copies] = correlations[originals] = 1
    return Inference(linked_groups(2 * n_models, sets[copies], sets[originals])[sets], closest, correlations)


def _by_correlation(scores: np.ndarray, is_binary: bool) -> Inference:
    shaping = slice(None, None, math.ceil(len(scores) / _MOST_SHAPING_MODELS))
    sample = scores[shaping]
    least = _NEAR_COPIES_IF_BINARY if is_binary else _NEAR_COPIES_OTHERWISE
    near_copies = _one_pass(sample, np.ones(len(sample)), least, with_skills=False).sets
    weights = np.zeros(len(scores))
    weights[shaping] = 1 / np.bincount(near_copies)[near_copies]
    return _one_pass(scores, weights, _RELATIVES, with_skills=True)


def _one_pass(scores: np.ndarray, weights: np.ndarray, least: float, with_skills: bool) -> Inference:
    residuals = residuals_of(scores, weights, with_skills)
    bar = Bar.among(len(scores), least)
    neighbours = neighbours_of(residuals, bar)
    return Inference(sets_of_relatives(residuals, neighbours.chains, bar), neighbours.closest, neighbours.correlations)


def _telling_items(responses: Responses) -> np.ndarray:
    """The columns to use. Where there are too many, those that most pairs of models met and that divide them best."""
    n_models = responses.shape[0]
    margins = responses.margins
    worth = (margins.item_sums * (margins.item_counts - margins.item_sums)).astype(np.float32)
    usual = max(_USUAL_ITEMS, _USUAL_CELLS / n_models) / max(responses.coverage, _LEAST_COVERAGE)
    affordable = max(_FEWEST_ITEMS, _MOST_PRODUCTS / n_models**2)
    best = np.argsort(-worth, kind="stable")[: int(min(usual, affordable))]
    return np.sort(best[worth[best] > 0])


def _columns_of(responses: Responses, columns: np.ndarray) -> np.ndarray:
    """(models, columns), with NaN for a gap. A thin matrix is never laid out whole."""
    if responses.index is None:
        return responses.scores.take(columns, axis=1).astype(np.float32, order="C")
    places = np.full(responses.shape[1], -1)
    places[columns] = np.arange(len(columns))
    cells = responses.cells
    kept = places[cells.columns] >= 0
    scores = np.full((responses.shape[0], len(columns)), np.nan, dtype=np.float32)
    scores[cells.rows[kept], places[cells.columns[kept]]] = cells.scores[kept]
    return scores


def _duplicates(scores: np.ndarray, contents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat an earlier one in more detail than chance would, and the rows that they repeat."""
    originals = np.unique(contents, return_index=True)[1][contents]
    copies = np.flatnonzero(originals != np.arange(len(scores)))
    repeated = scores[copies]
    n_levels = len(pd.unique(scores[~np.isnan(scores)])) if repeated.size else 1
    # Failing or passing everything says nothing, so scores at the ends count only as far as both ends occur.
    n_at_ends = 2 * np.minimum((repeated == 0).sum(axis=1), (repeated == 1).sum(axis=1))
    n_telling = n_at_ends + ((repeated > 0) & (repeated < 1)).sum(axis=1)
    # Two strangers of like ability are taken to agree on a score once in √levels times.
    log_chance = -n_telling * np.log(n_levels) / 2
    copies = copies[log_chance < np.log(_CHANCE_DUPLICATE / len(scores) ** 2)]
    return copies, originals[copies]
