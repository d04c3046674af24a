"""Logistic factor models of a matrix with gaps: the logit is u_m · v_i + d_i."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

_CLIP = 1e-4
_INTERCEPT_PRECISION = 1 / 9
_MOST_PASSES, _SETTLED = 60, 2e-5


@dataclass(frozen=True)
class LowRank:
    # models × factors, items × factors, and items.
    scores: Tensor
    loadings: Tensor
    intercepts: Tensor
    converged: bool = True

    def logits(self) -> Tensor:
        return torch.addmm(self.intercepts, self.scores, self.loadings.T)

    def losses(self, targets: Tensor) -> Tensor:
        logits = self.logits()
        return softplus(logits) - targets * logits

    def principal(self) -> tuple[Tensor, Tensor, Tensor]:
        """The thin SVD of scores × loadings, without forming the product."""
        (left, one), (right, other) = torch.linalg.qr(self.scores), torch.linalg.qr(self.loadings)
        inner_left, sizes, inner_right = torch.linalg.svd(one @ other.T)
        return left @ inner_left, sizes, right @ inner_right.T

    def standardised(self) -> "LowRank":
        """Uncorrelated scores of mean 0 and SD 1."""
        mean, root = self.scores.mean(0), len(self.scores) ** 0.5
        left, sizes, right = LowRank(self.scores - mean, self.loadings, self.intercepts).principal()
        return LowRank(left * root, right * sizes / root, self.intercepts + self.loadings @ mean, self.converged)

    def leading(self, factors: int) -> "LowRank":
        return LowRank(self.scores[:, :factors], self.loadings[:, :factors], self.intercepts, self.converged)


def svd_factors(targets: Tensor, seen: Tensor, factors: int) -> LowRank:
    """Zhang, Chen and Li (2020): denoise by one SVD, take logits, and factor those by another."""
    share, root = float(seen.mean()), len(targets) ** 0.5
    left, sizes, right = torch.linalg.svd(targets * seen, full_matrices=False)
    threshold = 1.01 * (max(targets.shape) * (share + 3 * share * (1 - share))) ** 0.5
    kept = max(factors + 1, int((sizes >= threshold).sum()))
    logits = ((left[:, :kept] * sizes[:kept]) @ right[:kept] / share).logit(_CLIP)
    left, sizes, right = torch.linalg.svd(logits - logits.mean(0), full_matrices=False)
    return LowRank(left * root, right.T * sizes / root, logits.mean(0)).leading(factors)


def noise_level(targets: Tensor, seen: Tensor) -> float:
    """The λ at which a factor no stronger than noise is just shrunk away."""
    centred = (targets - (targets * seen).sum(0) / seen.sum(0).clamp(min=1)) * seen
    return float(centred.square().mean().sqrt()) * (targets.shape[0] ** 0.5 + targets.shape[1] ** 0.5) / 2


def fit_low_rank(targets: Tensor, seen: Tensor, start: LowRank, penalty: float) -> LowRank:
    """Minimises the logistic loss + λ(‖U‖² + ‖V‖²) by alternating Newton steps."""
    model, before, cells = start, float("inf"), float(seen.sum())
    precision = targets.new_full((start.scores.shape[1] + 1,), 2 * penalty)
    precision[-1] = _INTERCEPT_PRECISION
    for _ in range(_MOST_PASSES):
        # Balancing the two sides leaves the logits alone and lowers the penalty, which Newton steps do only slowly.
        left, sizes, right = model.principal()
        scores, loadings = left * sizes.sqrt(), right * sizes.sqrt()
        design = torch.cat([scores, torch.ones_like(scores[:, :1])], dim=1)
        items = torch.cat([loadings, model.intercepts[:, None]], dim=1)
        items = _newton(items, design, (design @ items.T).T, targets.T, seen.T, precision)
        scores = _newton(scores, items[:, :-1], design @ items.T, targets, seen, precision[:-1])
        mean = scores.mean(0)
        model = LowRank(scores - mean, items[:, :-1], items[:, -1] + items[:, :-1] @ mean)
        loss = float((model.losses(targets) * seen).sum()) / cells
        if abs(before - loss) < _SETTLED:
            return model
        before = loss
    return LowRank(model.scores, model.loadings, model.intercepts, converged=False)


def _newton(own: Tensor, design: Tensor, logits: Tensor, targets: Tensor, seen: Tensor, precision: Tensor) -> Tensor:
    chance, width = logits.sigmoid(), design.shape[1]
    gradient = ((targets - chance) * seen) @ design - precision * own
    products = (design[:, :, None] * design[:, None, :]).flatten(1)
    information = ((chance * (1 - chance) * seen) @ products).view(-1, width, width) + precision.diag()
    step = torch.linalg.solve_ex(information, gradient)[0]
    # A step that moves logits far can overshoot into a region where the loss is flat.
    reach = (step.square() @ design.square().mean(0)).sqrt()[:, None]
    return own + step / (reach / 1.5).clamp(min=1)
