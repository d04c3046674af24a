"""How many factors there are, and how many more there may be.

A factor is possible if its eigenvalue is beyond chance and it may predict held-out cells better. It is kept if it
does so beyond doubt. One that is possible and not kept is undecided.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from itemlake.measure.core.responses import Responses
from itemlake.measure.dimensions.held_out import count_by_held_out_loss
from itemlake.measure.dimensions.low_rank import Observed
from itemlake.measure.dimensions.parallel_analysis import parallel_analysis

# A factor needs this many models, and as many items.
_LEAST_PER_FACTOR = 3
# Factors are counted on a part of a larger matrix. The part keeps this many models, if there are so many.
_COUNTING_CELLS = 500_000
_COUNTING_MODELS = 500
# The draws are no choice of the user's, so the same data always give the same count. Other draws could move a factor
# that is near the line between kept and undecided.
_DRAWS = 0


@dataclass(frozen=True)
class Count:
    n_factors: int
    # With the undecided ones.
    most_factors: int
    by_eigenvalues: int
    # A row for each factor that was tried.
    table: pd.DataFrame
    # The one that predicted best, as a share of the noise level.
    penalty: float
    n_cells: int
    converged: bool


def count_factors(responses: Responses, max_factors: int, are_independent: bool, device: torch.device) -> Count:
    """Unless the models `are_independent`, a second factor could be one of their lineages, so it is never kept."""
    random = np.random.default_rng(_DRAWS)
    responses = _part(responses, random)
    most = max(min(max_factors, min(responses.shape) // _LEAST_PER_FACTOR), 1)
    by_eigenvalues = parallel_analysis(responses, most, random, device)
    # One factor is tried in any case, since its loadings need a penalty.
    by_loss = count_by_held_out_loss(Observed.of(responses.scores, device), max(by_eigenvalues.n_factors, 1), random)
    n_clear = by_loss.n_clear if are_independent else 1
    n_factors = min(by_eigenvalues.n_factors, n_clear)
    most_factors = min(by_eigenvalues.n_factors, by_loss.n_possible)

    trials = pd.DataFrame(by_loss.trials)
    numbers = by_eigenvalues.table["factor"]
    table = by_eigenvalues.table.assign(
        holdout_loss=trials["loss"],
        kept=numbers <= n_factors,
        undecided=(numbers > n_factors) & (numbers <= most_factors),
        gain=trials["gain"],
        gain_low=trials["gain"] - trials["margin"],
        gain_high=trials["gain"] + trials["margin"],
        most_influential=pd.Series(responses.models[trials["most_influential"]])[1:],
    )
    return Count(
        n_factors=n_factors,
        most_factors=most_factors,
        by_eigenvalues=by_eigenvalues.n_factors,
        table=table,
        penalty=by_loss.trials[n_clear - 1].penalty,
        n_cells=responses.scores.size,
        converged=by_eigenvalues.converged and by_loss.converged,
    )


def _part(responses: Responses, random: np.random.Generator) -> Responses:
    if responses.scores.size > _COUNTING_CELLS:
        n_models, n_items = responses.shape
        rows = random.permutation(n_models)[: max(_COUNTING_MODELS, _COUNTING_CELLS // n_items)]
        columns = random.permutation(n_items)[: _COUNTING_CELLS // len(rows)]
        responses = responses.select(rows, columns)
    return responses.dense("Factor analysis", _LEAST_PER_FACTOR, _LEAST_PER_FACTOR)
