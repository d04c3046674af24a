"""Putting cohorts that were fitted apart on one scale.

A cohort's own scale is related to the common one by θ = A·θ_own + B. An item that has not drifted then has
a_own = A·a and d_own = d + B·a. Links and consensus parameters are found in turn by weighted least squares, and
items on which the cohorts disagree lose their weight, so that drift does not leak into the links. On the common scale,
all the cohorts' models together have mean 0 and SD 1.

A permutation test links many studies, so they are linked at once. Every array in the private functions has a first
axis of studies, which their docstrings leave out.
"""

from dataclasses import dataclass

import numpy as np

_ROUNDS = 8
# The links have settled if the last round moved none by more than this many of its standard errors.
_SETTLED = 0.25
# An item's weight reaches zero at this many times the typical disagreement.
_OUTLYING = 6.0
_LEAST_SD = 0.05
_RIDGE = 1e-9


@dataclass(frozen=True)
class Unlinked:
    """One study's cohorts, each on its own scale."""

    # (cohorts, items, 2) for a and d, and (cohorts, items, 2, 2).
    parameters: np.ndarray
    covariance: np.ndarray
    # (cohorts, 2): a first guess at A and B.
    rough_links: np.ndarray
    # (cohorts,): the numbers of models.
    sizes: np.ndarray


@dataclass(frozen=True)
class Linked:
    """One study's cohorts on the common scale."""

    # (cohorts, items, 2) for a and d, and (cohorts, items, 2, 2).
    parameters: np.ndarray
    covariance: np.ndarray
    # (items, 2): the cohorts' parameters, averaged with their precisions as weights.
    consensus: np.ndarray
    # (cohorts, 2) for A and B, and (cohorts, 2, 2).
    links: np.ndarray
    link_covariance: np.ndarray
    # (items,): the weighted sum of squares of the cohorts about the consensus.
    disagreement: np.ndarray
    converged: bool


@dataclass(frozen=True)
class _Compared:
    """The cohorts under some links. The fields are as in `Linked`, with the inverse of its covariance."""

    parameters: np.ndarray
    precision: np.ndarray
    consensus: np.ndarray
    disagreement: np.ndarray

    @property
    def excess(self) -> np.ndarray:
        """The median disagreement over its degrees of freedom, and at least 1. The shape is (studies,)."""
        return self.typical[:, 0] / self._freedom

    @property
    def typical(self) -> np.ndarray:
        """The median disagreement, or what chance would give on average if that is more. It is (studies, 1)."""
        return np.maximum(np.median(self.disagreement, axis=1, keepdims=True), self._freedom)

    @property
    def _freedom(self) -> int:
        n_cohorts = self.parameters.shape[1]
        return 2 * (n_cohorts - 1)


def link_each(studies: list[Unlinked]) -> list[Linked]:
    """The studies have the same numbers of cohorts and items. None affects another's result."""
    parameters = np.stack([study.parameters for study in studies])
    precision = _inverse(np.stack([study.covariance for study in studies]))
    shares = np.stack([study.sizes / study.sizes.sum() for study in studies])

    links = _standardised(np.stack([study.rough_links for study in studies]), shares)
    compared = _compare(parameters, precision, links)
    # The rough links are too poor to say which items are outliers.
    weights = np.ones_like(compared.disagreement)
    for _ in range(_ROUNDS - 1):
        previous_links = links
        links = _standardised(_best_links(parameters, precision, compared.consensus, weights), shares)
        compared = _compare(parameters, precision, links)
        weights = _biweights(compared.disagreement / (_OUTLYING * compared.typical))

    link_covariance = _inverse(_link_information(precision, compared.consensus, weights))
    link_covariance *= compared.excess[:, None, None, None]
    link_errors = np.sqrt(link_covariance.diagonal(axis1=2, axis2=3))
    converged = (np.abs(links - previous_links) <= _SETTLED * link_errors).all(axis=(1, 2))
    covariance = _inverse(compared.precision)
    return [
        Linked(
            parameters=compared.parameters[study],
            covariance=covariance[study],
            consensus=compared.consensus[study],
            links=links[study],
            link_covariance=link_covariance[study],
            disagreement=compared.disagreement[study],
            converged=bool(converged[study]),
        )
        for study in range(len(studies))
    ]


def _standardised(links: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Cohorts of SD A and mean B, mixed in these shares, have the mean Σ share·B and, about 0, Σ share·(A² + B²)."""
    centred = links.copy()
    centred[..., 1] -= (shares * links[..., 1]).sum(axis=1, keepdims=True)
    variance = (shares[..., None] * centred**2).sum(axis=(1, 2), keepdims=True)
    return centred / np.sqrt(variance)


def _compare(own_parameters: np.ndarray, own_precision: np.ndarray, links: np.ndarray) -> _Compared:
    parameters = _parameters_on_common_scale(own_parameters, links)
    precision = _precision_on_common_scale(own_precision, links)
    consensus = _times(_inverse(precision.sum(axis=1)), _times(precision, parameters).sum(axis=1))
    deviations = parameters - consensus[:, None]
    disagreement = (deviations * _times(precision, deviations)).sum(axis=(1, 3))
    return _Compared(parameters, precision, consensus, disagreement)


def _parameters_on_common_scale(own: np.ndarray, links: np.ndarray) -> np.ndarray:
    """a = a_own / A and d = d_own − B·a."""
    slopes = own[..., 0] / links[..., :1]
    intercepts = own[..., 1] - links[..., 1:] * slopes
    return np.stack([slopes, intercepts], axis=-1)


def _precision_on_common_scale(own: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Tᵀ·P·T, where T = [[A, 0], [B, 1]] takes the common (a, d) to the cohort's own."""
    first_column = links[..., None, :]
    product = _times(own, first_column)
    slope_entry = (product * first_column).sum(axis=-1)
    cross_entry = product[..., 1]
    return np.stack([slope_entry, cross_entry, cross_entry, own[..., 1, 1]], axis=-1).reshape(own.shape)


def _biweights(distances: np.ndarray) -> np.ndarray:
    """Tukey's, which fall from 1 at a distance of 0 to nothing at 1."""
    return np.clip(1 - distances**2, 0, 1) ** 2


def _best_links(own: np.ndarray, precision: np.ndarray, consensus: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Regresses each cohort's (a_own, d_own − d) on the consensus slope a. The coefficients are (A, B)."""
    outcomes = own.copy()
    outcomes[..., 1] -= consensus[:, None, :, 1]
    # s runs over studies, c over cohorts, n over items and i over the two parameters.
    totals = np.einsum("sn,scni->sci", weights * consensus[..., 0], _times(precision, outcomes))
    links = _times(_inverse(_link_information(precision, consensus, weights)), totals)
    links[..., 0] = np.maximum(links[..., 0], _LEAST_SD)
    return links


def _link_information(precision: np.ndarray, consensus: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The matrix of that regression's normal equations: (cohorts, 2, 2)."""
    return np.einsum("sn,scnij->scij", weights * consensus[..., 0] ** 2, precision) + _RIDGE * np.eye(2)


def _inverse(matrices: np.ndarray) -> np.ndarray:
    """Of symmetric 2 × 2 matrices. This and `_times` are written out, since NumPy is slow on so many tiny ones."""
    first = matrices[..., 0, 0]
    cross = matrices[..., 0, 1]
    second = matrices[..., 1, 1]
    adjugate = np.stack([second, -cross, -cross, first], axis=-1).reshape(matrices.shape)
    return adjugate / (first * second - cross**2)[..., None, None]


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return matrices[..., 0] * vectors[..., :1] + matrices[..., 1] * vectors[..., 1:]
