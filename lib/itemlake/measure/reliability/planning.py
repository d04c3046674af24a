"""Decision studies: what any number of items, judges and repeats would give, and at what cost.

An object's mean score carries a share of every component: 1 / n of it, if the mean is over n of the term's levels. That
share is signal if the term involves the object and otherwise only fixed facets. It is relative error if it moves one
object against another, and absolute error if it moves the object at all.

    generalizability = signal / (signal + relative error)      dependability = signal / (signal + absolute error)

A design is a row of a frame that has a column for the size of each facet.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.reliability.intervals import TINY
from itemlake.measure.reliability.layout import MEAN, Layout, Term

# The sizes in the grid of designs.
_BULK_SIZES = (10, 20, 40, 80, 160, 320, 500, 1000)
_OTHER_SIZES = (1, 2, 3, 5, 10)
# The limits of the search for the cheapest design.
_MOST_IN_BULK = 10**7
_MOST_OF_OTHERS = 30
_MOST_SEARCHED = 50_000
# A `luck_of_the_draw` below this is 0, but for rounding.
NO_LUCK = 1e-12


@dataclass(frozen=True)
class Errors:
    """Variances of an object's mean score. Each is (designs,), or (draws, designs)."""

    signal: np.ndarray
    relative: np.ndarray
    absolute: np.ndarray

    @property
    def generalizability(self) -> np.ndarray:
        return self.signal / (self.signal + self.relative + TINY)

    @property
    def dependability(self) -> np.ndarray:
        return self.signal / (self.signal + self.absolute + TINY)


@dataclass(frozen=True)
class Loads:
    """(designs, terms): how much of each component is signal, relative error and absolute error."""

    signal: np.ndarray
    relative: np.ndarray
    absolute: np.ndarray

    def errors(self, variances: np.ndarray) -> Errors:
        """Of (terms,) components, or (draws, terms). Draws may be negative, but no error falls below the residual's."""
        from_residual = variances[..., -1:] * self.relative[:, -1]
        relative = np.maximum(variances @ self.relative.T, from_residual)
        absolute = np.maximum(variances @ self.absolute.T, relative)
        return Errors((variances @ self.signal.T).clip(0), relative, absolute)


@dataclass(frozen=True)
class Adjustment:
    """The objects are compared by means from which the effects of this term's levels were taken out."""

    term: Term
    # Those effects are estimates, which multiplies the noise in an object's mean by this.
    inflation: float


