"""Whether the cohorts differ on an item by more than shuffled cohorts would, worked out without shuffling.

If an item has drifted, its residuals from the curve that all cohorts share lean one way in some cohort, or tilt with
ability there. Let g be a unit's sums Σr and Σr·θ, and x the indicator of its cohort, both less their stratum's mean:

    T = Σ x ⊗ g,    V = Σ over strata of (Σ xxᵀ) ⊗ (Σ ggᵀ) / (n − 1),    Q = Tᵀ·V⁻¹·T.

Over all shuffles within strata, T has mean 0 and covariance V exactly. Q is read as Pillai's trace is in an analysis of
variance, from a Beta distribution that nears χ² as the units grow many. No random number is drawn.

A shuffle treats the units as alike and independent. Where one cohort's are noisier, or a lineage has a unit under
several controls, the lineages' own terms of T scatter by more than V says. Q is divided by that excess. The same terms
show which lineages carry the most of Q, and what would be left without them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from scipy.stats import beta

from itemlake.measure.core.significance import summing
from itemlake.measure.drift.study import Study
from itemlake.measure.drift.units import Units

# So many lineages are named for each item, and a flag must stand without them.
FEW_LINEAGES = 3
# The fitted curve is corrected by a polynomial in ability, so that its misfit does not count against a strong cohort.
_TREND_DEGREE = 3
_ITEMS_FOR_LIKENESS = 300
# Numbers in the largest temporary.
_BLOCK_NUMBERS = 2**21
_RIDGE = 1e-6
# A variance this far below the largest is zero but for rounding.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Evidence:
    # (items,) each. The second is without the item's most influential lineages.
    p_values: np.ndarray
    p_values_without: np.ndarray
    # (items, `FEW_LINEAGES`): their codes, from the most influential down.
    influential: np.ndarray

    def or_weaker(self, other: "Evidence") -> "Evidence":
        return Evidence(
            p_values=np.maximum(self.p_values, other.p_values),
            p_values_without=np.maximum(self.p_values_without, other.p_values_without),
            influential=self.influential,
        )


def evidence_of(study: Study, units: Units, theta: np.ndarray) -> Evidence:
    """`theta` holds the abilities, (models,), on the scale of the pooled fit."""
    n_models, n_items = study.responses.shape
    weights = _model_weights(study, units, theta)
    n_blocks = 1 + 2 * study.n_cohorts * n_models * n_items // _BLOCK_NUMBERS
    blocks = []
    for columns in np.array_split(np.arange(n_items), min(n_blocks, n_items)):
        residuals = _residuals(study, units, theta, weights, columns)
        sums = _sum_by(units.of_model, np.stack([residuals, residuals * theta[:, None]], axis=-1))
        blocks.append(_tested(units, sums))
    return Evidence(
        p_values=np.concatenate([block.p_values for block in blocks]),
        p_values_without=np.concatenate([block.p_values_without for block in blocks]),
        influential=np.concatenate([block.influential for block in blocks]),
    )


def _model_weights(study: Study, units: Units, theta: np.ndarray) -> np.ndarray:
    """They give every unit's sum the same variance, so that a large lineage cannot outweigh the rest.

    The sum of n residuals that correlate by ρ has a variance of n·(1 + (n − 1)·ρ).
    """
    n_models, n_items = study.responses.shape
    sizes = np.bincount(units.of_model)[units.of_model]
    if sizes.max() == 1:
        return np.ones(n_models)
    columns = np.arange(0, n_items, 1 + n_items // _ITEMS_FOR_LIKENESS)
    residuals = _residuals(study, units, theta, 1 / sizes, columns) * sizes[:, None]
    # Each unit counts once towards ρ.
    squares = residuals**2
    products = residuals * _sum_by(units.of_model, residuals)[units.of_model] - squares
    related = sizes > 1
    covariance = (products[related].sum(axis=1) / (sizes * (sizes - 1))[related]).sum()
    variance = (squares[related].sum(axis=1) / sizes[related]).sum()
    likeness = np.clip(covariance / max(variance, _NEGLIGIBLE), 0, 1)
    return 1 / np.sqrt(sizes * (1 + (sizes - 1) * likeness))


def _residuals(study: Study, units: Units, theta: np.ndarray, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(models, columns): weighted, 0 in a gap, and free of a trend in ability and of each stratum's mean.

    Each correction is one Newton step of a logistic regression on the fitted curve.
    """
    scores = study.responses.scores[:, columns]
    slopes, intercepts = study.pooled_parameters[columns, :2].T
    expected = expit(theta[:, None] * slopes + intercepts)
    counted = ~np.isnan(scores) * weights[:, None]
    residuals = counted * np.nan_to_num(scores - expected)
    information = counted * expected * (1 - expected)

    powers = np.vander(theta, _TREND_DEGREE + 1)
    normal_matrices = np.tensordot(information.T, powers[:, :, None] * powers[:, None, :], axes=1)
    normal_matrices += _RIDGE * np.eye(_TREND_DEGREE + 1)
    trends = np.linalg.solve(normal_matrices, (residuals.T @ powers)[..., None])[..., 0]
    residuals -= information * (powers @ trends.T)

    strata = units.strata[units.of_model]
    offsets = _sum_by(strata, residuals) / (_sum_by(strata, information) + _RIDGE)
    return residuals - information * offsets[strata]


