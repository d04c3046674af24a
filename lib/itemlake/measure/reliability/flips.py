"""Would a rerun swap two neighbours in the ranking?"""

import numpy as np
import pandas as pd

from itemlake.measure.reliability.planning import Z_FLIP, Study, flip_chance

_RERUNS, _MOST_RESAMPLED_CELLS = 2000, 5_000_000


def object_means(study: Study, scores: np.ndarray) -> np.ndarray:
    layout = study.layout
    return np.bincount(layout.groups(layout.object), scores) / layout.counts(layout.object)


def bulk_totals(study: Study, scores: np.ndarray) -> np.ndarray | None:
    """Sums and counts, by object and by level of the bulk facet. None where there are too many."""
    layout = study.layout
    if not study.open:
        return None
    bulk = layout.of(study.open[0])
    shape = layout.levels(layout.object), layout.levels(bulk)
    if shape[0] * shape[1] > _MOST_RESAMPLED_CELLS:
        return None
    cells = layout.groups(layout.object) * shape[1] + layout.groups(bulk)
    return np.array([np.bincount(cells, one, shape[0] * shape[1]).reshape(shape) for one in (scores, None)])


def flip_table(
    study: Study, scores: np.ndarray, variances: np.ndarray, names: np.ndarray, random: np.random.Generator
) -> pd.DataFrame:
    means = object_means(study, scores)
    order = np.argsort(-means.round(12), kind="stable")
    ranked, error = means[order], study.observed.errors(variances)[1][0]
    tiers, leader = [1], ranked[0]
    for mean in ranked[1:].tolist():
        apart = leader - mean > Z_FLIP * (2 * error) ** 0.5
        tiers.append(tiers[-1] + apart)
        leader = mean if apart else leader
    gaps = -np.diff(ranked)
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(means)),
            "higher": names[order[:-1]],
            "lower": names[order[1:]],
            "gap": gaps,
            "flip_probability": flip_chance(gaps, error),
            "resampled_probability": _resampled(study, scores, variances, order, random),
            "higher_tier": tiers[:-1],
            "lower_tier": tiers[1:],
        }
    )


def _resampled(
    study: Study, scores: np.ndarray, variances: np.ndarray, order: np.ndarray, random: np.random.Generator
) -> np.ndarray | float:
    """Reruns that resample the bulk facet, so that each pair has its own variance. Other errors are simulated."""
    if (totals := bulk_totals(study, scores - scores.mean())) is None:
        return np.nan
    totals, count = totals[:, order].astype(np.float32), totals.shape[2]
    rest = np.sqrt(study.endless(study.like_observed()).errors(variances)[1][0])
    swaps, reruns = np.zeros((2, len(order) - 1))
    for _ in range(_RERUNS // 100):
        sums, counts = totals @ random.poisson(1, (count, 100)).astype(np.float32)
        gaps = -np.diff(sums / np.where(counts > 0, counts, np.nan) + rest * random.normal(size=sums.shape), axis=0)
        swaps += (gaps < -1e-6).sum(1) + (np.abs(gaps) <= 1e-6).sum(1) / 2
        reruns += (~np.isnan(gaps)).sum(1)
    return swaps / np.maximum(reruns, 1)
