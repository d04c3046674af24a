"""The full score as a survey would estimate it, which needs no likeness between the new model and the known ones.

The estimate is the weighted mean of the answers, corrected for any difference in difficulty between the items that
were answered and all the items. For that, every item's pass rate is shifted by one amount on the logit scale, until
the weighted mean of the shifted rates equals that of the answers. Their mean over all items is the estimate. It is 0
for a model that fails everything and 1 for one that passes everything, whatever the panel scored.

Its variance comes from the model's own answers, by the differences between items of neighbouring pass rates. Scores
here run from 0 to 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.selection import Selection

# The known models' dispersion counts as this many answers, which steadies that of a very short form.
_PRIOR_ANSWERS = 2
_TINY = 1e-12


@dataclass(frozen=True)
class SampleMean:
    """Each array is (models,)."""

    estimate: np.ndarray
    # The variance over that of one right/wrong answer with the same mean: 1 / n for n random right/wrong items.
    relative_variance: np.ndarray
    degrees_of_freedom: np.ndarray

    @property
    def se(self) -> np.ndarray:
        return np.sqrt(self.relative_variance * self.estimate * (1 - self.estimate))

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Wilson's 95% interval, which keeps some width when every answer is right, or every one wrong."""
        reach = stats.t.ppf(0.975, self.degrees_of_freedom) ** 2 * self.relative_variance
        centre = (self.estimate + reach / 2) / (1 + reach)
        half_width = np.sqrt(reach * self.estimate * (1 - self.estimate) + reach**2 / 4) / (1 + reach)
        return (centre - half_width).clip(0, 1), (centre + half_width).clip(0, 1)


def sample_mean(panel: Panel, selection: Selection, scores: np.ndarray) -> SampleMean:
    """`scores` is (models, the form's items), with NaN for a gap. Each model needs an answer."""
    order = np.lexsort((selection.columns, panel.pass_rates[selection.columns]))
    scores = scores[:, order]
    answered = ~np.isnan(scores)
    weights = answered * (1.0 if selection.weights is None else selection.weights[order])
    weights /= weights.sum(1, keepdims=True)

    rates = panel.shifted_rates[selection.columns[order]]
    shifts = _matching_shifts(weights @ rates, (weights * np.nan_to_num(scores)).sum(1))
    estimate = (shifts @ panel.shifted_scores).clip(0, 1)

    degrees_of_freedom = answered.sum(1) - 1 + _PRIOR_ANSWERS
    own = dispersion(_local_variance(scores - shifts @ rates.T, weights), estimate)
    known = dispersion(panel.residual_variances.mean(), panel.full_scores.mean())
    pooled = own + (known - own) * _PRIOR_ANSWERS / degrees_of_freedom
    # Items that were run are known exactly: 1 / N is the correction for a finite benchmark.
    spread = ((weights**2).sum(1) - 1 / len(panel.pass_rates)).clip(min=0)
    return SampleMean(estimate, pooled * spread, degrees_of_freedom)


def dispersion(variance: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """A variance over that of right/wrong scores with this mean. At a mean of 0 or 1 nothing shows it to be under 1."""
    return (variance + _TINY) / (mean * (1 - mean) + _TINY)


def _matching_shifts(expected: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """(models, shifts): weights on the two shifts between which the rising `expected` passes `observed`."""
    models = np.arange(len(observed))
    above = (expected < observed[:, None]).sum(1).clip(1, expected.shape[1] - 1)
    start = expected[models, above - 1]
    part = ((observed - start) / (expected[models, above] - start)).clip(0, 1)
    weights = np.zeros(expected.shape)
    weights[models, above - 1] = 1 - part
    weights[models, above] = part
    return weights


def _local_variance(residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(models,): half the mean squared step from one answered item to the next, weighted as the items' errors are."""
    answered_first = np.argsort(np.isnan(residuals), axis=1, kind="stable")
    steps = np.diff(np.take_along_axis(residuals, answered_first, axis=1))
    squares = np.take_along_axis(weights, answered_first, axis=1) ** 2
    step_weights = (squares[:, 1:] + squares[:, :-1]) * ~np.isnan(steps)
    return (step_weights * np.nan_to_num(steps) ** 2 / 2).sum(1) / (step_weights.sum(1) + _TINY)
