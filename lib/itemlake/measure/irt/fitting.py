"""From `Responses` and a kind of model to a fit that can predict."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy.special import logit as log_odds
from torch import Tensor

from itemlake.errors import InsufficientData
from itemlake.measure.core.responses import Responses
from itemlake.measure.irt import em
from itemlake.measure.irt.categorical import Graded
from itemlake.measure.irt.families import Family, flattening, logit_variance, logits
from itemlake.measure.irt.kinds import Model
from itemlake.measure.irt.patterns import Patterns
from itemlake.measure.irt.priors import Prior

__all__ = ["Fit", "Model", "fit"]

# A matrix is thin when less than this share is observed, and the average model met fewer items than this.
_THIN_COVERAGE = 0.7
_THIN_ITEMS = 30
# How often the overdispersion is estimated from a fit, and the fit repeated with it.
_OVERDISPERSION_ROUNDS = 2


@dataclass(frozen=True)
class _CellLogits:
    """Of a list of cells. The logit's mean and variance are (cells, 1)."""

    # Those of each cell's item: (cells, parameters).
    parameters: Tensor
    mean: Tensor
    variance: Tensor


@dataclass(frozen=True)
class Fit:
    """On the engine's scale: abilities have mean 0 and SD 1, and a Rasch fit has one common slope.

    `rows` and `columns` list cells by the positions of their models and items. Scores run from 0 to 1.
    """

    model: Model
    responses: Responses
    solution: em.Solution

    @property
    def theta(self) -> np.ndarray:
        """Each model's posterior mean."""
        return self.solution.posterior.mean.cpu().numpy()

    @cached_property
    def theta_variance(self) -> Tensor:
        """The posterior variance v, plus what the items' own errors pass on to an ability.

        An error e in the logit of an item of slope a and information I moves the ability by about v·a·I·e.
        """
        solution = self.solution
        posterior = solution.posterior
        leverage = solution.parameters[:, :1] * solution.unit_information[0][0]
        noise = leverage**2 * logit_variance(solution.covariance, posterior.grid.nodes)
        passed_on = (solution.family.trials.by_model(noise) * posterior.weights).sum(1).clamp(min=0)
        return posterior.variance * (1 + posterior.variance * passed_on)

    def cell_logits(self, rows: np.ndarray, columns: np.ndarray) -> tuple[Tensor, Tensor]:
        """Each cell's item parameters and its logit, drawn in for the errors of both item and ability."""
        cells = self._uncertain_logits(rows, columns)
        return cells.parameters, cells.mean * flattening(cells.variance)

    def predict(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Each cell's expected score."""
        parameters, logit = self.cell_logits(rows, columns)
        return self.solution.family.mean(parameters, logit)[:, 0].cpu().numpy()

    def predict_matrix(self) -> np.ndarray:
        """`predict` for every cell, as (models, items). The arrays are that large, so the work is done in place."""
        parameters = self.solution.parameters
        posterior = self.solution.posterior
        variance = logit_variance(self.solution.covariance, posterior.mean)
        variance.addr_(parameters[:, 0] ** 2, posterior.variance)
        logit = logits(parameters, posterior.mean).mul_(flattening(variance))
        return self.solution.family.mean(parameters, logit).T.cpu().numpy()

    def expected_squared_error(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Of `predict`, on cells that the fit has not seen, if the model is right.

        It is the variance of the expected score plus the score's own, both taken one SD to either side of the logit.
        """
        family = self.solution.family
        cells = self._uncertain_logits(rows, columns)
        sd = cells.variance.sqrt()
        pair = torch.cat([cells.mean - sd, cells.mean + sd], dim=1)
        of_expectation = family.mean(cells.parameters, pair).diff()[:, 0] ** 2 / 4
        of_score = family.variance(cells.parameters, pair).mean(1)
        return (of_expectation + of_score).cpu().numpy()

    def simulate(self, random: np.random.Generator) -> Responses:
        """New scores from the fit, in the same cells and with the same attempts."""
        return next(self.simulations(random, 1))

    def simulations(self, random: np.random.Generator, count: int) -> Iterator[Responses]:
        """`simulate`, `count` times. The cells' chances are worked out once."""
        cells = self.responses.cells
        parameters, logit = self.cell_logits(cells.rows, cells.columns)
        mean = self.solution.family.mean(parameters, logit)[:, 0].cpu().numpy().clip(1e-9, 1 - 1e-9)
        for _ in range(count):
            if self.model.kind == "graded":
                scores = _draw_graded(parameters, logit, random)
            elif self.model.kind == "beta":
                scores = _draw_beta(mean, parameters[:, 2].exp().cpu().numpy(), random)
            else:
                scores = _draw_shares_right(mean, cells.attempts, self.model.overdispersion, random)
            yield self.responses.with_scores(scores)

    def _uncertain_logits(self, rows: np.ndarray, columns: np.ndarray) -> _CellLogits:
        solution = self.solution
        models = torch.as_tensor(rows, device=solution.parameters.device)
        items = torch.as_tensor(columns, device=solution.parameters.device)
        parameters = solution.parameters[items]
        covariance = solution.covariance[:, :2, :2][items]
        theta = solution.posterior.mean[models]
        slope = parameters[:, 0]
        logit = slope * theta + parameters[:, 1]
        # From the item's error, and then from the ability's.
        variance = (covariance[:, 0, 0] * theta + 2 * covariance[:, 0, 1]) * theta + covariance[:, 1, 1]
        variance += slope**2 * solution.posterior.variance[models]
        return _CellLogits(parameters, logit[:, None], variance[:, None])


def _draw_graded(parameters: Tensor, logit: Tensor, random: np.random.Generator) -> np.ndarray:
    at_most = torch.cat(Graded.chances(parameters, logit), dim=1).cumsum(1)[:, :-1].cpu().numpy()
    passed = random.random(len(at_most))[:, None] > at_most
    return passed.mean(1)


def _draw_beta(mean: np.ndarray, precision: np.ndarray | float, random: np.random.Generator) -> np.ndarray:
    return random.beta(mean * precision, (1 - mean) * precision)


def _draw_shares_right(
    chance: np.ndarray, attempts: np.ndarray | None, overdispersion: float | None, random: np.random.Generator
) -> np.ndarray:
    if overdispersion:
        # A cell's attempts share a chance of its own. A Beta of precision 1 / ρ − 1 gives them the correlation ρ.
        chance = _draw_beta(chance, max(1 / overdispersion - 1, 1e-3), random)
    counts = 1 if attempts is None else np.rint(attempts).astype(np.int64)
    return random.binomial(counts, chance) / counts


def fit(
    responses: Responses,
    model: Model,
    device: torch.device,
    start: Fit | None = None,
    tolerance: float = em.TOLERANCE,
    max_passes: int = em.MAX_PASSES,
) -> Fit:
    """Marginal maximum likelihood, as `em` states it.

    `start` is a fit of the same model to the same items. It saves passes, and its overdispersion is kept.
    """
    _require_variation(responses)
    if start is not None:
        model = start.model
    result = _fit_once(responses, model, device, start, tolerance, max_passes)

    counts_attempts = model.weights(responses.attempts) is not None
    if counts_attempts and model.overdispersion is None:
        for _ in range(_OVERDISPERSION_ROUNDS):
            model = replace(model, overdispersion=_overdispersion(result))
            result = _fit_once(responses, model, device, result, tolerance, max_passes)
    return result


def _require_variation(responses: Responses) -> None:
    margins = responses.margins
    if (margins.model_counts > 0).sum() < 2 or (margins.item_counts > 0).sum() < 2:
        raise InsufficientData("An item response model needs at least 2 models and 2 items.")
    total = margins.model_sums.sum()
    if total == 0 or total == margins.model_counts.sum():
        raise InsufficientData("Every score is the same, so nothing tells the models apart.")


def _fit_once(
    responses: Responses, model: Model, device: torch.device, start: Fit | None, tolerance: float, max_passes: int
) -> Fit:
    """With the overdispersion as `model` has it."""
    family = model.family(responses, device)
    if start is None:
        parameters, prior = _cold_start(family, responses, model)
    else:
        parameters = start.solution.parameters.to(device)
        prior = start.solution.prior.to(device)
    patterns = Patterns.worth_using(responses, model, device)
    solve = em.solve if patterns is None else patterns.solve
    solution = solve(family, parameters, prior, tolerance, max_passes)

    if float(solution.parameters[:, 0].sum()) < 0:
        # The likelihood is the same with the scale reversed. Ability is the direction in which most items get easier.
        parameters = em.rescaled(solution.parameters, 0, -1)
        prior = replace(solution.prior, mean=em.rescaled(solution.prior.mean, 0, -1))
        solution = solve(family, parameters, prior, tolerance, max_passes)
    return Fit(model, responses, solution)


def _cold_start(family: Family, responses: Responses, model: Model) -> tuple[Tensor, Prior]:
    is_rasch = model.kind == "rasch"
    parameters, prior = em.starting_point(family, responses.margins, common_slope=is_rasch, priors=model.priors)
    if model.kind == "2pl" and _is_thin(responses):
        # Plain means then say more of who met what than of skill, and free slopes can settle on that false order.
        # With one slope for all there is one optimum.
        tied, tied_prior = em.starting_point(family, responses.margins, common_slope=True, priors=model.priors)
        parameters = em.solve(family, tied, tied_prior, em.TOLERANCE, em.MAX_PASSES).parameters
    if model.kind == "3pl" and model.guessing is not None:
        floor = float(log_odds(model.guessing))
        parameters[:, 2] = floor
        prior = prior.fixing(2, floor)
    return parameters, prior


def _is_thin(responses: Responses) -> bool:
    counts = responses.margins.model_counts
    items_met = counts[counts > 0].mean()
    return items_met < min(_THIN_ITEMS, _THIN_COVERAGE * np.count_nonzero(responses.margins.item_counts))


def _overdispersion(result: Fit) -> float:
    """The moment estimate of ρ in Var(y) = p(1 − p)(1 + (n − 1)ρ) / n, allowing for the parameters fitted."""
    rows, columns, scores, attempts = result.responses.cells
    assert attempts is not None
    chance = result.predict(rows, columns)
    variance = chance * (1 - chance)

    n_models, n_items = result.responses.shape
    per_item = 1 if result.model.kind == "rasch" else 2
    share_unfitted = max(0.5, 1 - (n_models + n_items * per_item) / len(scores))
    excess = (attempts * (scores - chance) ** 2).sum() / share_unfitted - variance.sum()
    largest_excess = ((attempts - 1) * variance).sum()
    return float(np.clip(excess / max(largest_excess, 1e-12), 0, 1))
