"""The cluster bootstrap: errors that do not assume independent items, or independent models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import stats

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.labels import Labels, lineage_codes
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.significance import effective_count
from itemlake.measure.irt import em
from itemlake.measure.irt.batched import refit_together
from itemlake.measure.irt.fitting import Fit

_LEAST_CLUSTERS, _LEAST_REPLICATES = 4, 20
# Each replicate is a copy of the matrix, so only this many cells of them exist at once.
_CELLS_AT_ONCE = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Result):
    """Resampling items or subtasks fills `abilities`; resampling lineages fills `items`."""

    abilities: pd.DataFrame
    items: pd.DataFrame


def cluster_bootstrap(
    result: Fit,
    abilities: pd.DataFrame,
    items: pd.DataFrame,
    by: str,
    subtasks: np.ndarray | None,
    lineages: "Labels | None",
    replicates: int,
    seed: int,
) -> Bootstrap:
    if replicates < _LEAST_REPLICATES:
        raise BadInput(f"A bootstrap needs {_LEAST_REPLICATES} replicates or more.")
    if abilities["component"].max() > 1:
        raise InsufficientData("Disconnected parts share no scale to resample on. Calibrate each part by itself.")
    codes = _clusters(result, by, subtasks, lineages)
    members = list(pd.Series(codes).groupby(codes).indices.values())
    if len(members) < _LEAST_CLUSTERS:
        raise InsufficientData(f"A bootstrap by {by} needs {_LEAST_CLUSTERS} of them; there are {len(members)}.")
    random = np.random.default_rng(seed)
    draws = [
        np.concatenate([members[at] for at in random.integers(len(members), size=len(members))])
        for _ in range(replicates)
    ]
    step = max(1, _CELLS_AT_ONCE // int(np.prod(result.responses.shape)))
    refits = [
        one for at in range(0, replicates, step) for one in _replicates(result, draws[at : at + step], by == "lineage")
    ]
    values = np.array([value for value, _ in refits])
    # Resampling few clusters understates their variance, and estimates it poorly.
    se = values.std(0, ddof=1) * np.sqrt(len(members) / (len(members) - 1))
    reach = stats.t.ppf(0.975, max(effective_count(codes) - 1, 1))
    diagnostics = Diagnostics(
        by=by, clusters=len(members), replicates=replicates, converged=all(ok for _, ok in refits)
    )
    if by != "lineage":
        table = abilities[["model", "theta"]].assign(se=se)
        table = table.assign(low=table["theta"] - reach * se, high=table["theta"] + reach * se)
        return Bootstrap(diagnostics, table, items[["item"]][:0])
    table = items[["item"]].copy()
    for at, name in enumerate(("discrimination", "intercept")):
        # A prior steadies the replicates without bringing them nearer the truth, so the fit's own error is a floor.
        error = np.maximum(se[:, at], items[f"{name}_se"])
        table[name], table[f"{name}_se"] = items[name], error
        table[f"{name}_low"], table[f"{name}_high"] = items[name] - reach * error, items[name] + reach * error
    return Bootstrap(diagnostics, abilities[["model"]][:0], table)


def _clusters(result: Fit, by: str, subtasks: np.ndarray | None, lineages: "Labels | None") -> np.ndarray:
    if by == "item":
        return np.arange(result.responses.shape[1])
    if by == "subtask" and subtasks is not None:
        return pd.factorize(subtasks, use_na_sentinel=False)[0]
    if by == "lineage" and lineages is not None:
        return lineage_codes(result.responses.models, lineages)
    raise BadInput("Bootstrap by='item', by='subtask' after calibrate(items=...), or by='lineage' with lineages=...")


def _replicates(result: Fit, draws: list[np.ndarray], of_models: bool) -> list[tuple[np.ndarray, bool]]:
    """Each draw's abilities, or its slopes and intercepts, on the scale of the original fit."""
    responses, solution, theta = result.responses, result.solution, result.theta
    responses = responses if responses.index is None else responses.select()
    parameters = solution.parameters.cpu()
    if of_models:
        samples = [responses.select(rows=draw) for draw in draws]
        links = [(theta[draw].mean() - theta.mean(), theta[draw].std() / theta.std()) for draw in draws]
        starts = [em.rescaled(parameters, *link) for link in links]
    else:
        samples, starts = [responses.select(columns=draw) for draw in draws], [parameters[draw] for draw in draws]
    refits = refit_together(result.model, samples, starts, solution.prior.variance, solution.posterior.grid)
    if not of_models:
        units = [one.parameters[0, 0] if result.model.kind == "rasch" else 1 for one in refits]
        return [(one.theta * unit, one.converged) for one, unit in zip(refits, units, strict=True)]
    linked = [
        em.rescaled(torch.as_tensor(one.parameters), -mean / sd, 1 / sd)
        for one, (mean, sd) in zip(refits, links, strict=True)
    ]
    slope_counts = result.model.kind != "rasch"
    return [(own[:, :2].numpy() * [slope_counts, 1], one.converged) for own, one in zip(linked, refits, strict=True)]
