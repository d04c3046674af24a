"""The recipe of Ho, Denain, Atanasov, Albanie and Shah (arXiv:2512.00193), for reproducing its figures.

Scores are fitted by least squares as σ(slope × (capability − difficulty)), with a small ridge. One benchmark is the
anchor: its slope is 1 and its difficulty 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from itemlake.measure.core.optimisers import minimise_within

ANCHOR = "Winogrande"
_RIDGE = 0.1
_SLOPES = (0.1, 10.0)
_FARTHEST = 10.0


@dataclass(frozen=True)
class EpochFit:
    capabilities: np.ndarray
    difficulties: np.ndarray
    slopes: np.ndarray
    converged: bool

    def predict_matrix(self) -> np.ndarray:
        return expit(self.slopes * (self.capabilities[:, None] - self.difficulties))


def fit_as_epoch(scores: np.ndarray, anchor: int) -> EpochFit:
    """`scores` is (models, benchmarks), with NaN for a gap, and `anchor` is a column."""
    n_models, n_benchmarks = scores.shape
    is_seen = ~np.isnan(scores)
    cuts = [n_models, n_models + n_benchmarks]
    is_slope = np.arange(n_models + 2 * n_benchmarks) >= cuts[1]
    fixed = cuts[1] + anchor
    # The fixed slope adds only a constant to the penalty.
    penalty = _RIDGE / (len(is_slope) - 1)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        capabilities, difficulties, slopes = np.split(point, cuts)
        gaps = capabilities[:, None] - difficulties
        expected = expit(slopes * gaps)
        errors = np.where(is_seen, expected - scores, 0)
        by_logit = 2 * errors * expected * (1 - expected)
        gradient = np.concatenate([by_logit @ slopes, -by_logit.sum(0) * slopes, (by_logit * gaps).sum(0)])
        return float((errors**2).sum() + penalty * point @ point), gradient + 2 * penalty * point

    lower = np.where(is_slope, _SLOPES[0], -_FARTHEST)
    upper = np.where(is_slope, _SLOPES[1], _FARTHEST)
    lower[fixed] = upper[fixed] = 1
    found = minimise_within(
        objective, is_slope.astype(float), lower, upper, tolerance=1e-8, least_gain=1e-14, most_steps=20_000
    )
    capabilities, difficulties, slopes = np.split(found.point, cuts)
    return EpochFit(capabilities - difficulties[anchor], difficulties - difficulties[anchor], slopes, found.settled)
