"""Logistic factor models of a matrix with gaps.

    logit E[y_mi] = u_m · v_i + d_i,    with a model's factor scores u, an item's loadings v and its intercept d.

The data fix only the logits. While fitting, the penalty λ(‖U‖² + ‖V‖²) shares the scale evenly between scores and
loadings. `LowRank.standardised` then moves it all into the loadings, which leaves only a rotation free.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

# The SVD method keeps its chances this far from 0 and 1.
_CHANCE_MARGIN = 1e-4
# Intercepts have a normal prior of SD 3.
_INTERCEPT_PRECISION = 1 / 9
# The chance at this logit is still above zero in single precision.
_LOWEST_LOGIT = -80
_MOST_PASSES = 60
_PLACING_STEPS = 12
# A fit has converged when a pass changes the loss per cell by less than this.
_LEAST_CHANGE = 2e-5
# In logits, as a root mean square.
_LONGEST_STEP = 1.5


@dataclass(frozen=True)
class Observed:
    """Both are (models, items), in float32."""

    # Scores from 0 to 1. Those of cells that are not seen count for nothing.
    targets: Tensor
    # 1 for a cell that may be fitted, and 0 for the others.
    seen: Tensor

    @classmethod
    def of(cls, scores: np.ndarray, device: torch.device) -> "Observed":
        matrix = torch.tensor(np.ascontiguousarray(scores), dtype=torch.float32, device=device)
        return cls(targets=matrix.nan_to_num(), seen=(~matrix.isnan()).float())

    def without(self, hidden: Tensor) -> "Observed":
        return Observed(self.targets, self.seen * ~hidden)

    @cached_property
    def successes(self) -> Tensor:
        return self.targets * self.seen

    @cached_property
    def transposed(self) -> "Observed":
        return Observed(self.targets.T, self.seen.T)

    def noise_level(self) -> float:
        """The λ at which a factor no stronger than noise is just shrunk away.

        The largest singular value of noise of SD σ is about σ(√models + √items), and the penalty takes 2λ off each.
        """
        n_models, n_items = self.targets.shape
        item_means = (self.targets * self.seen).sum(0) / self.seen.sum(0).clamp(min=1)
        noise = (self.targets - item_means) * self.seen
        return float(noise.square().mean().sqrt()) * (n_models**0.5 + n_items**0.5) / 2


@dataclass(frozen=True)
class LowRank:
    # (models, factors)
    scores: Tensor
    # (items, factors)
    loadings: Tensor
    # (items,)
    intercepts: Tensor
    # False if `fit_low_rank` used up its passes.
    converged: bool = True

    def logits(self) -> Tensor:
        return torch.addmm(self.intercepts, self.scores, self.loadings.T)

    def losses(self, targets: Tensor) -> Tensor:
        """Each cell's log loss: (models, items)."""
        logits = self.logits()
        return softplus(logits) - targets * logits

    def leading(self, n_factors: int) -> "LowRank":
        return replace(self, scores=self.scores[:, :n_factors], loadings=self.loadings[:, :n_factors])

    def centred(self) -> "LowRank":
        """The same logits, from scores of mean 0."""
        mean = self.scores.mean(0)
        return replace(self, scores=self.scores - mean, intercepts=self.intercepts + self.loadings @ mean)

    def balanced(self) -> "LowRank":
        """The same logits, from the scores and loadings of the least penalty."""
        left, sizes, right = self._singular_vectors()
        return replace(self, scores=left * sizes.sqrt(), loadings=right * sizes.sqrt())

    def standardised(self) -> "LowRank":
        """The same logits, from uncorrelated scores of mean 0 and SD 1."""
        centred = self.centred()
        left, sizes, right = centred._singular_vectors()
        root_models = len(self.scores) ** 0.5
        return replace(centred, scores=left * root_models, loadings=right * sizes / root_models)

    def _singular_vectors(self) -> tuple[Tensor, Tensor, Tensor]:
        """The thin SVD of scores × loadings, without forming the product."""
        score_basis, score_triangle = torch.linalg.qr(self.scores)
        loading_basis, loading_triangle = torch.linalg.qr(self.loadings)
        left, sizes, right = torch.linalg.svd(score_triangle @ loading_triangle.T)
        return score_basis @ left, sizes, loading_basis @ right.T


def linear_start(observed: Observed, n_factors: int) -> LowRank:
    """Principal components of the scores. Near a chance of one half, a logit moves four times as far as the chance."""
    pass_rates = ((observed.targets * observed.seen).sum(0) + 0.5) / (observed.seen.sum(0) + 1)
    left, sizes, right = torch.linalg.svd((observed.targets - pass_rates) * observed.seen, full_matrices=False)
    return LowRank(scores=left, loadings=4 * right.T * sizes, intercepts=pass_rates.logit()).leading(n_factors)


