"""`compare`: is the difference between a baseline and each candidate real?

The sides are paired item by item. The overall difference, each benchmark and each subtask are tested, and the verdicts
allow for how many tests were made. A gate fails on the overall verdict or on any benchmark's. Each of those families is
tested on both sides at alpha, so each says `worse` falsely at most alpha / 2 of the time, and the gate at most alpha.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.comparison import circumstances
from itemlake.measure.comparison.flips import flips_of
from itemlake.measure.comparison.gaps import Gap
from itemlake.measure.comparison.overall import Blend, Tested, require_weights
from itemlake.measure.comparison.paired_tests import paired_test
from itemlake.measure.comparison.pairing import Match, matches_of
from itemlake.measure.comparison.verdicts import FAILING, INCOMPLETE, judged, marked_incomplete
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.warnings import Warnings


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """A difference is b's mean less a's, on the items that both met. A verdict is on b, the candidate."""

    benchmarks: pd.DataFrame
    subtasks: pd.DataFrame
    # A row for each candidate. Its scores run from 0 for the worst to 1 for the best, whatever the benchmarks' scales.
    overall: pd.DataFrame
    flips: pd.DataFrame
    setups: pd.DataFrame
    usage: pd.DataFrame
    _shown: ClassVar = {"overall_comparison": "overall", "comparison": "benchmarks"}

    @property
    def regressed(self) -> bool:
        """Whether the gate fails: some candidate is worse or incomplete, overall or on a benchmark."""
        return any(table["verdict"].isin(FAILING).any() for table in (self.overall, self.benchmarks))


def compare(
    frame: pd.DataFrame,
    a: str,
    b: str | Sequence[str],
    *,
    by: str = "model",
    cluster: str | None = None,
    alpha: float = 0.05,
    margin: float = 0.0,
    allow_missing: float = 0.0,
    require_benchmarks: bool = False,
    weights: Mapping[str, float] | None = None,
) -> Comparison:
    """Compare the rows whose column `by` is `a`, the baseline, with those of each candidate in `b`.

    `cluster` names a column that groups dependent items. A difference whose whole interval is within `margin` is
    "equivalent". A column `higher_is_better` gives each row's direction.

    A candidate is "incomplete" where it lacks more than the share `allow_missing` of the baseline's items, and with
    `require_benchmarks` also where it lacks a whole benchmark. `weights` are the benchmarks' in the overall difference,
    and 1 for any that it leaves out.
    """
    if not 0 < alpha < 1 or not margin >= 0 or not 0 <= allow_missing <= 1:
        raise BadInput(
            "Give an alpha between 0 and 1, a margin of 0 or more, and allow_missing as a share from 0 to 1."
        )
    candidates = [str(name) for name in b] if pd.api.types.is_list_like(b) else [str(b)]
    warnings = Warnings()
    matches = matches_of(frame, str(a), candidates, by, cluster, warnings)
    require_weights(weights or {}, matches)

    tested = [Tested(match, paired_test(match.pairs)) for match in matches if len(match.pairs) or require_benchmarks]
    blends = {
        name: Blend.of([part for part in tested if part.match.candidate == name], weights or {}, warnings)
        for name in candidates
    }
    paired = [match for match in matches if len(match.pairs)]
    flips = {id(match): flips_of(match) for match in paired}
    benchmarks = _benchmarks(tested, blends, alpha, margin, allow_missing)
    by_chance = [flips[id(part.match)].steady_by_chance if part.test.n_items else np.nan for part in tested]
    # A benchmark's metrics share its runs, so one of them speaks for it.
    one_each = list({(match.candidate, match.benchmark): match for match in reversed(paired)}.values())[::-1]
    for match in one_each:
        if count := circumstances.changed_items(match):
            warnings.add(f"{match.benchmark}: {count:,} items have another text or key in {match.candidate}.")

    return Comparison(
        Diagnostics(a=str(a), b=candidates[0] if len(candidates) == 1 else tuple(candidates), warnings=warnings),
        benchmarks=benchmarks.assign(steady_by_chance=by_chance),
        subtasks=_subtasks(paired, alpha, margin),
        overall=_overall(list(blends.values()), benchmarks, alpha, margin),
        flips=pd.concat([found.table for found in flips.values()], ignore_index=True),
        setups=pd.DataFrame(
            [row for match in one_each for row in circumstances.setup_changes(match)],
            columns=circumstances.SETUP_COLUMNS,
        ),
        usage=pd.DataFrame(
            [row for match in one_each for row in circumstances.usage(match)], columns=circumstances.USAGE_COLUMNS
        ),
    )


def _benchmarks(
    tested: Sequence[Tested], blends: Mapping[str, Blend], alpha: float, margin: float, allow_missing: float
) -> pd.DataFrame:
    table = pd.DataFrame([part.match.names | part.test.as_row(alpha) for part in tested])
    table = judged(table, [part.match.units.sign for part in tested], alpha, margin)
    gaps = [Gap.of(part.match) for part in tested]
    is_incomplete = [gap.exceeds(allow_missing, part.test.n_items) for gap, part in zip(gaps, tested, strict=True)]
    table = marked_incomplete(table, pd.Series(is_incomplete)).join(pd.DataFrame(map(asdict, gaps)))
    table["weight"] = [blends[part.match.candidate].weight_of(part.match) for part in tested]
    table["scale_width"] = [part.match.units.width if part.match.units.ends else np.nan for part in tested]
    table["higher_is_better"] = [part.match.units.higher_is_better for part in tested]
    return _with_candidate_last(table)


def _subtasks(matches: Sequence[Match], alpha: float, margin: float) -> pd.DataFrame:
    """A subtask's `contribution` is its part of its benchmark's difference."""
    rows = []
    signs = []
    for match in matches:
        if match.pairs["subtask"].nunique() < 2:
            continue
        for subtask, pairs in match.pairs.groupby("subtask"):
            test = paired_test(pairs)
            contribution = test.difference * test.n_items / len(match.pairs)
            rows.append(match.names | {"subtask": subtask} | test.as_row(alpha) | {"contribution": contribution})
            signs.append(match.units.sign)
    columns = [*matches[0].names, "subtask", *paired_test(matches[0].pairs[:0]).as_row(alpha), "contribution"]
    table = pd.DataFrame(rows, columns=columns)
    if not rows:
        table = table.astype(dict.fromkeys(["n_items", "difference", "low", "high", "p_value"], float))
    return _with_candidate_last(judged(table, np.array(signs), alpha, margin))


def _with_candidate_last(table: pd.DataFrame) -> pd.DataFrame:
    """The columns of the first release keep their places."""
    later = table.columns.intersection(["contribution", "candidate"])
    return table[[*table.columns.drop(later), *later]]


def _overall(blends: Sequence[Blend], benchmarks: pd.DataFrame, alpha: float, margin: float) -> pd.DataFrame:
    table = pd.DataFrame([blend.as_row(alpha) for blend in blends])
    # The margin is in each benchmark's own units, as its difference is.
    margins = pd.Series([margin * np.abs(blend.factors).sum() for blend in blends])
    table = judged(table, 1, alpha, margins)
    incomplete = benchmarks["candidate"][benchmarks["verdict"] == INCOMPLETE]
    return marked_incomplete(table, table["candidate"].isin(incomplete))
