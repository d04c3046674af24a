"""Items that load alike, set against what is known of them.

Clusters that follow the subtasks suggest skills. Clusters that follow the answer key suggest a habit of choosing one
option.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

_MOST_CLUSTERS = 8
_LEAST_ITEMS_PER_CLUSTER = 3
_REPLICATES = 5
# Clusters are stable if resampling the items finds them again with this mean adjusted Rand index.
_STABLE = 0.7
# The silhouette compares every two items, so it is taken on a sample.
_SILHOUETTE_ITEMS = 1000
# An attribute with more values than this, such as a key that is a number, is no grouping of the items.
MOST_VALUES = 100
_MAKEUP_COLUMNS = ["cluster", "attribute", "value", "n_items"]


@dataclass(frozen=True)
class Clustering:
    # (items,): numbered from 1, the largest cluster first.
    labels: np.ndarray
    # Neither is defined for a single cluster.
    silhouette: float | None = None
    stability: float | None = None

    def diagnostics(self) -> dict[str, float]:
        facts: dict[str, float] = {"n_clusters": int(self.labels.max())}
        if self.silhouette is not None and self.stability is not None:
            facts["silhouette"] = self.silhouette
            facts["cluster_stability"] = self.stability
        return facts


@dataclass(frozen=True)
class Makeup:
    # The count of items for each cluster and each value of an attribute.
    table: pd.DataFrame
    # How closely the clusters follow each attribute that could be compared, from 0 to 1.
    associations: dict[str, float]


@dataclass(frozen=True)
class _Candidate:
    labels: np.ndarray
    silhouette: float
    stability: float


def cluster_items(loadings: np.ndarray, seed: int) -> Clustering:
    """k-means on `loadings`, (items, factors), at the k of the best silhouette among the stable, if any is stable."""
    n_items, n_factors = loadings.shape
    n_distinct = len(np.unique(loadings.round(6), axis=0))
    most = min(_MOST_CLUSTERS, n_distinct // _LEAST_ITEMS_PER_CLUSTER)
    if n_factors < 2 or most < 2:
        return Clustering(np.ones(n_items, dtype=np.int64))

    random = np.random.default_rng(seed)
    candidates = [_k_means(loadings, n_clusters, seed, random) for n_clusters in range(2, most + 1)]
    stable = [candidate for candidate in candidates if candidate.stability >= _STABLE]
    best = max(stable or candidates, key=lambda candidate: candidate.silhouette)
    rank_by_size = stats.rankdata(-np.bincount(best.labels), method="ordinal").astype(np.int64)
    return Clustering(rank_by_size[best.labels], best.silhouette, best.stability)


def _k_means(loadings: np.ndarray, n_clusters: int, seed: int, random: np.random.Generator) -> _Candidate:
    # scikit-learn takes seconds to import, and a benchmark of one factor does not need it.
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score, silhouette_score

    labels = KMeans(n_clusters, n_init=4, random_state=seed).fit_predict(loadings)
    agreements = []
    for _ in range(_REPLICATES):
        resampled = loadings[random.integers(len(loadings), size=len(loadings))]
        refitted = KMeans(n_clusters, n_init=2, random_state=seed).fit(resampled)
        agreements.append(adjusted_rand_score(labels, refitted.predict(loadings)))
    silhouette = silhouette_score(loadings, labels, sample_size=_SILHOUETTE_ITEMS, random_state=seed)
    return _Candidate(labels, float(silhouette), stability=float(np.mean(agreements)))


def makeup_of(clusters: np.ndarray, known: pd.DataFrame) -> Makeup:
    """By subtask and by key. `known` has a row for each item."""
    tables = []
    associations = {}
    for attribute in ("subtask", "key"):
        is_grouping = attribute in known and 1 < known[attribute].nunique() <= MOST_VALUES
        if clusters.max() < 2 or not is_grouping:
            continue
        values = known[attribute].astype("string").to_numpy(na_value=None)
        counts = pd.crosstab(clusters, values, rownames=["cluster"], colnames=["value"])
        tables.append(counts.stack().rename("n_items").reset_index().assign(attribute=attribute))
        associations[attribute] = _association(counts.to_numpy())
    if not tables:
        return Makeup(pd.DataFrame(columns=_MAKEUP_COLUMNS), associations)
    return Makeup(pd.concat(tables, ignore_index=True)[_MAKEUP_COLUMNS], associations)


def _association(counts: np.ndarray) -> float:
    """Cramér's V, with the φ² that chance would give taken off, so that many values alone do not raise it."""
    n_rows, n_columns = counts.shape
    total = counts.sum()
    phi_squared = stats.chi2_contingency(counts, correction=False).statistic / total
    by_chance = (n_rows - 1) * (n_columns - 1) / (total - 1)
    largest = max(min(n_rows, n_columns) - 1, 1)
    return np.sqrt(max(phi_squared - by_chance, 0) / largest)
