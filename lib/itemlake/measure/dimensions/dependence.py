"""`find_dependence`: items that models get right and wrong together, beyond what their abilities explain.

Yen's Q3 is the correlation of two items' residuals r = score − expected. Two hard items that one lucky model passed
have a Q3 near 1, so pairs are tested by z = Σ r₁r₂ / √Σ (r₁r₂)², which needs many models to agree. Its null comes from
responses that are simulated from the fit, and fitted again.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.devices import falls_back_to_cpu, resolve_device
from itemlake.measure.core.labels import Labels
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.dimensions.panel import panel_of
from itemlake.measure.irt.fitting import Fit, fit
from itemlake.measure.irt.kinds import Model

_LEAST_MODELS = 30
_AMPLE_MODELS = 150
_MOST_MODELS = 1000
_LEAST_ITEMS = 10
_MOST_ITEMS = 15_000
_NULLS = 20
# A null's refit starts from the fit, and may be rough.
_REFIT_TOLERANCE = 0.2
_REFIT_PASSES = 10
_LEAST_Z = 2.5
_ITEMS_AT_ONCE = 512
_MOST_PAIRS = 10_000
_MOST_CLUSTERED = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Dependence(Result):
    # The strongest first.
    pairs: pd.DataFrame
    # A row for every item. One that depends on no other is a cluster of its own.
    clusters: pd.DataFrame
    _shown: ClassVar = {"dependence_clusters": "clusters"}

    @property
    def labels(self) -> pd.Series:
        """Each item's cluster, as `calibrate(clusters=...)` takes it."""
        return self.clusters.set_index("item")["cluster"]


@falls_back_to_cpu
def find_dependence(
    data: pd.DataFrame | Responses,
    *,
    least_q3: float = 0.3,
    fdr: float = 0.05,
    lineages: "Labels | None" = None,
    seed: int = 0,
    device: str | None = None,
) -> Dependence:
    """Pairs whose Q3 is beyond chance, at the false discovery rate `fdr`, and at least `least_q3`.

    They may be near-duplicates, share a passage, or need one narrow skill. One model stands for each lineage.
    """
    if not (0 < fdr < 1 and 0 <= least_q3 < 1):
        raise BadInput("fdr and least_q3 should lie between 0 and 1.")
    random = np.random.default_rng(seed)
    where = resolve_device(device)
    everyone = replace(as_responses(data), answers=None).dense("Finding dependent items", _LEAST_MODELS, _LEAST_ITEMS)
    panel = panel_of(everyone, lineages)
    responses = _usable(everyone.select(np.sort(random.permutation(np.flatnonzero(panel.counting))[:_MOST_MODELS])))

    fitted = fit(responses, Model.suited_to(responses, "2pl" if responses.is_right_or_wrong else "beta"), where)
    residuals = _residuals(fitted)
    pairs = pd.concat(_strong_pairs(residuals, where, least_q3), ignore_index=True).sort_values("z", ascending=False)
    by_chance = []
    for drawn in fitted.simulations(random, _NULLS):
        refit = fit(drawn, fitted.model, where, fitted, _REFIT_TOLERANCE, _REFIT_PASSES)
        by_chance += [block["z"].to_numpy() for block in _strong_pairs(_residuals(refit), where, least_q3)]
    pairs["q_value"] = _q_values(pairs["z"].to_numpy(), np.concatenate(by_chance))
    pairs = pairs[pairs["q_value"] <= fdr]

    clusters = _clusters(everyone.items, responses.items, residuals, pairs, least_q3)
    warnings = Warnings(everyone.cautions, panel.notes)
    if responses.shape[0] < _AMPLE_MODELS:
        warnings.add(f"With under {_AMPLE_MODELS} unrelated models, only the closest dependence between items shows.")
    diagnostics = Diagnostics(
        converged=fitted.solution.converged,
        dependent_pairs=len(pairs),
        dependent_items=int((clusters["size"] > 1).sum()),
        dependence_models=responses.shape[0],
        warnings=warnings,
    )
    shown = pairs.nlargest(_MOST_PAIRS, "q3").reset_index(drop=True)
    named = shown.assign(item=responses.items[shown["item"]], other=responses.items[shown["other"]])
    return Dependence(diagnostics, named, clusters)


