"""Counting factors by eigenvalues: which of those of the items' correlations are larger than chance would make them?

Chance is taken in two ways. Shuffling each item's scores among the models leaves no factor at all. But right/wrong
items of uneven difficulty mimic further factors, so those after the first must also beat data simulated from one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.fitting import Model, fit

_PERMUTATIONS = 60
_SIMULATIONS = 40
_QUANTILE = 0.95
# In standard errors. A fit that is only simulated from need not be exact.
_TOLERANCE = 0.3
_MOST_PASSES = 60


@dataclass(frozen=True)
class ParallelAnalysis:
    # A row for each factor: its eigenvalue, the 95th percentile under each null, and whether it counts.
    table: pd.DataFrame
    # Whether the one-factor fit did.
    converged: bool

    @property
    def n_factors(self) -> int:
        return int(self.table["above_nulls"].sum())


def parallel_analysis(
    responses: Responses, most: int, random: np.random.Generator, device: torch.device
) -> ParallelAnalysis:
    """Of the `most` largest eigenvalues. Counting stops at the first that does not beat its nulls."""
    permuted = _permuted_eigenvalues(responses.scores, most, random)
    model = Model.suited_to(responses, "2pl" if responses.is_right_or_wrong else "beta")
    one_factor = fit(responses, model, device, tolerance=_TOLERANCE, max_passes=_MOST_PASSES)
    simulated = [_eigenvalues(drawn.scores, most) for drawn in one_factor.simulations(random, _SIMULATIONS)]
    table = pd.DataFrame(
        {
            "factor": np.arange(1, most + 1),
            "eigenvalue": _eigenvalues(responses.scores, most),
            "permuted": np.quantile(permuted, _QUANTILE, axis=0),
            "one_factor": np.quantile(simulated, _QUANTILE, axis=0),
        }
    )
    beats_no_factor = table["eigenvalue"] > table["permuted"]
    beats_one_factor = (table["eigenvalue"] > table["one_factor"]) | (table["factor"] == 1)
    table["above_nulls"] = (beats_no_factor & beats_one_factor).cummin()
    return ParallelAnalysis(table, one_factor.solution.converged)


def _permuted_eigenvalues(scores: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """(permutations, most). Each item's scores are shuffled among the models that met it, so the gaps stay put."""
    by_item = scores.T
    # Each item's row is rearranged so that its observed scores come first. `places` says where they belong.
    places = np.isnan(by_item).argsort(1, kind="stable")
    packed = np.take_along_axis(by_item, places, 1)
    # Sorting uniform keys shuffles a row. Adding 2 to the gaps' keys keeps them last.
    gap_offsets = 2 * np.isnan(packed).astype(np.float32)

    shuffled = np.empty(packed.shape, dtype=np.float32)
    eigenvalues = []
    for _ in range(_PERMUTATIONS):
        order = (random.random(packed.shape, dtype=np.float32) + gap_offsets).argsort(1)
        np.put_along_axis(shuffled, places, np.take_along_axis(packed, order, 1), 1)
        eigenvalues.append(_eigenvalues(shuffled.T, most))
    return np.array(eigenvalues)


def _eigenvalues(scores: np.ndarray, most: int) -> np.ndarray:
    """The largest of the items' correlation matrix, where a gap counts as the item's mean."""
    # This runs a hundred times, hence float32 and operations in place.
    standardised = torch.as_tensor(scores, dtype=torch.float32)
    standardised = (standardised - standardised.nanmean(0)).nan_to_num_()
    standardised /= standardised.square().sum(0).sqrt_().clamp_min_(1e-4)
    # X′X and XX′ have the same eigenvalues but for zeros, so the smaller is formed.
    n_models, n_items = standardised.shape
    wide = standardised if n_models <= n_items else standardised.T
    ascending = torch.linalg.eigvalsh(wide @ wide.T)
    return ascending.flip(0)[:most].numpy().astype(np.float64)
