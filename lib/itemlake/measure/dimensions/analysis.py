"""`dimensions`: how many abilities a benchmark measures, and which items go with each.

The factors are counted, a logistic factor model with that many is fitted and rotated, and the items are clustered on
its loadings.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy.linalg import orthogonal_procrustes

from itemlake.errors import BadInput
from itemlake.measure.core.bridges import require_bridged
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels, aligned, items_in
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.dimensions.clusters import MOST_VALUES, Clustering, Makeup, cluster_items, makeup_of
from itemlake.measure.dimensions.counting import Count, count_factors
from itemlake.measure.dimensions.low_rank import Observed, fit_low_rank, linear_start, placed, svd_loadings
from itemlake.measure.dimensions.panel import LEAST_MODELS, panel_of
from itemlake.measure.dimensions.rotation import varimax

_LEAST_ITEMS = 6
_SUBSCORE_ITEMS = 100
_NOTABLE_ASSOCIATION = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Dimensions(Result):
    n_factors: int
    loadings: pd.DataFrame
    factors: pd.DataFrame
    scores: pd.DataFrame
    clusters: pd.DataFrame
    makeup: pd.DataFrame
    _shown: ClassVar = {"factor_counts": "factors"}


@dataclass(frozen=True)
class _Factors:
    # (models, factors)
    scores: np.ndarray
    # Both are (items, factors).
    loadings: np.ndarray
    svd_loadings: np.ndarray
    converged: bool


@falls_back_to_cpu
def dimensions(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    *,
    max_factors: int = 8,
    lineages: "Labels | None" = None,
    seed: int = 0,
    device: str | None = None,
) -> Dimensions:
    """A factor counts if its eigenvalue is beyond chance and it also predicts held-out cells better.

    The model is logit E[score] = factor scores · loadings + intercept. The factor scores are uncorrelated, with mean 0
    and SD 1, and are rotated by varimax. Items on which all the models agree are left out.

    `lineages` maps models to sets of relatives, which are otherwise inferred. `seed` affects only the item clusters.
    """
    if max_factors < 1:
        raise BadInput("max_factors should be 1 or more.")
    responses = _dense(replace(as_responses(data), answers=None))
    on_device = resolve_device(device)
    responses = _dense(responses.select(columns=np.nanstd(responses.scores, axis=0) > 0))
    require_bridged(responses, "whether the two measure the same ability")

    panel = panel_of(responses, lineages)
    count = count_factors(responses.select(panel.counting), max_factors, panel.is_independent, on_device)
    factors = _fit_factors(responses, panel.shaping, count, on_device)
    clustering = cluster_items(factors.loadings, seed)
    known = aligned(items_in(data, items), "item", responses.items)
    makeup = makeup_of(clustering.labels, known)

    eigenvalues = count.table["eigenvalue"]
    diagnostics = Diagnostics(
        converged=count.converged and factors.converged,
        n_factors=count.n_factors,
        most_factors=count.most_factors,
        factors_by_parallel_analysis=count.by_eigenvalues,
        penalty=count.penalty,
        counted_on_models=panel.counting.sum(),
        counted_on_cells=count.n_cells,
        n_items=responses.shape[1],
        first_to_second=eigenvalues[0] / eigenvalues.get(1, np.nan),
        **clustering.diagnostics(),
        **{f"{attribute}_association": strength for attribute, strength in makeup.associations.items()},
        warnings=Warnings(
            responses.cautions,
            _factor_warnings(count, factors),
            _cluster_warnings(clustering, makeup, known),
            panel.notes,
        ),
    )
    subscores = _subscores(responses, factors.loadings)
    return Dimensions(
        diagnostics,
        n_factors=count.n_factors,
        loadings=_by_factor("item", responses.items, loading=factors.loadings, svd_loading=factors.svd_loadings),
        factors=count.table,
        scores=_by_factor("model", responses.models, score=factors.scores, subscore=subscores),
        clusters=pd.DataFrame({"item": responses.items, "cluster": clustering.labels}),
        makeup=makeup.table,
    )


def _dense(responses: Responses) -> Responses:
    return responses.dense("Factor analysis", LEAST_MODELS, _LEAST_ITEMS)


def _fit_factors(responses: Responses, shaping: np.ndarray, count: Count, device: torch.device) -> _Factors:
    """The loadings are fitted to the `shaping` models, and then every model is placed by them."""
    # Where no factor counts, the strongest is still shown.
    n_factors = max(count.n_factors, 1)
    observed = Observed.of(responses.scores[shaping], device)
    penalty = count.penalty * observed.noise_level()
    fitted = fit_low_rank(observed, linear_start(observed, n_factors), penalty)
    model = replace(fitted, scores=placed(Observed.of(responses.scores, device), fitted, penalty)).standardised()
    scores = model.scores.cpu().numpy().astype(np.float64)
    unrotated = model.loadings.cpu().numpy().astype(np.float64)
    rotation = varimax(unrotated)
    loadings = unrotated @ rotation.matrix
    # The SVD method's loadings are turned as near to these as they go, so that the two can be compared.
    by_svd = svd_loadings(observed, n_factors).cpu().numpy()
    towards_fitted, _ = orthogonal_procrustes(by_svd, loadings)
    return _Factors(
        scores=scores @ rotation.matrix,
        loadings=loadings,
        svd_loadings=by_svd @ towards_fitted,
        converged=model.converged and rotation.converged,
    )


def _subscores(responses: Responses, loadings: np.ndarray) -> np.ndarray:
    """(models, factors): each model's mean on a factor's highest-loading items, on the metric's own scale."""
    n_items, n_factors = loadings.shape
    n_top = min(_SUBSCORE_ITEMS, n_items // n_factors)
    top_items = np.argsort(-np.abs(loadings), axis=0)[:n_top]
    means = [pd.DataFrame(responses.scores[:, columns]).mean(axis=1) for columns in top_items.T]
    return responses.scale.from_unit(np.column_stack(means))


def _by_factor(key: str, names: np.ndarray, **matrices: np.ndarray) -> pd.DataFrame:
    """Matrices of (names, factors) as columns of one long table."""
    n_factors = next(iter(matrices.values())).shape[1]
    labels = {key: np.repeat(names, n_factors), "factor": np.tile(np.arange(1, n_factors + 1), len(names))}
    return pd.DataFrame(labels | {name: matrix.ravel() for name, matrix in matrices.items()})


def _factor_warnings(count: Count, factors: _Factors) -> Warnings:
    warnings = Warnings()
    n_tried = len(count.table)
    if count.n_factors == 0:
        warnings.add("No factor is beyond chance: these items do not order the models in any common way.")
    if count.most_factors == n_tried and n_tried > 1:
        warnings.add(f"There may be more than {n_tried} factors, which is the most that were tried.")
    if not count.converged:
        warnings.add("A fit by which the factors were counted did not converge, so their count may be off.")
    if not factors.converged:
        warnings.add("The factors or their rotation did not converge, so the loadings may be off.")
    return warnings


def _cluster_warnings(clustering: Clustering, makeup: Makeup, known: pd.DataFrame) -> Warnings:
    warnings = Warnings()
    by_key = makeup.associations.get("key", 0)
    by_subtask = makeup.associations.get("subtask", 0)
    if by_key > max(by_subtask, _NOTABLE_ASSOCIATION):
        warnings.add(
            "The answer key explains the item clusters better than the subtask does, so a factor may be a habit of "
            "choosing one option."
        )
    if clustering.labels.max() > 1 and "subtask" in known and known["subtask"].nunique() > MOST_VALUES:
        warnings.add(f"There are over {MOST_VALUES} subtasks, so the item clusters were not compared with them.")
    return warnings
