"""The twin tower: each item's features switch on a few factors, and each model has a vector over them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from itemlake.measure.prediction.features import Described
from itemlake.measure.prediction.problem import Fitted, Problem

_FACTORS, ACTIVE = 32, 4
_SPARSITY, _STABILITY, _DECAY = 1e-3, 0.1, 1e-4
_MOST_STEPS, _CHECK_EVERY, _PATIENCE = 300, 5, 4


def twin_tower(problem: Problem, active: int = ACTIVE) -> Fitted:
    """It stops when a seventh of the training items, set aside, are predicted no better."""
    random, features = np.random.default_rng(problem.seed), problem.tensor(problem.items.values)
    met, width = np.asarray(problem.seen.any(0)), features.shape[1]
    aside = met & (random.permutation(len(met)) % 7 == 0)
    rates = ((problem.scores * problem.weights).sum(1) + 0.5) / (problem.weights.sum(1) + 1)
    shapes = {"tower": (width, 1 + _FACTORS), "bias": (1 + _FACTORS,), "models": (len(rates), _FACTORS)}
    weights = {name: problem.tensor(random.normal(0, 0.05, shape)) for name, shape in shapes.items()}
    weights = {name: one.requires_grad_() for name, one in (weights | {"theta": rates.logit()}).items()}
    trained = (met & ~aside)[problem.paraphrases.originals]
    originals = features[problem.paraphrases.originals[trained]]
    rewordings = problem.tensor(problem.paraphrases.described.values[trained])

    def encoded(values: Tensor) -> tuple[Tensor, Tensor]:
        output = values @ weights["tower"] + weights["bias"]
        factors = output[:, 1:].relu()
        return output[:, 0], factors * (factors >= factors.detach().topk(active).values[:, -1:])

    def logits(difficulty: Tensor, factors: Tensor) -> Tensor:
        # Unbounded, the models' vectors would grow to evade the penalty on the items'.
        bounded = weights["models"] / (weights["models"] ** 2).mean().sqrt().clamp(min=1)
        return weights["theta"][:, None] - difficulty + bounded @ factors.T

    def loss(values: Tensor, scores: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        difficulty, factors = encoded(values)
        return cross_entropy(logits(difficulty, factors), scores, seen, reduction="sum") / seen.sum().clamp(
            min=1
        ), factors

    training, checking = ((features[at], problem.scores[:, at], problem.weights[:, at]) for at in (met & ~aside, aside))
    optimiser, best, kept, waited = torch.optim.Adam(weights.values(), lr=0.03), np.inf, dict(weights), 0
    for step in range(_MOST_STEPS):
        optimiser.zero_grad()
        value, factors = loss(*training)
        value = value + _SPARSITY * factors.sum(1).mean() + _DECAY * (weights["tower"] ** 2).sum()
        if len(originals):
            gaps = (one - other for one, other in zip(encoded(originals), encoded(rewordings), strict=True))
            value = value + _STABILITY * sum((gap**2).sum() for gap in gaps) / len(originals)
        value.backward()
        optimiser.step()
        if step % _CHECK_EVERY == 0:
            with torch.no_grad():
                checked = float(loss(*checking)[0])
            if checked < best - 1e-4:
                best, kept, waited = checked, {name: one.detach().clone() for name, one in weights.items()}, 0
            elif (waited := waited + 1) == _PATIENCE:
                break
    weights.update(kept)

    def on_new(new: Described) -> np.ndarray:
        return logits(*encoded(problem.tensor(new.values))).sigmoid().cpu().numpy()

    return Fitted(
        on_new(problem.items), on_new, {"active_factors": float((encoded(features)[1] > 0).sum() / len(features))}
    )


def dense_tower(problem: Problem) -> Fitted:
    return twin_tower(problem, _FACTORS)
