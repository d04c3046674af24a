"""`plan_comparison`: how many items or trials would find a difference of a given size.

The variance of a paired difference has a part between items, s², and a part between trials, t². With n items and k
trials of each it is (s² + t²/k) / n. Only repeated trials tell the two parts apart.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from itemlake.errors import BadInput
from itemlake.measure.comparison.overall import Blend, Tested, require_weights
from itemlake.measure.comparison.paired_tests import POWER, paired_test
from itemlake.measure.comparison.pairing import matches_of
from itemlake.measure.comparison.trials import trials_of
from itemlake.measure.core.paired import MCNEMAR
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings

OVERALL = "(overall)"
_MOST_TRIALS = 1000
# Fewer signs than this can all agree by chance, so no test passes with them.
_LEAST_ITEMS = 6
_NO_REPEATS = "Without repeated trials, there is no telling whether more trials would do in place of more items."


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonPlan(Result):
    """`plans` has up to three for each benchmark: `as run`, and with `more items` or `more trials` as needed."""

    plans: pd.DataFrame


@dataclass(frozen=True)
class _Design:
    """One benchmark as it was run. The variances are of one item's difference, as a share of the scale."""

    items: int
    trials: int
    # Of the difference as it was measured.
    total: float
    # The part of it that comes from trials, and would vanish with very many. 0 where that is not known.
    from_trials: float
    has_repeats: bool

    def variance(self, growth: float, trials: int | None) -> float:
        """Of the mean difference, with `growth` times as many items. None leaves the trials as they are."""
        kept = 1 if trials is None else min(self.trials / trials, 1)
        return (self.total - self.from_trials * (1 - kept)) / (self.items * growth)


def plan_comparison(
    data: pd.DataFrame,
    a: str,
    b: str,
    detect: float,
    *,
    by: str = "model",
    cluster: str | None = None,
    alpha: float = 0.05,
    weights: Mapping[str, float] | None = None,
) -> ComparisonPlan:
    """The designs that would find a true difference of `detect` four times in five, if `a` and `b` vary as they do.

    `detect` is a share of the scale, so 0.01 is one point. Each benchmark is planned as if it were compared alone. The
    rows of `(overall)` are for that difference on every benchmark at once, and their `items` count all benchmarks'.
    """
    if not 0 < detect < 1 or not 0 < alpha < 1:
        raise BadInput("The difference to detect is a share of the scale, such as 0.01 for one point. So is alpha.")
    warnings = Warnings()
    matches = matches_of(data, str(a), [str(b)], by, cluster, warnings)
    require_weights(weights or {}, matches)
    blend = Blend.of([Tested(match, paired_test(match.pairs)) for match in matches], weights or {}, warnings)
    designs = [_design(part, detect) for part in blend.parts]
    if not all(design.has_repeats for design in designs):
        warnings.add(_NO_REPEATS)

    rows = []
    if len(designs) > 1:
        rows += [(OVERALL, *plan) for plan in _plans(designs, blend.weights, detect, alpha)]
    for part, design in zip(blend.parts, designs, strict=True):
        rows += [(part.match.benchmark, *plan) for plan in _plans([design], np.ones(1), detect, alpha)]
    plans = pd.DataFrame(rows, columns=["benchmark", "plan", "items", "trials", "power"])
    return ComparisonPlan(Diagnostics(a=str(a), b=str(b), detect=detect, warnings=warnings), plans)


def _design(part: Tested, detect: float) -> _Design:
    test = part.test
    to_shares = 1 / part.match.units.width**2
    total = np.nan_to_num(test.inference.se**2 * test.n_items * to_shares, nan=1.0)
    if test.inference.test == MCNEMAR:
        # Two sides that differ by this much must disagree on at least that share of the items.
        total = max(total, detect * (1 - detect))

    sides = trials_of(part.match)
    spreads = [np.nanmean(side.variance) for side in sides if not np.isnan(side.variance).all()]
    from_trials = 0.0
    if spreads:
        # A side that ran once is taken to vary as the other does.
        from_trials = to_shares * sum(
            spread * np.mean(1 / side.count) for spread, side in zip([spreads[0], spreads[-1]], sides, strict=True)
        )
    trials = min(round(np.median(side.count)) for side in sides)
    # The part between items is a difference of two estimates. It is taken one error larger, not to oversell trials.
    from_trials = max(min(from_trials, total) - total * math.sqrt(2 / test.n_items), 0)
    return _Design(test.n_items, trials, total, from_trials, has_repeats=bool(spreads))


def _plans(
    designs: Sequence[_Design], weights: np.ndarray, detect: float, alpha: float
) -> Iterator[tuple[str, int, int, float]]:
    def variance(growth: float = 1, trials: int | None = None) -> float:
        return float(weights**2 @ [design.variance(growth, trials) for design in designs])

    def power(variance: float) -> float:
        return float(ndtr(detect / max(math.sqrt(variance), 1e-12) - ndtri(1 - alpha / 2)))

    items = sum(design.items for design in designs)
    trials = min(design.trials for design in designs)
    yield "as run", items, trials, power(variance())
    if power(variance()) >= POWER:
        return

    wanted = (detect / (ndtri(1 - alpha / 2) + ndtri(POWER))) ** 2
    more_items = max(math.ceil(items * variance() / wanted), _LEAST_ITEMS)
    yield "more items", more_items, trials, power(variance(growth=more_items / items))
    if variance(trials=_MOST_TRIALS) <= wanted:
        enough = next(count for count in range(trials + 1, _MOST_TRIALS + 1) if variance(trials=count) <= wanted)
        yield "more trials", items, enough, power(variance(trials=enough))
