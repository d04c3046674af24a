"""What a shuffle of the cohorts moves, and between which models.

A unit is the models that share a control, a lineage and a cohort. Units trade cohorts only within a stratum, whose
members are alike in control and in ability, so that a shuffled cohort is as strong as the real one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.drift.study import Study

_LEAST_UNITS_IN_A_STRATUM = 8
_UNITS_PER_COHORT_IN_A_STRATUM = 2
# A shuffle must be able to move this many of the units, and this share of them.
_LEAST_MOVABLE = 6
_LEAST_MOVABLE_SHARE = 0.3


@dataclass(frozen=True)
class Units:
    # (models,)
    of_model: np.ndarray
    # (units,) each, as codes from 0.
    lineages: np.ndarray
    cohorts: np.ndarray
    strata: np.ndarray

    @property
    def movable(self) -> np.ndarray:
        """Whether each unit has a counterpart, which is a unit of another cohort in its stratum."""
        return pd.Series(self.cohorts).groupby(self.strata).transform("nunique").to_numpy() > 1

    @property
    def overlap(self) -> bool:
        return self.movable.mean() >= _LEAST_MOVABLE_SHARE and self.movable.sum() >= _LEAST_MOVABLE

    def comparable_lineages(self, cohort: int) -> int:
        return len(np.unique(self.lineages[self.movable & (self.cohorts == cohort)]))


def units_of(study: Study) -> Units:
    """Each control's units are ranked by their mean ability, and cut into strata of about equal size."""
    keys = np.column_stack([study.controls, study.lineages, study.cohorts])
    distinct, of_model = np.unique(keys, axis=0, return_inverse=True)
    controls, lineages, cohorts = distinct.T
    ability = np.bincount(of_model, study.pooled_theta) / np.bincount(of_model)

    strata = np.full(len(distinct), -1)
    for control in np.unique(controls):
        inside = np.flatnonzero(controls == control)
        n_cohorts = len(np.unique(cohorts[inside]))
        least_size = max(_LEAST_UNITS_IN_A_STRATUM, _UNITS_PER_COHORT_IN_A_STRATUM * n_cohorts)
        n_strata = max(1, len(inside) // least_size)
        by_ability = inside[np.argsort(ability[inside], kind="stable")]
        first_unused = strata.max() + 1
        strata[by_ability] = first_unused + np.arange(len(inside)) * n_strata // len(inside)
    return Units(of_model, lineages, cohorts, strata)


def require_overlap(units: Units) -> None:
    """Shuffling within strata that hold one cohort each changes nothing, and the test would find nothing."""
    if not units.overlap:
        n_units = len(units.strata)
        needed = max(_LEAST_MOVABLE, int(np.ceil(_LEAST_MOVABLE_SHARE * n_units)))
        raise InsufficientData(
            f"The cohorts hardly overlap. Of {n_units:,} models or sets of relatives, {units.movable.sum():,} have a "
            f"counterpart in another cohort, of like ability and with the same controlled attribute, and drift needs "
            f"{needed:,}. The cohort's effect cannot be told apart from theirs. Add unrelated models that are like "
            "those of the other cohorts."
        )
