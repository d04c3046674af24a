"""What each score says beyond the fit, for the errors that do not take scores as independent."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from itemlake.measure.irt.fitting import Fit

_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Residuals:
    """Each is (cells,)."""

    rows: np.ndarray
    columns: np.ndarray
    # The log-likelihood's derivative by the logit, and its variance. For a 2PL they are y − p and p(1 − p).
    pull: np.ndarray
    information: np.ndarray


def residuals_in_blocks(fitted: Fit, models: np.ndarray | None = None) -> Iterator[Residuals]:
    """Of all the models, or of those that the mask `models` marks."""
    solution = fitted.solution
    device = solution.parameters.device
    for rows, columns, scores, attempts in fitted.responses.cells_in_blocks(_CELLS_AT_ONCE):
        if models is not None:
            kept = models[rows]
            rows = rows[kept]
            columns = columns[kept]
            scores = scores[kept]
            attempts = None if attempts is None else attempts[kept]
        parameters = solution.parameters[torch.as_tensor(columns, device=device)]
        theta = solution.posterior.mean[torch.as_tensor(rows, device=device)]
        logit = parameters[:, :1] * theta[:, None] + parameters[:, 1:2]
        entered = torch.as_tensor(fitted.model.entered(scores, attempts), device=device)
        pull, information = solution.family.cell_derivatives(parameters, logit, entered[:, None])
        weights = fitted.model.weights(attempts)
        weight = 1.0 if weights is None else weights
        yield Residuals(rows, columns, pull[:, 0].cpu().numpy() * weight, information[:, 0].cpu().numpy() * weight)
