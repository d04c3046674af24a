"""Fitting cohorts, real or shuffled."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import torch
from scipy.stats import rankdata

from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.responses import Responses
from itemlake.measure.drift.linking import Linked, link_each
from itemlake.measure.irt import em
from itemlake.measure.irt.batched import Refit, refit_together
from itemlake.measure.irt.fitting import Model
from itemlake.measure.irt.quadrature import Grid

# Weak and the same in every cohort. A prior estimated within each would shrink small cohorts more, and look like drift.
_PRIOR_SD = (1.0, 3.0, 0.75)
_UNITS_PER_COHORT_IN_A_STRATUM = 2


@dataclass(frozen=True)
class Statistics:
    """What is compared with the permutation null."""

    disagreement: np.ndarray
    # pairs × (difficulty, discrimination)
    correlations: np.ndarray


@dataclass(frozen=True, eq=False)
class Study:
    responses: Responses
    model: Model
    cohorts: np.ndarray
    # Labels are shuffled only between models with the same code here, and a lineage's models move together.
    controls: np.ndarray
    lineages: np.ndarray
    # The fit of all cohorts together, from which each one starts.
    pooled_parameters: np.ndarray
    pooled_theta: np.ndarray
    grid: Grid
    seed: int

    @property
    def count(self) -> int:
        return int(self.cohorts.max()) + 1

    def fit_cohort(self, members: np.ndarray, device: str) -> Refit:
        return self._fit_each([members], device)[0]

    def _fit_each(self, memberships: list[np.ndarray], device: str) -> list[Refit]:
        """Each on its own scale."""
        pooled = torch.tensor(self.pooled_parameters)
        starts = [em.rescaled(pooled, *self._first_link(members)[::-1]) for members in memberships]
        samples = [self.responses.select(members) for members in memberships]
        spread = pooled.new_tensor(_PRIOR_SD[: pooled.shape[1]]) ** 2
        return refit_together(self.model, samples, starts, spread, replace(self.grid, device=resolve_device(device)))

    def _first_link(self, members: np.ndarray) -> tuple[float, float]:
        theta = self.pooled_theta[members]
        return max(float(theta.std()), 0.2), float(theta.mean())

    def linked(self, fits: list[Refit]) -> Linked:
        return link_each(*(part[None] for part in self._to_link(fits)))[0]

    def _to_link(self, fits: list[Refit]) -> tuple[np.ndarray, ...]:
        parameters = np.stack([one.parameters[:, :2] for one in fits])
        covariance = np.stack([one.covariance[:, :2, :2] for one in fits])
        first = np.array([self._first_link(self.cohorts == cohort) for cohort in range(self.count)])
        return parameters, covariance, first, np.bincount(self.cohorts)

    def strata(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each model's unit, and each unit's cohort and stratum. A stratum's units are alike in control and ability."""
        keys = np.column_stack([self.controls, self.lineages, self.cohorts])
        distinct, units = np.unique(keys, axis=0, return_inverse=True)
        ability = np.bincount(units, self.pooled_theta) / np.bincount(units)
        strata = np.zeros(len(distinct), dtype=np.int64)
        for control in np.unique(distinct[:, 0]):
            inside = np.flatnonzero(distinct[:, 0] == control)
            cohorts = len(np.unique(distinct[inside, 2]))
            bands = max(1, len(inside) // max(8, _UNITS_PER_COHORT_IN_A_STRATUM * cohorts))
            strata[inside[np.argsort(ability[inside], kind="stable")]] = (
                strata.max() + 1 + np.arange(len(inside)) * bands // len(inside)
            )
        return units, distinct[:, 2], strata

    def _shuffled(self, number: int, units: np.ndarray, cohorts: np.ndarray, strata: np.ndarray) -> "Study":
        """The permutation depends on its number alone, not on the block that it is run in."""
        noise = np.random.default_rng([self.seed, number]).random(len(strata))
        dealt = np.empty_like(cohorts)
        dealt[np.argsort(strata, kind="stable")] = cohorts[np.lexsort((noise, strata))]
        return replace(self, cohorts=dealt[units])

    def null_statistics(self, numbers: range, device: str) -> list[Statistics]:
        strata = self.strata()
        studies = [self._shuffled(number, *strata) for number in numbers]
        # One batch for each cohort, since its shuffled versions are about the same size.
        by_cohort = [self._fit_each([one.cohorts == cohort for one in studies], device) for cohort in range(self.count)]
        parts = [study._to_link(fits) for study, *fits in zip(studies, *by_cohort, strict=True)]
        return [summarise(one) for one in link_each(*map(np.stack, zip(*parts, strict=True)))]


def summarise(linked: Linked) -> Statistics:
    slopes = linked.parameters[..., 0]
    by_cohort = [np.corrcoef(rankdata(values, axis=1)) for values in (-linked.parameters[..., 1] / slopes, slopes)]
    pairs = list(combinations(range(len(slopes)), 2))
    return Statistics(linked.disagreement, np.array([[matrix[pair] for matrix in by_cohort] for pair in pairs]))
