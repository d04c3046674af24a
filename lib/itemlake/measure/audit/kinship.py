"""How much less a panel of relatives says of an item than as many unrelated models would."""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.core.significance import summing
from itemlake.measure.irt.fitting import Fit


@dataclass(frozen=True)
class Kinship:
    """Two design effects: the factors by which relatives raise a variance."""

    # Of an item's pass rate, which relatives also sway by being of like ability.
    of_scores: float = 1.0
    # Of what an item's scores say once ability is allowed for.
    of_residuals: float = 1.0

    @classmethod
    def of(cls, scores: np.ndarray, fitted: Fit, lineages: np.ndarray) -> "Kinship":
        """`scores` is (models, items), with NaN for a gap, and `lineages` holds codes from 0."""
        if lineages.max() + 1 == len(lineages):
            return cls()
        return cls(
            of_scores=_design_effect(scores - np.nanmean(scores, axis=0), lineages),
            of_residuals=_design_effect(scores - fitted.predict_matrix(), lineages),
        )


def _design_effect(deviations: np.ndarray, lineages: np.ndarray) -> float:
    """The variance of an item's sum of deviations, over what it would be among independent models. It is at least 1.

    The items are pooled, since one item alone would give too noisy a figure.
    """
    n_lineages = int(lineages.max()) + 1
    known = np.nan_to_num(deviations)
    by_lineage = summing(lineages, n_lineages) @ known
    apart = np.vdot(known, known)
    return max(1.0, float(np.vdot(by_lineage, by_lineage) / apart)) if apart else 1.0
