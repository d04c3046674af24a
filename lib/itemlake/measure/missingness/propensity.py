"""The chance that a cell is observed.

With model features u and item features v, each led by a constant, logit π = uᵀWv + s_m·v + u·t_i. W holds the
attributes and all their products. s_m gives each model its own coverage and leanings, and t_i each item likewise.
No cells × features matrix is ever built.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.stats import rankdata
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from itemlake.measure.missingness.features import Features


@dataclass(frozen=True)
class Penalty:
    """Prior SDs of the products of attributes, and of a model's or an item's own leanings."""

    products: float = 0.1
    model_leanings: float = 0.03
    item_leanings: float = 0.03


_CHOICES = {"products": (0.02, 0.1, 0.5), "model_leanings": (0.03, 0.25, 1.5), "item_leanings": (0.03, 0.25, 1.5)}
_MAIN_EFFECT_SD, _OWN_COVERAGE_SD = 2.0, 0.7
_STEPS = 60
_CELLS_FOR_AUC = 500_000


class Propensity:
    def __init__(self, observed: np.ndarray, models: Features, items: Features, device: torch.device) -> None:
        self._sources = ["", *models.sources], ["", *items.sources]
        self._observed = torch.as_tensor(observed, dtype=torch.float32, device=device)
        self._u, self._v = (
            torch.as_tensor(np.column_stack([np.ones(len(one.values)), one.values]), dtype=torch.float32, device=device)
            for one in (models, items)
        )
        (m, p), (i, q) = self._u.shape, self._v.shape
        self._shapes = [(p, q), (m, q), (i, p)]
        self._coefficients = [self._u.new_zeros(shape) for shape in self._shapes]

    def _logits(self, shared: Tensor, by_model: Tensor, by_item: Tensor) -> Tensor:
        return torch.addmm((self._u @ shared + by_model) @ self._v.T, self._u, by_item.T)

    def _precisions(self, penalty: Penalty) -> list[Tensor]:
        sds = penalty.products, penalty.model_leanings, penalty.item_leanings
        shared, by_model, by_item = (self._u.new_full(shape, sd) for shape, sd in zip(self._shapes, sds, strict=True))
        shared[0], shared[:, 0], by_model[:, 0], by_item[:, 0] = (_MAIN_EFFECT_SD,) * 2 + (_OWN_COVERAGE_SD,) * 2
        return [sd**-2 for sd in (shared, by_model, by_item)]

    def fit(self, train: np.ndarray, penalty: Penalty) -> np.ndarray:
        """Logits for every cell, from the cells in `train` alone."""
        u, v, precisions = self._u, self._v, self._precisions(penalty)
        counted = torch.as_tensor(train, dtype=torch.float32, device=u.device)
        share = float(self._observed.mean())
        curvature = share * (1 - share) * counted
        # L-BFGS works on coefficients scaled by their rough errors, which differ by orders of magnitude.
        diagonals = [u.T**2 @ curvature @ v**2, curvature @ v**2, curvature.T @ u**2]
        scales = [(diagonal + precision).rsqrt() for diagonal, precision in zip(diagonals, precisions, strict=True)]
        scaled = [torch.zeros_like(scale) for scale in scales]
        optimiser = torch.optim.LBFGS(
            scaled, max_iter=_STEPS, history_size=12, tolerance_change=0.05, line_search_fn="strong_wolfe"
        )

        def objective() -> Tensor:
            coefficients = [one * scale for one, scale in zip(scaled, scales, strict=True)]
            logits = self._logits(*coefficients)
            loss = binary_cross_entropy_with_logits(logits, self._observed, counted, reduction="none").sum(
                dtype=torch.float64
            )
            errors = logits.sigmoid_().sub_(self._observed).mul_(counted)
            by_model = errors @ v
            gradients = [u.T @ by_model, by_model, errors.T @ u]
            for one, scale, value, gradient, precision in zip(
                scaled, scales, coefficients, gradients, precisions, strict=True
            ):
                one.grad = (gradient + precision * value) * scale
                loss += (precision * value**2).sum() / 2
            return loss

        optimiser.step(objective)
        self._coefficients = [one * scale for one, scale in zip(scaled, scales, strict=True)]
        return self._logits(*self._coefficients).cpu().numpy()

    def choose_penalty(self, train: np.ndarray) -> Penalty:
        """By loss on the other cells, one prior at a time."""
        observed, losses = self._observed.cpu().numpy()[~train], {}

        def loss(penalty: Penalty) -> float:
            if penalty not in losses:
                logits = self.fit(train, penalty)[~train].astype(np.float64)
                losses[penalty] = float((np.logaddexp(0, logits) - observed * logits).mean())
            return losses[penalty]

        best = Penalty()
        for name, choices in _CHOICES.items():
            best = min((Penalty(**vars(best) | {name: sd}) for sd in choices), key=loss)
        return best

    def drivers(self) -> pd.DataFrame:
        """For the last fit, the SD over all cells of each term of the logit, largest first."""
        u, v, (shared, by_model, by_item) = self._u, self._v, self._coefficients
        sides = [
            {name: [at for at, one in enumerate(names) if one == name] for name in dict.fromkeys(names)}
            for names in self._sources
        ]

        def spread(left: Tensor, right: Tensor) -> float:
            """Of left·rightᵀ, without forming it."""
            square = ((left.T @ left) * (right.T @ right)).sum() / (len(left) * len(right))
            return float((square - (left.mean(0) @ right.mean(0)) ** 2).clamp(min=0).sqrt())

        terms = [
            (model or None, item or None, spread(u[:, rows] @ shared[rows][:, columns], v[:, columns]))
            for model, rows in sides[0].items()
            for item, columns in sides[1].items()
            if model or item
        ]
        terms += [("(each model)", item or None, spread(by_model[:, at], v[:, at])) for item, at in sides[1].items()]
        terms += [(model or None, "(each item)", spread(u[:, at], by_item[:, at])) for model, at in sides[0].items()]
        table = pd.DataFrame(terms, columns=["model_attribute", "item_attribute", "logit_sd"])
        return table.sort_values("logit_sd", ascending=False, ignore_index=True)


def area_under_curve(observed: np.ndarray, chance: np.ndarray) -> float:
    sample = (
        np.random.default_rng(0).integers(observed.size, size=_CELLS_FOR_AUC) if observed.size > _CELLS_FOR_AUC else ...
    )
    observed, chance = observed.ravel()[sample], chance.ravel()[sample]
    positives, negatives = observed.sum(), (~observed).sum()
    if not positives or not negatives:
        return float("nan")
    return float((rankdata(chance)[observed].mean() - (positives + 1) / 2) / negatives)
