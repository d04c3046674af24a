"""The Beta model, for fractional scores: y ~ Beta(α, β), with α = μφ, β = (1 − μ)φ and mean μ = σ(aθ + d).

The further parameter is the log of the precision φ. Scores must lie inside (0, 1), and enter only through log y and
log(1 − y).
"""

import torch
from torch import Tensor

from itemlake.measure.irt.families import Family, UnitInformation, summed_gradient
from itemlake.measure.irt.operators import Layout
from itemlake.measure.irt.priors import Expectation
from itemlake.measure.irt.quadrature import Posterior

# The precision of an item that the model fits without error.
_HIGHEST_PRECISION = 20_000
# It keeps α and β away from 0, where the gamma function has a pole.
_LARGEST_LOGIT = 30
_MANY_MODELS = 50


class Beta(Family):
    further = (Expectation(start=2.0, spread=0.5),)

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._log_score = layout.statistic(torch.log)
        self._log_rest = layout.statistic(lambda scores: (-scores).log1p())

    def averaged_over(self, covariance: Tensor) -> Family:
        """An item's line takes two of its scores, and what they leave decides its precision.

        So at the mode, the lines through a few models fit too well, and those through two fit perfectly. Averaging
        over the lines' errors gives those scores back. With many models it changes little and is left out.
        """
        return super().averaged_over(covariance) if self.layout.models < _MANY_MODELS else self

    def log_likelihood(self, parameters: Tensor, nodes: Tensor) -> Tensor:
        alpha, beta = _shapes(parameters, torch.stack(self._logit_points(parameters, nodes)))
        normaliser = self.trials.by_model(_precision(parameters).lgamma() - (alpha.lgamma() + beta.lgamma()).mean(0))
        return self._log_score.by_model(alpha.mean(0) - 1) + self._log_rest.by_model(beta.mean(0) - 1) + normaliser

    def gradient(self, parameters: Tensor, posterior: Posterior, trials: Tensor) -> tuple[Tensor, UnitInformation]:
        nodes = posterior.grid.nodes
        precision = _precision(parameters)
        alpha, beta = _shapes(parameters, torch.stack(self._logit_points(parameters, nodes)))
        by_alpha = self._log_score.by_item(posterior.weights) - trials * (alpha.digamma() - precision.digamma())
        by_beta = self._log_rest.by_item(posterior.weights) - trials * (beta.digamma() - precision.digamma())

        # The logit moves α up and β down at this rate, and log φ moves each in proportion to itself.
        rate = alpha * beta / precision
        # As if every score had a little noise. An item on which all models score alike has no finite φ otherwise.
        noise = 0.5 * precision / _HIGHEST_PRECISION
        by_logit = (rate * (by_alpha - by_beta)).mean(0)
        by_precision = (alpha * by_alpha + beta * by_beta).mean(0) - trials * noise

        alpha_trigamma = alpha.polygamma(1)
        beta_trigamma = beta.polygamma(1)
        of_logit = (rate**2 * (alpha_trigamma + beta_trigamma)).mean(0)
        of_both = (rate * (alpha * alpha_trigamma - beta * beta_trigamma)).mean(0)
        of_shapes = (alpha**2 * alpha_trigamma + beta**2 * beta_trigamma).mean(0)
        of_precision = of_shapes - precision**2 * precision.polygamma(1)
        unit_information = [[of_logit, of_both], [of_both, of_precision + noise]]
        return summed_gradient(by_logit, [by_precision], nodes), unit_information

    @classmethod
    def variance(cls, parameters: Tensor, logit: Tensor) -> Tensor:
        return super().variance(parameters, logit) / (1 + _precision(parameters))

    def cell_loss(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> Tensor:
        alpha, beta = _shapes(parameters, logit)
        return -torch.distributions.Beta(alpha, beta, validate_args=False).log_prob(scores)

    def cell_derivatives(self, parameters: Tensor, logit: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        alpha, beta = _shapes(parameters, logit)
        rate = alpha * beta / _precision(parameters)
        surprise = scores.logit() - alpha.digamma() + beta.digamma()
        return rate * surprise, rate**2 * (alpha.polygamma(1) + beta.polygamma(1))


def _precision(parameters: Tensor) -> Tensor:
    return parameters[:, 2:3].exp()


def _shapes(parameters: Tensor, logit: Tensor) -> tuple[Tensor, Tensor]:
    """α and β."""
    precision = _precision(parameters)
    logit = logit.clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT)
    return precision * logit.sigmoid(), precision * (-logit).sigmoid()
