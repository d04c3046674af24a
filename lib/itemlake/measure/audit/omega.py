"""Omega-h: the share of the total score's variance that one general factor explains.

    ω_h = (Σ g)² / 1′R1,    for variables with correlations R and loadings g on the general factor.

Variables and factors all have a variance of 1. Three correlated factors are fitted to R, and one to their correlations;
g is the product of the two sets of loadings (Schmid and Leiman). Where one factor already fits R, g is its loadings.
So it is for parcels that mix topics: they are alike by their making, and three factors would only split their noise.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.optimisers import minimise_within
from itemlake.measure.dimensions import quartimin

_GROUP_FACTORS = 3
# One factor needs three variables, and three need six.
_LEAST_VARIABLES = 3
_LEAST_FOR_GROUPS = 6
_LEAST_MODELS = 12
_MODELS_PER_VARIABLE = 2
_MOST_ITEMS = 60
_MOST_PARCELS = 24
_LEAST_UNIQUENESS = 0.005
# One factor is given up when its test of fit has a p-value below this.
_SIGNIFICANCE = 0.01
_REPLICATES = 40
_STANDARD_ERRORS = 1.96


@dataclass(frozen=True)
class Omega:
    # What it was computed from and how, or why it could not be.
    basis: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class _Variables:
    # (models, variables), with no gaps.
    scores: np.ndarray
    lineages: np.ndarray
    description: str
    mix_topics: bool = False


@dataclass(frozen=True)
class _Factors:
    # (variables, factors)
    loadings: np.ndarray
    converged: bool


def omega_h(scores: np.ndarray, subtasks: np.ndarray | None, lineages: np.ndarray, seed: int) -> Omega:
    """`scores` is (models, items), with NaN for a gap. The interval is ± 1.96 bootstrap errors over the lineages."""
    variables = _variables(scores, subtasks, lineages)
    n_models, n_variables = variables.scores.shape
    if n_variables < _LEAST_VARIABLES or n_models < max(_MODELS_PER_VARIABLE * n_variables, _LEAST_MODELS):
        return Omega("Too few models met every part of the benchmark.")

    correlation = np.corrcoef(variables.scores.T)
    # Three factors forced on data that have one give an arbitrary general factor.
    may_have_groups = n_variables >= _LEAST_FOR_GROUPS and not variables.mix_topics
    hierarchical = may_have_groups and not _one_factor_fits(correlation, n_models)
    general = _general_factor(correlation, hierarchical)
    if not general.converged:
        # It is common where one factor dominates, since rotating the others then hardly changes the criterion.
        return Omega(f"{variables.description}. The factors did not converge, so there is no omega-h.")
    estimate = _share_explained(general, correlation)
    half_width = _STANDARD_ERRORS * _bootstrap_error(variables, hierarchical, np.random.default_rng(seed))
    method = "three factors, by Schmid-Leiman" if hierarchical else "one factor, which suffices"
    return Omega(
        basis=f"{variables.description}; {method}.",
        estimate=estimate,
        low=np.clip(estimate - half_width, 0, 1),
        high=np.clip(estimate + half_width, 0, 1),
    )


def _variables(scores: np.ndarray, subtasks: np.ndarray | None, lineages: np.ndarray) -> _Variables:
    """The items themselves where there are models enough. Otherwise their correlations are singular."""
    n_models, n_items = scores.shape
    affordable = n_models // _MODELS_PER_VARIABLE
    if n_items <= min(affordable, _MOST_ITEMS) and not np.isnan(scores).any():
        return _Variables(scores[:, scores.std(0) > 0], lineages, "Items")
    return _parcels(scores, subtasks, lineages, most=max(_LEAST_VARIABLES, min(affordable, _MOST_PARCELS, n_items)))


def _parcels(scores: np.ndarray, subtasks: np.ndarray | None, lineages: np.ndarray, most: int) -> _Variables:
    """Means over parcels of items, for the models that met every parcel.

    Each subtask's items are dealt in turn into parcels of its own. If there are too many subtasks, several share one.
    """
    codes = np.zeros(scores.shape[1], dtype=np.int64) if subtasks is None else pd.factorize(subtasks, sort=True)[0]
    n_subtasks = codes.max() + 1
    per_subtask = max(1, most // n_subtasks)
    place_in_subtask = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    parcels = (codes % most) * per_subtask + place_in_subtask % per_subtask

    # Less each item's mean, so that a model is not credited for having met easy ones.
    by_item = pd.DataFrame((scores - np.nanmean(scores, axis=0)).T)
    by_model = by_item.groupby(parcels).mean().T.dropna()
    means = by_model.to_numpy()
    if len(means):
        means = means[:, means.std(0) > 0]
    mix_topics = not 1 < n_subtasks <= most
    kind = "that mix topics, which flatters it" if mix_topics else "within subtasks"
    return _Variables(means, lineages[by_model.index], f"{means.shape[1]} parcels of items {kind}", mix_topics)


def _one_factor_fits(correlation: np.ndarray, n_models: int) -> bool:
    """By the likelihood-ratio test, with Bartlett's correction."""
    n_variables = len(correlation)
    loadings = _minimum_residual(correlation, 1).loadings
    implied = loadings @ loadings.T
    np.fill_diagonal(implied, np.maximum(1, implied.diagonal() + _LEAST_UNIQUENESS))
    ratio = np.linalg.solve(implied, correlation)
    discrepancy = np.trace(ratio) - np.linalg.slogdet(ratio)[1] - n_variables
    corrected_models = n_models - 1 - (2 * n_variables + 9) / 6
    freedom = n_variables * (n_variables - 3) / 2
    return bool(stats.chi2.sf(corrected_models * discrepancy, freedom) > _SIGNIFICANCE)


