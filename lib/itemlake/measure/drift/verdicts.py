"""Which items have drifted. It takes three things, none of which depends on the seed.

The cohorts must differ beyond chance, after allowing for the number of items. They must still differ without the
lineages that do the most for that finding. And two cohorts must differ by an amount that matters.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.core.significance import q_values
from itemlake.measure.drift.evidence import Evidence, evidence_of
from itemlake.measure.drift.linking import Linked
from itemlake.measure.drift.study import Study
from itemlake.measure.drift.units import Units, units_of
from itemlake.measure.irt.batched import Refit

# The least change that matters: in ability SDs for a difficulty, and in logs for a discrimination.
MATERIAL = 0.3
# Without its most influential lineages, a flagged item must keep a p-value of this or less.
_STILL_SHOWN = 0.05
# As a share of the median slope. A flatter item says little about ability, and its difficulty is undefined.
_LEAST_ANCHOR_SLOPE = 0.25
# Keeps the logarithm finite where a cohort's slope has vanished or changed its sign.
_LEAST_SLOPE_RATIO = 0.05


@dataclass(frozen=True)
class Changes:
    """How far each cohort's items lie from the consensus."""

    # (items,)
    consensus_difficulty: np.ndarray
    steep_enough: np.ndarray
    # (cohorts, items)
    difficulty: np.ndarray
    log_discrimination: np.ndarray

    @property
    def are_material(self) -> np.ndarray:
        return np.maximum(np.ptp(self.difficulty, axis=0), np.ptp(self.log_discrimination, axis=0)) >= MATERIAL

    @property
    def are_steady(self) -> np.ndarray:
        largest = np.maximum(np.abs(self.difficulty), np.abs(self.log_discrimination)).max(axis=0)
        return (largest < MATERIAL) & self.steep_enough


@dataclass(frozen=True)
class Verdicts:
    evidence: Evidence
    changes: Changes
    # (items,) each. A withheld item would be flagged, but for resting on a few lineages.
    q_values: np.ndarray
    drifted: np.ndarray
    withheld: np.ndarray


def verdicts_of(study: Study, units: Units, fits: list[Refit], linked: Linked, fdr: float) -> Verdicts:
    """Each item is tested on two sets of abilities, and keeps the weaker result.

    The pooled fit's abilities know nothing of the cohorts, as a shuffle requires, but an item that has drifted bends
    them and so makes the others look changed. The linked abilities are not bent.
    """
    evidence = evidence_of(study, units, study.pooled_theta)
    evidence = evidence.or_weaker(evidence_of(study, units, study.linked_theta(fits, linked)))
    changes = _changes(linked)
    adjusted = q_values(evidence.p_values)
    found = (adjusted <= fdr) & changes.are_material
    stands = evidence.p_values_without <= max(fdr, _STILL_SHOWN)
    return Verdicts(evidence, changes, adjusted, drifted=found & stands, withheld=found & ~stands)


def flags_of(study: Study, fdr: float, device: str) -> np.ndarray:
    """`Verdicts.drifted` alone. The cohorts' fits can only take flags away, so they are spared where there is none."""
    units = units_of(study)
    if not (q_values(evidence_of(study, units, study.pooled_theta).p_values) <= fdr).any():
        return np.zeros(study.responses.shape[1], dtype=bool)
    fits = [study.fit_cohort(cohort, device) for cohort in range(study.n_cohorts)]
    return verdicts_of(study, units, fits, study.link(fits), fdr).drifted


def _changes(linked: Linked) -> Changes:
    slope, intercept = linked.consensus.T
    least_slope = _LEAST_ANCHOR_SLOPE * np.median(np.abs(slope))
    divisor = np.where(np.abs(slope) < least_slope, least_slope, slope)
    difficulty = -intercept / divisor

    slope_change = linked.parameters[..., 0] - slope
    intercept_change = linked.parameters[..., 1] - intercept
    return Changes(
        consensus_difficulty=difficulty,
        steep_enough=slope >= least_slope,
        # To first order, and so finite even where a cohort's own slope is near zero.
        difficulty=-(slope_change * difficulty + intercept_change) / divisor,
        log_discrimination=np.log(np.maximum(1 + slope_change / divisor, _LEAST_SLOPE_RATIO)),
    )
