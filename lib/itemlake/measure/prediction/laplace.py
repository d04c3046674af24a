"""A logistic model with crossed random models and items, and fixed effects of the items' features."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from itemlake.measure.core.responses import Responses
from itemlake.measure.prediction.descent import minimise

# A prior this wide keeps the effect of a level that every model passes finite, and moves no other.
_EFFECT_SD = 100.0


@dataclass(frozen=True)
class Estimate:
    effects: np.ndarray
    covariance: np.ndarray
    # Of the models, and of the items' residuals.
    sds: np.ndarray
    # Each item's influence on the residual variance.
    influence: np.ndarray
    log_likelihood: float
    # How much of that variance one useless term absorbs.
    noise: float
    converged: bool

    @property
    def variance(self) -> float:
        """Allowing for the terms fitted, so that useless features explain nothing on average."""
        return self.sds[1] ** 2 + len(self.effects) * self.noise


class Laplace:
    """The Laplace approximation to the likelihood, as lme4 takes it, with the larger side eliminated."""

    def __init__(self, responses: Responses, device: torch.device) -> None:
        self._scores = torch.as_tensor(np.nan_to_num(responses.scores), dtype=torch.float64, device=device)
        self._seen = torch.as_tensor(~np.isnan(responses.scores), device=device).double()
        self._modes = [self._scores.new_zeros(size) for size in responses.shape]

    def _curvature(self, fixed: Tensor, sds: Tensor, modes: list[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
        logits = modes[0][:, None] + (fixed + modes[1])
        chance = logits.sigmoid()
        weights = chance * (1 - chance) * self._seen
        return logits, weights, [weights.sum(1) + sds[0] ** -2, weights.sum(0) + sds[1] ** -2]

    @staticmethod
    def _root(weights: Tensor, diagonals: list[Tensor]) -> tuple[int, Tensor, Tensor]:
        """The smaller side, the weights with it in rows, and the Cholesky factor of its Schur complement."""
        small = int(weights.shape[0] > weights.shape[1])
        cross = weights.T if small else weights
        return (
            small,
            cross,
            torch.linalg.cholesky(torch.diag(diagonals[small]) - (cross / diagonals[1 - small]) @ cross.T),
        )

    @staticmethod
    def _solved(factored: tuple[int, Tensor, Tensor], diagonals: list[Tensor], sides: list[Tensor]) -> list[Tensor]:
        small, cross, root = factored
        large = diagonals[1 - small][:, None]
        own = torch.cholesky_solve(sides[small] - cross @ (sides[1 - small] / large), root)
        return [own, (sides[1 - small] - cross.T @ own) / large][:: 1 - 2 * small]

    def _stepped(self, fixed: Tensor, sds: Tensor) -> list[Tensor]:
        """One Newton step. Taken from the modes, it carries their exact derivatives."""
        logits, weights, diagonals = self._curvature(fixed.detach(), sds.detach(), self._modes)
        residual = (self._scores - (logits + (fixed - fixed.detach())).sigmoid()) * self._seen
        gradients = [(residual.sum(1 - side) - self._modes[side] / sds[side] ** 2)[:, None] for side in (0, 1)]
        steps = self._solved(self._root(weights, diagonals), diagonals, gradients)
        return [mode + step[:, 0].clamp(-1, 1) for mode, step in zip(self._modes, steps, strict=True)]

    def _deviance(self, fixed: Tensor, sds: Tensor) -> Tensor:
        """Minus the log likelihood."""
        for _ in range(50):
            modes = self._stepped(fixed, sds)
            moved = max(float((new.detach() - old).abs().max()) for new, old in zip(modes, self._modes, strict=True))
            self._modes = [mode.detach() for mode in modes]
            if moved < 1e-4:
                break
        logits, weights, diagonals = self._curvature(fixed, sds, modes)
        small, _, root = self._root(weights, diagonals)
        value = ((torch.nn.functional.softplus(logits) - self._scores * logits) * self._seen).sum()
        value = value + sum(
            (mode**2).sum() / (2 * sd**2) + len(mode) * sd.log() for mode, sd in zip(modes, sds, strict=True)
        )
        return value + root.diagonal().log().sum() + diagonals[1 - small].log().sum() / 2

    def _information(self, design: Tensor, effects: Tensor, sds: Tensor) -> tuple[Tensor, Tensor]:
        """On the effects, and each item's precision as an estimate of its regression."""
        _, weights, diagonals = self._curvature(design @ effects, sds, self._modes)
        crossed = [weights @ design, weights.sum(0)[:, None] * design]
        solved = self._solved(self._root(weights, diagonals), diagonals, crossed)
        information = design.T @ crossed[1] - crossed[0].T @ solved[0] - crossed[1].T @ solved[1]
        return information + torch.eye(len(effects)).to(design) / _EFFECT_SD**2, weights.sum(0) / (
            diagonals[1] * sds[1] ** 2
        )

    def fit(self, columns: np.ndarray, start: Estimate | None) -> Estimate:
        design = self._scores.new_tensor(columns)
        effects, sds = (
            design.new_zeros(design.shape[1]),
            design.new_tensor([1.0, 1.5] if start is None else start.sds.clip(0.05)),
        )
        if start is not None:
            effects[: len(start.effects)] = design.new_tensor(start.effects)
        self._deviance(design @ effects, sds)
        # In these coordinates the loss is nearly round, and a few steps reach its minimum.
        whitening = torch.linalg.cholesky(torch.linalg.inv(self._information(design, effects, sds)[0]))
        reach = design.new_tensor(self._scores.shape).rsqrt()

        def unpacked(point: Tensor) -> tuple[Tensor, Tensor]:
            return effects + whitening @ point[2:], (sds.log() + point[:2] * reach).clamp(-5, 3).exp()

        def loss(point: Tensor) -> Tensor:
            own, spreads = unpacked(point)
            return self._deviance(design @ own, spreads) + (own**2).sum() / (2 * _EFFECT_SD**2)

        point, converged = minimise(loss, design.new_zeros(2 + len(effects)), 5e-3)
        effects, sds = unpacked(point)
        deviance = float(self._deviance(design @ effects, sds))
        information, precisions = self._information(design, effects, sds)
        influence = ((self._modes[1] / sds[1] ** 2) ** 2 - precisions) / (precisions**2).sum()
        noise = float(precisions.mean() / (precisions**2).mean()) / max(1, len(design) - len(effects))
        arrays = [one.cpu().numpy() for one in (effects, torch.linalg.inv(information), sds, influence)]
        return Estimate(arrays[0], arrays[1], arrays[2], arrays[3], -deviance, noise, converged)
