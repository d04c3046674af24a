"""The LLTM by quadrature over each item's ease.

Where a few models pass many items unanimously, an item's likelihood is a step and not a bell. The Laplace
approximation then overstates the variance of difficulty several times over.

    logit P(right) = θ + d,    d ~ N(x·β, τ²) for each item

x is an item's row of the design, which is (items, terms). Items outnumber models here, so the abilities θ are well
known and are fitted as fixed effects. The items are then independent, and each d is summed out on a grid. The unit
slopes fix the scale, and the abilities are centred on zero.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from itemlake.measure.core.optimisers import minimise, with_gradient
from itemlake.measure.core.responses import Responses
from itemlake.measure.prediction.estimate import Estimate, starting_effects

# Quadrature takes over above this share of unanimous items, if the median item has fewer responses than this.
_UNANIMOUS_SHARE = 0.2
_FEW_RESPONSES = 100

# The grid of ease, in logits.
_REACH = 20.0
_SPACING = 0.25
# Weak priors, which keep finite the ability of a model, or the effect of a level, that has no wrong answer.
_ABILITY_SD = 3.0
_EFFECT_SD = 10.0
# τ is the grid's spacing, below which the grid could not resolve it, plus an excess with this logarithm.
_STARTING_LOG_EXCESS = 0.7
_MOST_LOG_EXCESS = 2

# Rough SDs of what one item says of an ability and of its own ease. They give the search its units.
_ABILITY_NOISE = 4
_EASE_NOISE = 3
# Both in standard errors: where the search aims to stop, and how far short it may end and still have converged.
_TOLERANCE = 2e-2
_NEAR_ENOUGH = 0.1


def is_needed(responses: Responses) -> bool:
    margins = responses.margins
    n_models, n_items = responses.shape
    is_unanimous = (margins.item_sums == 0) | (margins.item_sums == margins.item_counts)
    has_few_responses = np.median(margins.item_counts) < _FEW_RESPONSES
    return bool(is_unanimous.mean() > _UNANIMOUS_SHARE and has_few_responses and n_models < n_items)


@dataclass(frozen=True)
class _Parameters:
    abilities: Tensor
    effects: Tensor
    residual_sd: Tensor


class Marginal:
    """Fits one design after another to the same scores."""

    def __init__(self, responses: Responses, device: torch.device) -> None:
        # (models, items). Both are 0 in a gap.
        self._right = torch.as_tensor(np.nan_to_num(responses.scores), dtype=torch.float64, device=device)
        self._wrong = torch.as_tensor(np.nan_to_num(1 - responses.scores), dtype=torch.float64, device=device)
        self._nodes = torch.arange(-_REACH, _REACH, _SPACING).to(self._right)

    def fit(self, columns: np.ndarray, start: Estimate | None) -> Estimate:
        n_models, n_items = self._right.shape
        design = self._right.new_tensor(columns)
        first_effects = starting_effects(design, start)
        # The search measures its moves from the start in rough standard errors, so the loss is nearly round.
        effect_units = _EASE_NOISE * torch.linalg.cholesky(torch.linalg.inv(design.T @ design))
        unit = n_items**-0.5
        sizes = [1, n_models, design.shape[1]]

        def parameters(moves: Tensor) -> _Parameters:
            sd_move, ability_moves, effect_moves = moves.split(sizes)
            log_excess = (_STARTING_LOG_EXCESS + sd_move[0] * unit).clamp(max=_MOST_LOG_EXCESS)
            return _Parameters(
                abilities=_ABILITY_NOISE * unit * ability_moves,
                effects=first_effects + effect_units @ effect_moves,
                residual_sd=_SPACING + log_excess.exp(),
            )

        def loss(moves: Tensor) -> Tensor:
            at = parameters(moves)
            penalty = ((at.abilities / _ABILITY_SD) ** 2).sum() + ((at.effects / _EFFECT_SD) ** 2).sum()
            return penalty / 2 - self._log_joint(design, at).logsumexp(1).sum()

        found = minimise(with_gradient(loss), design.new_zeros(sum(sizes)), tolerance=_TOLERANCE)
        return self._estimate(design, parameters(found.point), found.steepest < _NEAR_ENOUGH)

    def _standardised_nodes(self, design: Tensor, at: _Parameters) -> Tensor:
        """(items, nodes): z = (d − x·β) / τ."""
        return (self._nodes - (design @ at.effects)[:, None]) / at.residual_sd

    def _log_joint(self, design: Tensor, at: _Parameters) -> Tensor:
        """(items, nodes): the log of likelihood times prior."""
        logits = (at.abilities - at.abilities.mean())[:, None] + self._nodes
        log_prior = (-(self._standardised_nodes(design, at) ** 2) / 2).log_softmax(1)
        return self._right.T @ logsigmoid(logits) + self._wrong.T @ logsigmoid(-logits) + log_prior

    def _estimate(self, design: Tensor, at: _Parameters, converged: bool) -> Estimate:
        """Each item's scores and information follow from the posterior moments of its z."""
        log_joint = self._log_joint(design, at)
        posterior = log_joint.softmax(1)
        z = self._standardised_nodes(design, at)
        mean_z = (posterior * z).sum(1)
        mean_square_z = (posterior * z**2).sum(1)

        variance = at.residual_sd**2
        effect_scores = design * (mean_z / at.residual_sd)[:, None]
        variance_scores = (mean_square_z - 1) / (2 * variance)
        precisions = (1 - mean_square_z + mean_z**2).clamp(min=0) / variance
        from_prior = torch.eye(design.shape[1]).to(design) / _EFFECT_SD**2
        information = design.T @ (design * precisions[:, None]) + from_prior

        # With most items at the ceiling, τ² and β are hard to tell apart. Each is given the error due to the other.
        entanglement = torch.linalg.solve(information, effect_scores.T @ variance_scores)
        efficient_scores = variance_scores - effect_scores @ entanglement
        variance_information = (efficient_scores**2).sum()
        covariance = torch.linalg.inv(information) + torch.outer(entanglement, entanglement) / variance_information
        return Estimate(
            effects=at.effects.cpu().numpy(),
            covariance=covariance.cpu().numpy(),
            ability_sd=float(at.abilities.std()),
            residual_sd=float(at.residual_sd),
            influence=(efficient_scores / variance_information).cpu().numpy(),
            precisions=precisions.cpu().numpy(),
            log_likelihood=float(log_joint.logsumexp(1).sum()),
            converged=converged,
        )
