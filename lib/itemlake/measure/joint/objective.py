"""DualEval's loss (arXiv 2606.26429), and its curvature.

Every cell has p = σ(a(θ − b)), for the model's ability θ and the item's sharpness a and difficulty b. A right/wrong
label is matched against p, and a preference against σ(γ(p₁ − p₂)), with one γ for each source. The loss is the weighted
cross-entropy of both, plus normal priors. The abilities are centred inside the loss, and the priors fix their unit.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from itemlake.measure.joint.problem import Draws, Problem

_TYPICAL_LOG_GAMMA = np.log(4)
_ABILITY_SD = 1.0
_DIFFICULTY_SD = 1.5
_LOG_SHARPNESS_SD = 0.3
_LOG_GAMMA_SD = 1.0
# In place of those priors, the published loss adds this times the mean square of each kind of parameter.
_PUBLISHED_PENALTY = 0.001
# Keeps a line search's trial steps from overflowing.
_LARGEST_LOG = 10.0


class Parameters(NamedTuple):
    # (models,)
    theta: Tensor
    # (items,), with one source's items after another's.
    difficulty: Tensor
    log_sharpness: Tensor
    # (sources,)
    log_gamma: Tensor


def prior_centres(problem: Problem) -> Parameters:
    def filled(size: int, value: float = 0.0) -> Tensor:
        return torch.full((size,), value, dtype=torch.float64, device=problem.device)

    n_items = sum(len(source.items) for source in problem.sources)
    return Parameters(
        theta=filled(len(problem.models)),
        difficulty=filled(n_items),
        log_sharpness=filled(n_items),
        log_gamma=filled(len(problem.sources), _TYPICAL_LOG_GAMMA),
    )


def _prior_precisions(problem: Problem, draws: Draws) -> Parameters:
    times_drawn = torch.as_tensor(np.concatenate(draws), device=problem.device)
    if problem.as_published:
        ability = 2 * _PUBLISHED_PENALTY / len(problem.models)
        difficulty = log_sharpness = 2 * _PUBLISHED_PENALTY / float(times_drawn.sum())
        log_gamma = 2 * _PUBLISHED_PENALTY
    else:
        ability = _ABILITY_SD**-2
        difficulty = _DIFFICULTY_SD**-2
        log_sharpness = _LOG_SHARPNESS_SD**-2
        log_gamma = _LOG_GAMMA_SD**-2
    # An item's prior counts as often as its data. One that was not drawn keeps a little, which holds it still.
    times_drawn = times_drawn + 1e-9
    return Parameters(
        theta=times_drawn.new_tensor(ability),
        difficulty=difficulty * times_drawn,
        log_sharpness=log_sharpness * times_drawn,
        log_gamma=times_drawn.new_tensor(log_gamma),
    )


@dataclass(frozen=True)
class _Cells:
    model: Tensor
    item: Tensor
    source: Tensor
    label: Tensor
    weight: Tensor


@dataclass(frozen=True)
class _Pairs:
    # Places among the cells.
    first: Tensor
    second: Tensor
    source: Tensor
    preference: Tensor
    weight: Tensor


def _stacked_terms(problem: Problem, weights: np.ndarray, draws: Draws) -> tuple[_Cells, _Pairs]:
    """All the sources' terms in one list, less those of the items that were not drawn."""

    def tensor(values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=problem.device)

    cells = []
    pairs = []
    items_before = 0
    cells_before = 0
    for number, (source, weight, drawn) in enumerate(zip(problem.sources, weights, draws, strict=True)):
        terms = source.terms(drawn, problem.as_published)
        kept_cells = drawn[source.item] > 0
        kept_pairs = terms.pair_weight > 0
        place_of_cell = cells_before + kept_cells.cumsum() - 1
        cells.append(
            _Cells(
                model=tensor(source.model[kept_cells]),
                item=tensor(items_before + source.item[kept_cells]),
                source=tensor(np.full(kept_cells.sum(), number)),
                label=tensor(terms.label[kept_cells]),
                weight=tensor(weight * terms.cell_weight[kept_cells]),
            )
        )
        pairs.append(
            _Pairs(
                first=tensor(place_of_cell[source.first[kept_pairs]]),
                second=tensor(place_of_cell[source.second[kept_pairs]]),
                source=tensor(np.full(kept_pairs.sum(), number)),
                preference=tensor(terms.preference[kept_pairs]),
                weight=tensor(weight * terms.pair_weight[kept_pairs]),
            )
        )
        items_before += len(drawn)
        cells_before += kept_cells.sum()
    return _Cells(**_end_to_end(cells)), _Pairs(**_end_to_end(pairs))


def _end_to_end(parts: list[_Cells] | list[_Pairs]) -> dict[str, Tensor]:
    return {field.name: torch.cat([getattr(part, field.name) for part in parts]) for field in fields(parts[0])}


@dataclass(frozen=True)
class _Predictions:
    # (cells,)
    sharpness: Tensor
    logit: Tensor
    # (pairs,)
    gamma: Tensor
    pair_logit: Tensor


