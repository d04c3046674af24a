"""The table of study designs: what each would cost, how reliable it would be, and which ranks it would settle."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemlake.measure.reliability.flips import FLIP_RISK, detectable_gap, error_that_detects, flip_chance
from itemlake.measure.reliability.intervals import Interval
from itemlake.measure.reliability.layout import MEAN, REPEAT, Layout
from itemlake.measure.reliability.planning import Loads, Study
from itemlake.wording import counted

# A design that was solved to meet a bound must not miss it by rounding.
_SLACK = 1e-9


@dataclass(frozen=True)
class Planner:
    study: Study
    # The components, (terms,), and their plausible values, (draws, terms).
    variances: np.ndarray
    draws: np.ndarray
    # The components on the scores' own scale, whatever the likelihood, as the gaps between neighbours are.
    linear: np.ndarray
    gaps: np.ndarray
    goal: float
    costs: Mapping[str, float]

    def table(self) -> pd.DataFrame:
        """The observed design, the cheapest that reaches the goal, the cheapest that settles every rank, and a grid."""
        study = self.study
        signal = study.planned(study.like_observed()).errors(self.variances).signal[0]
        error_at_goal = signal * (1 - self.goal) / self.goal
        plans = {
            "cheapest": study.cheapest(self.variances, error_at_goal, self.costs),
            "settles ranks": study.cheapest(self.linear, error_that_detects(self.gaps.min()), self.costs),
            "grid": study.choices(),
        }
        observed = self._rows(study.like_observed(), study.observed, study.observed_without_end, "observed")
        tables = [observed.assign(cost=study.observed_cost(self.costs))]
        if study.open:
            tables += [self.rows(sizes, kind) for kind, sizes in plans.items() if len(sizes)]
        return pd.concat(tables, ignore_index=True)

    def rows(self, sizes: pd.DataFrame, kind: str) -> pd.DataFrame:
        """A row for each balanced design in `sizes`."""
        return self._rows(sizes, self.study.planned(sizes), self.study.endless(sizes), kind)

    def _rows(self, sizes: pd.DataFrame, loads: Loads, endless: Loads, kind: str) -> pd.DataFrame:
        errors = loads.errors(self.variances)
        drawn = loads.errors(self.draws)
        generalizability = Interval.from_draws(errors.generalizability, drawn.generalizability)
        dependability = Interval.from_draws(errors.dependability, drawn.dependability)

        linear_error = loads.errors(self.linear).relative
        least_gap = detectable_gap(linear_error)
        worst_flip = flip_chance(self.gaps.min(), linear_error)
        return pd.DataFrame(
            {
                "design": _described(sizes, self.study.layout),
                "kind": kind,
                **{f"n_{name}": sizes[name].to_numpy() for name in sizes},
                "cost": self.study.cost(sizes, self.costs),
                **generalizability.columns("generalizability"),
                **dependability.columns("dependability"),
                **self._generalizability(endless).columns("ceiling"),
                "relative_error": errors.relative,
                "absolute_error": errors.absolute,
                "meets_goal": errors.generalizability >= self.goal - _SLACK,
                "detectable_gap": least_gap,
                "worst_flip": worst_flip,
                "unsettled_pairs": np.searchsorted(np.sort(self.gaps), least_gap * (1 - _SLACK)),
                "settles_ranks": worst_flip <= FLIP_RISK + _SLACK,
            }
        )

    def unfixed(self) -> Interval:
        """The observed design's generalizability if its fixed facets, such as the subtasks, were drawn afresh too."""
        found = self._generalizability(replace(self.study, fixed=MEAN).observed)
        return Interval(*(np.asarray(value).item() for value in (found.estimate, found.low, found.high)))

    def _generalizability(self, loads: Loads) -> Interval:
        estimate = loads.errors(self.variances).generalizability
        return Interval.from_draws(estimate, loads.errors(self.draws).generalizability)


def _described(sizes: pd.DataFrame, layout: Layout) -> list[str]:
    """Such as "500 items × 1 judge", or "4 subtasks × 50 items per subtask"."""
    units = {name: layout.name(layout.parents[name] - layout.object) for name in sizes if name != REPEAT}
    endings = {name: f" per {unit}" for name, unit in units.items() if unit}
    return [
        " × ".join(_amount(size, name) + endings.get(name, "") for name, size in design.items())
        for design in sizes.to_dict("records")
    ]


def _amount(size: float, facet: str) -> str:
    """An observed size is a mean, where the design is uneven."""
    whole = max(round(size), 1)
    return ("" if np.isclose(size, whole) else "about ") + counted(whole, facet)
