"""Putting cohorts that were fitted apart on one scale.

A cohort's own scale is related to the common one by θ = A·θ_own + B. An item that has not drifted then has
a_own = A·a and d_own = d + B·a. Links and consensus parameters are found in turn by weighted least squares, and
items on which the cohorts disagree lose their weight, so that drift does not leak into the links.
"""

from dataclasses import dataclass

import numpy as np

_ROUNDS = 8
# An item's weight reaches zero at this many times the typical disagreement.
_OUTLYING = 6.0


@dataclass(frozen=True)
class Linked:
    # cohorts × items × (a, d), and its covariances, on the common scale.
    parameters: np.ndarray
    covariance: np.ndarray
    consensus: np.ndarray
    # cohorts × (A, B), and its covariances.
    links: np.ndarray
    link_covariance: np.ndarray
    # For each item, the weighted sum of squares of the cohorts about the consensus.
    disagreement: np.ndarray
    weights: np.ndarray


def _inverse(matrices: np.ndarray) -> np.ndarray:
    first, cross, second = matrices[..., 0, 0], matrices[..., 0, 1], matrices[..., 1, 1]
    adjugate = np.stack([second, -cross, -cross, first], axis=-1).reshape(matrices.shape)
    return adjugate / (first * second - cross**2)[..., None, None]


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return matrices[..., 0] * vectors[..., :1] + matrices[..., 1] * vectors[..., 1:]


def _to_own(links: np.ndarray) -> np.ndarray:
    """… × cohorts × 1 × 2 × 2: the matrix that takes common (a, d) to a cohort's own."""
    matrices = np.zeros((*links.shape[:-1], 1, 2, 2))
    matrices[..., 0, :, 0], matrices[..., 0, 1, 1] = links, 1
    return matrices


def _congruent(matrices: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Tᵀ M T, for T of `_to_own`."""
    along = _times(matrices, links[..., None, :])
    entries = [(along * links[..., None, :]).sum(-1), along[..., 1], along[..., 1], matrices[..., 1, 1]]
    return np.stack(entries, axis=-1).reshape(matrices.shape)


def link_each(parameters: np.ndarray, covariance: np.ndarray, links: np.ndarray, sizes: np.ndarray) -> list[Linked]:
    """The first axis runs over separate studies, and `links` is a first guess.

    On a study's common scale, all its cohorts' models together have mean 0 and SD 1.
    """
    precision, weights, freedom = _inverse(covariance), np.ones(parameters.shape[::2]), 2.0 * (links.shape[1] - 1)
    shares = (sizes / sizes.sum(1, keepdims=True))[..., None]
    for round_number in range(_ROUNDS):
        links = links - (shares * links).sum(1, keepdims=True) * [0, 1]
        links = links / np.sqrt((shares * links**2).sum((1, 2), keepdims=True))
        linked, linked_precision = _times(np.linalg.inv(_to_own(links)), parameters), _congruent(precision, links)
        consensus = _times(_inverse(linked_precision.sum(1)), _times(linked_precision, linked).sum(1))
        deviations = linked - consensus[:, None]
        disagreement = (deviations * _times(linked_precision, deviations)).sum((1, 3))
        typical = np.maximum(np.median(disagreement, axis=1, keepdims=True), freedom)
        if round_number:
            weights = np.clip(1 - (disagreement / (_OUTLYING * typical)) ** 2, 0, 1) ** 2
        slope = consensus[..., 0]
        normal = np.einsum("sn,scnij->scij", weights * slope**2, precision) + 1e-9 * np.eye(2)
        if round_number < _ROUNDS - 1:
            targets = _times(precision, parameters - consensus[:, None] * [0, 1])
            links = _times(_inverse(normal), np.einsum("sn,scni->sci", weights * slope, targets))
            links[..., 0] = np.maximum(links[..., 0], 0.05)
    link_covariance = _inverse(normal) * typical[..., None, None] / freedom
    parts = linked, _inverse(linked_precision), consensus, links, link_covariance, disagreement, weights
    return [Linked(*own) for own in zip(*parts, strict=True)]
