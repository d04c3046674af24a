"""Items that load alike, set against what is known of them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

_MOST_CLUSTERS, _REPLICATES, _STABLE = 8, 5, 0.7
_SILHOUETTE_ITEMS, _MOST_LEVELS = 1000, 100


def cluster_items(loadings: np.ndarray, seed: int) -> tuple[np.ndarray, dict[str, Any]]:
    """k-means, at the k of the best silhouette among those that survive resampling the items."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score, silhouette_score

    random, candidates = np.random.default_rng(seed), []
    distinct = len(np.unique(loadings.round(6), axis=0))
    for count in range(2, min(_MOST_CLUSTERS, distinct // 3) + 1 if loadings.shape[1] > 1 else 0):
        labels = KMeans(count, n_init=4, random_state=seed).fit_predict(loadings)
        samples = (loadings[random.integers(len(loadings), size=len(loadings))] for _ in range(_REPLICATES))
        refits = (KMeans(count, n_init=2, random_state=seed).fit(one).predict(loadings) for one in samples)
        stability = float(np.mean([adjusted_rand_score(labels, again) for again in refits]))
        silhouette = float(silhouette_score(loadings, labels, sample_size=_SILHOUETTE_ITEMS, random_state=seed))
        candidates.append((stability >= _STABLE, silhouette, stability, labels))
    if not candidates:
        return np.ones(len(loadings), dtype=np.int64), {"n_clusters": 1}
    _, silhouette, stability, labels = max(candidates, key=lambda one: one[:2])
    by_size = 1 + np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return by_size[labels], {"n_clusters": len(by_size), "silhouette": silhouette, "cluster_stability": stability}


def makeup(clusters: np.ndarray, known: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, float]]:
    """Counts by cluster and subtask, and by cluster and key, with Cramér's V less its chance value."""
    frames, strengths = [], {}
    for attribute in ("subtask", "key"):
        if attribute not in known or not 1 < known[attribute].nunique() <= _MOST_LEVELS or clusters.max() < 2:
            continue
        values = known[attribute].astype("string").to_numpy(na_value=None)
        counts = pd.crosstab(clusters, values, rownames=["cluster"], colnames=["value"])
        frames.append(counts.stack().rename("n_items").reset_index().assign(attribute=attribute))
        total, (rows, columns) = counts.to_numpy().sum(), counts.shape
        excess = stats.chi2_contingency(counts, correction=False)[0] / total - (rows - 1) * (columns - 1) / (total - 1)
        strengths[f"{attribute}_association"] = np.sqrt(max(excess, 0) / max(min(rows, columns) - 1, 1))
    columns = ["cluster", "attribute", "value", "n_items"]
    return pd.concat(frames, ignore_index=True)[columns] if frames else pd.DataFrame(columns=columns), strengths
