"""The cluster bootstrap: errors that do not assume independent items, or independent models.

Whole clusters are drawn with replacement, the model is refitted to each draw, and the SD over the refits is the
error. Drawing items or subtasks gives errors of the abilities, and drawing lineages gives errors of the items.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
import torch

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.labels import Labels
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.significance import effective_count
from itemlake.measure.irt import em
from itemlake.measure.irt.batched import Refit, refit_together
from itemlake.measure.irt.fitting import Fit
from itemlake.measure.lineages import relatives_of

_LEAST_CLUSTERS = 4
_LEAST_REPLICATES = 20
# Each replicate is a copy of the matrix, so only this many cells of them exist at once.
_CELLS_AT_ONCE = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result):
    """Resampling items or subtasks fills `abilities`; resampling lineages fills `items`."""

    abilities: pd.DataFrame
    items: pd.DataFrame


@dataclass(frozen=True)
class _Replicate:
    # On the scale of the original fit: abilities as (models,), or slopes and intercepts as (items, 2).
    estimates: np.ndarray
    converged: bool


def cluster_bootstrap(
    fitted: Fit,
    abilities: pd.DataFrame,
    items: pd.DataFrame,
    by: str,
    subtasks: np.ndarray | None,
    lineages: "Labels | None",
    replicates: int,
    seed: int,
) -> Bootstrap:
    """`abilities` and `items` are the fit's own tables, on whose estimates the intervals are centred."""
    if replicates < _LEAST_REPLICATES:
        raise BadInput(f"A bootstrap needs {_LEAST_REPLICATES} replicates or more.")
    if abilities["component"].max() > 1:
        raise InsufficientData("Disconnected parts share no scale to resample on. Calibrate each part by itself.")
    clusters = _cluster_codes(fitted.responses, by, subtasks, lineages)
    n_clusters = len(np.unique(clusters))
    if n_clusters < _LEAST_CLUSTERS:
        raise InsufficientData(f"A bootstrap by {by} needs {_LEAST_CLUSTERS} of them; there are {n_clusters}.")

    draws = _draw(clusters, replicates, seed)
    refits = _in_blocks(_refit_to_models if by == "lineage" else _refit_to_items, fitted, draws)

    # Resampling few clusters understates their variance, and estimates it poorly.
    se = np.std([refit.estimates for refit in refits], axis=0, ddof=1) * np.sqrt(n_clusters / (n_clusters - 1))
    t_quantile = scipy.stats.t.ppf(0.975, max(effective_count(clusters) - 1, 1))
    converged = all(refit.converged for refit in refits)
    diagnostics = Diagnostics(by=by, clusters=n_clusters, replicates=replicates, converged=converged)
    if by == "lineage":
        return Bootstrap(diagnostics, abilities[["model"]].head(0), _item_table(items, se, t_quantile))
    return Bootstrap(diagnostics, _ability_table(abilities, se, t_quantile), items[["item"]].head(0))


def _cluster_codes(responses: Responses, by: str, subtasks: np.ndarray | None, lineages: "Labels | None") -> np.ndarray:
    """The cluster of each item or, by lineage, of each model."""
    if by == "item":
        return np.arange(responses.shape[1])
    if by == "subtask" and subtasks is not None:
        codes, _ = pd.factorize(subtasks, use_na_sentinel=False)
        return codes
    if by == "lineage":
        return relatives_of(responses, lineages).codes
    raise BadInput("Bootstrap by='item', by='lineage', or by='subtask' after calibrate(items=...).")


def _draw(clusters: np.ndarray, replicates: int, seed: int) -> list[np.ndarray]:
    """For each replicate, the positions of the members of its clusters."""
    random = np.random.default_rng(seed)
    members = list(pd.Series(clusters).groupby(clusters).indices.values())
    draws = []
    for _ in range(replicates):
        drawn = random.integers(len(members), size=len(members))
        draws.append(np.concatenate([members[cluster] for cluster in drawn]))
    return draws


def _in_blocks(
    refit: Callable[[Fit, Responses, list[np.ndarray]], list[_Replicate]], fitted: Fit, draws: list[np.ndarray]
) -> list[_Replicate]:
    # Selecting everything turns a list of cells into a matrix once, where each draw would otherwise do so.
    matrix = fitted.responses if fitted.responses.index is None else fitted.responses.select()
    size = max(1, _CELLS_AT_ONCE // matrix.scores.size)
    replicates = []
    for first in range(0, len(draws), size):
        replicates += refit(fitted, matrix, draws[first : first + size])
    return replicates


def _refit_to_items(fitted: Fit, matrix: Responses, draws: list[np.ndarray]) -> list[_Replicate]:
    """Every draw has the same models, so standardising them puts it on the original scale."""
    parameters = fitted.solution.parameters.cpu()
    samples = [matrix.select(columns=draw) for draw in draws]
    starts = [parameters[draw] for draw in draws]
    replicates = []
    for refit in _refit_like(fitted, samples, starts):
        unit = refit.parameters[0, 0] if fitted.model.kind == "rasch" else 1
        replicates.append(_Replicate(refit.theta * unit, refit.converged))
    return replicates


def _refit_to_models(fitted: Fit, matrix: Responses, draws: list[np.ndarray]) -> list[_Replicate]:
    """A draw's own models set its scale. Their mean and SD in the original fit lead there and back."""
    parameters = fitted.solution.parameters.cpu()
    theta = fitted.theta
    means = [theta[draw].mean() - theta.mean() for draw in draws]
    sds = [theta[draw].std() / theta.std() for draw in draws]
    samples = [matrix.select(rows=draw) for draw in draws]
    starts = [em.rescaled(parameters, mean, sd) for mean, sd in zip(means, sds, strict=True)]
    replicates = []
    for refit, mean, sd in zip(_refit_like(fitted, samples, starts), means, sds, strict=True):
        estimates = em.rescaled(torch.as_tensor(refit.parameters), -mean / sd, 1 / sd)[:, :2].numpy()
        if fitted.model.kind == "rasch":
            # Its reported slopes are 1 by definition.
            estimates[:, 0] = 1
        replicates.append(_Replicate(estimates, refit.converged))
    return replicates


def _refit_like(fitted: Fit, samples: list[Responses], starts: list[torch.Tensor]) -> list[Refit]:
    solution = fitted.solution
    return refit_together(fitted.model, samples, starts, solution.prior.variance, solution.posterior.grid)


def _ability_table(abilities: pd.DataFrame, se: np.ndarray, t_quantile: float) -> pd.DataFrame:
    theta = abilities["theta"]
    return abilities[["model", "theta"]].assign(se=se, low=theta - t_quantile * se, high=theta + t_quantile * se)


def _item_table(items: pd.DataFrame, se: np.ndarray, t_quantile: float) -> pd.DataFrame:
    table = items[["item"]].copy()
    for column, name in enumerate(("discrimination", "intercept")):
        # A prior steadies the replicates without bringing them nearer the truth, so the fit's own error is a floor.
        error = np.maximum(se[:, column], items[f"{name}_se"])
        table[name] = items[name]
        table[f"{name}_se"] = error
        table[f"{name}_low"] = items[name] - t_quantile * error
        table[f"{name}_high"] = items[name] + t_quantile * error
    return table
