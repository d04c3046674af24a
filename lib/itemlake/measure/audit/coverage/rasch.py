"""The binomial Rasch model with a chance floor and N(0, 1) priors, on which difficulty coverage is defined."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from itemlake.measure.core.responses import Responses

_MOST_PASSES = 200
_REACH = np.linspace(-5, 5, 31)


@dataclass(frozen=True)
class Counts:
    """models × items. A missing cell has no trials."""

    successes: np.ndarray
    trials: np.ndarray
    floor: float

    @classmethod
    def of(cls, responses: Responses, floor: float) -> "Counts":
        scores = responses.matrix()
        trials = (
            ~np.isnan(scores) * 1.0
            if responses.attempts is None
            else np.nan_to_num(responses.matrix(responses.attempts))
        )
        return cls(np.nan_to_num(scores) * trials, trials, floor)

    def log_likelihood(self, logits: np.ndarray) -> np.ndarray:
        chance = (self.floor + (1 - self.floor) * expit(logits)).clip(1e-12, 1 - 1e-12)
        return self.successes * np.log(chance) + (self.trials - self.successes) * np.log1p(-chance)

    def pull(self, logits: np.ndarray) -> np.ndarray:
        """The log-likelihood's derivative in the logit."""
        known = expit(logits)
        if not self.floor:
            return self.successes - self.trials * known
        return known * (self.successes / (self.floor + (1 - self.floor) * known) - self.trials)

    def information(self, logits: np.ndarray) -> np.ndarray:
        known = expit(logits)
        return self.trials * known**2 * (1 - self.floor) * (1 - known) / (self.floor + (1 - self.floor) * known + 1e-12)

    def stepped_difficulty(self, theta: np.ndarray, difficulty: np.ndarray) -> np.ndarray:
        logits = theta[:, None] - difficulty
        return difficulty - ((self.pull(logits).sum(0) + difficulty) / (self.information(logits).sum(0) + 1)).clip(
            -1, 1
        )

    def mode(self) -> tuple[np.ndarray, np.ndarray, bool]:
        theta, difficulty = np.zeros(len(self.trials)), np.zeros(self.trials.shape[1])
        for _ in range(_MOST_PASSES):
            before, difficulty = difficulty, self.stepped_difficulty(theta, difficulty)
            logits = theta[:, None] - difficulty
            theta = theta + ((self.pull(logits).sum(1) - theta) / (self.information(logits).sum(1) + 1)).clip(-1, 1)
            # Only the priors resist a common shift, so its best value is known.
            shift = np.concatenate([theta, difficulty]).mean()
            theta, difficulty = theta - shift, difficulty - shift
            if np.abs(difficulty - before).max() < 1e-3:
                return theta, difficulty, True
        return theta, difficulty, False

    def difficulty_error(self, theta: np.ndarray, difficulty: np.ndarray) -> np.ndarray:
        return (self.information(theta[:, None] - difficulty).sum(0) + 1) ** -0.5

    def placed(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each item's posterior mean and SD with abilities frozen. The prior keeps an all-right item finite."""
        mode = np.zeros(self.trials.shape[1])
        for _ in range(30):
            mode = (mode + self.stepped_difficulty(theta, mode)) / 2
        nodes = mode + _REACH[:, None] * self.difficulty_error(theta, mode)
        weights = softmax([self.log_likelihood(theta[:, None] - node).sum(0) - node**2 / 2 for node in nodes], axis=0)
        mean = (weights * nodes).sum(0)
        return mean, np.sqrt((weights * (nodes - mean) ** 2).sum(0))

    def without_each_model(self, theta: np.ndarray, difficulty: np.ndarray) -> np.ndarray:
        """models × items: the difficulties after one Newton step away from a model's responses."""
        logits = theta[:, None] - difficulty
        information = self.information(logits)
        return difficulty + self.pull(logits) / (information.sum(0) - information + 1)