def _tested(units: Units, sums: np.ndarray) -> Evidence:
    """`sums` is (units, items, 2)."""
    terms, freedom = _standardised_terms(units, sums)
    total = terms.sum(axis=1)
    excess = np.maximum((terms**2).sum(axis=(1, 2)) / freedom, 1)
    statistic = (total**2).sum(axis=1)

    # The lineages' parts add up to the statistic.
    parts = (terms @ total[..., None])[..., 0]
    influential = np.argsort(-parts, axis=1, kind="stable")[:, :FEW_LINEAGES]
    their_share = np.take_along_axis(parts, influential, axis=1).sum(axis=1) / np.maximum(statistic, _NEGLIGIBLE)
    left = statistic * np.clip(1 - their_share, 0, 1) ** 2
    return Evidence(_tail(statistic / excess, freedom, units), _tail(left / excess, freedom, units), influential)


def _tail(statistic: np.ndarray, freedom: np.ndarray, units: Units) -> np.ndarray:
    """Q is at its ceiling when the cohorts explain all that the units differ by within their strata."""
    within_strata = units.movable.sum() - len(np.unique(units.strata[units.movable]))
    ceiling = np.maximum(min(units.cohorts.max(), 2) * within_strata, freedom + 1)
    return beta.sf(statistic / ceiling, freedom / 2, (ceiling - freedom) / 2)


def _standardised_terms(units: Units, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each lineage's term of V^(−½)·T, as (items, lineages, dimensions), and the rank of each item's V."""
    n_units, n_items, _ = sums.shape
    # The indicators add up to 1, so the last says nothing more.
    indicators = _centred(np.eye(units.cohorts.max() + 1)[units.cohorts, :-1], units.strata)
    sums = _centred(sums, units.strata)

    stratum_freedom = np.maximum(np.bincount(units.strata) - 1, 1)
    of_indicators = _sum_by(units.strata, indicators[:, :, None] * indicators[:, None, :])
    of_sums = _sum_by(units.strata, sums[..., :, None] * sums[..., None, :])
    # s runs over strata, n over items, c and d over cohorts, and i and j over the two sums.
    covariance = np.einsum("scd,snij->ncidj", of_indicators / stratum_freedom[:, None, None], of_sums, optimize=True)
    size = 2 * indicators.shape[1]
    variances, directions = np.linalg.eigh(covariance.reshape(n_items, size, size))
    is_real = variances > _NEGLIGIBLE * np.maximum(variances[:, -1:], _NEGLIGIBLE)
    whitening = directions * (is_real / np.sqrt(np.where(is_real, variances, 1)))[:, None, :]

    terms = (indicators[:, None, :, None] * sums[:, :, None, :]).reshape(n_units, n_items, size)
    by_item = _sum_by(units.lineages, terms).swapaxes(0, 1)
    return by_item @ whitening, np.maximum(is_real.sum(axis=1), 1)


def _centred(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    means = (_sum_by(strata, values).T / np.bincount(strata)).T
    return values - means[strata]


def _sum_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    sums = summing(codes, codes.max() + 1) @ values.reshape(len(codes), -1)
    return sums.reshape(-1, *values.shape[1:])
