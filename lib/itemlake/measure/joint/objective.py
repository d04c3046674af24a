"""DualEval's loss (arXiv 2606.26429) and its minimum.

Every item has p = σ(a(θ − b)). A right/wrong label is matched against p, and a preference against σ(γ(p₁ − p₂)).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from itemlake.measure.joint.evidence import Evidence

_LOG_GAMMA, _PUBLISHED_PENALTY = np.log(4), 0.001
# Keeps a line search's trial steps from overflowing.
_LARGEST_LOG = 10.0
# Of ability, difficulty, log sharpness and log γ.
_PRIOR_SDS = 1.0, 1.5, 0.3, 1.0


class Parameters(NamedTuple):
    theta: Tensor
    difficulty: Tensor
    log_sharpness: Tensor
    # One for each source.
    log_gamma: Tensor


@dataclass(frozen=True)
class Problem:
    sources: Sequence[Evidence]
    models: int
    as_published: bool
    device: torch.device

    def start(self) -> Parameters:
        items = sum(len(one.items) for one in self.sources)
        sizes = self.models, items, items, len(self.sources)
        zeros = Parameters(*(torch.zeros(size, dtype=torch.float64, device=self.device) for size in sizes))
        return zeros._replace(log_gamma=zeros.log_gamma + _LOG_GAMMA)

    def loss(self, weights: np.ndarray, draws: Sequence[np.ndarray] | None = None) -> "Loss":
        return Loss(self, weights, draws or [np.ones(len(one.items)) for one in self.sources])


class Loss:
    """With each source at its weight, and each item counted as often as it was drawn."""

    def __init__(self, problem: Problem, weights: np.ndarray, draws: Sequence[np.ndarray]) -> None:
        parts, items, cells = [], 0, 0
        for number, (source, weight, drawn) in enumerate(zip(problem.sources, weights, draws, strict=True)):
            terms, met = source.terms(drawn, problem.as_published), drawn[source.item] > 0
            place, kept = cells + met.cumsum() - 1, terms.pair_weight > 0
            own = source.model[met], items + source.item[met], terms.label[met], weight * terms.cell_weight[met]
            pairs = place[source.first[kept]], place[source.second[kept]], np.full(kept.sum(), number)
            parts.append((*own, *pairs, terms.preference[kept], weight * terms.pair_weight[kept]))
            items, cells = items + len(drawn), cells + met.sum()
        joined = [torch.as_tensor(np.concatenate(one), device=problem.device) for one in zip(*parts, strict=True)]
        self.model, self.item, self._label, self._cell_weight = joined[:4]
        self._first, self._second, self._source, self._preference, self._pair_weight = joined[4:]
        self._centres, counts = problem.start(), torch.as_tensor(np.concatenate(draws), device=problem.device)
        sizes = problem.models, float(counts.sum()), float(counts.sum()), 1
        precisions = [
            2 * _PUBLISHED_PENALTY / size if problem.as_published else sd**-2
            for size, sd in zip(sizes, _PRIOR_SDS, strict=True)
        ]
        # An item that was not drawn keeps a little prior, which holds it still.
        times = counts.new_ones(()), counts + 1e-9, counts + 1e-9, counts.new_ones(())
        self._precisions = [one * own for one, own in zip(precisions, times, strict=True)]
        self._size = float(self._cell_weight.sum() + self._pair_weight.sum())

    def _forward(self, at: Parameters, centring: bool = True) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each cell's sharpness and logit, and each pair's γ and logit."""
        sharpness = at.log_sharpness.clamp_max(_LARGEST_LOG).exp().index_select(0, self.item)
        centred = at.theta - at.theta.mean() if centring else at.theta
        logits = sharpness * (centred.index_select(0, self.model) - at.difficulty.index_select(0, self.item))
        chance, gamma = logits.sigmoid(), at.log_gamma.clamp_max(_LARGEST_LOG).exp().index_select(0, self._source)
        return (
            sharpness,
            logits,
            gamma,
            gamma * (chance.index_select(0, self._first) - chance.index_select(0, self._second)),
        )

    def _data(self, logits: Tensor, odds: Tensor) -> Tensor:
        cells = cross_entropy(logits, self._label, self._cell_weight, reduction="sum")
        return cells + cross_entropy(odds, self._preference, self._pair_weight, reduction="sum")

    def __call__(self, at: Parameters, centring: bool = True) -> Tensor:
        _, logits, _, odds = self._forward(at, centring)
        triples = zip(at, self._centres, self._precisions, strict=True)
        return self._data(logits, odds) + sum((own * (one - centre) ** 2).sum() for one, centre, own in triples) / 2

    def _local(self, at: Parameters) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each cell's sharpness, logit and curvature in that logit; and the curvature in each log γ."""
        sharpness, logits, gamma, odds = self._forward(at)
        slope, pair = _slope(logits), self._pair_weight * _slope(odds)
        paired = (
            torch.zeros_like(logits)
            .index_add(0, self._first, pair * gamma**2)
            .index_add(0, self._second, pair * gamma**2)
        )
        by_source = torch.zeros_like(at.log_gamma).index_add(0, self._source, pair * odds**2)
        return sharpness, logits, self._cell_weight * slope + paired * slope**2, by_source

    def curvatures(self, at: Parameters) -> Parameters:
        """The diagonal of the Gauss-Newton Hessian."""
        sharpness, logits, cell, by_source = self._local(at)
        theta = self.model.bincount(cell * sharpness**2, len(at.theta))
        items = (self.item.bincount(cell * one**2, len(at.difficulty)) for one in (sharpness, logits))
        return Parameters(*(one + own for one, own in zip((theta, *items, by_source), self._precisions, strict=True)))

    def reliabilities(self, at: Parameters, item_source: Tensor) -> np.ndarray:
        """For each source, curvature over the variance of its pull on the abilities. It is 1 for a true likelihood."""
        sharpness, logits, cell, _ = self._local(at)
        free = logits.detach().requires_grad_()
        chance = free.sigmoid()
        odds = at.log_gamma.exp()[self._source] * (chance[self._first] - chance[self._second])
        pull = torch.autograd.grad(self._data(free, odds), free)[0] * sharpness
        sums = (item_source[self.item].bincount(one, len(at.log_gamma)) for one in (cell * sharpness**2, pull**2))
        return (next(sums) / next(sums).clamp_min(1e-12)).cpu().numpy()

    def item_information(self, at: Parameters) -> np.ndarray:
        """The mean over a static item's models, or over a prompt's retained pairs."""
        sharpness, logits, gamma, odds = self._forward(at)
        steep, count = (sharpness * _slope(logits)) ** 2, len(at.difficulty)
        of_pairs = _slope(odds) * gamma**2 * (steep[self._first] + steep[self._second])
        prompts = self.item[self._first]
        pairs = prompts.bincount(self._pair_weight, count)
        static = self.item.bincount(sharpness**2 * _slope(logits), count) / self.item.bincount(minlength=count)
        return (
            torch.where(pairs > 0, prompts.bincount(of_pairs * self._pair_weight, count) / pairs, static).cpu().numpy()
        )

    def after_adam(self, start: Parameters) -> Parameters:
        """The published search. Its weak penalty leaves several minima, and the path decides between them."""
        at = Parameters(*(one.clone().requires_grad_() for one in start))
        adam = torch.optim.Adam(at, lr=0.02)
        for _ in range(2000):
            adam.zero_grad()
            # The recipe centres the abilities after each step, and not inside the loss.
            self(at, centring=False).backward()
            adam.step()
            at.difficulty.data -= at.theta.data.mean()
            at.theta.data -= at.theta.data.mean()
        return Parameters(*(one.detach() for one in at))

    def minimum(self, start: Parameters, tolerance: float, rounds: int = 60) -> tuple[Parameters, bool]:
        """By L-BFGS, in units of each parameter's curvature. `tolerance` is roughly in standard errors."""
        # The published loss is a mean; as a sum it has the same minimum and usable units.
        scale = max(1, len(self.model) / self._size)
        for _ in range(rounds):
            start, gradient = self._descend(start, scale, tolerance)
            if gradient <= tolerance:
                break
        return start._replace(theta=start.theta - start.theta.mean()), gradient <= 10 * tolerance

    def _descend(self, start: Parameters, scale: float, tolerance: float) -> tuple[Parameters, float]:
        origin, units = torch.cat(start), (scale * torch.cat(self.curvatures(start))).rsqrt().clamp_max(1)
        moves, sizes = torch.zeros_like(origin, requires_grad=True), [len(one) for one in start]
        search = torch.optim.LBFGS(
            [moves],
            max_iter=40,
            tolerance_grad=tolerance,
            tolerance_change=1e-13,
            history_size=10,
            line_search_fn="strong_wolfe",
        )

        def value() -> Tensor:
            search.zero_grad()
            (found := scale * self(Parameters(*(origin + units * moves).split(sizes)))).backward()
            return found

        search.step(value)
        assert moves.grad is not None
        return Parameters(*(origin + units * moves.detach()).split(sizes)), float(moves.grad.abs().max())


def _slope(logits: Tensor) -> Tensor:
    chance = logits.sigmoid()
    return chance * (1 - chance)
