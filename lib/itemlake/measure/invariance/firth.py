"""Logistic regressions of many items on one design, by Fisher scoring with Firth's penalty.

For each item, logit p = X·β, and β maximises log L(β) + ½ log det I(β), where I is the information. The penalty keeps
the estimates finite where a predictor separates right from wrong perfectly.

A row of the design may stand for several models. `scores` holds their total and `seen` their number, and both are
(rows, items). Whatever has that shape is float32 and is changed in place, for speed. Coefficients and information are
float64. A model with fewer `terms` than the design uses its first columns, and its other coefficients stay at zero.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

_FULL_STEPS = 40
_DAMPED_STEPS = 200
# An item's damped steps shrink by this factor each time that they turn back.
_DAMPING = 0.5
_LONGEST_STEP = 2.0
# A fit has settled when its step is this short: in logits while steps are full, and then in standard errors.
_SETTLED_LOGITS = 2e-3
_SETTLED_ERRORS = 0.01
_RIDGE = 1e-6
# Keeps the information invertible when a deleted cluster held all of it.
_JACKKNIFE_INFLATION = 1.001


@dataclass(frozen=True)
class Regressions:
    # (items, columns of the design)
    coefficients: Tensor
    # (items,): False where the steps ran out.
    converged: Tensor


@dataclass(frozen=True)
class Cluster:
    # (its models,): their rows in the design.
    rows: Tensor
    # (its models, items): their own cells.
    scores: Tensor
    seen: Tensor


class Design:
    """`matrix` is (rows, columns). Without `firth`, the fits are by plain maximum likelihood."""

    def __init__(self, matrix: Tensor, firth: bool) -> None:
        self._matrix = matrix
        self._firth = firth
        self._width = matrix.shape[1]
        # Each row's x·xᵀ, flattened. One matrix product with it then gives every item's information.
        self._products = (matrix[:, :, None] * matrix[:, None, :]).flatten(1)
        self._ridge = _RIDGE * torch.eye(self._width, dtype=torch.float64, device=matrix.device)

    def logits(self, coefficients: Tensor) -> Tensor:
        return self._matrix @ coefficients.T.float()

    def information(self, weights: Tensor, terms: int) -> Tensor:
        """XᵀWX, of shape (items, terms, terms). `weights` holds each cell's n·p·(1 − p)."""
        whole = (weights.T @ self._products).double().view(-1, self._width, self._width) + self._ridge
        return whole[:, :terms, :terms]

    def fit(self, scores: Tensor, seen: Tensor, start: Tensor, terms: int) -> Regressions:
        coefficients = start.clone()
        moving = self._take_full_steps(scores, seen, coefficients, terms)
        if len(moving):
            moving = self._take_damped_steps(scores, seen, coefficients, terms, moving)
        converged = torch.ones(len(start), dtype=torch.bool, device=start.device)
        converged[moving] = False
        return Regressions(coefficients, converged)

    def _take_full_steps(self, scores: Tensor, seen: Tensor, coefficients: Tensor, terms: int) -> Tensor:
        """Improves `coefficients` in place, and returns the positions of the items that are still moving."""
        active = torch.arange(len(coefficients), device=coefficients.device)
        for _ in range(_FULL_STEPS):
            step, _ = self._step_and_gradient(scores, seen, coefficients[active], terms)
            coefficients[active, :terms] += _shortened(step)
            settled = step.abs().amax(dim=1) <= _SETTLED_LOGITS
            if settled.all():
                return active[:0]
            if settled.any():
                active = active[~settled]
                scores = scores[:, ~settled]
                seen = seen[:, ~settled]
        return active

    def _take_damped_steps(
        self, scores: Tensor, seen: Tensor, coefficients: Tensor, terms: int, active: Tensor
    ) -> Tensor:
        """As `_take_full_steps`, for the few items at `active` that full steps leave moving.

        They are of two kinds. Where one outlying model carries the slope, the penalty is more curved than a scoring
        step supposes, and the steps swing to and fro until they are damped. Where the data hardly determine a
        coefficient, its steps are long in logits but nothing beside its error, and the fit is done.
        """
        last_step = torch.zeros_like(coefficients[active, :terms])
        damping = torch.ones_like(last_step[:, :1])
        for _ in range(_DAMPED_STEPS):
            step, gradient = self._step_and_gradient(scores[:, active], seen[:, active], coefficients[active], terms)
            # The Newton decrement, stepᵀ·I·step, is the step's squared length in standard errors.
            settled = (step * gradient).sum(dim=1).abs() <= _SETTLED_ERRORS**2
            active = active[~settled]
            if not len(active):
                break
            step = _shortened(step[~settled])
            turned_back = (step * last_step[~settled]).sum(dim=1, keepdim=True) < 0
            damping = damping[~settled]
            damping = torch.where(turned_back, _DAMPING * damping, damping)
            coefficients[active, :terms] += damping * step
            last_step = step
        return active

    def _step_and_gradient(
        self, scores: Tensor, seen: Tensor, coefficients: Tensor, terms: int
    ) -> tuple[Tensor, Tensor]:
        """The gradient is Xᵀ(y − n·p + h·(½ − p)), where h is each row's leverage. The step is I⁻¹ times it."""
        chance = self.logits(coefficients).sigmoid_()
        expected = seen * chance
        weights = torch.addcmul(expected, expected, chance, value=-1)
        covariance = torch.linalg.inv_ex(self.information(weights, terms)).inverse
        residuals = scores - expected
        if self._firth:
            half_less_chance = chance.neg_().add_(0.5)
            residuals.addcmul_(self._leverages(covariance, weights), half_less_chance)
        gradient = (residuals.T @ self._matrix[:, :terms]).double()
        step = (covariance @ gradient[:, :, None])[:, :, 0]
        return step, gradient

    def _leverages(self, covariance: Tensor, weights: Tensor) -> Tensor:
        """h = w·xᵀI⁻¹x, of shape (rows, items)."""
        unused = self._width - covariance.shape[1]
        flattened = pad(covariance, (0, unused, 0, unused)).flatten(1).float()
        return (self._products @ flattened.T).mul_(weights)

    def jackknife_variance(self, chance: Tensor, information: Tensor, clusters: list[Cluster]) -> Tensor:
        """The variance of the model's last coefficient, from one Newton step away from each cluster: (items,)."""
        terms = information.shape[1]
        whole = _JACKKNIFE_INFLATION * information.permute(1, 2, 0).contiguous()
        steps = []
        for cluster in clusters:
            own_chance = chance[cluster.rows]
            expected = own_chance * cluster.seen
            gradient = (self._matrix[cluster.rows, :terms].T @ (cluster.scores - expected)).double()
            weights = expected.addcmul_(expected, own_chance, value=-1)
            own_information = (self._products[cluster.rows].T @ weights).view(self._width, self._width, -1)
            steps.append(_last_unknown(whole - own_information[:terms, :terms], gradient))
        return (len(clusters) - 1) * torch.stack(steps).var(dim=0, correction=0)


def log_likelihood(scores: Tensor, seen: Tensor, logits: Tensor) -> Tensor:
    """Of each item, without the penalty."""
    return (scores * logits - seen * softplus(logits)).sum(dim=0, dtype=torch.float64)


def _shortened(step: Tensor) -> Tensor:
    """In the same direction, with no entry beyond the longest step. What is not finite does not move."""
    step = step.nan_to_num(0, 0, 0)
    return step / (step.abs().amax(dim=1, keepdim=True) / _LONGEST_STEP).clamp(min=1)


def _last_unknown(matrices: Tensor, targets: Tensor) -> Tensor:
    """Solves `matrices` (terms, terms, items) against `targets` (terms, items), and overwrites both.

    This is Gaussian elimination by hand, since a batched solver is slow on so many tiny systems.
    """
    for pivot in range(len(matrices) - 1):
        factor = matrices[pivot + 1 :, pivot] / matrices[pivot, pivot]
        targets[pivot + 1 :] -= factor * targets[pivot]
        matrices[pivot + 1 :] -= factor[:, None] * matrices[pivot]
    return targets[-1] / matrices[-1, -1]
