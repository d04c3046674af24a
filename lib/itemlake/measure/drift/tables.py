"""The tables of a drift study."""

from itertools import combinations

import numpy as np
import pandas as pd

from itemlake.measure.core.results import Z95
from itemlake.measure.core.significance import q_values
from itemlake.measure.drift.linking import Linked
from itemlake.measure.drift.study import Statistics, Study
from itemlake.measure.irt.batched import Refit
from itemlake.measure.irt.reports import slope_and_difficulty

# In ability SDs for a difficulty, and in logs for a discrimination.
MATERIAL = 0.3
# A flat item says little about ability, and its difficulty is undefined.
_LEAST_ANCHOR_SLOPE = 0.25


def parameters_table(study: Study, names: list[str], fits: list[Refit], linked: Linked) -> pd.DataFrame:
    frames = []
    for cohort, (name, one) in enumerate(zip(names, fits, strict=True)):
        columns = slope_and_difficulty(linked.parameters[cohort], linked.covariance[cohort])
        if study.model.kind == "beta":
            columns["precision"] = np.exp(one.parameters[:, 2])
        frames.append(pd.DataFrame({"cohort": name, "item": study.responses.items, **columns}))
    return pd.concat(frames, ignore_index=True)


def pairs_table(names: list[str], observed: Statistics, null: list[Statistics]) -> pd.DataFrame:
    pairs = pd.DataFrame(combinations(names, 2), columns=["cohort_a", "cohort_b"])
    pairs[["rho_difficulty", "rho_discrimination"]] = observed.correlations
    pairs["dissociation"] = dissociation(observed)
    shuffled = np.array([dissociation(one) for one in null])
    pairs["null_dissociation"] = shuffled.mean(0)
    pairs["null_low"], pairs["null_high"] = np.quantile(shuffled, [0.025, 0.975], axis=0)
    pairs["p_value"] = permutation_p(dissociation(observed), shuffled)
    pairs["q_value"] = q_values(pairs["p_value"].to_numpy())
    return pairs


def dissociation(statistics: Statistics) -> np.ndarray:
    return statistics.correlations[:, 0] - statistics.correlations[:, 1]


def permutation_p(observed: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    return (1 + (shuffled >= observed - 1e-12).sum(0)) / (1 + len(shuffled))


def items_table(study: Study, names: list[str], linked: Linked, null: list[Statistics], fdr: float) -> pd.DataFrame:
    # Each item's disagreement is scaled by its own mean, and the items then share one null. A hundred
    # permutations so give p-values small enough for false-discovery control.
    every = np.array([linked.disagreement, *(one.disagreement for one in null)])
    relative = every / np.maximum(every.mean(0), 1e-12)
    reference = np.sort(relative[1:], axis=None)
    p_values = (1 + len(reference) - np.searchsorted(reference, relative[0] - 1e-12)) / (1 + len(reference))

    slope, intercept = np.moveaxis(linked.parameters, 2, 0)
    common_slope, common_intercept = linked.consensus.T
    floor = _LEAST_ANCHOR_SLOPE * np.median(np.abs(common_slope))
    divisor = np.where(np.abs(common_slope) < floor, floor, common_slope)
    difficulty = -common_intercept / divisor
    # To first order, and so finite even where a cohort's own slope is near zero.
    difficulty_change = -((slope - common_slope) * difficulty + intercept - common_intercept) / divisor
    slope_change = np.log(np.maximum(1 + (slope - common_slope) / divisor, 0.05))
    changes = np.stack([difficulty_change, slope_change])
    drifted = (q_values(p_values) <= fdr) & (np.ptp(changes, axis=1).max(0) >= MATERIAL)
    deviations = (linked.parameters - linked.consensus)[..., None]
    distance = (deviations * np.linalg.solve(linked.covariance, deviations)).sum((2, 3))
    return pd.DataFrame(
        {
            "item": study.responses.items,
            "difficulty": difficulty,
            "discrimination": common_slope,
            "difficulty_range": np.ptp(difficulty_change, axis=0),
            "log_discrimination_range": np.ptp(slope_change, axis=0),
            "most_different_cohort": np.array(names)[distance.argmax(0)],
            "statistic": linked.disagreement,
            "null_statistic": every[1:].mean(0),
            "p_value": p_values,
            "q_value": q_values(p_values),
            "drifted": drifted,
            "anchor": ~drifted & (np.abs(changes).max((0, 1)) < MATERIAL) & (common_slope >= floor),
        }
    )


def abilities_table(study: Study, names: list[str], fits: list[Refit], linked: Linked) -> pd.DataFrame:
    frames = []
    for cohort, (name, one) in enumerate(zip(names, fits, strict=True)):
        (scale, shift), error = linked.links[cohort], linked.link_covariance[cohort]
        from_link = error[0, 0] * one.theta**2 + 2 * error[0, 1] * one.theta + error[1, 1]
        theta, se = scale * one.theta + shift, np.sqrt(scale**2 * one.theta_variance + from_link)
        columns = {"theta": theta, "se": se, "low": theta - Z95 * se, "high": theta + Z95 * se}
        frames.append(
            pd.DataFrame({"cohort": name, "model": study.responses.models[study.cohorts == cohort], **columns})
        )
    return pd.concat(frames, ignore_index=True)


def cohorts_table(study: Study, names: list[str], fits: list[Refit], linked: Linked) -> pd.DataFrame:
    (sd, mean), se = linked.links.T, np.sqrt(linked.link_covariance[:, 1, 1])
    return pd.DataFrame(
        {
            "cohort": names,
            "n_models": np.bincount(study.cohorts),
            "mean_theta": mean,
            "low": mean - Z95 * se,
            "high": mean + Z95 * se,
            "sd_theta": sd,
            "converged": [one.converged for one in fits],
        }
    )
