"""Items that the baseline has and the candidate lacks.

They are not missing at random: a crash or a time limit removes the hard ones. So they are never passed over in silence,
unless the run said beforehand that it would do only a part of the benchmark.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.comparison.pairing import Match
from itemlake.provenance import UNNAMED


@dataclass(frozen=True)
class Gap:
    """The fields are columns of `benchmarks`."""

    missing: int
    # How many of those the run had declared that it would not do.
    declared: int
    # The difference on all the baseline's items, had the missing ones got the worst score, and the best.
    worst_case: float
    best_case: float

    @classmethod
    def of(cls, match: Match) -> "Gap":
        missing = len(match.lacking)
        planned = _items_planned(match)
        declared = 0
        if planned is not None:
            not_done = max(planned - match.rows["item"][match.rows["is_b"]].nunique(), 0)
            declared = max(missing - not_done, 0)
        return cls(missing, declared, *_bounds(match))

    def exceeds(self, share: float, n_paired: int) -> bool:
        """Whether more than this share is missing, of the items that the candidate set out to do."""
        unexplained = self.missing - self.declared
        return unexplained > share * (n_paired + unexplained) + 1e-9


def _items_planned(match: Match) -> int | None:
    """None unless every run behind the candidate's rows was a declared subset."""
    own = match.rows[match.rows["is_b"]].reindex(columns=["model", "condition", "setup"]).drop_duplicates()
    runs = own.astype(object).where(own.notna(), UNNAMED).itertuples(index=False, name=None)
    sizes = {
        (subset.model, subset.condition, subset.setup): subset.items
        for subset in match.provenance.subsets
        if subset.benchmark == match.benchmark
    }
    planned = [sizes.get(run) for run in runs]
    if not planned or None in planned:
        return None
    return sum(filter(None, planned))


def _bounds(match: Match) -> tuple[float, float]:
    if match.units.ends is None:
        return np.nan, np.nan
    observed = (match.pairs["b"] - match.pairs["a"]).sum()
    n_items = len(match.pairs) + len(match.lacking)
    worst, best = match.units.ends[:: match.units.sign]
    return (observed + (worst - match.lacking).sum()) / n_items, (observed + (best - match.lacking).sum()) / n_items
