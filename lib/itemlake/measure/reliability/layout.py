"""A study's design: its facets, how they nest, and which components it can tell apart."""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations

import numpy as np

from itemlake.errors import BadInput
from itemlake.measure.core.tidy import crossed, representatives

# A term holds its facets together with all that they are nested in.
Term = frozenset[str]
MEAN: Term = frozenset()
# The facet that tells apart the rows that agree in every other.
REPEAT = "repeat"


class Layout:
    def __init__(self, codes: Mapping[str, np.ndarray], nested: Mapping[str, Term]) -> None:
        """`codes` starts with the object of measurement. Nesting that the labels show is added to `nested`."""
        self.codes, self.target = dict(codes), next(iter(codes))
        self.size = len(codes[self.target])
        self._groups: dict[Term, np.ndarray] = {MEAN: np.zeros(self.size, dtype=np.int64)}
        self._counts: dict[Term, np.ndarray] = {}
        self._rows: dict[Term, np.ndarray] = {}
        self.cell: Term = frozenset(codes)
        self.parents = self._nesting(nested)
        if self.levels(self.cell) < self.size:
            self.codes[REPEAT], self.parents[REPEAT] = np.arange(self.size), self.cell
            self._groups[self.cell | {REPEAT}] = self.codes[REPEAT]
        self.residual: Term = frozenset(self.codes)
        subsets = (one for size in range(len(self.codes)) for one in combinations(self.codes, size + 1))
        self.terms = [term for term in map(frozenset, subsets) if all(self.parents[one] <= term for one in term)]
        self.object = self.of(self.target)

    def _nesting(self, stated: Mapping[str, Term]) -> dict[str, Term]:
        parents = {name: stated.get(name, MEAN) for name in self.codes}
        for _ in self.codes:
            parents = {name: own.union(*(parents[one] for one in own)) for name, own in parents.items()}
        if circular := [name for name, own in parents.items() if name in own]:
            raise BadInput(f"{circular[0]} cannot be nested in itself.")
        whole = {name: own | {name} for name, own in parents.items()}
        order = sorted(self.codes, key=lambda name: (self.levels(whole[name]), len(whole[name])))
        for outer, inner in combinations(order, 2):
            if self.levels(whole[outer]) > 1 and self.levels(whole[outer] | whole[inner]) == self.levels(whole[inner]):
                parents[inner] |= whole[outer]
        return parents

    def of(self, facet: str) -> Term:
        return self.parents[facet] | {facet}

    def name(self, term: Term) -> str:
        implied = MEAN.union(*(self.parents[facet] for facet in term))
        return "residual" if term == self.residual else ":".join(one for one in self.codes if one in term - implied)

    def groups(self, term: Term) -> np.ndarray:
        """Each row's level."""
        if term not in self._groups:
            self._groups[term] = crossed(*(codes for name, codes in self.codes.items() if name in term))
        return self._groups[term]

    def counts(self, term: Term) -> np.ndarray:
        if term not in self._counts:
            self._counts[term] = np.bincount(self.groups(term)).astype(np.float64)
        return self._counts[term]

    def levels(self, term: Term) -> int:
        return len(self.counts(term))

    def within(self, fine: Term, coarse: Term) -> np.ndarray:
        """For each level of `fine`, the level of `coarse` that it lies in."""
        if fine not in self._rows:
            self._rows[fine] = representatives(self.groups(fine))
        return self.groups(coarse)[self._rows[fine]]

    def concentration(self, term: Term, other: Term) -> np.ndarray:
        """For each level of `term`, the share of `other`'s variance that its mean carries."""
        if other <= term:
            return np.ones(self.levels(term))
        if self.levels(both := term | other) == self.size:
            return 1 / self.counts(term)
        return np.bincount(self.within(both, term), self.counts(both) ** 2) / self.counts(term) ** 2

    @cached_property
    def identified(self) -> list[Term]:
        """The terms whose pattern of covariance is no combination of simpler ones'. The residual is last."""
        overlaps = {term: float(self.counts(term) @ self.counts(term)) for term in (MEAN, *self.terms)}
        kept = [self.residual, MEAN]
        for term in self.terms[:-1]:
            gram = np.array([[overlaps[one | other] for one in (*kept, term)] for other in (*kept, term)])
            if np.linalg.eigvalsh(gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal())))[0] > 1e-11:
                kept.append(term)
        return [*kept[2:], self.residual]

    def same_rows(self, one: Term, other: Term) -> bool:
        return self.levels(one) == self.levels(other) == self.levels(one | other)

    def confounding(self, term: Term) -> str:
        if self.levels(term) == 1:
            return "It has one level, so its variance cannot be seen."
        twins = [self.name(other) for other in self.identified if self.same_rows(term, other)]
        return f"The design cannot tell it from {twins[0] if twins else 'the other components'}, which includes it."

    @property
    def filled(self) -> float:
        """The share of a full design's cells that have a score."""
        full = np.prod([self.levels(self.of(one)) / self.levels(self.parents[one]) for one in self.cell])
        return float(self.levels(self.cell) / full)

    @property
    def is_balanced(self) -> bool:
        return self.filled > 1 - 1e-9 and not any(np.ptp(self.counts(term)) for term in self.terms)

    def part(self, rows: np.ndarray) -> "Layout":
        return Layout({one: self.codes[one][rows] for one in self.codes if one in self.cell}, self.parents)
