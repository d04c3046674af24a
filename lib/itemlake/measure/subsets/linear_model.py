"""Item scores as jointly normal, so that the full score can be regressed on any few of them.

    scores = means + loadings · w + noise,    with w standard normal, and noise independent from item to item.

The loadings are the leading principal components of the known models' scores. Only their products enter a prediction,
so their signs and order do not matter. No items × items matrix is formed.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

_MOST_COMPONENTS = 100
# An item on which the known models all agree still gets this share of the mean item's noise.
_NOISE_FLOOR = 0.1
# The models of one fold may agree on every item.
_LEAST_MEAN_VARIANCE = 1e-9


@dataclass(frozen=True)
class LinearModel:
    # (items,)
    means: np.ndarray
    # (items, components)
    loadings: np.ndarray
    # Variances: (items,).
    noise: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> "LinearModel":
        """`scores` is (models, items), with no gaps."""
        means = scores.mean(0)
        # float32 halves the cost of a decomposition that every fold repeats.
        centred = torch.as_tensor((scores - means) / len(scores) ** 0.5, dtype=torch.float32)
        loadings = _principal_loadings(centred).numpy().astype(np.float64)
        # A few models span few patterns, so as much again of each item's variance is put down to noise.
        variance = scores.var(0)
        return cls(means, loadings, noise=variance + _NOISE_FLOOR * max(variance.mean(), _LEAST_MEAN_VARIANCE))

    def predict(self, columns: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The expected mean over all items, (models,), given `scores` on `columns`, (models, columns)."""
        return self.means.mean() + (scores - self.means[columns]) @ self._weights(columns)

    def _weights(self, columns: np.ndarray) -> np.ndarray:
        """An item counts once for itself, and again for what it says, through w, of the items that were not run."""
        loadings = self.loadings[columns]
        weighted = loadings / self.noise[columns, None]
        precision_of_w = loadings.T @ weighted + np.eye(loadings.shape[1])
        loadings_of_rest = self.loadings.sum(0) - loadings.sum(0)
        for_rest = weighted @ np.linalg.solve(precision_of_w, loadings_of_rest)
        return (1 + for_rest) / len(self.means)


def _principal_loadings(centred: Tensor) -> Tensor:
    """The right singular vectors times their singular values, by the cheaper way for the matrix's shape."""
    n_models, n_items = centred.shape
    if n_models > n_items:
        directions = torch.linalg.svd(centred, full_matrices=False).Vh[:_MOST_COMPONENTS].T
        return directions * (centred @ directions).norm(dim=0)
    # The eigenvalues ascend, so the leading components come last.
    model_patterns = torch.linalg.eigh(centred @ centred.T).eigenvectors[:, -_MOST_COMPONENTS:]
    return centred.T @ model_patterns
