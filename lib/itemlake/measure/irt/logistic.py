"""The Rasch and 2PL models: P(right) = σ(aθ + d). In the Rasch model, the prior ties all slopes to one value.

A model's log-likelihood is θ·Σ y·a + Σ y·d − Σ log(1 + exp(aθ + d)), summed over its items. The scores Y therefore
enter a pass only through Y·a and Yᵀ·E[θ]: two products of a matrix and a vector. The rest is work on curves, which
is done in place because it is most of the cost.
"""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from itemlake.measure.irt.families import Family, UnitInformation, summed_over_nodes
from itemlake.measure.irt.operators import Layout
from itemlake.measure.irt.quadrature import Posterior

# The product of two exponentials of this size does not overflow.
_LARGEST_LOGIT = 300


class Logistic(Family):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._successes = layout.statistic(lambda scores: scores)
        ones = torch.ones(layout.models, 1, dtype=torch.float64, device=layout.device)
        self._item_totals = self._successes.by_item(ones)[:, 0]

    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        """Less Y·d, which no ability changes."""
        lower, upper = self._logit_pair(parameters, nodes)
        # The mean of the pair's log(1 + exp(logit)), as half the log of their product: one logarithm, not two.
        product = _one_plus_exp(lower).mul_(_one_plus_exp(upper))
        cumulant = self.trials.by_model(product.log_()) / 2
        return self._successes.by_model(parameters[:, :1]) * nodes - cumulant

    def constant(self, parameters: Tensor) -> Tensor:
        return self._successes.by_model(parameters[:, 1:2])[:, 0]

    def total_constant(self, parameters: Tensor) -> Tensor:
        # The same sum, without reading the matrix again.
        return self._item_totals @ parameters[:, 1]

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        nodes = posterior.grid.nodes
        lower, upper = self._logit_pair(parameters, nodes)
        lower.sigmoid_()
        upper.sigmoid_()
        # The means of p and of p − p² over the pair.
        chance = lower.lerp(upper, 0.5)
        information = chance.addcmul(lower, lower, value=-0.5).addcmul(upper, upper, value=-0.5)

        # Each item's Σ θ·y and Σ y: as the model expects them, and as they were observed.
        powers = torch.stack([nodes, torch.ones_like(nodes)], dim=1)
        expected = summed_over_nodes(chance, trials, powers)
        ability_totals = self._successes.by_item(posterior.mean[:, None])[:, 0]
        observed = torch.stack([ability_totals, self._item_totals], dim=1)
        return observed - expected, [[information]]

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        return softplus(logit) - scores * logit

    def cell_derivatives(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        chance = logit.sigmoid()
        return scores - chance, chance.addcmul(chance, chance, value=-1)


def _one_plus_exp(logit: Tensor) -> Tensor:
    """In place."""
    return logit.clamp_max_(_LARGEST_LOGIT).exp_().add_(1)
