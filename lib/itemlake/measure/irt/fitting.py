"""From `Responses` and a kind of model to a fit that can predict."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.responses import Responses, blocks
from itemlake.measure.irt import em
from itemlake.measure.irt.categorical import Graded, Guessing
from itemlake.measure.irt.families import Beta, Family, Logistic, flattening, logit_variance, logits
from itemlake.measure.irt.operators import Layout, ResponseLayout

KINDS = ("rasch", "2pl", "3pl", "graded", "beta")
MOST_LEVELS = 11


@dataclass(frozen=True)
class Model:
    """A kind of model and the constants that say how scores enter it."""

    kind: str
    priors: bool = True
    # graded: the number of levels. beta: the items behind each mean, where the data do not say.
    levels: int = 2
    resolution: float = 100.0
    # The correlation between attempts at one cell; None estimates it.
    overdispersion: float | None = None
    # 3pl: a fixed floor; None estimates it.
    guessing: float | None = None

    @classmethod
    def suited_to(cls, responses: Responses, kind: str, priors: bool = True, guessing: float | None = None) -> "Model":
        if kind not in KINDS:
            raise BadInput(f"kind={kind!r} is not known. Choose from auto, {', '.join(KINDS)}.")
        model = cls(kind, priors, guessing=guessing)
        if kind == "graded":
            levels = count_levels(responses)
            if levels is None:
                raise InsufficientData(f"A graded model needs scores on at most {MOST_LEVELS} evenly spaced levels.")
            return replace(model, levels=levels)
        if kind == "beta":
            if responses.is_binary:
                raise InsufficientData(
                    "A Beta model needs scores between the ends of the scale. These are right/wrong."
                )
            margins = np.minimum(responses.scores, 1 - responses.scores)
            return replace(model, resolution=float(np.clip(1 / margins[margins > 0].min(), 20, 1000)))
        model.check_suits(responses)
        return model

    def check_suits(self, responses: Responses) -> None:
        if self.kind == "graded":
            if (self.levels - 1) % ((count_levels(responses) or MOST_LEVELS + 1) - 1):
                raise InsufficientData(f"The scores do not lie on the {self.levels} levels of this graded model.")
        elif self.kind != "beta" and not responses.is_right_or_wrong:
            raise InsufficientData(f"The {self.kind} model needs right/wrong scores, or attempts. Use beta or graded.")

    def entered(self, scores: np.ndarray, attempts: np.ndarray | None) -> np.ndarray:
        """A Beta has no mass at exactly 0 or 1, so every score moves inwards by half an item."""
        if self.kind != "beta":
            return scores
        count = self.resolution if attempts is None else attempts
        return (scores * count + 0.5) / (count + 1)

    def weights(self, attempts: np.ndarray | None) -> np.ndarray | None:
        """How many independent attempts each cell is worth."""
        if attempts is None or self.kind in ("beta", "graded"):
            return None
        return attempts / (1 + (attempts - 1) * (self.overdispersion or 0))

    def family(self, responses: Responses, device: torch.device) -> Family:
        if self.kind == "beta":
            responses = replace(responses, scores=self.entered(responses.scores, responses.attempts))
        return self.bound_to(ResponseLayout(responses, device, self.weights(responses.attempts)))

    def bound_to(self, layout: Layout) -> Family:
        if self.kind == "graded":
            return Graded(layout, self.levels)
        if self.kind == "beta":
            return Beta(layout)
        return Guessing(layout) if self.kind == "3pl" else Logistic(layout)


def count_levels(responses: Responses) -> int | None:
    """The fewest evenly spaced levels that hold every score."""
    distinct = np.zeros(0)
    for block in blocks(responses.scores):
        distinct = np.union1d(distinct, block[~np.isnan(block)])
        if len(distinct) > 4 * MOST_LEVELS:
            return None
    fits = (k for k in range(1, MOST_LEVELS) if np.allclose(distinct * k, np.rint(distinct * k), rtol=0, atol=1e-4))
    return next((steps + 1 for steps in fits), None)


@dataclass(frozen=True)
class Fit:
    """On the engine's scale: abilities have mean 0 and SD 1, and a Rasch fit has one common slope."""

    model: Model
    responses: Responses
    solution: em.Solution

    @property
    def theta(self) -> np.ndarray:
        return self.solution.posterior.mean.cpu().numpy()

    @cached_property
    def theta_variance(self) -> Tensor:
        """The posterior variance, plus what the items' own errors pass on to an ability."""
        family, parameters, posterior = self.solution.family, self.solution.parameters, self.solution.posterior
        unit = self.solution.unit_information
        noise = (parameters[:, :1] * unit[0][0]) ** 2 * logit_variance(self.solution.covariance, posterior.grid.nodes)
        passed_on = (family.trials.by_model(noise) * posterior.weights).sum(1).clamp(min=0)
        return posterior.variance * (1 + posterior.variance * passed_on)

    def _cell_moments(self, rows: np.ndarray, columns: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """Each cell's item parameters, then its logit and that logit's variance as columns."""
        solution = self.solution
        at_row, at_column = (torch.as_tensor(at, device=solution.parameters.device) for at in (rows, columns))
        parameters, theta = solution.parameters[at_column], solution.posterior.mean[at_row]
        slope, covariance = parameters[:, 0], solution.covariance[:, :2, :2][at_column]
        variance = (covariance[:, 0, 0] * theta + 2 * covariance[:, 0, 1]) * theta + covariance[:, 1, 1]
        variance += slope**2 * solution.posterior.variance[at_row]
        return parameters, (slope * theta + parameters[:, 1])[:, None], variance[:, None]

    def cell_logits(self, rows: np.ndarray, columns: np.ndarray) -> tuple[Tensor, Tensor]:
        """Each cell's item parameters and its logit, drawn in for the errors of both item and ability."""
        parameters, logit, variance = self._cell_moments(rows, columns)
        return parameters, logit * flattening(variance)

    def expected_squared_error(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Of `predict`, on cells that the fit has not seen, if the model is right."""
        parameters, logit, variance = self._cell_moments(rows, columns)
        pair, family = torch.cat([logit - variance.sqrt(), logit + variance.sqrt()], dim=1), self.solution.family
        return (
            (family.mean(parameters, pair).diff()[:, 0] ** 2 / 4 + family.variance(parameters, pair).mean(1))
            .cpu()
            .numpy()
        )

    def predict(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.solution.family.mean(*self.cell_logits(rows, columns))[:, 0].cpu().numpy()

    def predict_matrix(self) -> np.ndarray:
        """`predict` for every cell."""
        parameters, posterior = self.solution.parameters, self.solution.posterior
        variance = logit_variance(self.solution.covariance, posterior.mean).addr_(
            parameters[:, 0] ** 2, posterior.variance
        )
        logit = logits(parameters, posterior.mean).mul_(flattening(variance))
        return self.solution.family.mean(parameters, logit).T.cpu().numpy()

    def simulate(self, random: np.random.Generator) -> Responses:
        """New scores from the fit, in the same cells and with the same attempts."""
        rows, columns, _, attempts = self.responses.cells
        parameters, logit = self.cell_logits(rows, columns)
        mean = self.solution.family.mean(parameters, logit)[:, 0].cpu().numpy().clip(1e-9, 1 - 1e-9)
        if self.model.kind == "beta":
            precision = parameters[:, 2].exp().cpu().numpy()
            scores = random.beta(mean * precision, (1 - mean) * precision)
        elif self.model.kind == "graded":
            below = torch.cat(Graded.chances(parameters, logit), dim=1).cumsum(1)[:, :-1].cpu().numpy()
            scores = (random.random(len(mean))[:, None] > below).mean(1)
        else:
            if self.model.overdispersion:
                steadiness = max(1 / self.model.overdispersion - 1, 1e-3)
                mean = random.beta(mean * steadiness, (1 - mean) * steadiness)
            counts = 1 if attempts is None else np.rint(attempts).astype(np.int64)
            scores = random.binomial(counts, mean) / counts
        return self.responses.with_scores(scores)


def fit(
    responses: Responses,
    model: Model,
    device: torch.device,
    start: Fit | None = None,
    tolerance: float = em.TOLERANCE,
    max_passes: int = em.MAX_PASSES,
) -> Fit:
    """`start` is a fit of the same model to the same items. It saves passes, and its overdispersion is kept."""
    margins = responses.margins
    if (margins.model_counts > 0).sum() < 2 or (margins.item_counts > 0).sum() < 2:
        raise InsufficientData("An item response model needs at least 2 models and 2 items.")
    if margins.model_sums.sum() in (0, margins.model_counts.sum()):
        raise InsufficientData("Every score is the same, so nothing tells the models apart.")
    model = model if start is None else start.model
    family = model.family(responses, device)
    if start is not None:
        parameters, prior = start.solution.parameters.to(device), start.solution.prior.to(device)
    else:
        parameters, prior = em.starting_point(family, margins, model.kind == "rasch", model.priors)
        if model.kind == "3pl" and model.guessing is not None:
            floor = float(np.log(model.guessing / (1 - model.guessing)))
            parameters[:, 2] = floor
            prior = prior.fixing(2, floor)
    result = Fit(model, responses, em.solve(family, parameters, prior, tolerance, max_passes))
    if float(result.solution.parameters[:, 0].sum()) < 0:
        # The likelihood is the same with the scale reversed. Ability is the direction in which most items get easier.
        parameters, prior = result.solution.parameters, result.solution.prior
        prior = replace(prior, mean=em.rescaled(prior.mean, 0, -1))
        result = replace(
            result, solution=em.solve(family, em.rescaled(parameters, 0, -1), prior, tolerance, max_passes)
        )
    if model.overdispersion is None and model.weights(responses.attempts) is not None:
        for _ in range(2):
            seed = replace(result, model=replace(model, overdispersion=_overdispersion(result)))
            result = fit(responses, seed.model, device, seed, tolerance, max_passes)
    return result


def _overdispersion(result: Fit) -> float:
    """The moment estimate of ρ in Var(y) = p(1 − p)(1 + (n − 1)ρ) / n, allowing for the parameters fitted."""
    rows, columns, scores, attempts = result.responses.cells
    assert attempts is not None
    chance = result.predict(rows, columns)
    variance = chance * (1 - chance)
    models, items = result.responses.shape
    freedom = max(0.5, 1 - (models + items * (1 if result.model.kind == "rasch" else 2)) / len(scores))
    excess = (attempts * (scores - chance) ** 2).sum() / freedom - variance.sum()
    return float(np.clip(excess / max(((attempts - 1) * variance).sum(), 1e-12), 0, 1))
