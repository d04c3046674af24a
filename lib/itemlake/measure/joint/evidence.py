"""Each source as weighted cross-entropy terms on the cells of one models × items table."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.tidy import coded, crossed, representatives
from itemlake.measure.preferences import BOTH_BAD, Battles

_LOW_SHARE, _BAD_WEIGHT = 0.15, 0.2
# Pairs grow with the square of the models, and add little beyond this many for each answer.
_MOST_PARTNERS = 10
# Votes that name no prompt are dealt into this many, which the bootstrap can resample.
_HANDS = 40


class Terms(NamedTuple):
    """Cells are matched against `label`, and pairs of cells against `preference`. A weight of 0 leaves a term out."""

    label: np.ndarray
    cell_weight: np.ndarray
    preference: np.ndarray
    pair_weight: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """Cells have a model and an item. Pairs have two cells of one item."""

    name: str
    items: np.ndarray
    model: np.ndarray
    item: np.ndarray
    first: np.ndarray
    second: np.ndarray
    given: Terms
    rewards: np.ndarray | None = None
    both_bad: np.ndarray | None = None
    has_prompts: bool = True

    def terms(self, draws: np.ndarray, as_published: bool) -> Terms:
        """With each item counted `draws` times. As published, each kind of term is a mean."""
        by_cell, by_pair = draws[self.item], draws[self.item[self.first]]
        terms, tie, bad = self.given, self.given.preference == 0.5, self.both_bad
        if self.rewards is not None:
            centred = self.rewards - np.average(self.rewards, weights=by_cell)
            z = centred / (np.sqrt(np.average(centred**2, weights=by_cell)) or 1)
            gap, better = z[self.first] - z[self.second], np.maximum(z[self.first], z[self.second])
            terms = terms._replace(preference=expit(gap))
            if as_published:
                drawn = np.repeat(np.arange(len(gap)), by_pair.astype(np.int64))
                tie, bad = (one < np.quantile(one[drawn], _LOW_SHARE) - 1e-9 for one in (np.abs(gap), better))
                bad &= ~tie
        cells, pairs = terms.cell_weight * by_cell, terms.pair_weight * by_pair
        if as_published and bad is not None:
            cells = np.bincount(np.append(self.first, self.second), np.tile(pairs * bad, 2), len(cells))
            cells, pairs = 2 * _BAD_WEIGHT * _shares(cells), _shares(pairs * ~bad * ~tie)
        elif as_published:
            cells = _shares(cells)
        return terms._replace(cell_weight=cells, pair_weight=pairs)


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum() or 1)


def static_evidence(responses: Responses, models: pd.Index) -> Evidence:
    rows, columns, scores, attempts = responses.cells
    none = np.zeros(0, dtype=np.int64)
    terms = Terms(scores, np.ones(len(scores)) if attempts is None else attempts, none * 1.0, none * 1.0)
    return Evidence("static", responses.items, models.get_indexer(responses.models)[rows], columns, none, none, terms)


def reward_evidence(rows: pd.DataFrame, models: pd.Index, every_pair: bool, random: np.random.Generator) -> Evidence:
    (model, names), (item, items) = coded(rows["model"]), coded(rows["item"])
    cells = crossed(item, model)
    at, rewards = representatives(cells), np.bincount(cells, rows["score"]) / np.bincount(cells)
    order = np.lexsort((random.random(len(at)), item[at]))
    model, item, rewards = models.get_indexer(names)[model[at]][order], item[at][order], rewards[order]
    # A prompt's answers stand in a circle, and each is paired with those that follow it.
    size, start = np.bincount(item)[item], np.searchsorted(item, item)
    place, pairs = np.arange(len(item)) - start, [np.zeros((2, 0), dtype=np.int64)]
    for step in range(1, 1 + (size.max() // 2 if every_pair else min(size.max() // 2, _MOST_PARTNERS // 2))):
        own = np.flatnonzero((2 * step < size) | ((2 * step == size) & (place < step)))
        pairs.append(np.array([own, start[own] + (place[own] + step) % size[own]]))
    first, second = np.concatenate(pairs, axis=1)
    # Each answer counts about once, however many pairs it is in.
    weight = np.ones(len(first)) if every_pair else 4 / np.bincount(np.append(first, second))[first]
    return Evidence(
        "rewards", items, model, item, first, second, Terms(rewards * 0, rewards * 0, weight, weight), rewards
    )


def battle_evidence(battles: Battles, models: pd.Index, random: np.random.Generator) -> Evidence:
    has_prompts = len(battles.prompts) > 1
    if not has_prompts:
        battles = battles.counted()
        hands = random.multinomial(battles.votes.astype(np.int64), np.full(_HANDS, 1 / _HANDS))
        rows, prompt = np.nonzero(hands)
        battles = replace(battles.take(rows), prompt=prompt, votes=hands[rows, prompt] * 1.0, prompts=np.arange(_HANDS))
    battles = battles.counted()
    model, item = np.append(battles.first, battles.second), np.tile(battles.prompt, 2)
    cells = crossed(item, model)
    at, (first, second) = representatives(cells), cells.reshape(2, -1)
    terms = Terms(np.zeros(len(at)), np.zeros(len(at)), battles.points, battles.votes * battles.weight)
    model, bad = models.get_indexer(battles.models)[model[at]], battles.outcome == BOTH_BAD
    return Evidence("battles", battles.prompts, model, item[at], first, second, terms, None, bad, has_prompts)