def _general_factor(correlation: np.ndarray, hierarchical: bool) -> _Factors:
    if not hierarchical:
        return _minimum_residual(correlation, 1)
    groups = _minimum_residual(correlation, _GROUP_FACTORS)
    rotated = quartimin(groups.loadings)
    above_groups = _minimum_residual(rotated.correlations, 1)
    converged = groups.converged and rotated.converged and above_groups.converged
    return _Factors(rotated.pattern @ above_groups.loadings, converged)


def _share_explained(general: _Factors, correlation: np.ndarray) -> float:
    return min(1.0, float(general.loadings.sum() ** 2 / correlation.sum()))


def _bootstrap_error(variables: _Variables, hierarchical: bool, random: np.random.Generator) -> float:
    codes = pd.factorize(variables.lineages)[0]
    n_lineages = codes.max() + 1
    estimates = []
    for _ in range(_REPLICATES):
        times_drawn = np.bincount(random.integers(n_lineages, size=n_lineages), minlength=n_lineages)
        resampled = variables.scores.repeat(times_drawn[codes], axis=0)
        # A variable that has become constant has no correlations.
        if resampled.std(0).all():
            correlation = np.corrcoef(resampled.T)
            estimates.append(_share_explained(_general_factor(correlation, hierarchical), correlation))
    return float(np.std(estimates)) if estimates else np.nan


def _minimum_residual(correlation: np.ndarray, n_factors: int) -> _Factors:
    """The loadings Λ that minimise ‖R − Ψ − ΛΛ′‖², each factor's with a positive sum.

    Given the diagonal Ψ of uniquenesses, the best Λ comes from the eigenvectors of R − Ψ. So only Ψ is searched for.
    """

    def loadings_given(uniqueness: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(correlation - np.diag(uniqueness))
        largest_first = slice(None, -n_factors - 1, -1)
        return vectors[:, largest_first] * np.sqrt(values[largest_first].clip(1e-12))

    def loss_and_gradient(uniqueness: np.ndarray) -> tuple[float, np.ndarray]:
        loadings = loadings_given(uniqueness)
        residual = correlation - np.diag(uniqueness) - loadings @ loadings.T
        return float((residual**2).sum()), -2 * residual.diagonal()

    # The start is the share of each variable that a regression on the others leaves unexplained.
    start = (1 / np.linalg.pinv(correlation, hermitian=True).diagonal()).clip(_LEAST_UNIQUENESS, 1)
    found = minimise_within(
        loss_and_gradient, start, lower=_LEAST_UNIQUENESS, upper=1.0, tolerance=1e-5, least_gain=2.22e-9, memory=10
    )
    loadings = loadings_given(found.point)
    return _Factors(loadings * np.where(loadings.sum(0) < 0, -1, 1), converged=found.settled)
