"""The permutation null of the fitted parameters: how much they differ between cohorts whose labels mean nothing.

Labels are shuffled as `units` describes. Each shuffle is then fitted and linked just as the real cohorts are. This
gives the figures for whole cohorts and for pairs of them. The tests of single items are in `evidence`.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import rankdata

from itemlake.measure.drift.linking import Linked, link_each
from itemlake.measure.drift.study import Study
from itemlake.measure.drift.units import Units, units_of
from itemlake.measure.irt.batched import Refit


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
    units = units_of(study)
    shuffles = [_shuffled(study, units, number) for number in numbers]
    # One batch for each cohort, since its shuffled versions are about the same size.
    by_cohort = []
    for cohort in range(study.n_cohorts):
        memberships = [shuffle.cohorts == cohort for shuffle in shuffles]
        by_cohort.append(study.fit_each(memberships, device))
    by_shuffle = [list(fits) for fits in zip(*by_cohort, strict=True)]

    unlinked = [shuffle.unlinked(fits) for shuffle, fits in zip(shuffles, by_shuffle, strict=True)]
    return [statistics_of(fits, linked) for fits, linked in zip(by_shuffle, link_each(unlinked), strict=True)]


def _shuffled(study: Study, units: Units, number: int) -> Study:
    """The permutation depends on its number alone, not on the block that it is run in."""
    noise = np.random.default_rng([study.seed, number]).random(len(units.strata))
    # Both list the units stratum by stratum.
    in_order = np.argsort(units.strata, kind="stable")
    at_random = np.lexsort((noise, units.strata))
    dealt = np.empty_like(units.cohorts)
    dealt[in_order] = units.cohorts[at_random]
    return replace(study, cohorts=dealt[units.of_model])