class Loss:
    """With each source at its weight, and each item counted as often as it was drawn: by default, once."""

    def __init__(self, problem: Problem, weights: np.ndarray, draws: Draws | None = None) -> None:
        draws = draws or problem.each_item_once
        self._cells, self._pairs = _stacked_terms(problem, weights, draws)
        self._centres = prior_centres(problem)
        self._precisions = _prior_precisions(problem, draws)

    @property
    def cells_per_weight(self) -> float:
        """The published loss is made of means. Multiplied by this, it is about as large as a sum over the cells."""
        return len(self._cells.model) / float(self._cells.weight.sum() + self._pairs.weight.sum())

    def __call__(self, at: Parameters, centring: bool = True) -> Tensor:
        predicted = self._predict(at, centring)
        misfit = self._cross_entropy(predicted.logit, predicted.pair_logit)
        kinds = zip(at, self._centres, self._precisions, strict=True)
        return misfit + sum((precision * (value - centre) ** 2).sum() for value, centre, precision in kinds) / 2

    def _predict(self, at: Parameters, centring: bool = True) -> _Predictions:
        # index_select has a quicker gradient than indexing has.
        sharpness = at.log_sharpness.clamp_max(_LARGEST_LOG).exp().index_select(0, self._cells.item)
        theta = at.theta - at.theta.mean() if centring else at.theta
        lead = theta.index_select(0, self._cells.model) - at.difficulty.index_select(0, self._cells.item)
        logit = sharpness * lead
        chance = logit.sigmoid()
        gamma = at.log_gamma.clamp_max(_LARGEST_LOG).exp().index_select(0, self._pairs.source)
        return _Predictions(sharpness, logit, gamma, self._pair_logit(chance, gamma))

    def _pair_logit(self, chance: Tensor, gamma: Tensor) -> Tensor:
        return gamma * (chance.index_select(0, self._pairs.first) - chance.index_select(0, self._pairs.second))

    def _cross_entropy(self, logit: Tensor, pair_logit: Tensor) -> Tensor:
        of_cells = cross_entropy(logit, self._cells.label, self._cells.weight, reduction="sum")
        of_pairs = cross_entropy(pair_logit, self._pairs.preference, self._pairs.weight, reduction="sum")
        return of_cells + of_pairs

    def _pair_curvature(self, predicted: _Predictions) -> Tensor:
        """In each pair's logit."""
        return self._pairs.weight * _slope(predicted.pair_logit)

    def _cell_curvature(self, predicted: _Predictions) -> Tensor:
        """In each cell's logit, from its own label and from the pairs that it is in."""
        in_chance = self._pair_curvature(predicted) * predicted.gamma**2
        from_pairs = torch.zeros_like(predicted.logit)
        from_pairs.index_add_(0, self._pairs.first, in_chance)
        from_pairs.index_add_(0, self._pairs.second, in_chance)
        slope = _slope(predicted.logit)
        return self._cells.weight * slope + from_pairs * slope**2

    def curvatures(self, at: Parameters) -> Parameters:
        """The diagonal of the Gauss-Newton Hessian, priors included."""
        predicted = self._predict(at)
        in_logit = self._cell_curvature(predicted)
        in_lead = in_logit * predicted.sharpness**2
        in_log_gamma = self._pair_curvature(predicted) * predicted.pair_logit**2
        from_data = Parameters(
            theta=self._cells.model.bincount(in_lead, len(at.theta)),
            difficulty=self._cells.item.bincount(in_lead, len(at.difficulty)),
            log_sharpness=self._cells.item.bincount(in_logit * predicted.logit**2, len(at.difficulty)),
            log_gamma=torch.zeros_like(at.log_gamma).index_add(0, self._pairs.source, in_log_gamma),
        )
        return Parameters(*(data + prior for data, prior in zip(from_data, self._precisions, strict=True)))

    def reliabilities(self, at: Parameters) -> np.ndarray:
        """For each source, curvature over the variance of its pull on the abilities. It is 1 for a true likelihood."""
        predicted = self._predict(at)
        logit = predicted.logit.detach().requires_grad_()
        misfit = self._cross_entropy(logit, self._pair_logit(logit.sigmoid(), predicted.gamma))
        pull = torch.autograd.grad(misfit, logit)[0] * predicted.sharpness
        in_ability = self._cell_curvature(predicted) * predicted.sharpness**2
        n_sources = len(at.log_gamma)
        curvature = self._cells.source.bincount(in_ability, n_sources)
        variance = self._cells.source.bincount(pull**2, n_sources)
        return (curvature / variance.clamp_min(1e-12)).cpu().numpy()

    def item_information(self, at: Parameters) -> np.ndarray:
        """On ability: the mean over a static item's models, or a prompt's retained pairs. NaN with no cells."""
        predicted = self._predict(at)
        item = self._cells.item
        n_items = len(at.difficulty)
        of_cell = predicted.sharpness**2 * _slope(predicted.logit)
        mean_of_cells = item.bincount(of_cell, n_items) / item.bincount(minlength=n_items)

        squared_slope = (predicted.sharpness * _slope(predicted.logit)) ** 2
        of_both_sides = squared_slope[self._pairs.first] + squared_slope[self._pairs.second]
        of_pair = _slope(predicted.pair_logit) * predicted.gamma**2 * of_both_sides
        prompt = item[self._pairs.first]
        pair_weight = prompt.bincount(self._pairs.weight, n_items)
        mean_of_pairs = prompt.bincount(of_pair * self._pairs.weight, n_items) / pair_weight
        return torch.where(pair_weight > 0, mean_of_pairs, mean_of_cells).cpu().numpy()


def _slope(logits: Tensor) -> Tensor:
    chance = logits.sigmoid()
    return chance * (1 - chance)
