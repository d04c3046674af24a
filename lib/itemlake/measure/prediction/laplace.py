"""The LLTM by Laplace's approximation, as lme4's `glmer` takes it.

    logit P(right) = x·β + θ + ε,    θ ~ N(0, σ²) for each model,    ε ~ N(0, τ²) for each item

x is an item's row of the design, which is (items, terms). The unit slopes fix the scale, and the zero means the origin.

Models and items are crossed, so the integral over all θ and ε does not factorise. For given β, σ and τ, Newton's method
finds their joint mode, and the integrand is taken as Gaussian there:

    −log L = −log P(scores | mode) + Σθ²/2σ² + models·log σ + Σε²/2τ² + items·log τ + ½·log det H

H is the Hessian at the mode. L-BFGS minimises this over β, σ and τ.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from itemlake.measure.core.optimisers import minimise, with_gradient
from itemlake.measure.core.responses import Responses
from itemlake.measure.prediction.estimate import Estimate, starting_effects

# A prior this wide keeps the effect of a level that every model passes finite, and moves no other.
_EFFECT_SD = 100.0
_STARTING_SDS = (1.0, 1.5)
# Nearer to zero, the loss is too flat in log σ for a search to leave.
_LEAST_STARTING_SD = 0.05
_LOG_SD_RANGE = (-5, 3)

_MOST_NEWTON_STEPS = 50
# Both in logits.
_LONGEST_NEWTON_STEP = 1
_MODES_SETTLED = 1e-4

# Both in standard errors: where the search aims to stop, and how far short it may end and still have converged.
_TOLERANCE = 5e-3
_NEAR_ENOUGH = 0.1


@dataclass(frozen=True)
class _Pair:
    """Something that the model has twice: for the models' θ, and for the items' ε."""

    models: Tensor
    items: Tensor

    def detached(self) -> "_Pair":
        return _Pair(self.models.detach(), self.items.detach())


class _Hessian:
    """H, in blocks by models and items: both diagonal blocks are diagonal, and the cells' weights lie between them.

    So the larger side can be eliminated, and only the Schur complement on the smaller side needs factorising.
    """

    def __init__(self, logits: Tensor, seen: Tensor, sds: _Pair) -> None:
        chance = logits.sigmoid()
        # (models, items).
        self.weights = chance * (1 - chance) * seen
        self.diagonal = _Pair(self.weights.sum(1) + sds.models**-2, self.weights.sum(0) + sds.items**-2)

        self._models_are_fewer = logits.shape[0] <= logits.shape[1]
        # (smaller side, larger side).
        self._between = self.weights if self._models_are_fewer else self.weights.T
        small_diagonal, self._large_diagonal = self._smaller_first(self.diagonal)
        complement = torch.diag(small_diagonal) - (self._between / self._large_diagonal) @ self._between.T
        self._root = torch.linalg.cholesky(complement)

    def _smaller_first(self, pair: _Pair) -> tuple[Tensor, Tensor]:
        if self._models_are_fewer:
            return pair.models, pair.items
        return pair.items, pair.models

    def solve(self, right_side: _Pair) -> _Pair:
        """H⁻¹ times `right_side`, whose parts are (models, columns) and (items, columns)."""
        small_side, large_side = self._smaller_first(right_side)
        large_diagonal = self._large_diagonal[:, None]
        small = torch.cholesky_solve(small_side - self._between @ (large_side / large_diagonal), self._root)
        large = (large_side - self._between.T @ small) / large_diagonal
        if self._models_are_fewer:
            return _Pair(models=small, items=large)
        return _Pair(models=large, items=small)

    def half_log_determinant(self) -> Tensor:
        return self._root.diagonal().log().sum() + self._large_diagonal.log().sum() / 2


class Laplace:
    """Fits one design after another to the same scores. Each search for the modes starts where the last one ended.

    Below, `fixed` is x·β, of the shape (items,), and `sds` holds σ and τ.
    """

    def __init__(self, responses: Responses, device: torch.device) -> None:
        n_models, n_items = responses.shape
        self._scores = torch.as_tensor(np.nan_to_num(responses.scores), dtype=torch.float64, device=device)
        self._seen = torch.as_tensor(~np.isnan(responses.scores), device=device).double()
        self._modes = _Pair(self._scores.new_zeros(n_models), self._scores.new_zeros(n_items))
        self._modes_settled = False

    def fit(self, columns: np.ndarray, start: Estimate | None) -> Estimate:
        design = self._scores.new_tensor(columns)
        first_effects = starting_effects(design, start)
        first_sds = design.new_tensor(_STARTING_SDS if start is None else (start.ability_sd, start.residual_sd))
        first_sds = first_sds.clamp(min=_LEAST_STARTING_SD)

        # The search measures its moves from the start in rough standard errors, so the loss is nearly round.
        hessian = self._hessian_at_modes(design @ first_effects, _Pair(*first_sds))
        effect_units = torch.linalg.cholesky(torch.linalg.inv(_information(design, hessian)))
        log_sd_units = design.new_tensor(self._scores.shape).rsqrt()

        def parameters(moves: Tensor) -> tuple[Tensor, _Pair]:
            log_sds = first_sds.log() + moves[:2] * log_sd_units
            return first_effects + effect_units @ moves[2:], _Pair(*log_sds.clamp(*_LOG_SD_RANGE).exp())

        def loss(moves: Tensor) -> Tensor:
            effects, sds = parameters(moves)
            return self._minus_log_likelihood(design @ effects, sds) + (effects**2).sum() / (2 * _EFFECT_SD**2)

        found = minimise(with_gradient(loss), design.new_zeros(2 + design.shape[1]), tolerance=_TOLERANCE)
        effects, sds = parameters(found.point)
        return self._estimate(design, effects, sds, found.steepest < _NEAR_ENOUGH)

    def _estimate(self, design: Tensor, effects: Tensor, sds: _Pair, converged: bool) -> Estimate:
        fixed = design @ effects
        log_likelihood = -float(self._minus_log_likelihood(fixed, sds))
        hessian = self._hessian_at_modes(fixed, sds)
        # 1 / (τ² + the error variance of the item's own ease).
        precisions = hessian.weights.sum(0) / (hessian.diagonal.items * sds.items**2)
        # Each item's score for τ² is half of this, and the information on τ² is half the sum of squared precisions.
        excess_squares = (self._modes.items / sds.items**2) ** 2 - precisions
        return Estimate(
            effects=effects.cpu().numpy(),
            covariance=torch.linalg.inv(_information(design, hessian)).cpu().numpy(),
            ability_sd=float(sds.models),
            residual_sd=float(sds.items),
            influence=(excess_squares / (precisions**2).sum()).cpu().numpy(),
            precisions=precisions.cpu().numpy(),
            log_likelihood=log_likelihood,
            converged=converged and self._modes_settled,
        )

    def _minus_log_likelihood(self, fixed: Tensor, sds: _Pair) -> Tensor:
        modes = self._find_modes(fixed, sds)
        logits = _logits(fixed, modes)
        from_scores = ((softplus(logits) - self._scores * logits) * self._seen).sum()
        from_priors = _minus_log_prior(modes.models, sds.models) + _minus_log_prior(modes.items, sds.items)
        return from_scores + from_priors + _Hessian(logits, self._seen, sds).half_log_determinant()

    def _hessian_at_modes(self, fixed: Tensor, sds: _Pair) -> _Hessian:
        return _Hessian(_logits(fixed, self._find_modes(fixed, sds)), self._seen, sds)

    def _find_modes(self, fixed: Tensor, sds: _Pair) -> _Pair:
        """The θ and ε of highest posterior density, as differentiable functions of `fixed` and `sds`.

        Only the last step is differentiated. A Newton step from the mode has length zero, but its derivative is H⁻¹
        times that of the gradient, which by the implicit function theorem is the mode's own.
        """
        for _ in range(_MOST_NEWTON_STEPS):
            step = self._newton_step(fixed, sds)
            modes = _Pair(self._modes.models + step.models, self._modes.items + step.items)
            self._modes = modes.detached()
            longest = torch.cat([step.models, step.items]).detach().abs().max()
            self._modes_settled = bool(longest < _MODES_SETTLED)
            if self._modes_settled:
                break
        return modes

    def _newton_step(self, fixed: Tensor, sds: _Pair) -> _Pair:
        """From the modes as they stand. Derivatives pass through the gradient, and the Hessian is held constant."""
        logits = _logits(fixed, self._modes)
        residual = (self._scores - logits.sigmoid()) * self._seen
        by_abilities = residual.sum(1) - self._modes.models / sds.models**2
        by_residuals = residual.sum(0) - self._modes.items / sds.items**2
        hessian = _Hessian(logits.detach(), self._seen, sds.detached())
        step = hessian.solve(_Pair(by_abilities[:, None], by_residuals[:, None]))
        return _Pair(
            step.models[:, 0].clamp(-_LONGEST_NEWTON_STEP, _LONGEST_NEWTON_STEP),
            step.items[:, 0].clamp(-_LONGEST_NEWTON_STEP, _LONGEST_NEWTON_STEP),
        )


def _logits(fixed: Tensor, modes: _Pair) -> Tensor:
    return modes.models[:, None] + (fixed + modes.items)


def _minus_log_prior(values: Tensor, sd: Tensor) -> Tensor:
    """Without its factors of √(2π), which cancel those of the Gaussian integral."""
    return (values**2).sum() / (2 * sd**2) + len(values) * sd.log()


def _information(design: Tensor, hessian: _Hessian) -> Tensor:
    """(terms, terms): on β, less what θ and ε could explain in its place."""
    shared = _Pair(hessian.weights @ design, hessian.weights.sum(0)[:, None] * design)
    solved = hessian.solve(shared)
    if_known = design.T @ shared.items
    lost = shared.models.T @ solved.models + shared.items.T @ solved.items
    from_prior = torch.eye(design.shape[1]).to(design) / _EFFECT_SD**2
    return if_known - lost + from_prior
