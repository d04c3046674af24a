"""Inferring lineages from the responses."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from itemlake.measure.core.labels import Labels, lineage_codes
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.significance import effective_count

_LEAST_ITEMS = 30
_LEAST_CORRELATION = 0.3


@dataclass(frozen=True)
class Relatives:
    """What an analysis needs to know of its models' lineages."""

    # (models,): codes from 0, in the order of the responses.
    codes: np.ndarray
    inferred: bool
    # What a result that used them should say.
    notes: tuple[str, ...] = ()

    @property
    def effective_models(self) -> float:
        return effective_count(self.codes)


def relatives_of(responses: Responses, given: "Labels | None") -> Relatives:
    """The lineages that were given, or else those that the responses show. It draws no random numbers."""
    if given is not None or responses.shape[1] < _LEAST_ITEMS or responses.shape[0] < 8:
        return Relatives(lineage_codes(responses.models, given), inferred=False)
    scores = responses.matrix()
    filled = np.where(np.isnan(scores), np.nan_to_num(np.nanmean(scores, axis=0)), scores)
    basis = np.linalg.qr(np.vander(filled.mean(axis=1), 4)).Q
    residuals = (filled - basis @ (basis.T @ filled)) * ~np.isnan(scores)
    distances = 1 - np.nan_to_num(np.corrcoef(residuals))
    tree = linkage(squareform(distances.clip(0), checks=False), "average")
    return Relatives(fcluster(tree, 1 - _LEAST_CORRELATION, "distance") - 1, inferred=True)
