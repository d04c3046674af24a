"""Judges that are also models: which answers are their own, and whether a better solver is a better judge.

A judge and a model are the same if their names are, in any case of letters.
"""

import numpy as np
import pandas as pd

from itemlake.measure.core.labels import Labels, labels_for
from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.results import Z95
from itemlake.measure.judges.ratings import Ratings

_LEAST_SOLVERS = 4
# Fieller's: Fisher's transform of Spearman's correlation has this variance, over n − 3.
_SPEARMAN_VARIANCE = 1.06


def own_answers(ratings: Ratings, families: "Labels | None", humans: np.ndarray) -> np.ndarray:
    """(answers, judges): whether the answer is by the judge itself or by its family. A human has none."""
    related = _folded(ratings.models)[:, None] == _folded(ratings.judges)
    if families is not None:
        labels = labels_for(np.append(ratings.models, ratings.judges), families, "families")
        # A name with no family gets the code −1.
        codes, _ = pd.factorize(labels)
        model_families, judge_families = np.split(codes, [len(ratings.models)])
        related |= (model_families[:, None] == judge_families) & (judge_families >= 0)
    return (related & ~humans)[ratings.model]


def solver_scores(ratings: Ratings, severity: np.ndarray, abilities: "Labels | None") -> pd.Series:
    """For each judge, its given ability, or else its mean rating by the other judges, with their severity taken out."""
    if abilities is not None:
        given = pd.Series(labels_for(ratings.judges, abilities, "abilities"))
        return pd.to_numeric(given, errors="coerce").astype(float)
    judges = _folded(ratings.judges)
    authors = _folded(ratings.models)[ratings.model[ratings.answer]]
    by_others = authors != judges[ratings.judge]
    fair_scores = pd.Series(ratings.score + severity[ratings.judge])
    means = fair_scores[by_others].groupby(authors[by_others]).mean()
    return pd.Series(judges).map(means).astype(float)


def solver_against_judge(solving: np.ndarray, judging: np.ndarray) -> dict[str, float]:
    """Diagnostics of Spearman's correlation, over the judges that have both. With too few, there are none."""
    count = int((~np.isnan(solving + judging)).sum())
    if count < _LEAST_SOLVERS:
        return {}
    spearman = rank_correlation(solving, judging)
    # A perfect order among a few is no certainty, so the centre is drawn in by half of what one swap would cost.
    largest = 1 - 6 / (count * (count**2 - 1))
    centre = np.arctanh(np.clip(spearman, -largest, largest))
    margin = Z95 * np.sqrt(_SPEARMAN_VARIANCE / (count - 3))
    return {
        "solver_judge_spearman": spearman,
        "solver_judge_spearman_low": min(np.tanh(centre - margin), spearman),
        "solver_judge_spearman_high": max(np.tanh(centre + margin), spearman),
    }


def _folded(names: np.ndarray) -> np.ndarray:
    return np.array([name.casefold() for name in names], dtype=object)
