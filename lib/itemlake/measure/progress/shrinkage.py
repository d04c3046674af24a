"""A linear model of abilities whose effects are drawn towards 0, each factor's by as much as its levels are alike.

ability = the effects of the model's levels + what is peculiar to their combination + the ability's own error

The factors' SDs are uncertain with a few levels, so the effects are averaged over them, by importance sampling around
their most likely values. Abilities are on the engine's scale, where their SD is 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import approx_fprime
from scipy.special import softmax
from scipy.stats import qmc

from itemlake.measure.core.optimisers import minimise_within

UNSHRUNK = -1
_UNSHRUNK_VARIANCE = 1e4
_LOG_SD_BOUNDS = (-6.0, 2.0)
_DRAWS = 64
# The draws spread wider than the curvature suggests, since an SD near 0 has a long tail in its logarithm.
_WIDENING = 1.3


@dataclass(frozen=True)
class Problem:
    # (models,) each
    abilities: np.ndarray
    error_variance: np.ndarray
    # (models, effects), and for each effect the number of its factor, or UNSHRUNK.
    design: np.ndarray
    factor_of: np.ndarray

    def solved(self, log_sds: np.ndarray) -> "_Solved":
        """`log_sds` has one for each factor, and last that of the combinations."""
        variances = np.exp(2 * log_sds)
        prior = np.where(self.factor_of == UNSHRUNK, _UNSHRUNK_VARIANCE, variances[self.factor_of])
        weights = 1 / (self.error_variance + variances[-1])
        factor = cho_factor((self.design.T * weights) @ self.design + np.diag(1 / prior))
        pull = self.design.T @ (weights * self.abilities)
        effects = cho_solve(factor, pull)
        log_determinant = np.log(prior).sum() - np.log(weights).sum() + 2 * np.log(factor[0].diagonal()).sum()
        deviance = log_determinant + weights @ self.abilities**2 - pull @ effects
        # Each SD has a half-normal prior of scale 1, here as a density of its logarithm.
        return _Solved(effects, factor, float(deviance / 2 + (variances / 2 - log_sds).sum()))


@dataclass(frozen=True)
class _Solved:
    effects: np.ndarray
    factor: tuple[np.ndarray, bool]
    loss: float

    @property
    def covariance(self) -> np.ndarray:
        return cho_solve(self.factor, np.eye(len(self.effects)))


@dataclass(frozen=True)
class Shrunk:
    effects: np.ndarray
    covariance: np.ndarray
    # Of each factor, and last of the combinations.
    sds: np.ndarray
    # (effects, models): how each ability moves each effect.
    influence: np.ndarray
    # (models,): the inverse of the variance that the effects leave.
    weights: np.ndarray
    converged: bool


def shrunk(problem: Problem) -> Shrunk:
    def loss(log_sds: np.ndarray) -> float:
        return problem.solved(log_sds).loss

    def gradient(log_sds: np.ndarray) -> np.ndarray:
        return approx_fprime(log_sds, loss, 1e-5)

    start = np.full(problem.factor_of.max() + 2, -1.0)
    found = minimise_within(lambda point: (loss(point), gradient(point)), start, *_LOG_SD_BOUNDS, tolerance=1e-2)
    curvature = np.atleast_2d(approx_fprime(found.point, gradient, 1e-2))
    strengths, directions = np.linalg.eigh((curvature + curvature.T) / 2)
    normals = qmc.MultivariateNormalQMC(np.zeros(len(start)), seed=0).random(_DRAWS)
    points = (found.point + _WIDENING * (normals / np.sqrt(strengths.clip(0.5))) @ directions.T).clip(*_LOG_SD_BOUNDS)
    shares = softmax((normals**2).sum(1) / 2 - np.array([loss(point) for point in points]))

    effects = np.zeros(len(problem.factor_of))
    squares = np.zeros((len(effects), len(effects)))
    for share, point in zip(shares, points, strict=True):
        solved = problem.solved(point)
        effects += share * solved.effects
        squares += share * (solved.covariance + np.outer(solved.effects, solved.effects))
    sds = shares @ np.exp(points)
    weights = 1 / (problem.error_variance + sds[-1] ** 2)
    influence = problem.solved(np.log(sds)).covariance @ (problem.design.T * weights)
    return Shrunk(effects, squares - np.outer(effects, effects), sds, influence, weights, found.steepest < 0.1)


def left_out(problem: Problem, fitted: Shrunk, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the other models predict of these abilities, and the SD of its error. The factors' SDs stay as fitted."""
    leverage = problem.design[members] @ fitted.influence
    residuals = problem.abilities[members] - leverage @ problem.abilities
    release = np.linalg.inv(np.eye(len(members)) - leverage[:, members])
    return problem.abilities[members] - release @ residuals, np.sqrt(release.diagonal() / fitted.weights[members])