@dataclass(frozen=True)
class Study:
    """A layout and its fixed facets. A nested facet's size is its count within one level of what it is nested in."""

    layout: Layout
    fixed: Term
    adjustment: Adjustment | None = None

    @cached_property
    def _pools(self) -> dict[str, float]:
        """How many levels of each facet one object met at all, on average."""
        layout = self.layout
        return {
            name: layout.levels(layout.of(name) | layout.object) / layout.levels(layout.parents[name] | layout.object)
            for name in layout.codes
            if name not in layout.object
        }

    @cached_property
    def open(self) -> list[str]:
        """The facets that a plan may vary. The first is the one bought in bulk: item, or else the largest."""
        names = [name for name, size in self._pools.items() if size > 1 and name not in self.fixed]
        return sorted(names, key=lambda name: (name != "item", -self._pools[name]))

    @cached_property
    def sizes(self) -> dict[str, float]:
        """One object's items, then the judges of each of its items, and so on, on average.

        Each is counted within those before it, so they multiply to the object's scores however many cells are empty.
        """
        layout = self.layout
        bulk = layout.of(self.open[0]) if self.open else MEAN
        sizes = {}
        counted = layout.object
        for name in sorted(self._pools, key=lambda name: (name not in bulk, len(layout.of(name)), -self._pools[name])):
            finer = counted | layout.of(name)
            sizes[name] = layout.levels(finer) / layout.levels(counted)
            counted = finer
        return {name: sizes[name] for name in self._pools}

    @cached_property
    def observed(self) -> Loads:
        """For the means of the rows at hand. Objects that met different items do not share their luck."""
        layout = self.layout
        carried = np.array([layout.concentration(layout.object, term).mean() for term in layout.identified])
        common = np.array(
            [0.0 if term & layout.object else _in_mean_of_objects(layout, term) for term in layout.identified]
        )
        if self.adjustment is not None:
            cell = self.adjustment.term | layout.object
            is_taken_out = [term <= self.adjustment.term for term in layout.identified]
            common[is_taken_out] = carried[is_taken_out]
            carried[[cell <= term for term in layout.identified]] *= self.adjustment.inflation
        return self._loads(carried[None], common[None])

    @property
    def observed_without_end(self) -> Loads:
        """`observed`, with no end of the bulk facet."""
        stays = [not self.open or self.open[0] not in term for term in self.layout.identified]
        return Loads(self.observed.signal * stays, self.observed.relative * stays, self.observed.absolute * stays)

    def planned(self, sizes: pd.DataFrame) -> Loads:
        """For balanced designs, in which every object meets the same levels."""
        layout = self.layout
        # Where the residual hides a simpler term, assume the worst: that it is all that term.
        hidden = next(term for term in layout.terms if layout.levels(term) == layout.size)
        carried = 1 / np.column_stack([_levels_met(sizes, term) for term in (*layout.effects, hidden)])
        return self._loads(carried, carried)

    def endless(self, sizes: pd.DataFrame) -> Loads:
        """For these designs with no end of the bulk facet."""
        if self.open:
            sizes = sizes.assign(**{self.open[0]: np.inf})
        return self.planned(sizes)

    def _loads(self, carried: np.ndarray, common: np.ndarray) -> Loads:
        """`carried` is the share of each component in an object's mean, and `common` the part that all share."""
        layout = self.layout
        of_object = np.array([bool(term & layout.object) for term in layout.identified])
        # A rerun would meet the same levels of a term that has no random facet but the object's.
        repeated = np.array(
            [term - layout.object <= self.fixed and term != layout.residual for term in layout.identified]
        )
        signal = np.where(of_object & repeated, carried, 0)
        relative = np.where(of_object, carried - signal, carried - common).clip(0)
        absolute = np.where(repeated, relative, carried)
        return Loads(signal, relative, absolute)

    def like_observed(self, **changes: float) -> pd.DataFrame:
        """One design: the observed sizes, but for `changes`."""
        unknown = sorted(set(changes) - set(self.open))
        if unknown:
            raise BadInput(
                f"This study cannot plan for {unknown[0]}. It can vary: {', '.join(self.open) or 'nothing'}."
            )
        if not all(size >= 1 for size in changes.values()):
            raise BadInput("A facet's size should be 1 or more.")
        return pd.DataFrame([self.sizes | changes])

    def choices(self) -> pd.DataFrame:
        """The grid of designs that every study reports."""
        return self.grid({name: _BULK_SIZES if name == self.open[0] else _OTHER_SIZES for name in self.open})

    def grid(self, choices: Mapping[str, tuple[int, ...]]) -> pd.DataFrame:
        """Every combination, with each open facet's present size among its choices."""
        values = {
            name: sorted({*choices.get(name, ()), round(size)}) if name in self.open else [size]
            for name, size in self.sizes.items()
        }
        return pd.DataFrame(product(*values.values()), columns=list(values), dtype=float)

    def priced_terms(self, costs: Mapping[str, float]) -> list[Term]:
        """The term that each of `costs` prices a level of."""
        layout = self.layout
        terms = {layout.name(term): term for term in layout.terms} | {"score": layout.residual}
        unknown = sorted(set(costs) - set(terms))
        if unknown:
            raise BadInput(f"There is no cost for {unknown[0]!r} here. Choose from {', '.join(terms)}.")
        return [terms[name] for name in costs]

    def cost(self, sizes: pd.DataFrame, costs: Mapping[str, float]) -> np.ndarray:
        """For as many objects as there are now."""
        layout = self.layout
        bought = [layout.levels(term & layout.object) * _levels_met(sizes, term) for term in self.priced_terms(costs)]
        return np.array(list(costs.values())) @ bought

    def observed_cost(self, costs: Mapping[str, float]) -> float:
        return float(np.dot(list(costs.values()), [self.layout.levels(term) for term in self.priced_terms(costs)]))

    def cheapest(self, variances: np.ndarray, most_error: float, costs: Mapping[str, float]) -> pd.DataFrame:
        """The one design, or none, whose relative error is within `most_error`.

        The other facets' sizes are searched. With n of the bulk facet, the error is
        floor + (error with one − floor) / n, so n is solved for.
        """
        if not self.open or not most_error > 0:
            return self.like_observed()[:0]
        bulk, *others = self.open
        largest = min(_MOST_OF_OTHERS, int(_MOST_SEARCHED ** (1 / max(len(others), 1))))
        sizes = self.grid(dict.fromkeys(others, tuple(range(1, largest + 1))))
        sizes[bulk] = 1.0

        with_one = self.planned(sizes).errors(variances).relative
        floor = self.endless(sizes).errors(variances).relative
        room = np.where(most_error > floor, most_error - floor, np.nan)
        sizes[bulk] = np.ceil((with_one - floor) / room - 1e-9).clip(1)

        feasible = sizes[sizes[bulk] <= _MOST_IN_BULK]
        by_cost = np.argsort(self.cost(feasible, costs), kind="stable")
        return feasible.iloc[by_cost[:1]]


def luck_of_the_draw(layout: Layout, term: Term) -> float:
    """The share of a component by which the objects' means differ. It is 0 if all met the same levels alike."""
    return float(layout.concentration(layout.object, term).mean() - _in_mean_of_objects(layout, term))


def _in_mean_of_objects(layout: Layout, term: Term) -> float:
    """The share of a component that the mean of all the objects' means carries."""
    both = term | layout.object
    weights = layout.counts(both) / layout.counts(layout.object)[layout.within(both, layout.object)]
    mean_weights = np.bincount(layout.within(both, term), weights) / layout.levels(layout.object)
    return (mean_weights**2).sum()


def _levels_met(sizes: pd.DataFrame, term: Term) -> np.ndarray:
    """For each design, how many levels of the term one object meets."""
    return sizes.to_numpy()[:, [name in term for name in sizes]].prod(axis=1)
