"""Difficulties from responses, with draws that show their uncertainty and checks of whether to trust them.

A small panel's posterior is sampled. A larger one's is taken as normal about its mode.
"""

from dataclasses import asdict, dataclass

import numpy as np

from itemlake.measure.audit.coverage.rasch import Rasch
from itemlake.measure.audit.coverage.sampler import Sample, sample_posterior
from itemlake.measure.core.ranks import correlations
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.warnings import Warnings

_MOST_SAMPLED_CELLS = 20_000
_NORMAL_DRAWS = 200
_MOST_PAIRS = 1000
# The first two limits are the paper's.
_LEAST_INFORMATION = 0.3
_MOST_INVERSIONS = 0.3
_LARGEST_R_HAT = 1.05


@dataclass(frozen=True)
class Ordering:
    """How clearly the scores order the models, or the items, before anything is fitted."""

    # The mean of 4p(1 − p) over their pass rates: 1 if all are one half, and 0 if all are at the ends.
    information: float
    # The share of comparisons, of two of them on one of the other side, that go against their pass rates.
    inversions: float

    @property
    def is_doubtful(self) -> bool:
        return self.information < _LEAST_INFORMATION or self.inversions > _MOST_INVERSIONS


@dataclass(frozen=True)
class Estimates:
    # (models,) and (items,), in logits.
    theta: np.ndarray
    difficulty: np.ndarray
    # Of the difficulties: (draws, items).
    draws: np.ndarray
    # Whether the search for the mode did.
    converged: bool
    # (models,): how the difficulties without each model correlate with those from all.
    stability: np.ndarray
    # None under the normal approximation.
    sample: Sample | None
    of_models: Ordering
    of_items: Ordering

    def checks(self) -> dict[str, float]:
        """Named as the lake's columns are."""
        checks = {
            "converged": self.converged,
            "stability": self.stability.mean(),
            "worst_stability": self.stability.min(),
        }
        if self.sample is not None:
            checks |= asdict(self.sample.mixing)
            checks["divergences"] = self.sample.divergences
        return checks | {
            "model_information": self.of_models.information,
            "model_inversions": self.of_models.inversions,
            "item_information": self.of_items.information,
            "item_inversions": self.of_items.inversions,
        }

    def warnings(self) -> Warnings:
        warnings = Warnings()
        if self.of_models.is_doubtful or self.of_items.is_doubtful:
            warnings.add("These models and items say little of each other's order, so the difficulties are in doubt.")
        if self.sample is not None and (self.sample.mixing.r_hat > _LARGEST_R_HAT or self.sample.divergences > 0):
            warnings.add("The sampler mixed poorly.")
        return warnings


def estimate_difficulties(
    responses: Responses, floor: float, sampled: bool | None, random: np.random.Generator
) -> Estimates:
    """The estimates are posterior means if `sampled`, and otherwise the mode. None decides by the panel's size."""
    rasch = Rasch.of(responses, floor)
    mode = rasch.mode()
    stability = correlations(rasch.difficulty_without_each_model(mode).T, mode.difficulty[:, None])
    if sampled is None:
        sampled = rasch.trials.size <= _MOST_SAMPLED_CELLS

    if sampled:
        sample = sample_posterior(rasch, mode, random)
        theta = sample.theta.mean(0)
        difficulty = sample.difficulty.mean(0)
        draws = sample.difficulty
    else:
        sample = None
        theta = mode.theta
        difficulty = mode.difficulty
        draws = difficulty + rasch.difficulty_error(mode.logits) * random.normal(size=(_NORMAL_DRAWS, len(difficulty)))
    return Estimates(
        theta=theta,
        difficulty=difficulty,
        draws=draws,
        converged=mode.converged,
        stability=stability,
        sample=sample,
        of_models=_ordering(responses.scores, random),
        of_items=_ordering(responses.scores.T, random),
    )


def _ordering(scores: np.ndarray, random: np.random.Generator) -> Ordering:
    """Of the rows of `scores`, over all their pairs or a random sample of them."""
    n_rows = len(scores)
    rates = np.nanmean(scores, axis=1)
    if n_rows**2 <= 2 * _MOST_PAIRS:
        first, second = np.triu_indices(n_rows, 1)
    else:
        first, second = random.integers(n_rows, size=(2, _MOST_PAIRS))
    # A tie, in the rates or in the scores, is no inversion.
    agreement = (scores[first] - scores[second]) * np.sign(rates[first] - rates[second])[:, None]
    n_compared = (~np.isnan(agreement)).sum()
    return Ordering(
        information=float((4 * rates * (1 - rates)).mean()),
        inversions=(agreement < 0).sum() / max(n_compared, 1),
    )
