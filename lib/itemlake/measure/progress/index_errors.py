"""The index's errors when the benchmarks are what was sampled.

A jackknife refits without each group of benchmarks. It sees both a model's own unevenness and a weak link between old
and new benchmarks, which moves whole generations together. A model with a few benchmarks can look even by luck, so no
error is less than the engine's own, raised by what the jackknife typically finds.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.irt.fitting import Fit
from itemlake.measure.progress.engine import fit_totals

_MOST_REFITS = 20
# Of a variance estimated from about three benchmarks. The mean itself would follow one refit that goes astray.
_MEAN_OVER_MEDIAN = 1.5


@dataclass(frozen=True)
class IndexErrors:
    """On the engine's scale."""

    # (refits, models): what each group of benchmarks adds to the errors.
    shared: np.ndarray
    # (models,): the variance that is each model's own, beyond that.
    own: np.ndarray

    @property
    def se(self) -> np.ndarray:
        return np.sqrt((self.shared**2).sum(0) + self.own)

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        """(count, models) of errors."""
        together = random.standard_normal((count, len(self.shared))) @ self.shared
        return together + random.standard_normal(together.shape) * np.sqrt(self.own)


def errors_of(fitted: Fit, scores: np.ndarray) -> IndexErrors:
    """`scores` is the (models, benchmarks) matrix that was fitted."""
    most_run_first = np.argsort(-fitted.responses.margins.item_counts, kind="stable")
    groups = np.argsort(most_run_first) % _MOST_REFITS
    variance = fitted.theta_variance.numpy()
    moves = []
    for group in np.unique(groups):
        rest = scores[:, groups != group]
        is_scored = ~np.isnan(rest).all(1)
        move = np.zeros(len(scores))
        move[is_scored] = _moves(fitted.theta[is_scored], fit_totals(rest[is_scored]).theta)
        moves.append(move * np.sqrt(np.mean(groups != group)))
    shared = np.array(moves)

    jackknifed = (shared**2).sum(0)
    has_several = fitted.responses.margins.model_counts > 1
    inflation = max(1.0, _MEAN_OVER_MEDIAN * float(np.median(jackknifed[has_several] / variance[has_several])))
    # The engine's variance is a share of the prior's, which is 1 and bounds it.
    least = inflation * variance / (1 + (inflation - 1) * variance)
    return IndexErrors(shared, (least - jackknifed).clip(0))


def _moves(abilities: np.ndarray, refitted: np.ndarray) -> np.ndarray:
    linked = abilities.mean() + (refitted - refitted.mean()) * abilities.std() / max(refitted.std(), 1e-9)
    return linked - abilities
