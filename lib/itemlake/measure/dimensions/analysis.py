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
from itemlake.measure.core.connectivity import require_connected
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import aligned, items_in
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.dimensions.clusters import MOST_VALUES, Clustering, Makeup, cluster_items, makeup_of
from itemlake.measure.dimensions.held_out import count_by_held_out_loss
from itemlake.measure.dimensions.low_rank import Observed, fit_low_rank, linear_start, svd_loadings
from itemlake.measure.dimensions.parallel_analysis import parallel_analysis
from itemlake.measure.dimensions.rotation import varimax

_LEAST_MODELS = 10
_LEAST_ITEMS = 6
# A factor needs this many models, and as many items.
_LEAST_PER_FACTOR = 3
# Factors are counted on a random part of a larger matrix. The part keeps this many models, if there are so many.
_COUNTING_CELLS = 500_000
_COUNTING_MODELS = 500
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
class _Count:
    n_factors: int
    by_eigenvalues: int
    # A row for each factor that was tried.
    table: pd.DataFrame
    # The one that predicted best, as a share of the noise level.
    penalty: float
    n_cells: int
    converged: bool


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
    seed: int = 0,
    device: str | None = None,
) -> Dimensions:
    """A factor counts if its eigenvalue is beyond chance and it also predicts held-out cells better.

    The model is logit E[score] = factor scores · loadings + intercept. The factor scores are uncorrelated, with mean 0
    and SD 1, and are rotated by varimax. Items on which all the models agree are left out.
    """
    if max_factors < 1:
        raise BadInput("max_factors should be 1 or more.")
    responses = _dense(replace(as_responses(data), answers=None))
    on_device = resolve_device(device)
    responses = _dense(responses.select(columns=np.nanstd(responses.scores, axis=0) > 0))
    require_connected(responses)

    count = _count_factors(_part_for_counting(responses, seed), max_factors, seed, on_device)
    # Where no factor counts, the strongest is still shown.
    factors = _fit_factors(Observed.of(responses.scores, on_device), max(count.n_factors, 1), count.penalty)
    clustering = cluster_items(factors.loadings, seed)
    known = aligned(items_in(data, items), "item", responses.items)
    makeup = makeup_of(clustering.labels, known)

    eigenvalues = count.table["eigenvalue"]
    diagnostics = Diagnostics(
        converged=count.converged and factors.converged,
        n_factors=count.n_factors,
        factors_by_parallel_analysis=count.by_eigenvalues,
        penalty=count.penalty,
        counted_on_cells=count.n_cells,
        n_items=responses.shape[1],
        first_to_second=eigenvalues[0] / eigenvalues.get(1, np.nan),
        **clustering.diagnostics(),
        **{f"{attribute}_association": strength for attribute, strength in makeup.associations.items()},
        warnings=Warnings(
            responses.cautions, _factor_warnings(count, factors), _cluster_warnings(clustering, makeup, known)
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
    return responses.dense("Factor analysis", _LEAST_MODELS, _LEAST_ITEMS)


def _part_for_counting(responses: Responses, seed: int) -> Responses:
    if responses.scores.size <= _COUNTING_CELLS:
        return responses
    n_models, n_items = responses.shape
    random = np.random.default_rng(seed)
    rows = random.permutation(n_models)[: max(_COUNTING_MODELS, _COUNTING_CELLS // n_items)]
    columns = random.permutation(n_items)[: _COUNTING_CELLS // len(rows)]
    return _dense(responses.select(rows, columns))


def _count_factors(responses: Responses, max_factors: int, seed: int, device: torch.device) -> _Count:
    most = min(max_factors, min(responses.shape) // _LEAST_PER_FACTOR)
    by_eigenvalues = parallel_analysis(responses, most, seed, device)
    # One factor is tried in any case, since its loadings need a penalty.
    by_loss = count_by_held_out_loss(Observed.of(responses.scores, device), max(by_eigenvalues.n_factors, 1), seed)
    n_factors = min(by_eigenvalues.n_factors, by_loss.n_factors)
    table = by_eigenvalues.table.assign(
        holdout_loss=pd.Series([trial.loss for trial in by_loss.trials]),
        kept=by_eigenvalues.table["factor"] <= n_factors,
    )
    return _Count(
        n_factors=n_factors,
        by_eigenvalues=by_eigenvalues.n_factors,
        table=table,
        penalty=by_loss.trials[by_loss.n_factors - 1].penalty,
        n_cells=responses.scores.size,
        converged=by_eigenvalues.converged and by_loss.converged,
    )


def _fit_factors(observed: Observed, n_factors: int, penalty: float) -> _Factors:
    start = linear_start(observed, n_factors)
    model = fit_low_rank(observed, start, penalty * observed.noise_level()).standardised()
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


def _factor_warnings(count: _Count, factors: _Factors) -> Warnings:
    warnings = Warnings()
    n_tried = len(count.table)
    if count.n_factors == 0:
        warnings.add("No factor is beyond chance: these items do not order the models in any common way.")
    if count.n_factors == n_tried and n_tried > 1:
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
