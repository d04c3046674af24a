"""The tables of a drift study. Every parameter and ability in them is on the common scale."""

from itertools import combinations

import numpy as np
import pandas as pd

from itemlake.measure.core.results import Z95
from itemlake.measure.core.significance import effective_count, q_values
from itemlake.measure.drift.linking import Linked
from itemlake.measure.drift.permutations import Null, Statistics
from itemlake.measure.drift.sampling import Mean
from itemlake.measure.drift.study import Study
from itemlake.measure.drift.verdicts import Verdicts
from itemlake.measure.irt.batched import Refit
from itemlake.measure.irt.reports import slope_and_difficulty
from itemlake.wording import counted

# Statistics this close are tied, and a tie counts against a finding.
_TIED = 1e-12


def permutation_p(observed: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
    """One-sided. `shuffled` has a row for each permutation, and the observed labels count as one more."""
    as_large = (shuffled >= observed - _TIED).sum(axis=0)
    return (1 + as_large) / (1 + len(shuffled))


def pairs_table(names: list[str], observed: Statistics, null: Null, scores: list[Mean]) -> pd.DataFrame:
    """`scores` holds each cohort's mean score."""
    pairs = pd.DataFrame(combinations(names, 2), columns=["cohort_a", "cohort_b"])
    null_low, null_high = np.quantile(null.dissociation, [0.025, 0.975], axis=0)
    p_values = permutation_p(observed.dissociation, null.dissociation)
    gains = [second.less(first) for first, second in combinations(scores, 2)]
    return pairs.assign(
        rho_difficulty=observed.rho_difficulty,
        rho_discrimination=observed.rho_discrimination,
        dissociation=observed.dissociation,
        null_dissociation=null.dissociation.mean(axis=0),
        null_low=null_low,
        null_high=null_high,
        p_value=p_values,
        q_value=q_values(p_values),
        **_score_columns("score_difference", gains),
    )


def _score_columns(name: str, means: list[Mean]) -> dict[str, np.ndarray]:
    values = np.array([mean.value for mean in means])
    margins = np.array([mean.margin for mean in means])
    return {name: values, "score_low": values - margins, "score_high": values + margins}


def items_table(study: Study, names: list[str], linked: Linked, null: Null, verdicts: Verdicts) -> pd.DataFrame:
    changes = verdicts.changes
    evidence = verdicts.evidence
    lineage_names = _lineage_names(study)
    return pd.DataFrame(
        {
            "item": study.responses.items,
            "difficulty": changes.consensus_difficulty,
            "discrimination": linked.consensus[:, 0],
            "difficulty_range": np.ptp(changes.difficulty, axis=0),
            "log_discrimination_range": np.ptp(changes.log_discrimination, axis=0),
            "most_different_cohort": np.array(names)[_most_different_cohort(linked)],
            "statistic": linked.disagreement,
            "null_statistic": null.disagreement.mean(axis=0),
            "p_value": evidence.p_values,
            "q_value": verdicts.q_values,
            "drifted": verdicts.drifted,
            "anchor": ~verdicts.drifted & changes.are_steady,
            "most_influential": ["; ".join(lineage_names[few]) for few in evidence.influential],
            "p_value_without": evidence.p_values_without,
            "withheld": verdicts.withheld,
        }
    )


def _lineage_names(study: Study) -> np.ndarray:
    """A lineage goes by its first model's name."""
    _, firsts, sizes = np.unique(study.lineages, return_index=True, return_counts=True)
    names = [
        str(model) if size == 1 else f"{model} and {counted(size - 1, 'relative')}"
        for model, size in zip(study.responses.models[firsts], sizes, strict=True)
    ]
    return np.array(names, dtype=object)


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


def cohort_means(study: Study, values: np.ndarray) -> list[Mean]:
    """Of `values`, which is (models,)."""
    return [Mean.of(values, study.lineages, study.cohorts == cohort) for cohort in range(study.n_cohorts)]


def cohorts_table(
    study: Study, names: list[str], fits: list[Refit], linked: Linked, scores: list[Mean]
) -> pd.DataFrame:
    """A cohort's SD and mean are its link's A and B. The mean's error is the link's and that of sampling lineages."""
    sd, mean = linked.links.T
    of_link = Z95 * np.sqrt(linked.link_covariance[:, 1, 1])
    of_lineages = [ability.margin for ability in cohort_means(study, study.linked_theta(fits, linked))]
    margin = np.hypot(of_link, of_lineages)
    return pd.DataFrame(
        {
            "cohort": names,
            "n_models": np.bincount(study.cohorts),
            "mean_theta": mean,
            "low": mean - margin,
            "high": mean + margin,
            "sd_theta": sd,
            "converged": [fit.converged for fit in fits],
            "effective_models": [effective_count(study.lineages[study.cohorts == at]) for at in range(len(names))],
            **_score_columns("mean_score", scores),
        }
    )
