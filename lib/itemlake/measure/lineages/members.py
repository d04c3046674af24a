"""Letting a few members stand for each lineage, where a fit cannot weigh its models."""

import numpy as np
import pandas as pd

from itemlake.measure.core.responses import Responses

# Multiples of the golden ratio spread evenly between 0 and 1.
_GOLDEN = 0.6180339887
# A member that met under this share of what the busiest of its lineage met is passed over.
_LEAST_SHARE_MET = 0.5


def some_of_each(responses: Responses, lineages: np.ndarray, most: int | None = None) -> np.ndarray:
    """A mask of up to `most` members of each lineage, by default as many as the median lineage has.

    They are evenly spaced by score, from a start that differs between lineages, so weak and strong members are both
    taken. `lineages` is (models,) of codes.
    """
    models = pd.DataFrame(
        {
            "lineage": lineages,
            "score": responses.model_means,
            "name": responses.models,
            "met": responses.margins.model_counts,
        }
    )
    busiest = models.groupby("lineage")["met"].transform("max")
    models = models[models["met"] >= _LEAST_SHARE_MET * busiest].sort_values(["score", "name"])
    by_lineage = models.groupby("lineage", sort=False)
    if most is None:
        most = int(by_lineage.size().median())
    starts = by_lineage.ngroup() * _GOLDEN % 1
    sizes = by_lineage["score"].transform("size")
    places = by_lineage.cumcount()
    is_taken = np.floor(starts + (places + 1) * most / sizes) > np.floor(starts + places * most / sizes)
    return is_taken.reindex(range(len(lineages)), fill_value=False).to_numpy()
