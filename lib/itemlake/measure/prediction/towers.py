"""The twin tower: each item's features switch on a few factors, and each model has a vector over them.

    logit = θ − b(x) + u·v(x)

The difficulty b is linear in the item's features x. So is v, until all but its few largest positive entries are set to
zero. The root mean square of u is at most 1, which fixes the scale of v. Adam minimises the mean log loss, plus
penalties on the size of v, on the item tower's weights, and on the gaps between paraphrases. It stops when a seventh of
the items, set aside, are predicted no better.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from itemlake.measure.core.splits import folds_of_units
from itemlake.measure.prediction.features import Described
from itemlake.measure.prediction.problem import Fitted, Problem

_FACTORS = 32
_ACTIVE_FACTORS = 4
_STARTING_SD = 0.05
# The weights of the three penalties.
_SPARSITY = 1e-3
_DECAY = 1e-4
_STABILITY = 0.1

_LEARNING_RATE = 0.03
_MOST_STEPS = 300
_ASIDE_ONE_IN = 7
_CHECK_EVERY = 5
# Training stops after this many checks in a row that gain less than `_LEAST_GAIN`.
_PATIENCE = 4
_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class _Encoded:
    # (items,) and (items, factors).
    difficulty: Tensor
    factors: Tensor


@dataclass(frozen=True)
class _Towers:
    # (features, 1 + factors) and (1 + factors,). The first output is the difficulty.
    item_weights: Tensor
    item_bias: Tensor
    # (models, factors) and (models,).
    model_vectors: Tensor
    abilities: Tensor
    # How many factors an item may switch on.
    active: int

    @classmethod
    def start(cls, problem: Problem, active: int, random: np.random.Generator) -> "_Towers":
        def drawn(*shape: int) -> Tensor:
            return problem.tensor(random.normal(0, _STARTING_SD, shape))

        rates = ((problem.scores * problem.weights).sum(1) + 0.5) / (problem.weights.sum(1) + 1)
        return cls(
            item_weights=drawn(problem.items.values.shape[1], 1 + _FACTORS),
            item_bias=drawn(1 + _FACTORS),
            model_vectors=drawn(len(rates), _FACTORS),
            abilities=rates.logit(),
            active=active,
        )

    @property
    def parameters(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.item_weights, self.item_bias, self.model_vectors, self.abilities

    def snapshot(self) -> "_Towers":
        """A copy that further training leaves alone."""
        item_weights, item_bias, model_vectors, abilities = [values.detach().clone() for values in self.parameters]
        return _Towers(item_weights, item_bias, model_vectors, abilities, self.active)

    def encode(self, features: Tensor) -> _Encoded:
        output = features @ self.item_weights + self.item_bias
        factors = output[:, 1:].relu()
        least_kept = factors.detach().topk(self.active).values[:, -1:]
        return _Encoded(output[:, 0], factors * (factors >= least_kept))

    def logits(self, items: _Encoded) -> Tensor:
        """(models, items)."""
        # Unbounded, the models' vectors would grow to evade the penalty on the items'.
        bounded = self.model_vectors / (self.model_vectors**2).mean().sqrt().clamp(min=1)
        return self.abilities[:, None] - items.difficulty + bounded @ items.factors.T


class _Sample:
    """The items that the mask `chosen` marks: their features, their responses and their paraphrases."""

    def __init__(self, problem: Problem, chosen: np.ndarray) -> None:
        features = problem.tensor(problem.items.values)
        self._features = features[chosen]
        self._scores = problem.scores[:, chosen]
        self._seen = problem.weights[:, chosen]
        paraphrases = problem.paraphrases
        included = chosen[paraphrases.originals]
        self._originals = features[paraphrases.originals[included]]
        self._rewordings = problem.tensor(paraphrases.described.values[included])

    def log_loss(self, towers: _Towers) -> float:
        with torch.no_grad():
            return float(self._mean_log_loss(towers, towers.encode(self._features)))

    def penalised_loss(self, towers: _Towers) -> Tensor:
        encoded = towers.encode(self._features)
        loss = self._mean_log_loss(towers, encoded)
        loss = loss + _SPARSITY * encoded.factors.sum(1).mean()
        loss = loss + _DECAY * (towers.item_weights**2).sum()
        if len(self._originals):
            loss = loss + _STABILITY * self._squared_paraphrase_gaps(towers) / len(self._originals)
        return loss

    def _mean_log_loss(self, towers: _Towers, encoded: _Encoded) -> Tensor:
        total = binary_cross_entropy_with_logits(towers.logits(encoded), self._scores, self._seen, reduction="sum")
        return total / self._seen.sum().clamp(min=1)

    def _squared_paraphrase_gaps(self, towers: _Towers) -> Tensor:
        original = towers.encode(self._originals)
        reworded = towers.encode(self._rewordings)
        in_difficulty = ((original.difficulty - reworded.difficulty) ** 2).sum()
        in_factors = ((original.factors - reworded.factors) ** 2).sum()
        return in_difficulty + in_factors


def twin_tower(problem: Problem, active: int = _ACTIVE_FACTORS) -> Fitted:
    random = np.random.default_rng(problem.seed)
    n_items = problem.responses.shape[1]
    observed = np.asarray(problem.seen.any(0))
    aside = folds_of_units(n_items, _ASIDE_ONE_IN, random) == 0
    training = _Sample(problem, observed & ~aside)
    checking = _Sample(problem, observed & aside)
    towers, converged = _trained(_Towers.start(problem, active, random), training, checking)

    def on_new(new: Described) -> np.ndarray:
        return towers.logits(towers.encode(problem.tensor(new.values))).sigmoid().cpu().numpy()

    is_active = towers.encode(problem.tensor(problem.items.values)).factors > 0
    return Fitted(on_new(problem.items), on_new, converged, factors=float(is_active.sum() / n_items))


def dense_tower(problem: Problem) -> Fitted:
    """The twin tower with no limit on an item's factors, to show what the limit gains."""
    return twin_tower(problem, active=_FACTORS)


def _trained(towers: _Towers, training: _Sample, checking: _Sample) -> tuple[_Towers, bool]:
    """The towers as they were when they best predicted `checking`, and whether they had stopped improving."""
    best = towers.snapshot()
    best_loss = np.inf
    checks_without_gain = 0
    optimiser = torch.optim.Adam([values.requires_grad_() for values in towers.parameters], lr=_LEARNING_RATE)
    for step in range(_MOST_STEPS):
        optimiser.zero_grad()
        training.penalised_loss(towers).backward()
        optimiser.step()
        if step % _CHECK_EVERY:
            continue
        loss = checking.log_loss(towers)
        if loss < best_loss - _LEAST_GAIN:
            best = towers.snapshot()
            best_loss = loss
            checks_without_gain = 0
        else:
            checks_without_gain += 1
        if checks_without_gain == _PATIENCE:
            return best, True
    return best, False