def fit_low_rank(observed: Observed, start: LowRank, penalty: float) -> LowRank:
    """Minimises the log loss + λ(‖U‖² + ‖V‖²), with λ = `penalty`, by Newton steps for items and models in turn."""
    n_cells = float(observed.seen.sum())
    n_factors = start.scores.shape[1]
    # The penalties, as the precisions of normal priors on an item's loadings and then its intercept.
    precision = observed.targets.new_full((n_factors + 1,), 2 * penalty)
    precision[-1] = _INTERCEPT_PRECISION

    model = start
    chance = model.logits().sigmoid_()
    # The log loss is Σ (1 − y)·logit − log(chance), which spares a softplus.
    failures = (1 - observed.targets) * observed.seen
    previous_loss = float("inf")
    for _ in range(_MOST_PASSES):
        # Balancing lowers the penalty at once, which Newton steps do only slowly.
        model = _one_pass(observed, model.balanced(), chance, precision).centred()
        logits = model.logits().clamp_min_(_LOWEST_LOGIT)
        chance = logits.sigmoid()
        loss = float(logits.mul_(failures).addcmul_(chance.log(), observed.seen, value=-1).sum()) / n_cells
        if abs(previous_loss - loss) < _LEAST_CHANGE:
            return model
        previous_loss = loss
    return replace(model, converged=False)


def placed(observed: Observed, items: LowRank, penalty: float) -> Tensor:
    """(models, factors): the scores of any models, given the loadings and intercepts of `items`."""
    scores = items.scores.new_zeros((len(observed.targets), items.scores.shape[1]))
    precision = scores.new_full(scores.shape[1:], 2 * penalty)
    for _ in range(_PLACING_STEPS):
        chance = replace(items, scores=scores).logits().sigmoid_()
        scores = _newton_step(scores, items.loadings, chance, observed, precision)
    return scores


def _one_pass(observed: Observed, model: LowRank, chance: Tensor, precision: Tensor) -> LowRank:
    """Given the models' scores, each item is a logistic regression; and so is each model, given the items."""
    design = torch.cat([model.scores, torch.ones_like(model.scores[:, :1])], dim=1)
    items = torch.cat([model.loadings, model.intercepts[:, None]], dim=1)
    items = _newton_step(items, design, chance.T, observed.transposed, precision)
    loadings = items[:, :-1]
    scores = _newton_step(model.scores, loadings, (design @ items.T).sigmoid_(), observed, precision[:-1])
    return LowRank(scores, loadings, intercepts=items[:, -1])


def _newton_step(coefficients: Tensor, design: Tensor, chance: Tensor, observed: Observed, precision: Tensor) -> Tensor:
    """One step of many ridge logistic regressions that share a design.

    `coefficients` is (regressions, terms), `design` is (cases, terms), and `chance` is (regressions, cases). It is
    overwritten.
    """
    n_terms = design.shape[1]
    expected = chance.mul_(observed.seen)
    gradient = (observed.successes - expected) @ design - precision * coefficients
    # With each case's outer product as a row, one multiplication gives every regression's information.
    outer_products = (design[:, :, None] * design[:, None, :]).flatten(1)
    information = (expected.addcmul_(expected, expected, value=-1) @ outer_products).view(-1, n_terms, n_terms)
    step = torch.linalg.solve_ex(information + precision.diag(), gradient).result
    # A step that moves logits far can overshoot into a region where the loss is flat.
    reach = (step.square() @ design.square().mean(0)).sqrt()[:, None]
    return coefficients + step / (reach / _LONGEST_STEP).clamp(min=1)


def svd_loadings(observed: Observed, n_factors: int) -> Tensor:
    """Zhang, Chen and Li (2020): denoise by one SVD, take logits, and factor those by another.

    The loadings are (items, factors), for uncorrelated scores of SD 1. Nothing is iterated, so they check the fit.
    """
    share_seen = float(observed.seen.mean())
    left, sizes, right = torch.linalg.svd(observed.targets * observed.seen, full_matrices=False)
    noise_variance = share_seen + 3 * share_seen * (1 - share_seen)
    threshold = 1.01 * (max(observed.targets.shape) * noise_variance) ** 0.5
    n_kept = max(n_factors + 1, int((sizes >= threshold).sum()))
    logits = ((left[:, :n_kept] * sizes[:n_kept]) @ right[:n_kept] / share_seen).logit(_CHANCE_MARGIN)

    _, sizes, right = torch.linalg.svd(logits - logits.mean(0), full_matrices=False)
    return right[:n_factors].T * sizes[:n_factors] / len(logits) ** 0.5
