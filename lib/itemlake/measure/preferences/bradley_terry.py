"""Bradley-Terry and Davidson's model by Newton's method, with errors clustered by prompt."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax

from itemlake.measure.core.significance import summing
from itemlake.measure.preferences.battles import TIE, Battles

LEAST_PROMPTS = 5
_EFFECT_SD, _MOST_STEPS = 10.0, 100
# Leaving each prompt out costs a solve, and matters only while the prompts are few.
_JACKKNIFE_WORK, _JACKKNIFE_PROMPTS = 2e10, 300


@dataclass(frozen=True)
class PairedFit:
    """The strengths come first, then the covariates' effects, then the log of Davidson's ν."""

    estimates: np.ndarray
    independent: np.ndarray
    clustered: np.ndarray | None
    log_loss: float
    converged: bool

    @property
    def covariances(self) -> list[np.ndarray]:
        return [self.independent] if self.clustered is None else [self.independent, self.clustered]


def gap_design(battles: Battles) -> sparse.csr_array:
    first, second = (summing(side, len(battles.models)) for side in (battles.first, battles.second))
    return sparse.csr_array((first - second).T, dtype=np.float64)


class _Likelihood:
    """Each row has one or two linear predictors: the gap in strength and, in Davidson's model, the log of ν."""

    def __init__(self, battles: Battles, covariates: np.ndarray, davidson: bool) -> None:
        gap = sparse.hstack([gap_design(battles), sparse.csr_array(covariates)], format="csr")
        self.design = sparse.block_diag([gap, np.ones((gap.shape[0], 1))], format="csr") if davidson else gap
        self.battles, self.davidson, self.mass = battles, davidson, battles.votes * battles.weight

    def at(self, estimates: np.ndarray) -> tuple[float, np.ndarray, sparse.sparray]:
        """The log-likelihood, one vote's residual for each predictor, and the predictors' information."""
        linear, points = self.design @ estimates, self.battles.points
        if not self.davidson:
            chance, value = expit(linear), points * log_expit(linear) + (1 - points) * log_expit(-linear)
            return self.mass @ value, points - chance, sparse.diags_array(self.mass * chance * (1 - chance))
        (gap, tying), outcome = linear.reshape(2, -1), np.minimum(self.battles.outcome, TIE)
        logs = log_softmax([gap / 2, -gap / 2, tying], axis=0)
        win, loss, tie = np.exp(logs)
        lead, count = (win - loss) / 2, len(gap)
        own, shared = self.mass * [(win + loss) / 4 - lead**2, tie * (1 - tie)], -self.mass * lead * tie
        information = sparse.diags_array([own.ravel(), shared, shared], offsets=[0, count, -count])
        return self.mass @ outcome.choose(logs), np.append(points - 0.5 - lead, (outcome == TIE) - tie), information

    def each(self, values: np.ndarray) -> np.ndarray:
        return np.tile(values, 1 + self.davidson)


def fit_paired(battles: Battles, covariates: np.ndarray, davidson: bool, prior_sd: float) -> PairedFit:
    likelihood, count = _Likelihood(battles, covariates, davidson), len(battles.models)
    design, mass = likelihood.design, likelihood.each(likelihood.mass)
    prior = np.where(np.arange(design.shape[1]) < count, prior_sd, _EFFECT_SD) ** -2.0
    estimates, converged = np.zeros(len(prior)), False
    value, residuals, information = likelihood.at(estimates)
    for _ in range(_MOST_STEPS):
        hessian = (design.T @ information @ design).toarray() + np.diag(prior)
        gradient = design.T @ (mass * residuals) - prior * estimates
        step = np.linalg.solve(hessian, gradient)
        if converged := bool(gradient @ step < 1e-10):
            break
        before = value - prior @ estimates**2 / 2
        for halvings in range(30):
            tried = estimates + step / 2**halvings
            value, residuals, information = likelihood.at(tried)
            if value - prior @ tried**2 / 2 >= before - 1e-12 * abs(before):
                break
        estimates = tried

    inverse, from_votes = np.linalg.inv(hessian), hessian - np.diag(prior)
    weights = battles.votes @ battles.weight**2 / likelihood.mass.sum()
    # Ties counted as half wins vary less than wins and losses do.
    points = battles.points
    steadier = 1 if davidson else 1 - likelihood.mass @ (points == 0.5) / 4 / (information.diagonal().sum() + 1)
    independent = inverse @ (weights * max(steadier, 0.1) * from_votes + np.diag(prior)) @ inverse
    clustered = None
    if len(np.unique(battles.prompt)) >= LEAST_PROMPTS:
        prompts = np.unique(likelihood.each(battles.prompt), return_inverse=True)[1]
        clustered = _clustered(design, mass * residuals, information, prompts, hessian, inverse)
        clustered += inverse * prior @ inverse
    return PairedFit(estimates, independent, clustered, -value / likelihood.mass.sum(), converged)


def _clustered(
    design: sparse.csr_array,
    residuals: np.ndarray,
    information: sparse.sparray,
    prompts: np.ndarray,
    hessian: np.ndarray,
    inverse: np.ndarray,
) -> np.ndarray:
    count = prompts.max() + 1
    scores = summing(prompts, count) @ sparse.diags_array(residuals) @ design
    if count > _JACKKNIFE_PROMPTS or count * len(hessian) ** 3 > _JACKKNIFE_WORK:
        return inverse @ (scores.T @ scores).toarray() @ inverse * count / (count - 1)
    weighted, order = sparse.csr_array(information @ design), np.argsort(prompts, kind="stable")
    members = np.split(order, np.bincount(prompts).cumsum()[:-1])
    shifts = np.array(
        [
            np.linalg.solve(hessian - (design[rows].T @ weighted[rows]).toarray(), score)
            for rows, score in zip(members, scores.toarray(), strict=True)
        ]
    )
    return np.cov(shifts.T, bias=True) * (count - 1)
