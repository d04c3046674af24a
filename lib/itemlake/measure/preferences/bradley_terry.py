"""Fitting either model of `likelihoods` by Newton's method, with errors clustered by prompt.

Votes tell only the gaps between strengths. A normal prior about 0 fixes their level, and keeps the strength of an
unbeaten model finite. Each covariance is a sandwich H⁻¹(V + P)H⁻¹, for the log posterior's curvature H, the variance V
of the votes' gradient, and the prior's precision P.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from itemlake.measure.core.significance import summing
from itemlake.measure.preferences.battles import Battles
from itemlake.measure.preferences.likelihoods import BradleyTerry, Davidson, Evaluation, Likelihood

LEAST_PROMPTS = 5
_EFFECT_SD = 10.0
_MOST_STEPS = 100
_MOST_HALVINGS = 30
# Of the Newton decrement, which is the squared distance to the mode in standard errors.
_TOLERANCE = 1e-10
# Leaving each prompt out costs a solve, and matters only while the prompts are few.
_JACKKNIFE_WORK = 2e10
_JACKKNIFE_PROMPTS = 300


@dataclass(frozen=True)
class PairedFit:
    """The strengths come first, then the covariates' effects, then the log of Davidson's ν."""

    estimates: np.ndarray
    # The covariance if every vote is independent, and if only the prompts are. The second needs enough prompts.
    independent: np.ndarray
    clustered: np.ndarray | None
    log_loss: float
    converged: bool

    @property
    def covariances(self) -> list[np.ndarray]:
        return [self.independent] if self.clustered is None else [self.independent, self.clustered]


@dataclass(frozen=True)
class _Mode:
    estimates: np.ndarray
    fitted: Evaluation
    # Of minus the log posterior, and its Cholesky factor as SciPy gives it.
    hessian: np.ndarray
    factor: tuple[np.ndarray, bool]
    converged: bool


def fit_paired(
    battles: Battles, covariates: np.ndarray, davidson: bool, prior_sd: float, rated: PairedFit | None = None
) -> PairedFit:
    """`covariates` is (rows, effects). `prior_sd` is the strengths'.

    Given a fit that has `rated` the models, this one starts from it, and its covariances are of the effects alone.
    """
    likelihood = Davidson(battles, covariates) if davidson else BradleyTerry(battles, covariates)
    n_models = len(battles.models)
    is_strength = np.arange(likelihood.design.shape[1]) < n_models
    precision = np.where(is_strength, prior_sd, _EFFECT_SD) ** -2.0
    start = np.zeros(len(precision))
    if rated is not None:
        start[:n_models] = rated.estimates[:n_models]
    mode = _newton(likelihood, precision, start)

    # The rows of H⁻¹ that are wanted.
    wanted = slice(None) if rated is None else slice(n_models, None)
    inverse = cho_solve(mode.factor, np.eye(len(precision))[:, wanted], check_finite=False).T
    weighted = inverse * np.sqrt(precision)
    from_prior = weighted @ weighted.T

    total_mass = battles.mass.sum()
    # A weight enters the curvature once, and the variance of the gradient twice.
    typical_weight = battles.votes @ battles.weight**2 / total_mass
    # For independent votes, V is this multiple of H − P.
    multiple = typical_weight * likelihood.dispersion(mode.fitted)
    independent = multiple * (inverse[:, wanted] - from_prior) + from_prior
    clustered = None
    if len(np.unique(battles.prompt)) >= LEAST_PROMPTS:
        clustered = _between_prompts(likelihood, mode, inverse, wanted) + from_prior
    log_loss = -mode.fitted.log_likelihood / total_mass
    return PairedFit(mode.estimates, independent, clustered, log_loss, mode.converged)


def _newton(likelihood: Likelihood, precision: np.ndarray, estimates: np.ndarray) -> _Mode:
    design = likelihood.design
    fitted = likelihood.at(estimates)
    for _ in range(_MOST_STEPS):
        hessian = (design.T @ fitted.information @ design + sparse.diags_array(precision)).toarray()
        factor = cho_factor(hessian, check_finite=False)
        gradient = design.T @ fitted.scores - precision * estimates
        step = cho_solve(factor, gradient, check_finite=False)
        if gradient @ step < _TOLERANCE:
            return _Mode(estimates, fitted, hessian, factor, converged=True)
        estimates, fitted = _line_search(likelihood, precision, estimates, fitted, step)
    return _Mode(estimates, fitted, hessian, factor, converged=False)


def _line_search(
    likelihood: Likelihood, precision: np.ndarray, start: np.ndarray, at_start: Evaluation, step: np.ndarray
) -> tuple[np.ndarray, Evaluation]:
    """Halves the step until it does not lower the log posterior by more than rounding would."""
    before = at_start.log_likelihood - precision @ start**2 / 2
    for halvings in range(_MOST_HALVINGS):
        tried = start + step / 2**halvings
        fitted = likelihood.at(tried)
        after = fitted.log_likelihood - precision @ tried**2 / 2
        if after >= before - 1e-12 * abs(before):
            break
    return tried, fitted


def _between_prompts(likelihood: Likelihood, mode: _Mode, inverse: np.ndarray, wanted: slice) -> np.ndarray:
    """The votes' part of the clustered covariance: by the jackknife where that is affordable, or else H⁻¹VH⁻¹."""
    prompts = np.unique(likelihood.prompt_of_predictor, return_inverse=True)[1]
    n_prompts = prompts.max() + 1
    # (prompts, parameters)
    gradients = summing(prompts, n_prompts) @ sparse.diags_array(mode.fitted.scores) @ likelihood.design
    if n_prompts <= _JACKKNIFE_PROMPTS and n_prompts * len(mode.hessian) ** 3 <= _JACKKNIFE_WORK:
        return _jackknife(likelihood.design, mode, prompts, gradients.toarray())[wanted, wanted]
    return inverse @ (gradients.T @ gradients).toarray() @ inverse.T * n_prompts / (n_prompts - 1)


def _jackknife(design: sparse.csr_array, mode: _Mode, prompts: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """One Newton step, on the data without a prompt, stands in for the refit without it."""
    weighted = sparse.csr_array(mode.fitted.information @ design)
    ends = np.bincount(prompts).cumsum()
    rows_by_prompt = np.split(np.argsort(prompts, kind="stable"), ends[:-1])
    shifts = []
    for rows, gradient in zip(rows_by_prompt, gradients, strict=True):
        own_curvature = (design[rows].T @ weighted[rows]).toarray()
        shifts.append(np.linalg.solve(mode.hessian - own_curvature, gradient))
    return np.cov(shifts, rowvar=False, bias=True) * (len(shifts) - 1)
