"""Each source as weighted cross-entropy terms on the cells of one models × items table.

A cell is one model's answer to one item or prompt. Right/wrong scores, the static source, give each cell a label.
Rewards and battles give pairs of cells of one prompt, each with a preference for the first.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.tidy import coded, crossed, representatives
from itemlake.measure.preferences import BOTH_BAD, Battles

# As published: this share of the reward pairs are ties, as many are both bad, and those have this weight.
_LOW_SHARE = 0.15
_BOTH_BAD_WEIGHT = 0.2
# Pairs grow with the square of the models, and add little beyond this many for each answer.
_MOST_PARTNERS = 10
# The weight that an answer's pairs have between them, however many they are.
_WEIGHT_OF_AN_ANSWER = 4
# Votes that name no prompt are dealt into this many, which the bootstrap can resample.
_HANDS = 40


@dataclass(frozen=True)
class Terms:
    """Cells are matched against `label`, and pairs of cells against `preference`. A weight of 0 leaves a term out."""

    label: np.ndarray
    cell_weight: np.ndarray
    preference: np.ndarray
    pair_weight: np.ndarray

    @classmethod
    def of_cells(cls, label: np.ndarray, weight: np.ndarray) -> "Terms":
        return cls(label, weight, np.zeros(0), np.zeros(0))

    @classmethod
    def of_pairs(cls, n_cells: int, preference: np.ndarray, weight: np.ndarray) -> "Terms":
        """The cells' label is 0, for the published loss to push both-bad answers towards."""
        return cls(np.zeros(n_cells), np.zeros(n_cells), preference, weight)


@dataclass(frozen=True)
class Evidence:
    name: str
    items: np.ndarray
    # (cells,): a place among all the sources' models, and among this source's `items`.
    model: np.ndarray
    item: np.ndarray
    # (pairs,): two cells of one item.
    first: np.ndarray
    second: np.ndarray
    # With every item counted once. The rewards' preferences are left to `terms`.
    given: Terms
    # (cells,), for rewards.
    rewards: np.ndarray | None = None
    # (pairs,), for battles.
    both_bad: np.ndarray | None = None
    has_prompts: bool = True

    @property
    def has_pairs(self) -> bool:
        return len(self.first) > 0

    @property
    def item_of_term(self) -> np.ndarray:
        """The item of each pair or, in a source without pairs, of each cell."""
        return self.item[self.first] if self.has_pairs else self.item

    def terms(self, draws: np.ndarray, as_published: bool) -> Terms:
        """With each item counted `draws` times. As published, each kind of term is a mean."""
        cell_draws = draws[self.item]
        pair_draws = cell_draws[self.first]
        terms = replace(
            self.given,
            cell_weight=self.given.cell_weight * cell_draws,
            pair_weight=self.given.pair_weight * pair_draws,
        )
        if self.rewards is not None:
            return self._reward_terms(terms, _standardised(self.rewards, cell_draws), pair_draws, as_published)
        if not as_published:
            return terms
        if self.both_bad is not None:
            return self._with_published_cuts(terms, is_tie=terms.preference == 0.5, is_bad=self.both_bad)
        return replace(terms, cell_weight=_shares(terms.cell_weight))

    def _reward_terms(self, terms: Terms, z: np.ndarray, pair_draws: np.ndarray, as_published: bool) -> Terms:
        """Two answers with standardised rewards z₁ and z₂ give the preference σ(z₁ − z₂)."""
        gap = z[self.first] - z[self.second]
        terms = replace(terms, preference=expit(gap))
        if not as_published:
            return terms
        is_tie = _is_low(np.abs(gap), pair_draws)
        is_bad = _is_low(np.maximum(z[self.first], z[self.second]), pair_draws) & ~is_tie
        return self._with_published_cuts(terms, is_tie, is_bad)

    def _with_published_cuts(self, terms: Terms, is_tie: np.ndarray, is_bad: np.ndarray) -> Terms:
        """A tie is dropped. A pair of bad answers is dropped too, and each of its cells is matched against 0."""
        cells_of_pairs = np.append(self.first, self.second)
        bad_weight = np.bincount(cells_of_pairs, np.tile(terms.pair_weight * is_bad, 2), len(self.item))
        return replace(
            terms,
            # The published mean is over pairs, each of which has two cells.
            cell_weight=2 * _BOTH_BAD_WEIGHT * _shares(bad_weight),
            pair_weight=_shares(terms.pair_weight * ~is_bad * ~is_tie),
        )


