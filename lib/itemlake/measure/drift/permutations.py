"""The permutation null: how much cohorts differ when their labels mean nothing.

Labels are shuffled within strata of like ability, so that a shuffled cohort is as strong as the real one. Each shuffle
is then fitted and linked just as the real cohorts are.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from itemlake.errors import InsufficientData
from itemlake.measure.drift.linking import Linked, link_each
from itemlake.measure.drift.study import Study
from itemlake.measure.irt.batched import Refit

_LEAST_UNITS_IN_A_STRATUM = 8
_UNITS_PER_COHORT_IN_A_STRATUM = 2
# A shuffle must be able to move this many of the units, and this share of them.
_LEAST_MOVABLE = 6
_LEAST_MOVABLE_SHARE = 0.3


@dataclass(frozen=True)
class Statistics:
    """What one division into cohorts gives, real or shuffled."""

    # (items,)
    disagreement: np.ndarray
    # (pairs of cohorts,): Spearman's correlations, in the order of `itertools.combinations`.
    rho_difficulty: np.ndarray
    rho_discrimination: np.ndarray
    converged: bool

    @property
    def dissociation(self) -> np.ndarray:
        return self.rho_difficulty - self.rho_discrimination


@dataclass(frozen=True)
class Null:
    """The statistics of every shuffle, with a row for each."""

    disagreement: np.ndarray
    dissociation: np.ndarray
    converged: np.ndarray

    @classmethod
    def of(cls, shuffles: list[Statistics]) -> "Null":
        return cls(
            disagreement=np.array([shuffle.disagreement for shuffle in shuffles]),
            dissociation=np.array([shuffle.dissociation for shuffle in shuffles]),
            converged=np.array([shuffle.converged for shuffle in shuffles]),
        )


@dataclass(frozen=True)
class _Units:
    """What a shuffle moves. A unit is the models that share a control, a lineage and a cohort."""

    # (models,)
    of_model: np.ndarray
    # (units,). A stratum's units are alike in control and in ability.
    cohorts: np.ndarray
    strata: np.ndarray


def statistics_of(fits: list[Refit], linked: Linked) -> Statistics:
    slopes = linked.parameters[..., 0]
    difficulties = -linked.parameters[..., 1] / slopes
    return Statistics(
        disagreement=linked.disagreement,
        rho_difficulty=_rank_correlations(difficulties),
        rho_discrimination=_rank_correlations(slopes),
        converged=linked.converged and all(fit.converged for fit in fits),
    )


def _rank_correlations(values: np.ndarray) -> np.ndarray:
    """Of each pair of rows of `values`, which is (cohorts, items)."""
    correlations = np.corrcoef(rankdata(values, axis=1))
    return correlations[np.triu_indices(len(values), k=1)]


def null_statistics(study: Study, numbers: range, device: str) -> list[Statistics]:
    """The statistics of the shuffles with these numbers."""
    units = _units(study)
    shuffles = [_shuffled(study, units, number) for number in numbers]
    # One batch for each cohort, since its shuffled versions are about the same size.
    by_cohort = []
    for cohort in range(study.n_cohorts):
        memberships = [shuffle.cohorts == cohort for shuffle in shuffles]
        by_cohort.append(study.fit_each(memberships, device))
    by_shuffle = [list(fits) for fits in zip(*by_cohort, strict=True)]

    unlinked = [shuffle.unlinked(fits) for shuffle, fits in zip(shuffles, by_shuffle, strict=True)]
    return [statistics_of(fits, linked) for fits, linked in zip(by_shuffle, link_each(unlinked), strict=True)]


def require_overlap(study: Study) -> None:
    """Shuffling within strata that hold one cohort each changes nothing, and the test would find nothing."""
    units = _units(study)
    movable = pd.Series(units.cohorts).groupby(units.strata).transform("nunique") > 1
    if movable.mean() < _LEAST_MOVABLE_SHARE or movable.sum() < _LEAST_MOVABLE:
        raise InsufficientData(
            "The cohorts hardly overlap: few models have a counterpart in another cohort, of like ability and with "
            "the same controlled attribute, or there are too few lineages. Their effect cannot be told apart."
        )


def _units(study: Study) -> _Units:
    """Each control's units are ranked by their mean ability, and cut into strata of about equal size."""
    keys = np.column_stack([study.controls, study.lineages, study.cohorts])
    distinct, of_model = np.unique(keys, axis=0, return_inverse=True)
    controls, _, cohorts = distinct.T
    ability = np.bincount(of_model, study.pooled_theta) / np.bincount(of_model)

    strata = np.zeros(len(distinct), dtype=np.int64)
    for control in np.unique(controls):
        inside = np.flatnonzero(controls == control)
        n_cohorts = len(np.unique(cohorts[inside]))
        least_size = max(_LEAST_UNITS_IN_A_STRATUM, _UNITS_PER_COHORT_IN_A_STRATUM * n_cohorts)
        n_strata = max(1, len(inside) // least_size)
        by_ability = inside[np.argsort(ability[inside], kind="stable")]
        first_unused = strata.max() + 1
        strata[by_ability] = first_unused + np.arange(len(inside)) * n_strata // len(inside)
    return _Units(of_model, cohorts, strata)


def _shuffled(study: Study, units: _Units, number: int) -> Study:
    """The permutation depends on its number alone, not on the block that it is run in."""
    noise = np.random.default_rng([study.seed, number]).random(len(units.strata))
    # Both list the units stratum by stratum.
    in_order = np.argsort(units.strata, kind="stable")
    at_random = np.lexsort((noise, units.strata))
    dealt = np.empty_like(units.cohorts)
    dealt[in_order] = units.cohorts[at_random]
    return replace(study, cohorts=dealt[units.of_model])
