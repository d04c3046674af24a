"""Whom a model is judged beside, and how far it stands from them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import stats

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.labels import Labels
from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.responses import Responses
from itemlake.measure.lineages import relatives_of, some_of_each

LEAST_MODELS = 10
_LEAST_PEERS = 5
# The Theil-Sen slope looks at every pair, so it is taken over at most this many models.
_MOST_TREND_MODELS = 1000


@dataclass(frozen=True)
class Peers:
    """The models that calibrate the items and show what is ordinary."""

    # Both are (models,). No model is judged on the answers of its own lineage.
    mask: np.ndarray
    lineages: np.ndarray
    notes: tuple[str, ...]

    @property
    def n_lineages(self) -> int:
        return len(np.unique(self.lineages[self.mask]))

    def z_scores(self, values: np.ndarray, accuracy: np.ndarray | None = None) -> np.ndarray:
        """By the peers' median and MAD, after taking out their trend in `accuracy` if it is given."""
        known = self.mask & ~np.isnan(values)
        if known.sum() < _LEAST_PEERS:
            return np.full(len(values), np.nan)
        if accuracy is not None:
            values = values - _trend(values[known], accuracy[known]) * accuracy
        spread = stats.median_abs_deviation(values[known], scale="normal")
        return (values - np.median(values[known])) / (spread or np.nan)


def peers_of(responses: Responses, baseline: Collection[str] | None, lineages: "Labels | None") -> Peers:
    """The trusted models, less those that guess, and less the members by which a lineage exceeds the usual size.

    Many near-copies would otherwise be the norm, and every other model would look odd beside them.
    """
    trusted = _trusted(responses.models, baseline)
    outliers = find_outliers(responses)
    relatives = relatives_of(responses, lineages)
    mask = trusted & ~outliers.mask
    if len(np.unique(relatives.codes[mask])) < _LEAST_PEERS:
        doubt = (
            f"The baseline models have under {_LEAST_PEERS} lineages, so each model is judged beside its own "
            "relatives. An oddity that they share goes unseen, and a model of another lineage may look odd."
        )
        return Peers(trusted, np.arange(len(trusted)), notes=(doubt,))
    thinned = mask.copy()
    thinned[mask] = some_of_each(responses.select(mask), relatives.codes[mask])
    return Peers(thinned, relatives.codes, notes=(*outliers.notes, *relatives.notes))


def _trusted(models: np.ndarray, baseline: Collection[str] | None) -> np.ndarray:
    names = models if baseline is None else [str(name) for name in baseline]
    unknown = sorted(set(names) - set(models))
    if unknown:
        raise BadInput(f"The baseline model {unknown[0]!r} is not in the data.")
    if len(set(names)) < LEAST_MODELS:
        raise InsufficientData(f"Person fit needs {LEAST_MODELS} baseline models.")
    return np.isin(models, names)


def _trend(values: np.ndarray, accuracy: np.ndarray) -> float:
    """The Theil-Sen slope, which the odd models cannot pull."""
    stride = 1 + len(values) // _MOST_TREND_MODELS
    if np.ptp(accuracy[::stride]) == 0:
        return 0.0
    return stats.theilslopes(values[::stride], accuracy[::stride]).slope
