"""A figure, the band that it must stay in, and the scorecard that prints figures and remembers those that strayed.

A band is written as the claim itself: a target, a nominal level, or else the figure that the docs quote. The only
slack is the figure's Monte Carlo error, which is worked out here. Where the docs admit that a claim is missed,
`Band.but` holds the figure to what they admit.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.stats import median_abs_deviation

from tests.report import print_header, print_row, run_sections

# There are some hundreds of figures, so at two errors a mere change of seeds would fail several.
ERRORS_ALLOWED = 3
SHORTFALL_MARK = "†"
OUTSIDE_MARK = "✗"


@dataclass(frozen=True)
class Band:
    low: float = -math.inf
    high: float = math.inf
    shortfall: float | None = None

    def but(self, documented):
        """This claim, which the docs admit is missed by a figure of `documented`."""
        if self.low <= documented <= self.high:
            raise ValueError(f"{documented} meets the claim, so it is no shortfall.")
        return replace(self, shortfall=documented)

    def held(self):
        """The claim, stretched to reach a known shortfall."""
        if self.shortfall is None:
            return self
        return Band(min(self.low, self.shortfall), max(self.high, self.shortfall))


def at_least(low):
    return Band(low=low)


def at_most(high):
    return Band(high=high)


def about(value):
    return Band(value, value)


# For 95% intervals: the target of the analyses that have one, and the nominal level for the rest. Intervals that
# cover more than 98% are too wide.
COVERAGE_TARGET = Band(0.92, 0.98)
NOMINAL_COVERAGE = Band(0.95, 0.98)
NOMINAL_SIZE = at_most(0.05)


@dataclass(frozen=True)
class Figure:
    value: float
    band: Band
    form: str
    # The standard error, from how the seeds differ.
    error: float = 0.0
    # For a share, the number of yes/no outcomes behind it.
    trials: int | None = None
    # A share that is printed as "7 of 10".
    as_count: bool = False

    def limits(self):
        """The band, widened by the Monte Carlo error."""
        held = self.band.held()
        return Band(held.low - self._slack(held.low), held.high + self._slack(held.high))

    def is_outside(self):
        return not self._lies_in(self.limits())

    def is_known_shortfall(self):
        return self.band.shortfall is not None and not self._lies_in(self.band) and not self.is_outside()

    def text(self):
        if self.as_count:
            return f"{self.value * self.trials:.0f} of {self.trials}"
        return format(self.value, self.form)

    def describe(self, band):
        if band.low == -math.inf:
            return f"at most {band.high:{self.form}}"
        if band.high == math.inf:
            return f"at least {band.low:{self.form}}"
        return f"{band.low:{self.form}} to {band.high:{self.form}}"

    def _lies_in(self, band):
        """As it is printed, since the docs' figures are rounded too. A NaN lies in no band."""
        if math.isnan(self.value):
            return False
        value = float(format(self.value, self.form).replace("%", "e-2"))
        return band.low <= value <= band.high

    def _slack(self, bound):
        """A share's error is at least the binomial one at the claimed rate, and more if seeds differ by more."""
        error = self.error
        if self.trials:
            # A claim of none or all is tested as one of all but one, since these trials could not tell them apart.
            rate = min(max(bound, 1 / self.trials), 1 - 1 / self.trials)
            error = max(error, math.sqrt(rate * (1 - rate) / self.trials))
        return ERRORS_ALLOWED * error


def error_of_mean(by_seed):
    """From the median deviation, so that a seed that goes badly wrong cannot widen its own band.

    Of two seeds neither is the odd one out, so they give no error.
    """
    if len(by_seed) < 3:
        return 0.0
    return float(median_abs_deviation(by_seed, scale="normal")) / math.sqrt(len(by_seed))


def mean(by_seed, band, form=".3f"):
    """The mean of one number for each seed."""
    return Figure(float(np.mean(by_seed)), band, form, error_of_mean(by_seed))


def share(by_seed, band, form=".1%"):
    """The share of all outcomes that are true. Each seed gives one outcome, or an array of them."""
    outcomes = [np.asarray(found, dtype=float) for found in by_seed if np.size(found)]
    if not outcomes:
        return Figure(math.nan, band, form)
    shares = np.array([found.mean() for found in outcomes])
    sizes = np.array([found.size for found in outcomes])
    # Each seed counts by its outcomes, which differ in number where they are, say, the items that were flagged.
    value = sum(shares * (sizes / sizes.mean())) / len(shares)
    return Figure(float(value), band, form, error_of_mean(shares), trials=int(sizes.sum()))


def tally(by_seed, band):
    """How many seeds gave a true outcome. The band is for their share."""
    return replace(share(by_seed, band, ".0%"), as_count=True)


def exact(count, band):
    """A count that involves no random draw, and so gets no slack."""
    return Figure(count, band, ".0f")


def covers(table, truth, prefix=""):
    """Whether each row's interval, from `PREFIXlow` to `PREFIXhigh`, holds its truth."""
    return np.asarray((table[f"{prefix}low"] <= truth) & (truth <= table[f"{prefix}high"]))


class Scorecard:
    """One section's tables. A cell is a figure, a tuple of figures, or a label."""

    def __init__(self, section):
        self.section = section
        self.shortfalls = []
        self.failures = []
        self._columns = ()

    def header(self, *columns):
        self._columns = columns
        print_header(*columns)

    def row(self, case, *cells):
        texts = []
        for column, cell in zip(self._columns[1:], cells, strict=True):
            parts = cell if isinstance(cell, tuple) else (cell,)
            texts.append(" / ".join(self._marked(part, f"{case}; {column}") for part in parts))
        print_row(case, *texts)

    def sentence(self, opening, figure):
        print(f"\n{opening} {self._marked(figure, opening)}.")

    def _marked(self, figure, where):
        if not isinstance(figure, Figure):
            return str(figure)
        said = f"{self.section}: {where}: {figure.text()}"
        if figure.is_outside():
            self.failures.append(f"{said}, where the band is {figure.describe(figure.limits())}")
            return f"{figure.text()} {OUTSIDE_MARK}"
        if figure.is_known_shortfall():
            self.shortfalls.append(f"{said}, where the claim is {figure.describe(figure.band)}")
            return f"{figure.text()} {SHORTFALL_MARK}"
        return figure.text()


def validate(sections, names=None):
    """Runs the sections, each a function of a scorecard. Returns the exit status: 1 if a figure left its band."""
    cards = {name: Scorecard(name) for name in sections}
    run_sections({name: partial(section, cards[name]) for name, section in sections.items()}, names)
    shortfalls = [line for card in cards.values() for line in card.shortfalls]
    failures = [line for card in cards.values() for line in card.failures]
    _print_list(f"Known shortfalls ({SHORTFALL_MARK}), no worse than the docs say", shortfalls)
    _print_list(f"Outside their bands ({OUTSIDE_MARK})", failures)
    if failures:
        return 1
    print("\nEvery figure is inside its band.")
    return 0


def _print_list(title, lines):
    if lines:
        print(f"\n## {title}\n")
        for line in lines:
            print(f"- {line}")
