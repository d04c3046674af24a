"""`dimensions`: how many abilities a benchmark measures, and which items go with each."""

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
from itemlake.measure.dimensions import counting
from itemlake.measure.dimensions.clusters import cluster_items, makeup
from itemlake.measure.dimensions.low_rank import fit_low_rank, noise_level, svd_factors
from itemlake.measure.dimensions.rotation import varimax

# Factors are counted on a random part of a larger matrix.
_COUNTING_CELLS, _COUNTING_MODELS = 500_000, 500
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


@falls_back_to_cpu
def dimensions(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    *,
    max_factors: int = 8,
    seed: int = 0,
    device: str | None = None,
) -> Dimensions:
    """A factor counts if its eigenvalue is beyond chance and it also predicts held-out cells better."""
    if max_factors < 1:
        raise BadInput("max_factors should be 1 or more.")
    responses, where = replace(as_responses(data), answers=None).dense("Factor analysis", 10, 6), resolve_device(device)
    responses = responses.select(columns=np.nanstd(responses.scores, axis=0) > 0).dense("Factor analysis", 10, 6)
    require_connected(responses)
    part = _part_for_counting(responses, seed)
    most = min(max_factors, min(part.shape) // 3)
    factors = counting.parallel_analysis(part, most, seed, where)
    by_eigenvalues = int(factors["above_nulls"].sum())
    trials, by_loss = counting.held_out_trials(*_tensors(part, where), max(by_eigenvalues, 1), seed)
    count = min(by_eigenvalues, by_loss)
    factors["holdout_loss"] = pd.Series([trial.loss for trial in trials])
    factors["kept"] = factors["factor"] <= count

    (targets, seen), fitted, penalty = _tensors(responses, where), max(count, 1), trials[max(count, 1) - 1].penalty
    start = counting.linear_start(targets, seen, fitted)
    model = fit_low_rank(targets, seen, start, penalty * noise_level(targets, seen)).standardised()
    loadings, scores = (one.cpu().numpy().astype(np.float64) for one in (model.loadings, model.scores))
    rotation = varimax(loadings)
    loadings, scores = loadings @ rotation, scores @ rotation
    by_svd = svd_factors(targets, seen, fitted).loadings.cpu().numpy()
    by_svd = by_svd @ orthogonal_procrustes(by_svd, loadings)[0]

    clusters, clustering = cluster_items(loadings, seed)
    counts, associations = makeup(clusters, aligned(items_in(data, items), "item", responses.items))
    conditions = {
        "No factor is beyond chance: these items do not order the models in any common way.": count == 0,
        f"There may be more than {most} factors, which is the most that were tried.": count == most > 1,
        "The answer key explains the item clusters better than the subtask does, so a factor may be a habit of "
        "choosing one option.": associations.get("key_association", 0)
        > max(associations.get("subtask_association", 0), _NOTABLE_ASSOCIATION),
    }
    diagnostics = Diagnostics(
        converged=model.converged,
        n_factors=count,
        factors_by_parallel_analysis=by_eigenvalues,
        penalty=penalty,
        counted_on_cells=part.scores.size,
        n_items=responses.shape[1],
        first_to_second=factors["eigenvalue"][0] / factors["eigenvalue"].get(1, np.nan),
        **clustering,
        **associations,
        warnings=[*responses.cautions, *(warning for warning, holds in conditions.items() if holds)],
    )
    return Dimensions(
        diagnostics,
        count,
        _by_factor("item", responses.items, loading=loadings, svd_loading=by_svd),
        factors,
        _by_factor("model", responses.models, score=scores, subscore=_subscores(responses, loadings)),
        pd.DataFrame({"item": responses.items, "cluster": clusters}),
        counts,
    )


def _part_for_counting(responses: Responses, seed: int) -> Responses:
    if responses.scores.size <= _COUNTING_CELLS:
        return responses
    random, (models, items) = np.random.default_rng(seed), responses.shape
    rows = random.permutation(models)[: max(_COUNTING_MODELS, _COUNTING_CELLS // items)]
    part = responses.select(rows, random.permutation(items)[: _COUNTING_CELLS // len(rows)])
    return part.dense("Factor analysis", 10, 6)


def _tensors(responses: Responses, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    scores = torch.tensor(np.ascontiguousarray(responses.scores), dtype=torch.float32, device=device)
    return scores.nan_to_num(), (~scores.isnan()).float()


def _subscores(responses: Responses, loadings: np.ndarray) -> np.ndarray:
    """Each model's mean on a factor's highest-loading items."""
    tops = np.argsort(-np.abs(loadings), axis=0)[: min(_SUBSCORE_ITEMS, len(loadings) // loadings.shape[1])]
    means = np.column_stack([pd.DataFrame(responses.scores[:, top]).mean(axis=1) for top in tops.T])
    return responses.scale.from_unit(means)


def _by_factor(key: str, names: np.ndarray, **matrices: np.ndarray) -> pd.DataFrame:
    count = next(iter(matrices.values())).shape[1]
    labels = {key: np.repeat(names, count), "factor": np.tile(np.arange(1, count + 1), len(names))}
    return pd.DataFrame(labels | {name: matrix.ravel() for name, matrix in matrices.items()})
