"""Omega-h: the share of the total score's variance that one general factor explains."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import minimize

from itemlake.measure.dimensions import quartimin

_GROUP_FACTORS, _LEAST_VARIABLES, _MOST_VARIABLES, _MOST_PARCELS = 3, 6, 60, 24
_REPLICATES = 40


def omega(scores: np.ndarray, subtasks: np.ndarray | None, seed: int) -> dict[str, Any]:
    """The interval is the estimate ± 1.96 bootstrap errors over models."""
    variables, basis = _variables(scores, subtasks)
    count, width = variables.shape
    if width < 3 or count < max(2 * width, 12):
        return {"omega_basis": "Too few models met every part of the benchmark."}
    one_factor = width < _LEAST_VARIABLES or _one_factor_fits(np.corrcoef(variables.T), count)
    estimate = _one_factor_omega if one_factor else hierarchical_omega
    random, value = np.random.default_rng(seed), estimate(np.corrcoef(variables.T))
    samples = (variables[random.integers(count, size=count)] for _ in range(_REPLICATES))
    error = np.std([estimate(np.corrcoef(one.T)) for one in samples if one.std(0).all()] or [np.nan])
    low, high = np.clip(value + np.array([-1.96, 1.96]) * error, 0, 1)
    method = "one factor, which suffices" if one_factor else "three factors, by Schmid-Leiman"
    return {"omega_h": value, "omega_h_low": low, "omega_h_high": high, "omega_basis": f"{basis}; {method}."}


def _variables(scores: np.ndarray, subtasks: np.ndarray | None) -> tuple[np.ndarray, str]:
    """The items themselves where there are models enough. Otherwise their correlations are singular."""
    models, items = scores.shape
    if items <= min(models // 2, _MOST_VARIABLES) and not np.isnan(scores).any():
        return scores[:, scores.std(0) > 0], "Items"
    most = max(3, min(models // 2, _MOST_PARCELS, items))
    groups = np.zeros(items, dtype=np.int64) if subtasks is None else pd.factorize(subtasks, sort=True)[0]
    count = groups.max() + 1
    each = max(1, most // count)
    parcels = groups % most * each + pd.Series(groups).groupby(groups).cumcount().to_numpy() % each
    means = pd.DataFrame((scores - np.nanmean(scores, axis=0)).T).groupby(parcels).mean().T.dropna().to_numpy()
    means = means[:, means.std(0) > 0] if len(means) else means
    within = " within subtasks" if 1 < count <= most else " that mix topics, which flatters it"
    return means, f"{means.shape[1]} parcels of items{within}"


def _minres(correlation: np.ndarray, factors: int) -> np.ndarray:
    """Loadings that minimise the squared residuals."""

    def loadings(unique: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(correlation - np.diag(unique))
        return vectors[:, : -factors - 1 : -1] * np.sqrt(values[: -factors - 1 : -1].clip(1e-12))

    def loss(unique: np.ndarray) -> tuple[float, np.ndarray]:
        found = loadings(unique)
        residual = correlation - np.diag(unique) - found @ found.T
        return float((residual**2).sum()), -2 * residual.diagonal()

    start = (1 / np.linalg.pinv(correlation, hermitian=True).diagonal()).clip(0.005, 1)
    found = loadings(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0.005, 1)] * len(start)).x)
    return found * np.where(found.sum(0) < 0, -1, 1)


def _one_factor_fits(correlation: np.ndarray, count: int) -> bool:
    """Three factors forced on data that have one give an arbitrary general factor."""
    width, loadings = len(correlation), _minres(correlation, 1)
    implied = loadings @ loadings.T
    np.fill_diagonal(implied, np.maximum(1, implied.diagonal() + 0.005))
    ratio = np.linalg.solve(implied, correlation)
    statistic = (count - 1 - (2 * width + 9) / 6) * (np.trace(ratio) - np.linalg.slogdet(ratio)[1] - width)
    return bool(stats.chi2.sf(statistic, width * (width - 3) / 2) > 0.01)


def _one_factor_omega(correlation: np.ndarray) -> float:
    return min(1.0, float(_minres(correlation, 1).sum() ** 2 / correlation.sum()))


def hierarchical_omega(correlation: np.ndarray) -> float:
    pattern, between = quartimin(_minres(correlation, _GROUP_FACTORS))
    general = pattern @ _minres(between, 1)
    return min(1.0, float(general.sum() ** 2 / correlation.sum()))