def _usable(responses: Responses) -> Responses:
    scores = pd.DataFrame(responses.scores)
    responses = responses.select(columns=(scores.max() > scores.min()).to_numpy())
    n_models, n_items = responses.shape
    if n_models < _LEAST_MODELS or not _LEAST_ITEMS <= n_items <= _MOST_ITEMS:
        raise InsufficientData(
            f"Finding dependent items takes {_LEAST_MODELS} unrelated models, and {_LEAST_ITEMS} to {_MOST_ITEMS:,} "
            f"items on which they differ. These have {n_models:,} and {n_items:,}."
        )
    return responses


def _residuals(fitted: Fit) -> np.ndarray:
    """(models, items), about each item's mean, with NaN for a gap."""
    residuals = fitted.responses.matrix() - fitted.predict_matrix()
    return (residuals - np.nanmean(residuals, axis=0)).astype(np.float32)


def _strong_pairs(residuals: np.ndarray, device: torch.device, least_q3: float) -> Iterator[pd.DataFrame]:
    """The pairs that could be flagged, a block of items at a time. A Q3 is over the models that met both."""
    is_seen = torch.as_tensor(~np.isnan(residuals), device=device).float()
    values = torch.as_tensor(np.nan_to_num(residuals), device=device)
    squares = values**2
    for start in range(0, values.shape[1], _ITEMS_AT_ONCE):
        own = slice(start, start + _ITEMS_AT_ONCE)
        products = values[:, own].T @ values[:, start:]
        z = (squares[:, own].T @ squares[:, start:]).clamp_min_(1e-12).rsqrt_().mul_(products).triu_(1)
        first, second = (z > _LEAST_Z).nonzero(as_tuple=True)
        own_squares = (squares[:, own].T @ is_seen[:, start:])[first, second]
        other_squares = (is_seen[:, own].T @ squares[:, start:])[first, second]
        q3 = products[first, second] / (own_squares * other_squares).sqrt()
        found = {"item": start + first, "other": start + second, "q3": q3.clamp_max(1), "z": z[first, second]}
        yield pd.DataFrame({name: column[q3 >= least_q3].cpu().numpy() for name, column in found.items()})


def _q_values(z: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    """`z` falls. Each is the least share of false pairs that the nulls expect, among lists that would include it."""
    as_strong = len(by_chance) - np.searchsorted(np.sort(by_chance), z)
    shares = (as_strong + 1) / _NULLS / np.arange(1, len(z) + 1)
    return np.minimum.accumulate(shares[::-1])[::-1].clip(max=1)


def _clusters(
    all_items: np.ndarray, items: np.ndarray, residuals: np.ndarray, pairs: pd.DataFrame, least_q3: float
) -> pd.DataFrame:
    """Groups merge while their mean Q3 is large enough, so that a chain of pairs does not join everything."""
    names = pd.Series(all_items, index=all_items, dtype=object, copy=True)
    flagged = np.sort(pd.unique(pairs[["item", "other"]].to_numpy().ravel())[:_MOST_CLUSTERED])
    if len(flagged):
        distances = 1 - np.corrcoef(np.nan_to_num(residuals[:, flagged]), rowvar=False)
        tree = linkage(squareform(distances.clip(0), checks=False), "average")
        groups = fcluster(tree, 1 - least_q3, "distance")
        names[items[flagged]] = pd.Series(items[flagged]).groupby(groups).transform("min").to_numpy()
    return pd.DataFrame(
        {"item": all_items, "cluster": names.to_numpy(), "size": names.map(names.value_counts()).values}
    )
