"""The Rasch and 2PL models: P(right) = σ(aθ + d). In the Rasch model, the prior ties all slopes to one value.

A model's log-likelihood is θ·Σ y·a + Σ y·d − Σ log(1 + exp(aθ + d)), summed over its items. The scores Y therefore
enter a pass only through Y·a and Yᵀ·E[θ]: two products of a matrix and a vector. The rest is work on curves, which
is most of the cost. So they are worked out once for both steps of a pass, in place, and in single precision if many.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from itemlake.measure.irt.families import Family, UnitInformation, summed_over_nodes
from itemlake.measure.irt.operators import Layout
from itemlake.measure.irt.quadrature import Grid, Posterior

# The product of two chances at this logit does not underflow, even in single precision.
_LOWEST_LOGIT = -40


class Logistic(Family):
    def __init__(self, layout: Layout, precision: torch.dtype = torch.float64) -> None:
        super().__init__(layout)
        self.precision = precision
        self._successes = layout.statistic(lambda scores: scores)
        ones = torch.ones(layout.models, 1, dtype=torch.float64, device=layout.device)
        self._item_totals = self._successes.by_item(ones)[:, 0]

    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        """Less Y·d, which no ability changes."""
        return self._log_likelihood_and_chances(parameters, nodes)[0]

    def posterior(
        self, parameters: Tensor, grid: Grid, mean: float | Tensor = 0.0, sd: float | Tensor = 1.0
    ) -> Posterior:
        log_likelihood, chances = self._log_likelihood_and_chances(parameters, grid.nodes)
        return replace(Posterior.of(log_likelihood, grid, mean, sd), curves=chances)

    def _log_likelihood_and_chances(self, parameters: Tensor, nodes: Tensor) -> tuple[Tensor, list[Tensor]]:
        """log(1 + exp(logit)) is logit − log(chance), and the chances of a pair need only one logarithm."""
        points = [logit.clamp_min_(_LOWEST_LOGIT) for logit in self._logit_points(parameters, nodes, self.precision)]
        chances = [logit.sigmoid() for logit in points]
        if len(points) == 1:
            summed = points[0].sub_(chances[0].log())
        else:
            summed = points[0].add_(points[1]).sub_((chances[0] * chances[1]).log_())
        cumulant = self.trials.by_model(summed) / len(points)
        return self._successes.by_model(parameters[:, :1]) * nodes - cumulant, chances

    def constant(self, parameters: Tensor) -> Tensor:
        return self._successes.by_model(parameters[:, 1:2])[:, 0]

    def total_constant(self, parameters: Tensor) -> Tensor:
        # The same sum, without reading the matrix again.
        return self.layout.summed_over_items(self._item_totals * parameters[:, 1])

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        nodes = posterior.grid.nodes
        chances = posterior.curves or self._log_likelihood_and_chances(parameters, nodes)[1]
        if len(chances) == 1:
            chance = chances[0]
            information = (1 - chance).mul_(chance)
        else:
            # The means of p and of p − p² over the pair.
            lower, upper = chances
            chance = lower.lerp(upper, 0.5)
            information = chance.addcmul(lower, lower, value=-0.5).addcmul_(upper, upper, value=-0.5)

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