def _standardised(values: np.ndarray, draws: np.ndarray) -> np.ndarray:
    centred = values - np.average(values, weights=draws)
    sd = np.sqrt(np.average(centred**2, weights=draws))
    return centred / (sd or 1)


def _is_low(values: np.ndarray, draws: np.ndarray) -> np.ndarray:
    cut = np.quantile(np.repeat(values, draws.astype(np.int64)), _LOW_SHARE)
    return values < cut - 1e-9


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / (weights.sum() or 1)


def static_evidence(responses: Responses, models: pd.Index) -> Evidence:
    rows, columns, scores, attempts = responses.cells
    no_pairs = np.zeros(0, dtype=np.int64)
    return Evidence(
        name="static",
        items=responses.items,
        model=models.get_indexer(responses.models)[rows],
        item=columns,
        first=no_pairs,
        second=no_pairs,
        given=Terms.of_cells(scores, np.ones(len(scores)) if attempts is None else attempts),
    )


def reward_evidence(rows: pd.DataFrame, models: pd.Index, every_pair: bool, random: np.random.Generator) -> Evidence:
    """Several rewards for one answer are averaged."""
    model_of_row, names = coded(rows["model"])
    item_of_row, items = coded(rows["item"])
    cell_of_row = crossed(item_of_row, model_of_row)
    rewards = np.bincount(cell_of_row, rows["score"]) / np.bincount(cell_of_row)
    row_of_cell = representatives(cell_of_row)

    # By prompt, and by lot within a prompt, so that an answer's partners do not depend on its model's name.
    order = np.lexsort((random.random(len(rewards)), item_of_row[row_of_cell]))
    row_of_cell = row_of_cell[order]
    item = item_of_row[row_of_cell]
    first, second = _pairs_round_circles(item, every_pair)
    weight = np.ones(len(first))
    if not every_pair:
        partners = np.bincount(np.append(first, second))
        weight = _WEIGHT_OF_AN_ANSWER / partners[first]
    return Evidence(
        name="rewards",
        items=items,
        model=models.get_indexer(names)[model_of_row[row_of_cell]],
        item=item,
        first=first,
        second=second,
        given=Terms.of_pairs(len(item), np.full(len(first), np.nan), weight),
        rewards=rewards[order],
    )


def _pairs_round_circles(item: np.ndarray, every_pair: bool) -> np.ndarray:
    """(2, pairs). `item` is sorted. A prompt's answers stand in a circle, and each is paired with those after it."""
    circle_size = np.bincount(item)[item]
    circle_start = np.searchsorted(item, item)
    place = np.arange(len(item)) - circle_start
    furthest = circle_size.max() // 2
    if not every_pair:
        furthest = min(furthest, _MOST_PARTNERS // 2)
    pairs = [np.zeros((2, 0), dtype=np.int64)]
    for step in range(1, furthest + 1):
        # Two answers that face each other across the circle would otherwise be paired twice.
        leads_facing_pair = (2 * step == circle_size) & (place < step)
        first = np.flatnonzero((2 * step < circle_size) | leads_facing_pair)
        second = circle_start[first] + (place[first] + step) % circle_size[first]
        pairs.append(np.array([first, second]))
    return np.concatenate(pairs, axis=1)


def battle_evidence(battles: Battles, models: pd.Index, random: np.random.Generator) -> Evidence:
    has_prompts = len(battles.prompts) > 1
    if not has_prompts:
        battles = _dealt_into_hands(battles.counted(), random)
    battles = battles.counted()
    model_of_side = np.append(battles.first, battles.second)
    item_of_side = np.tile(battles.prompt, 2)
    cell_of_side = crossed(item_of_side, model_of_side)
    side_of_cell = representatives(cell_of_side)
    first, second = cell_of_side.reshape(2, -1)
    return Evidence(
        name="battles",
        items=battles.prompts,
        model=models.get_indexer(battles.models)[model_of_side[side_of_cell]],
        item=item_of_side[side_of_cell],
        first=first,
        second=second,
        given=Terms.of_pairs(len(side_of_cell), battles.points, battles.mass),
        both_bad=battles.outcome == BOTH_BAD,
        has_prompts=has_prompts,
    )


def _dealt_into_hands(battles: Battles, random: np.random.Generator) -> Battles:
    """Each vote goes to a hand by lot, and the hands stand in for prompts."""
    votes_by_hand = random.multinomial(battles.votes.astype(np.int64), np.full(_HANDS, 1 / _HANDS))
    rows, hands = np.nonzero(votes_by_hand)
    votes = votes_by_hand[rows, hands].astype(np.float64)
    return replace(battles.take(rows), prompts=np.arange(_HANDS), prompt=hands, votes=votes)
