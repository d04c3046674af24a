"""A study's design: its facets, how they nest, and which components it can tell apart.

A facet is a column of labels, such as item or judge. A term is a set of facets. It has a level for each combination of
labels that occurs, a random effect for each level, and one variance, its component. A score is the grand mean plus one
effect of each term. The term of all the facets has a level for each score, and is the residual.
"""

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
# An eigenvalue of a correlation matrix below this is zero, but for rounding.
_SINGULAR = 1e-11


class Layout:
    def __init__(self, codes: Mapping[str, np.ndarray], nested: Mapping[str, Term]) -> None:
        """`codes` gives each facet's labels, with the shape (scores,), and starts with the object of measurement.

        `nested` maps a facet to those that it is nested in. Nesting that the labels show is added to it.
        """
        self.codes = dict(codes)
        self.target = next(iter(codes))
        self.size = len(codes[self.target])
        self._groups: dict[Term, np.ndarray] = {MEAN: np.zeros(self.size, dtype=np.int64)}
        self._counts: dict[Term, np.ndarray] = {}
        self._rows: dict[Term, np.ndarray] = {}

        # A cell is one combination of the given facets. It may hold several scores.
        self.cell: Term = frozenset(codes)
        self.stated = self._stated_nesting(nested)
        self.parents = self._with_evident_nesting(self.stated)
        if self.levels(self.cell) < self.size:
            self._add_repeats()
        self.residual: Term = frozenset(self.codes)
        self.terms = self._all_terms()
        # The term of whatever is being measured, usually the models.
        self.object = self.of(self.target)

    def _stated_nesting(self, stated: Mapping[str, Term]) -> dict[str, Term]:
        """Each facet's stated parents, their parents, and so on."""
        parents = {name: stated.get(name, MEAN) for name in self.codes}
        # No chain of parents is longer than the list of facets.
        for _ in self.codes:
            parents = {name: known.union(*(parents[outer] for outer in known)) for name, known in parents.items()}
        for name, ancestors in parents.items():
            if name in ancestors:
                raise BadInput(f"{name} cannot be nested in itself.")
        return parents

    def _with_evident_nesting(self, stated: Mapping[str, Term]) -> dict[str, Term]:
        """A facet is nested in another if each of its levels occurs with just one of the other's."""
        terms = {name: outer | {name} for name, outer in stated.items()}
        coarsest_first = sorted(self.codes, key=lambda name: (self.levels(terms[name]), len(terms[name])))
        parents = dict(stated)
        for outer, inner in combinations(coarsest_first, 2):
            if self.levels(terms[outer]) > 1 and self.levels(terms[outer] | terms[inner]) == self.levels(terms[inner]):
                parents[inner] |= terms[outer]
        return parents

    def _add_repeats(self) -> None:
        self.codes[REPEAT] = np.arange(self.size)
        self.parents[REPEAT] = self.cell
        self._groups[self.cell | {REPEAT}] = self.codes[REPEAT]

    def _all_terms(self) -> list[Term]:
        """Every set of facets that holds its members' parents, from the smallest to the residual."""
        terms = []
        for size in range(1, len(self.codes) + 1):
            for facets in combinations(self.codes, size):
                term = frozenset(facets)
                if all(self.parents[facet] <= term for facet in facets):
                    terms.append(term)
        return terms

    def of(self, facet: str) -> Term:
        """The term of a facet's main effect."""
        return self.parents[facet] | {facet}

    def name(self, term: Term) -> str:
        """Such as `model:item`. A facet that another is nested in goes without saying."""
        if term == self.residual:
            return "residual"
        implied = MEAN.union(*(self.parents[facet] for facet in term))
        return ":".join(facet for facet in self.codes if facet in term - implied)

    def groups(self, term: Term) -> np.ndarray:
        """Each score's level."""
        if term not in self._groups:
            self._groups[term] = crossed(*(codes for name, codes in self.codes.items() if name in term))
        return self._groups[term]

    def counts(self, term: Term) -> np.ndarray:
        """Each level's count of scores."""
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
        """For each level of `term`, the share of `other`'s variance that its mean carries.

        That is the sum of the squared weights of `other`'s levels in the mean: 1 / n if it meets n of them equally.
        """
        if other <= term:
            return np.ones(self.levels(term))
        both = term | other
        if self.levels(both) == self.size:
            return 1 / self.counts(term)
        return np.bincount(self.within(both, term), self.counts(both) ** 2) / self.counts(term) ** 2

    @cached_property
    def identified(self) -> list[Term]:
        """The terms whose pattern of covariance is no combination of simpler ones'. The residual is last.

        A term's pattern is the scores × scores matrix that marks the pairs of scores that share a level. The inner
        product of two patterns counts the pairs that share a level of both terms, so neither matrix is ever formed.
        """
        shared_pairs = {term: float(self.counts(term) @ self.counts(term)) for term in (MEAN, *self.terms)}
        effects: list[Term] = []
        for term in self.terms[:-1]:
            tried = [self.residual, MEAN, *effects, term]
            products = np.array([[shared_pairs[row | column] for column in tried] for row in tried])
            cosines = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
            if np.linalg.eigvalsh(cosines)[0] > _SINGULAR:
                effects.append(term)
        return [*effects, self.residual]

    @property
    def effects(self) -> list[Term]:
        """The identified terms other than the residual."""
        return self.identified[:-1]

    def confounding(self, term: Term) -> str:
        """A sentence on why a term is not identified."""
        if self.levels(term) == 1:
            return "It has one level, so its variance cannot be seen."
        twins = [self.name(other) for other in self.identified if self._group_alike(term, other)]
        hidden_by = twins[0] if twins else "the other components"
        return f"The design cannot tell it from {hidden_by}, which includes it."

    def _group_alike(self, first: Term, second: Term) -> bool:
        return self.levels(first) == self.levels(second) == self.levels(first | second)

    @property
    def filled(self) -> float:
        """The share of a full design's cells that have a score."""
        sizes = [self.levels(self.of(facet)) / self.levels(self.parents[facet]) for facet in self.cell]
        return float(self.levels(self.cell) / np.prod(sizes))

    @property
    def is_balanced(self) -> bool:
        return self.filled > 1 - 1e-9 and not any(np.ptp(self.counts(term)) for term in self.terms)

    def part(self, rows: np.ndarray) -> "Layout":
        """The design of some of the scores."""
        return Layout({facet: codes[rows] for facet, codes in self.codes.items() if facet in self.cell}, self.parents)
