"""What an analysis claims, and the record of how that claim fared in a backtest.

A backtest hides a part of the user's own data, makes the claim from the rest, and looks. Each analysis keeps its
backtest beside its method, as a function from `BacktestData` to a list of `Record`.

A claim fails when what was observed is worse than the claim tolerates, and chance cannot explain its distance from
what was stated. It holds when what was observed is tolerated. Otherwise, or with too few cases, nobody can tell.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from itemlake.measure.core.responses import Responses

# Each end of an observed figure's 95% interval leaves out this much.
_TAIL = 0.025
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class BacktestData:
    """One benchmark. `models` and `items` are tables like the lake's, or None."""

    responses: Responses
    models: pd.DataFrame | None
    items: pd.DataFrame | None
    # (models,): codes from 0, given or inferred. Relatives belong on the same side of a split.
    lineages: np.ndarray
    # The lineages that the user gave, by model, as the analyses would get them. None if there are none.
    given_lineages: pd.Series | None
    # (models,): dates, with NaT where unknown. None if no model has one.
    released: np.ndarray | None
    # (items,): None unless there are two subtasks or more.
    subtasks: np.ndarray | None
    seed: int = 0
    device: str | None = None


@dataclass(frozen=True)
class Record:
    """One row of the table `backtests`. `low` and `high` bound a 95% interval of `observed`."""

    analysis: str
    claim: str
    split: str
    stated: float
    observed: float
    low: float
    high: float
    tolerated: float
    n: int
    holds: bool | None
    # What was observed in a sentence, or why nobody can tell.
    note: str


@dataclass(frozen=True)
class Claim:
    """Such as that 95% of some intervals cover. `tolerated` is the worst figure that still counts as keeping it."""

    analysis: str
    name: str
    stated: float
    tolerated: float
    # The opening of a sentence, with {} for the observed figure: "A short form's intervals covered {:.0%}".
    wording: str
    # Fewer cases than this support no verdict.
    least_cases: int = 20

    def of_shares(self, split: str, outcomes: np.ndarray, units: np.ndarray) -> Record:
        """From true/false `outcomes`, such as whether each interval covered.

        `units` labels the outcomes that are not independent, such as those of one model or one lineage. `n` counts
        the units. The interval is Clopper and Pearson's, for as many independent outcomes as these are worth.
        """
        if not len(outcomes):
            return self.untested(split, "There were no cases.")
        codes = pd.factorize(np.asarray(units))[0]
        share = float(np.mean(outcomes))
        worth = _independent_outcomes(np.asarray(outcomes, dtype=float), codes)
        hits = share * worth
        low = 0.0 if share == 0 else scipy.stats.beta.ppf(_TAIL, hits, worth - hits + 1)
        high = 1.0 if share == 1 else scipy.stats.beta.isf(_TAIL, hits + 1, worth - hits)
        return self.judged(split, share, low, high, int(codes.max()) + 1)

    def of_counts(self, split: str, counts: np.ndarray) -> Record:
        """From a count in each of several runs, such as of false flags. `n` counts the runs.

        Flags come in bursts, so the interval of their mean is the wider of Poisson's and Student's at each end.
        """
        runs = len(counts)
        if runs < 2:
            return self.untested(split, "There were too few runs.")
        total = float(np.sum(counts))
        mean = total / runs
        reach = scipy.stats.t.isf(_TAIL, runs - 1) * np.std(counts, ddof=1) / math.sqrt(runs)
        poisson_low = scipy.stats.chi2.ppf(_TAIL, 2 * total) / (2 * runs) if total else 0.0
        poisson_high = scipy.stats.chi2.isf(_TAIL, 2 * total + 2) / (2 * runs)
        return self.judged(split, mean, max(min(poisson_low, mean - reach), 0), max(poisson_high, mean + reach), runs)

    def judged(self, split: str, observed: float, low: float, high: float, n: int) -> Record:
        """From any figure with its 95% interval and its number of cases."""
        if self.tolerated < self.stated:
            is_tolerated = observed >= self.tolerated
            is_beyond_chance = high < self.stated
        else:
            is_tolerated = observed <= self.tolerated
            is_beyond_chance = low > self.stated
        note = self.wording.format(observed) + "."
        holds: bool | None = None
        if n < self.least_cases:
            note += f" That is of {n} cases, and a verdict needs {self.least_cases}."
        elif is_tolerated:
            holds = True
        elif is_beyond_chance:
            holds = False
        else:
            note += f" With {n} cases, chance could explain that."
        untested = self.untested(split, note)
        return replace(untested, observed=float(observed), low=float(low), high=float(high), n=int(n), holds=holds)

    def untested(self, split: str, reason: str) -> Record:
        """`reason` is a sentence that says what data the test would need."""
        return Record(
            analysis=self.analysis,
            claim=self.name,
            split=split,
            stated=self.stated,
            observed=math.nan,
            low=math.nan,
            high=math.nan,
            tolerated=self.tolerated,
            n=0,
            holds=None,
            note=reason,
        )


def met_nearly_all(scores: np.ndarray) -> np.ndarray:
    """A mask of the models whose means can stand for their full scores, and so serve as the truth."""
    return np.mean(~np.isnan(scores), axis=1) >= _NEARLY_ALL


def _independent_outcomes(outcomes: np.ndarray, codes: np.ndarray) -> float:
    """Their number over the design effect. Where all agree, nothing shows independence, so a unit counts once."""
    n_units = int(codes.max()) + 1
    share = outcomes.mean()
    if n_units < 2 or share in (0, 1):
        return n_units
    residual_sums = np.bincount(codes, outcomes - share)
    variance = (residual_sums**2).sum() / len(outcomes) ** 2 * n_units / (n_units - 1)
    if variance == 0:
        return len(outcomes)
    return float(min(share * (1 - share) / variance, len(outcomes)))
