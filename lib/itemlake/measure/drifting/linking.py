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
    """cohorts × 1 × 2 × 2: the matrix that takes common (a, d) to a cohort's own."""
    matrices = np.zeros((len(links), 1, 2, 2))
    matrices[:, 0, :, 0], matrices[:, 0, 1, 1] = links, 1
    return matrices


def _congruent(matrices: np.ndarray, by: np.ndarray) -> np.ndarray:
    return np.einsum("cij,cnjk,clk->cnil", by[:, 0], matrices, by[:, 0], optimize=True)


def link(parameters: np.ndarray, covariance: np.ndarray, links: np.ndarray, sizes: np.ndarray) -> Linked:
    """`links` is a first guess. On the common scale, all the cohorts' models together have mean 0 and SD 1."""
    precision, weights = _inverse(covariance), np.ones(parameters.shape[1])
    for round_number in range(_ROUNDS):
        links = _standardised(links, sizes)
        to_own = _to_own(links)
        linked = _times(np.linalg.inv(to_own), parameters)
        linked_precision = _congruent(precision, to_own.swapaxes(2, 3))
        consensus = _times(_inverse(linked_precision.sum(0)), _times(linked_precision, linked).sum(0))
        deviations = linked - consensus
        disagreement = (deviations * _times(linked_precision, deviations)).sum((0, 2))
        typical = max(float(np.median(disagreement)), 2.0 * (len(links) - 1))
        if round_number:
            weights = np.clip(1 - (disagreement / (_OUTLYING * typical)) ** 2, 0, 1) ** 2
        slope = consensus[:, 0]
        normal = np.einsum("n,cnij->cij", weights * slope**2, precision) + 1e-9 * np.eye(2)
        if round_number < _ROUNDS - 1:
            targets = _times(precision, parameters - consensus * [0, 1])
            links = _times(_inverse(normal), np.einsum("n,cni->ci", weights * slope, targets))
            links[:, 0] = np.maximum(links[:, 0], 0.05)
    link_covariance = _inverse(normal) * typical / (2 * (len(links) - 1))
    return Linked(linked, _inverse(linked_precision), consensus, links, link_covariance, disagreement, weights)


def _standardised(links: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    centred = links - [0, np.average(links[:, 1], weights=sizes)]
    return centred / np.sqrt(np.average((centred**2).sum(1), weights=sizes))
