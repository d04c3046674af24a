"""Noticing models that answer too much alike to be independent."""

import numpy as np
from scipy.stats import norm

from itemlake.measure.invariance.logistic import matching_covariate
from itemlake.measure.invariance.panel import Panel

_MOST_MODELS, _MOST_ITEMS, _LEAST_ITEMS = 1000, 2000, 30


def near_copy_share(panel: Panel) -> float:
    """The share of models with a groupmate whose residuals match theirs beyond chance. Chance gives about 0.01."""
    items = panel.responses.shape[1]
    if items < _LEAST_ITEMS:
        return float("nan")
    covariate = matching_covariate(panel, np.ones(items, dtype=bool))
    copies = []
    for side in (panel.focal, ~panel.focal):
        rows = np.flatnonzero(side)[:: -(-side.sum() // _MOST_MODELS)]
        scores, seen = (matrix[rows, :: -(-items // _MOST_ITEMS)] for matrix in (panel.scores, panel.seen))
        filled = np.where(seen > 0, scores, scores.sum(0) / np.maximum(seen.sum(0), 1))
        basis = np.linalg.qr(np.vander(covariate[rows], 4))[0].astype(np.float32)
        residuals = (filled - basis @ (basis.T @ filled)) * seen
        # Each pair's sum of products over its own root sum of squares: close to normal even where residuals are skewed.
        # Removing the curves correlates the residuals a little, which matters in a small group.
        sizes = np.sqrt((residuals**2).sum(1) / np.maximum(1 - (basis**2).sum(1), 1e-6))[:, None] * basis
        shared = seen / np.sqrt(np.maximum(seen.sum(1, keepdims=True), 1))
        z = (residuals @ residuals.T + (sizes @ sizes.T) * (shared @ shared.T)) / np.sqrt(
            residuals**2 @ residuals.T**2 + 1e-9
        )
        np.fill_diagonal(z, 0)
        copies.append(z.max(1) > norm.isf(0.01 / len(rows)))
    return float(np.concatenate(copies).mean())
