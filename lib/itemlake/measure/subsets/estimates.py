"""One estimate of the full score out of three.

The panel's two predictions are the sharpest for a model like the known ones, but they pull any other model towards
the panel. The sample mean is noisier and pulls nowhere. So a form that is a sample passes smoothly from the one to the
other, by the chance that the model lies outside the panel. Scores here run from 0 to 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.sample_mean import SampleMean, sample_mean
from itemlake.measure.subsets.selection import Selection

# A new model may lie anywhere on the scale, but a panel with a narrow range weighs as if it spanned this much of it.
_LEAST_SPAN = 0.5
_MEAN_SHARES = np.linspace(0, 1, 21)
_TINY = 1e-12


@dataclass(frozen=True)
class Blend:
    # The linear prediction's weight beside that of the curves.
    linear_share: float
    # The sample mean's weight beside those two, for a model that is surely inside the panel.
    mean_share: float


@dataclass(frozen=True)
class Estimates:
    """Of the mean score over all items. The arrays have one shape, whose last axis is the models."""

    by_curves: np.ndarray
    linear: np.ndarray
    sample_mean: np.ndarray
    # The chance that the model lies outside the panel. It is 0 where there is no sample mean to turn to.
    outside: np.ndarray

    @classmethod
    def of(cls, panel: Panel, selection: Selection, scores: np.ndarray) -> "Estimates":
        """`scores` is (models, the form's items), with NaN for a gap."""
        by_curves, linear = panel.predict(selection.columns, scores)
        means = by_curves.copy()
        outside = np.zeros(len(scores))
        if selection.is_sample:
            has_answers = ~np.isnan(scores).all(1)
            sample = sample_mean(panel, selection, scores[has_answers])
            means[has_answers] = sample.estimate
            outside[has_answers] = _chance_of_outside(panel, sample)
        return cls(by_curves, linear, means, outside)

    def blended(self, blend: Blend) -> np.ndarray:
        predicted = self.by_curves + blend.linear_share * (self.linear - self.by_curves)
        weight_of_mean = self.outside + (1 - self.outside) * blend.mean_share
        return predicted + weight_of_mean * (self.sample_mean - predicted)

    def best_blend(self, truth: np.ndarray, is_sample: bool) -> Blend:
        """The blend of least squared error."""
        mean_shares = _MEAN_SHARES if is_sample else [0.0]
        blends = [Blend(self._best_linear_share(truth, share), float(share)) for share in mean_shares]
        return min(blends, key=lambda blend: ((self.blended(blend) - truth) ** 2).sum())

    def _best_linear_share(self, truth: np.ndarray, mean_share: float) -> float:
        """The slope of the error without the linear prediction on the difference that it makes."""
        without = self.blended(Blend(0, mean_share))
        difference = self.blended(Blend(1, mean_share)) - without
        slope = (difference * (truth - without)).sum() / max((difference**2).sum(), _TINY)
        return float(np.clip(slope, 0, 1))


def _chance_of_outside(panel: Panel, sample: SampleMean) -> np.ndarray:
    """(models,): the posterior chance, from a normal likelihood and a prior that is flat on each side of an edge."""
    bottom, top = panel.edges
    se = sample.se + _TINY
    outside = ndtr((sample.estimate - top) / se) + ndtr((bottom - sample.estimate) / se)
    prior_of_inside = max(1, _LEAST_SPAN / (top - bottom + _TINY))
    return outside / (outside + prior_of_inside * (1 - outside).clip(min=0))
