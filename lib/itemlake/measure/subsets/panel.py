"""What known models say of the items, and the full-benchmark score that it predicts from a few of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import softmax

from itemlake.measure.core.responses import Responses
from itemlake.measure.irt.families import flattening, logit_variance, logits
from itemlake.measure.irt.fitting import Fit, Model, fit
from itemlake.measure.irt.selection import kind_by_type

GRID = np.linspace(-4, 4, 81)
_MOST_COMPONENTS = 100


@dataclass(frozen=True)
class Gaussian:
    """Scores as means + loadings · w + noise, with w standard normal. No items × items matrix is formed."""

    means: np.ndarray
    loadings: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray) -> "Gaussian":
        centred = torch.as_tensor((scores - scores.mean(0)) / len(scores) ** 0.5, dtype=torch.float32)
        if len(scores) > scores.shape[1]:
            loadings = torch.linalg.svd(centred, full_matrices=False)[2][:_MOST_COMPONENTS].T
            loadings = loadings * (centred @ loadings).norm(dim=0)
        else:
            loadings = centred.T @ torch.linalg.eigh(centred @ centred.T)[1][:, -_MOST_COMPONENTS:]
        # A few models span few patterns, so as much again of each item's variance is put down to noise.
        variance = scores.var(0)
        return cls(scores.mean(0), loadings.numpy().astype(np.float64), variance + 0.1 * variance.mean())

    def weights(self, columns: np.ndarray) -> np.ndarray:
        """Of the best linear predictor of the mean over all items."""
        scaled = self.loadings[columns] / self.noise[columns, None]
        precision = self.loadings[columns].T @ scaled + np.eye(scaled.shape[1])
        rest = self.loadings.sum(0) - self.loadings[columns].sum(0)
        return (1 + scaled @ np.linalg.solve(precision, rest)) / len(self.means)


@dataclass(frozen=True)
class Panel:
    fit: Fit
    subtasks: np.ndarray | None

    @classmethod
    def of(cls, responses: Responses, subtasks: np.ndarray | None, device: torch.device) -> "Panel":
        """Right/wrong scores always get a 2PL, since Rasch items differ in nothing but difficulty."""
        kind = kind_by_type(responses)[0].replace("rasch", "2pl")
        return cls(fit(responses, Model.suited_to(responses, kind), device, tolerance=0.3, max_passes=60), subtasks)

    def among(self, models: np.ndarray) -> "Panel":
        device, known = self.fit.solution.parameters.device, self.fit.responses.select(models)
        return Panel(fit(known, self.fit.model, device, self.fit, tolerance=0.3, max_passes=60), self.subtasks)

    @cached_property
    def filled(self) -> np.ndarray:
        responses = self.fit.responses
        scores = responses.matrix().astype(np.float64, copy=False)
        return scores if responses.is_complete else np.where(np.isnan(scores), self.fit.predict_matrix(), scores)

    @cached_property
    def gaussian(self) -> Gaussian:
        return Gaussian.of(self.filled)

    @cached_property
    def curves(self) -> np.ndarray:
        """items × GRID: expected scores, drawn in for the items' own errors."""
        solution = self.fit.solution
        nodes = solution.parameters.new_tensor(GRID)
        logit = logits(solution.parameters, nodes) * flattening(logit_variance(solution.covariance, nodes))
        return solution.family.mean(solution.parameters, logit).cpu().numpy().clip(1e-4, 1 - 1e-4)

    @cached_property
    def information(self) -> np.ndarray:
        """items × GRID. It is a²pq for the 2PL. An item on which stronger models do worse is given none."""
        slopes = np.gradient(self.curves, GRID, axis=1).clip(min=0)
        return slopes**2 / (self.curves * (1 - self.curves))

    def posterior(self, columns: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """models × GRID, given each model's `scores` on `columns`, with NaN for missing."""
        curves = self.curves[columns]
        likelihood = np.nan_to_num(scores) @ np.log(curves) + np.nan_to_num(1 - scores) @ np.log1p(-curves)
        return softmax(likelihood - GRID**2 / 2, axis=1)

    def estimates(self, columns: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """2 × models: the full score by the item response curves, and by the linear model. Their errors differ."""
        posterior, curves = self.posterior(columns, scores), self.curves[columns]
        scores = np.where(np.isnan(scores), posterior @ curves.T, scores)
        by_curves = (scores.sum(1) + posterior @ (self.curves.sum(0) - curves.sum(0))) / len(self.curves)
        linear = self.gaussian.means.mean() + (scores - self.gaussian.means[columns]) @ self.gaussian.weights(columns)
        return np.stack([by_curves, linear.clip(0, 1)])
