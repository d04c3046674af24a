"""What these analyses ask of the item response engine. Their fits are small, so they stay on the CPU."""

from dataclasses import dataclass

import numpy as np
import torch

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.families import logits
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.irt.selection import kind_by_type

_CPU = torch.device("cpu")
# With a constant resolution, a new model's scores do not change how the older ones enter.
_TOTALS = Model("beta", resolution=100.0)
_ABILITIES = np.linspace(-12, 12, 241)


def fit_items(responses: Responses, free_slopes: bool = False) -> Fit:
    """The plainest model that suits the scores. For right/wrong ones that is the Rasch model, or else the 2PL."""
    kind = kind_by_type(responses).kind
    if kind == "rasch" and free_slopes:
        kind = "2pl"
    return fit(responses, Model.suited_to(responses, kind), _CPU)


def fit_totals(scores: np.ndarray, start: Fit | None = None) -> Fit:
    """A Beta-2PL of (models, benchmarks), with NaN for a gap."""
    return fit(Responses.from_matrix(scores), _TOTALS, _CPU, start)


def slopes_and_intercepts(fitted: Fit) -> tuple[np.ndarray, np.ndarray]:
    parameters = fitted.solution.parameters.numpy()
    return parameters[:, 0], parameters[:, 1]


def slope_errors(fitted: Fit) -> np.ndarray:
    return fitted.solution.covariance[:, 0, 0].sqrt().numpy()


def whole_scores(responses: Responses) -> np.ndarray:
    """Each model's mean on all the items. The engine fills the gaps, so skipping hard items earns nothing."""
    if responses.is_complete or min(responses.shape) < 2 or np.nanstd(responses.scores) == 0:
        return responses.model_means
    scores = responses.matrix()
    return np.where(np.isnan(scores), fit_items(responses).predict_matrix(), scores).mean(1)


@dataclass(frozen=True)
class ScoreCurve:
    """The mean score, from 0 to 1, that goes with each ability on the engine's scale."""

    scores: np.ndarray

    @classmethod
    def of(cls, fitted: Fit) -> "ScoreCurve":
        parameters = fitted.solution.parameters
        curves = fitted.solution.family.mean(parameters, logits(parameters, torch.as_tensor(_ABILITIES)))
        return cls(curves.mean(0).numpy())

    def at(self, abilities: np.ndarray) -> np.ndarray:
        return np.interp(abilities, _ABILITIES, self.scores)

    def slope_at(self, abilities: np.ndarray) -> np.ndarray:
        return np.interp(abilities, _ABILITIES, np.gradient(self.scores, _ABILITIES))
