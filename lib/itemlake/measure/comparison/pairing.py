"""Setting like against like: the two sides' scores on each item that both met."""

from collections.abc import Callable

import numpy as np
import pandas as pd

# What else may set two rows of one item apart.
_CONTEXT = ("model", "judge", "condition")
_FEW_CLUSTERS = 20


def paired(rows: pd.DataFrame, by: str, cluster: str | None, warn: Callable[[str], None]) -> pd.DataFrame:
    """A row for each shared item, with its `a`, `b`, `subtask` and `cluster`. `rows` has both values of `is_b`.

    Trials are averaged within each context that both sides met, and then the contexts are averaged.
    """
    keys = ["item", *_shared_context(rows, by, warn), "is_b"]
    by_context = rows.groupby(keys, observed=True, dropna=False)["score"].mean().unstack()
    pairs = by_context.dropna().groupby(level="item", observed=True).mean().set_axis(["a", "b"], axis=1)
    unpaired = rows["item"].nunique() - len(pairs)
    if unpaired > 0:
        warn(f"{unpaired:,} items that only one side met were left out.")

    attributes = rows.drop_duplicates("item").set_index("item", drop=False).reindex(pairs.index)
    pairs["subtask"] = attributes["subtask"].astype(object) if "subtask" in attributes else None
    pairs["cluster"] = _cluster_codes(attributes, cluster)
    n_clusters = pairs["cluster"].nunique()
    if n_clusters < min(_FEW_CLUSTERS, len(pairs)):
        warn(f"with {n_clusters} clusters, the interval is rough.")
    return pairs


def _shared_context(rows: pd.DataFrame, by: str, warn: Callable[[str], None]) -> list[str]:
    """The columns in which the two sides have a value in common. The others cannot be matched on."""
    shared = []
    for name in _CONTEXT:
        if name == by or name not in rows:
            continue
        of_a = set(rows[name][~rows["is_b"]].astype(str))
        of_b = set(rows[name][rows["is_b"]].astype(str))
        if of_a & of_b:
            shared.append(name)
        else:
            warn(f"the two sides have no {name} in common, which may explain the difference.")
    return shared


def _cluster_codes(attributes: pd.DataFrame, cluster: str | None) -> np.ndarray:
    """An item that names no cluster is a cluster of its own."""
    own_codes = len(attributes) + np.arange(len(attributes))
    if not cluster:
        return own_codes
    codes = pd.factorize(attributes[cluster])[0]
    return np.where(codes < 0, own_codes, codes)
