"""The binomial Rasch model with a chance floor, on which difficulty coverage is defined.

    successes ~ Binomial(trials, c + (1 − c)·σ(θ − b)),    θ ~ N(0, 1),    b ~ N(0, 1)

The unit is the logit, and the priors fix the origin. Abilities `theta` are (models,), `difficulty` is (items,), and
`logits` is (models, items). The engine in `irt` learns its priors from the data, so it would not give the published
figures.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from itemlake.measure.core.responses import Responses

_MOST_PASSES = 200
# Both are in logits.
_TOLERANCE = 1e-3
_LONGEST_STEP = 1
# A new item's mode only centres the nodes over which its posterior is integrated, so it need not be exact.
_PLACING_STEPS = 30
# Those nodes, in standard errors from the mode.
_NODES = np.linspace(-5, 5, 31)
_TINY = 1e-12


@dataclass(frozen=True)
class Mode:
    theta: np.ndarray
    difficulty: np.ndarray
    converged: bool

    @property
    def logits(self) -> np.ndarray:
        return self.theta[:, None] - self.difficulty


@dataclass(frozen=True)
class Rasch:
    # Both are (models, items). A missing cell has no trials.
    successes: np.ndarray
    trials: np.ndarray
    # The chance c of guessing right.
    floor: float

    @classmethod
    def of(cls, responses: Responses, floor: float) -> "Rasch":
        scores = responses.matrix()
        if responses.attempts is None:
            trials = (~np.isnan(scores)).astype(np.float64)
        else:
            trials = np.nan_to_num(responses.matrix(responses.attempts))
        return cls(np.nan_to_num(scores) * trials, trials, floor)

    def log_likelihood(self, logits: np.ndarray) -> np.ndarray:
        """Each cell's. Here and in `gradient`, `logits` may have a leading axis, such as one for chains."""
        chance = self._chance(expit(logits)).clip(_TINY, 1 - _TINY)
        return self.successes * np.log(chance) + (self.trials - self.successes) * np.log1p(-chance)

    def gradient(self, logits: np.ndarray) -> np.ndarray:
        """Each cell's derivative of the log-likelihood in its logit."""
        knows = expit(logits)
        if not self.floor:
            return self.successes - self.trials * knows
        return knows * (self.successes / self._chance(knows) - self.trials)

    def information(self, logits: np.ndarray) -> np.ndarray:
        """Each cell's Fisher information about its logit."""
        knows = expit(logits)
        return self.trials * knows**2 * (1 - self.floor) * (1 - knows) / (self._chance(knows) + _TINY)

    def _chance(self, knows: np.ndarray) -> np.ndarray:
        return self.floor + (1 - self.floor) * knows

    def mode(self) -> Mode:
        """Of the joint posterior, by scoring steps for the items and the models in turn."""
        n_models, n_items = self.trials.shape
        theta = np.zeros(n_models)
        difficulty = np.zeros(n_items)
        for _ in range(_MOST_PASSES):
            previous = difficulty
            difficulty = self._stepped_difficulty(theta, difficulty)
            theta = self._stepped_ability(theta, difficulty)
            # Only the priors resist a common shift, so its best value is known.
            shift = np.concatenate([theta, difficulty]).mean()
            theta = theta - shift
            difficulty = difficulty - shift
            if np.abs(difficulty - previous).max() < _TOLERANCE:
                return Mode(theta, difficulty, converged=True)
        return Mode(theta, difficulty, converged=False)

    def _stepped_difficulty(self, theta: np.ndarray, difficulty: np.ndarray) -> np.ndarray:
        logits = theta[:, None] - difficulty
        return _scoring_step(difficulty, -self.gradient(logits).sum(0), self.information(logits).sum(0))

    def _stepped_ability(self, theta: np.ndarray, difficulty: np.ndarray) -> np.ndarray:
        logits = theta[:, None] - difficulty
        return _scoring_step(theta, self.gradient(logits).sum(1), self.information(logits).sum(1))

    def difficulty_error(self, logits: np.ndarray) -> np.ndarray:
        """(items,): by the normal approximation, with abilities taken as known."""
        return (self.information(logits).sum(0) + 1) ** -0.5

    def difficulty_given(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each item's posterior mean and SD with abilities frozen. The prior keeps an all-right item finite."""
        mode = np.zeros(self.trials.shape[1])
        for _ in range(_PLACING_STEPS):
            # Whole steps can swing to and fro.
            mode = (mode + self._stepped_difficulty(theta, mode)) / 2
        # (nodes, items)
        nodes = mode + _NODES[:, None] * self.difficulty_error(theta[:, None] - mode)
        log_posterior = [self.log_likelihood(theta[:, None] - node).sum(0) - node**2 / 2 for node in nodes]
        weights = softmax(log_posterior, axis=0)
        mean = (weights * nodes).sum(0)
        variance = (weights * (nodes - mean) ** 2).sum(0)
        return mean, np.sqrt(variance)

    def difficulty_without_each_model(self, mode: Mode) -> np.ndarray:
        """(models, items): by one Newton step away from that model's responses."""
        logits = mode.logits
        information = self.information(logits)
        return mode.difficulty + self.gradient(logits) / (information.sum(0) - information + 1)


def _scoring_step(values: np.ndarray, gradient: np.ndarray, information: np.ndarray) -> np.ndarray:
    """`gradient` and `information` are the likelihood's. Those of the N(0, 1) prior are added here."""
    step = (gradient - values) / (information + 1)
    return values + step.clip(-_LONGEST_STEP, _LONGEST_STEP)
