"""One difference over all benchmarks: the weighted mean of theirs, each as a share of its scale.

With weights w that sum to 1, the difference is Σ w·d and its variance Σ w²·v, on Satterthwaite's degrees of freedom.
The benchmarks count equally unless the user says otherwise. Weighing them by precision would change the question.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from itemlake.errors import BadInput
from itemlake.measure.comparison.paired_tests import PairedTest, detectable_difference
from itemlake.measure.comparison.pairing import Match
from itemlake.measure.core.paired import floored_by_signs, t_p_values
from itemlake.measure.core.tidy import some_names
from itemlake.measure.core.warnings import Warnings


@dataclass(frozen=True)
class Tested:
    match: Match
    test: PairedTest


@dataclass(frozen=True)
class Blend:
    """The benchmarks in one candidate's overall difference."""

    parts: Sequence[Tested]
    weights: np.ndarray

    @classmethod
    def of(cls, tested: Sequence[Tested], weights: Mapping[str, float], warnings: Warnings) -> "Blend":
        parts = [part for part in _one_metric_each(tested) if weights.get(part.match.benchmark, 1) > 0]
        if not parts:
            raise BadInput("The weights leave no benchmark that both sides ran.")
        parts = _with_errors_known(_on_one_scale(parts, warnings), warnings)
        stated = np.array([weights.get(part.match.benchmark, 1.0) for part in parts])
        return cls(parts, stated / stated.sum())

    @property
    def factors(self) -> np.ndarray:
        """What each benchmark's difference is multiplied by, so that the sum is positive for a gain."""
        return self.weights * [part.match.units.sign / part.match.units.width for part in self.parts]

    def weight_of(self, match: Match) -> float:
        return float(sum(weight for part, weight in zip(self.parts, self.weights, strict=True) if part.match is match))

    def as_row(self, alpha: float) -> dict[str, object]:
        tests = [part.test for part in self.parts]
        difference = self.factors @ [test.difference for test in tests]
        se, low, high, p_value = self._of_one() if len(tests) == 1 else self._of_several(difference)
        return {
            "candidate": self.parts[0].match.candidate,
            "n_benchmarks": len(tests),
            "n_items": sum(test.n_items for test in tests),
            "score_a": self.weights @ [part.match.units.as_share(part.test.score_a) for part in self.parts],
            "score_b": self.weights @ [part.match.units.as_share(part.test.score_b) for part in self.parts],
            "difference": difference,
            "se": se,
            "low": low,
            "high": high,
            "p_value": p_value,
            "detectable": detectable_difference(high - low, alpha),
            "in_points": self.parts[0].match.units.ends is not None,
        }

    def _of_one(self) -> tuple[float, float, float, float]:
        """The benchmark's own test, so that one question has one answer."""
        found = self.parts[0].test.inference
        (factor,) = self.factors
        low, high = sorted([factor * found.low, factor * found.high])
        return abs(factor) * found.se, low, high, found.p_value

    def _of_several(self, difference: float) -> tuple[float, float, float, float]:
        found = [part.test.inference for part in self.parts]
        variances = self.factors**2 * [one.variance for one in found]
        se = np.sqrt(variances.sum())
        spread = (variances**2 / [one.freedom for one in found]).sum()
        freedom = variances.sum() ** 2 / spread if spread > 0 else 1.0
        reach = stdtrit(freedom, 0.975) * se
        p_value = floored_by_signs(t_p_values(difference, se, freedom), sum(one.differing for one in found))
        return se, difference - reach, difference + reach, float(p_value)


def require_weights(weights: Mapping[str, float], matches: Sequence[Match]) -> None:
    known = list(dict.fromkeys(match.benchmark for match in matches))
    for name, weight in weights.items():
        if name not in known:
            raise BadInput(f"There is a weight for {name!r}, but the baseline's benchmarks are {some_names(known)}.")
        if not 0 <= weight < np.inf:
            raise BadInput(f"The weight of {name!r} should be a number from 0.")


def _one_metric_each(tested: Sequence[Tested]) -> list[Tested]:
    """Two metrics of one benchmark score the same answers, so only the primary one counts, or else the first."""
    chosen: dict[str, Tested] = {}
    for part in sorted(tested, key=lambda part: not part.match.units.primary):
        if part.test.n_items:
            chosen.setdefault(part.match.benchmark, part)
    return list(chosen.values())


def _on_one_scale(parts: list[Tested], warnings: Warnings) -> list[Tested]:
    """Scores without ends cannot be made points. They are combined only with each other, under one metric's name."""
    kept = [part for part in parts if part.match.units.ends is not None]
    kept = kept or [part for part in parts if part.match.metric == parts[0].match.metric]
    _say_left_out(parts, kept, "its scale has no known ends", warnings)
    return kept


def _with_errors_known(parts: list[Tested], warnings: Warnings) -> list[Tested]:
    kept = [part for part in parts if np.isfinite(part.test.inference.variance)] or parts[:1]
    _say_left_out(parts, kept, "a single item or cluster gives no error", warnings)
    return kept


def _say_left_out(parts: list[Tested], kept: list[Tested], reason: str, warnings: Warnings) -> None:
    names = {part.match.benchmark for part in kept}
    for part in parts:
        if part.match.benchmark not in names:
            warnings.add(f"{part.match.benchmark}: it is no part of the overall difference, since {reason}.")
