"""Decision studies: what any number of items, judges and repeats would give, and at what cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr

from itemlake.errors import BadInput
from itemlake.measure.reliability.layout import Layout, Term

FLIP_RISK, Z_FLIP = 0.05, 1.6448536269514722
_MANY, _FEW = (10, 20, 40, 80, 160, 320, 500, 1000), (1, 2, 3, 5, 10)
_MOST_BOUGHT, _MOST_SEARCHED = 10**7, 50_000


@dataclass(frozen=True)
class Loads:
    """designs × terms: how much of each component is signal, relative error and absolute error."""

    signal: np.ndarray
    relative: np.ndarray
    absolute: np.ndarray

    def errors(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of one set of components, or of draws in rows. No error falls below the residual's part."""
        least = variances[..., -1:] * self.relative[:, -1]
        relative = np.maximum(variances @ self.relative.T, least)
        return (variances @ self.signal.T).clip(0), relative, np.maximum(variances @ self.absolute.T, relative)

    def coefficients(self, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        signal, relative, absolute = self.errors(variances)
        return signal / (signal + relative + 1e-300), signal / (signal + absolute + 1e-300)


@dataclass(frozen=True)
class Study:
    """A nested facet's size is its count within one level of what it is nested in."""

    layout: Layout
    fixed: Term

    @cached_property
    def sizes(self) -> dict[str, float]:
        """What one object met, on average."""
        layout, own = self.layout, self.layout.object
        return {
            name: layout.levels(layout.of(name) | own) / layout.levels(layout.parents[name] | own)
            for name in layout.codes
            if name not in own
        }

    @cached_property
    def open(self) -> list[str]:
        """The facets that a plan may vary. The first is the one bought in bulk."""
        names = [name for name, size in self.sizes.items() if size > 1 and name not in self.fixed]
        return sorted(names, key=lambda name: (name != "item", -self.sizes[name]))

    def _split(self, own: np.ndarray, common: np.ndarray) -> Loads:
        """`own` is the share of each component in an object's mean, and `common` the part that all objects share."""
        terms, target = self.layout.identified, self.layout.object
        involved = np.array([bool(term & target) for term in terms])
        settled = np.array([term - target <= self.fixed and term != self.layout.residual for term in terms])
        relative = np.where(involved, own * ~settled, own - common).clip(0)
        return Loads(own * (involved & settled), relative, np.where(settled, relative, own))

    @cached_property
    def observed(self) -> Loads:
        """For the plain means of the rows at hand. Objects that met different items do not share their luck."""
        layout, target = self.layout, self.layout.object
        own, common = np.zeros((2, 1, len(layout.identified)))
        for at, term in enumerate(layout.identified):
            own[0, at] = layout.concentration(target, term).mean()
            if not term & target:
                shares = layout.counts(both := term | target) / layout.counts(target)[layout.within(both, target)]
                common[0, at] = ((np.bincount(layout.within(both, term), shares) / layout.levels(target)) ** 2).sum()
        return self._split(own, common)

    def planned(self, sizes: pd.DataFrame) -> Loads:
        layout = self.layout
        # Where the residual hides a simpler term, assume the worst: that it is all that term.
        hidden = next(term for term in layout.terms if layout.levels(term) == layout.size)
        terms = [*layout.identified[:-1], hidden]
        own = 1 / np.column_stack([_product(sizes, term) for term in terms])
        return self._split(own, own)

    def like_observed(self, **changes: float) -> pd.DataFrame:
        if unknown := sorted(set(changes) - set(self.open)):
            raise BadInput(
                f"This study cannot plan for {unknown[0]}. It can vary: {', '.join(self.open) or 'nothing'}."
            )
        if not all(size >= 1 for size in changes.values()):
            raise BadInput("A facet's size should be 1 or more.")
        return pd.DataFrame([self.sizes | changes])

    def endless(self, sizes: pd.DataFrame) -> Loads:
        return self.planned(sizes.assign(**dict.fromkeys(self.open[:1], np.inf)))

    def grid(self, choices: Mapping[str, tuple[int, ...]]) -> pd.DataFrame:
        """With each open facet's present size among its choices."""
        values = {
            name: sorted({*choices.get(name, ()), round(size)}) if name in self.open else [size]
            for name, size in self.sizes.items()
        }
        return pd.DataFrame(product(*values.values()), columns=list(values), dtype=float)

    def cost(self, sizes: pd.DataFrame, costs: Mapping[str, float]) -> np.ndarray:
        """For as many objects as there are now."""
        layout = self.layout
        terms = {layout.name(term): term for term in layout.terms} | {"score": layout.residual}
        if unknown := sorted(set(costs) - set(terms)):
            raise BadInput(f"There is no cost for {unknown[0]!r} here. Choose from {', '.join(terms)}.")
        counts = [layout.levels(terms[name] & layout.object) * _product(sizes, terms[name]) for name in costs]
        return np.array(list(costs.values())) @ counts

    def cheapest(self, variances: np.ndarray, most_error: float, costs: Mapping[str, float]) -> pd.DataFrame:
        """The one design, or none, whose relative error is within `most_error`. The bulk facet's size is solved for."""
        if not self.open or not most_error > 0:
            return self.like_observed()[:0]
        bulk, *others = self.open
        reach = min(30, int(_MOST_SEARCHED ** (1 / max(len(others), 1))))
        sizes = self.grid(dict.fromkeys(others, tuple(range(1, reach + 1)))).assign(**{bulk: 1.0})
        with_one, floor = self.planned(sizes).errors(variances)[1], self.endless(sizes).errors(variances)[1]
        room = np.where(most_error > floor, most_error - floor, np.nan)
        sizes[bulk] = np.ceil((with_one - floor) / room - 1e-9).clip(1)
        sizes = sizes[sizes[bulk] <= _MOST_BOUGHT]
        return sizes.iloc[np.argsort(self.cost(sizes, costs), kind="stable")[:1]]

    def choices(self) -> pd.DataFrame:
        return self.grid({name: _FEW if at else _MANY for at, name in enumerate(self.open)})


def _product(sizes: pd.DataFrame, term: Term) -> np.ndarray:
    return sizes.to_numpy()[:, [name in term for name in sizes]].prod(axis=1)


def describe(sizes: pd.DataFrame) -> list[str]:
    return [
        " × ".join(
            f"{size:.4g} {name}s" if size % 1 else f"{size:,.0f} {name}{'s' * (size != 1)}"
            for name, size in row.items()
        )
        for row in sizes.to_dict("records")
    ]


def with_interval(name: str, estimate: np.ndarray, draws: np.ndarray) -> dict[str, np.ndarray]:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return {name: estimate, f"{name}_low": np.minimum(low, estimate), f"{name}_high": np.maximum(high, estimate)}


def flip_chance(gaps: np.ndarray, relative_error: np.ndarray | float) -> np.ndarray:
    return ndtr(-np.abs(gaps) / np.sqrt(2 * relative_error + 1e-300))
