"""The tables of a drift study. Every parameter and ability in them is on the common scale."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from itemlake.measure.core.results import Z95
from itemlake.measure.core.significance import q_values
from itemlake.measure.drift.linking import Linked
from itemlake.measure.drift.permutations import Null, Statistics
from itemlake.measure.drift.study import Study
from itemlake.measure.irt.batched import Refit
from itemlake.measure.irt.reports import slope_and_difficulty

# The least change that matters: in ability SDs for a difficulty, and in logs for a discrimination.
MATERIAL = 0.3
# As a share of the median slope. A flatter item says little about ability, and its difficulty is undefined.
_LEAST_ANCHOR_SLOPE = 0.25
# Keeps the logarithm finite where a cohort's slope has vanished or changed its sign.
_LEAST_SLOPE_RATIO = 0.05
# Statistics this close are tied, and a tie counts against a finding.
_TIED = 1e-12


@dataclass(frozen=True)
class _Changes:
    """How far each cohort's items lie from the consensus."""

    # (items,)
    consensus_difficulty: np.ndarray
    steep_enough: np.ndarray
    # (cohorts, items)
    difficulty: np.ndarray
    log_discrimination: np.ndarray


def permutation_p(observed: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    """One-sided. `shuffled` has a row for each permutation, and the observed labels count as one more."""
    as_large = (shuffled >= observed - _TIED).sum(axis=0)
    return (1 + as_large) / (1 + len(shuffled))


def pairs_table(names: list[str], observed: Statistics, null: Null) -> pd.DataFrame:
    pairs = pd.DataFrame(combinations(names, 2), columns=["cohort_a", "cohort_b"])
    null_low, null_high = np.quantile(null.dissociation, [0.025, 0.975], axis=0)
    p_values = permutation_p(observed.dissociation, null.dissociation)
    return pairs.assign(
        rho_difficulty=observed.rho_difficulty,
        rho_discrimination=observed.rho_discrimination,
        dissociation=observed.dissociation,
        null_dissociation=null.dissociation.mean(axis=0),
        null_low=null_low,
        null_high=null_high,
        p_value=p_values,
        q_value=q_values(p_values),
    )


def items_table(study: Study, names: list[str], linked: Linked, null: Null, fdr: float) -> pd.DataFrame:
    """An item has drifted if the cohorts disagree beyond chance, and two of them by a material amount."""
    p_values = _item_p_values(linked.disagreement, null.disagreement)
    adjusted = q_values(p_values)
    changes = _changes(linked)
    difficulty_range = np.ptp(changes.difficulty, axis=0)
    log_discrimination_range = np.ptp(changes.log_discrimination, axis=0)
    drifted = (adjusted <= fdr) & (np.maximum(difficulty_range, log_discrimination_range) >= MATERIAL)
    largest_change = np.maximum(np.abs(changes.difficulty), np.abs(changes.log_discrimination)).max(axis=0)
    return pd.DataFrame(
        {
            "item": study.responses.items,
            "difficulty": changes.consensus_difficulty,
            "discrimination": linked.consensus[:, 0],
            "difficulty_range": difficulty_range,
            "log_discrimination_range": log_discrimination_range,
            "most_different_cohort": np.array(names)[_most_different_cohort(linked)],
            "statistic": linked.disagreement,
            "null_statistic": null.disagreement.mean(axis=0),
            "p_value": p_values,
            "q_value": adjusted,
            "drifted": drifted,
            "anchor": ~drifted & (largest_change < MATERIAL) & changes.steep_enough,
        }
    )


def _item_p_values(observed: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    """`observed` is (items,) and `shuffled` is (permutations, items).

    Each item's disagreement is scaled by its own mean, and the items then share one null. A hundred permutations so
    give p-values small enough for false-discovery control.
    """
    means = np.maximum(np.vstack([observed, shuffled]).mean(axis=0), _TIED)
    shared_null = np.sort(shuffled / means, axis=None)
    as_large = len(shared_null) - np.searchsorted(shared_null, observed / means - _TIED)
    return (1 + as_large) / (1 + len(shared_null))


def _changes(linked: Linked) -> _Changes:
    slope, intercept = linked.consensus.T
    least_slope = _LEAST_ANCHOR_SLOPE * np.median(np.abs(slope))
    divisor = np.where(np.abs(slope) < least_slope, least_slope, slope)
    difficulty = -intercept / divisor

    slope_change = linked.parameters[..., 0] - slope
    intercept_change = linked.parameters[..., 1] - intercept
    return _Changes(
        consensus_difficulty=difficulty,
        steep_enough=slope >= least_slope,
        # To first order, and so finite even where a cohort's own slope is near zero.
        difficulty=-(slope_change * difficulty + intercept_change) / divisor,
        log_discrimination=np.log(np.maximum(1 + slope_change / divisor, _LEAST_SLOPE_RATIO)),
    )


def _most_different_cohort(linked: Linked) -> np.ndarray:
    """For each item, the cohort at the greatest Mahalanobis distance from the consensus."""
    deviations = (linked.parameters - linked.consensus)[..., None]
    distances = (deviations * np.linalg.solve(linked.covariance, deviations)).sum(axis=(2, 3))
    return distances.argmax(axis=0)


def parameters_table(study: Study, names: list[str], fits: list[Refit], linked: Linked) -> pd.DataFrame:
    frames = []
    for cohort, fit in enumerate(fits):
        columns = slope_and_difficulty(linked.parameters[cohort], linked.covariance[cohort])
        if study.model.kind == "beta":
            columns["precision"] = np.exp(fit.parameters[:, 2])
        frames.append(pd.DataFrame({"cohort": names[cohort], "item": study.responses.items, **columns}))
    return pd.concat(frames, ignore_index=True)


def abilities_table(study: Study, names: list[str], fits: list[Refit], linked: Linked) -> pd.DataFrame:
    """θ = A·θ_own + B. Its error comes both from θ_own and from the link."""
    frames = []
    for cohort, fit in enumerate(fits):
        scale, shift = linked.links[cohort]
        covariance = linked.link_covariance[cohort]
        link_variance = covariance[0, 0] * fit.theta**2 + 2 * covariance[0, 1] * fit.theta + covariance[1, 1]
        theta = scale * fit.theta + shift
        se = np.sqrt(scale**2 * fit.theta_variance + link_variance)
        columns = {
            "cohort": names[cohort],
            "model": study.responses.models[study.cohorts == cohort],
            "theta": theta,
            "se": se,
            "low": theta - Z95 * se,
            "high": theta + Z95 * se,
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def cohorts_table(study: Study, names: list[str], fits: list[Refit], linked: Linked) -> pd.DataFrame:
    """A cohort's SD and mean are its link's A and B. The interval covers the error of the link alone."""
    sd, mean = linked.links.T
    se = np.sqrt(linked.link_covariance[:, 1, 1])
    return pd.DataFrame(
        {
            "cohort": names,
            "n_models": np.bincount(study.cohorts),
            "mean_theta": mean,
            "low": mean - Z95 * se,
            "high": mean + Z95 * se,
            "sd_theta": sd,
            "converged": [fit.converged for fit in fits],
        }
    )
