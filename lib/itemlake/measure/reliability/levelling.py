"""Objects that met easier items, or kinder judges, than chance would have dealt them.

Henderson's first method and REML both take it that who met what has nothing to do with difficulty. Where it has, they
credit the difficulty to the objects, and equal models look far apart. The remedy is to fit

    score = the object's effect + the level's effect + error

by least squares, so that objects are compared only where they met the same level. With the levels' effects absorbed,
the objects' effects α solve C·α = q. Here C = diag(n) − W·diag(1 / m)·W', for the (objects, levels) counts W with the
margins n and m, and q has each object's total of its scores less their levels' means. The variance between objects
comes from α'·q, as in Henderson's third method, and no assignment of levels can bias it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.stats import chi2

from itemlake.errors import InsufficientData
from itemlake.measure.reliability.layout import MEAN, Layout, Term
from itemlake.measure.reliability.moments import henderson
from itemlake.measure.reliability.overlap import parts_of_objects, shared_facets
from itemlake.measure.reliability.planning import NO_LUCK, Adjustment, Study, luck_of_the_draw

# A facet is uneven if a random deal would be so uneven this rarely, and the excess is this share of the relative error.
_CHANCE = 0.01
_MATERIAL = 0.25
_TOLERANCE = 1e-9
# Up to this many objects C is inverted. Beyond, the trace of its inverse is estimated from a few solves.
_MOST_INVERTED = 1500
_PROBES = 16


@dataclass(frozen=True)
class Levelled:
    adjustment: Adjustment
    # (scores,), less their levels' effects. An object's mean of these is its effect, but for a constant.
    scores: np.ndarray
    # (identified terms,), which may be negative.
    variances: np.ndarray
    converged: bool


@dataclass(frozen=True)
class _Effects:
    # (objects,) and (levels,)
    of_objects: np.ndarray
    of_levels: np.ndarray
    # α'·q: the sum of squares that the objects explain beyond the levels.
    explained: float
    converged: bool


class _Meetings:
    """How often each object met each level of a term."""

    def __init__(self, layout: Layout, term: Term) -> None:
        both = term | layout.object
        self.objects = layout.groups(layout.object)
        self.levels = layout.groups(term)
        self._object_counts = layout.counts(layout.object)
        self._level_counts = layout.counts(term)
        self._counts = csr_array((layout.counts(both), (layout.within(both, layout.object), layout.within(both, term))))

    def effects(self, scores: np.ndarray) -> _Effects:
        level_means = np.bincount(self.levels, scores) / self._level_counts
        totals = np.bincount(self.objects, scores) - self._counts @ level_means
        of_objects, converged = self._solved(totals)
        of_levels = level_means - of_objects @ self._counts / self._level_counts
        return _Effects(of_objects, of_levels, float(of_objects @ totals), converged)

    def mean_met(self, of_levels: np.ndarray) -> np.ndarray:
        return self._counts @ of_levels / self._object_counts

    def _solved(self, totals: np.ndarray) -> tuple[np.ndarray, bool]:
        """C·α = totals, with α centred, by conjugate gradients. Nothing of the size objects² is formed."""

        def times_c(effects: np.ndarray) -> np.ndarray:
            # C is blind to a constant. The last term restores it, and so centres the solution.
            return (
                self._object_counts * effects
                - self._counts @ (effects @ self._counts / self._level_counts)
                + effects.sum()
            )

        operator = LinearOperator((len(totals), len(totals)), times_c, dtype=np.float64)
        solution, status = cg(operator, totals, rtol=_TOLERANCE, M=diags_array(1 / self._object_counts))
        return solution, status == 0

    @property
    def trace(self) -> float:
        return float(self._object_counts.sum() - (self._counts.power(2) @ (1 / self._level_counts)).sum())

    @property
    def trace_of_inverse(self) -> float:
        """The summed error variances of the centred effects, where one score's is 1."""
        n_objects = len(self._object_counts)
        if n_objects > _MOST_INVERTED:
            signs = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, n_objects))
            probes = signs - signs.mean(1, keepdims=True)
            return float(np.mean([probe @ self._solved(probe)[0] for probe in probes]))
        through_levels = (self._counts @ diags_array(1 / self._level_counts) @ self._counts.T).toarray()
        restored = np.diag(self._object_counts) - through_levels + 1 / n_objects
        return float(np.linalg.inv(restored).trace() - 1)


def levelled(layout: Layout, scores: np.ndarray, raw: np.ndarray) -> Levelled | None:
    """None if a random deal explains who met what. `raw` has the components by Henderson's first method."""
    error = Study(layout, MEAN).observed.errors(raw.clip(0)).relative[0]
    uneven = [name for name in shared_facets(layout) if _is_uneven(layout, layout.of(name), scores, error)]
    if not uneven:
        return None
    term = MEAN.union(*map(layout.of, uneven))
    _require_comparisons(layout, term)

    meetings = _Meetings(layout, term)
    effects = meetings.effects(scores)
    of_levels = effects.of_levels[meetings.levels]
    variances = _components(layout, scores, effects.of_objects[meetings.objects], of_levels)

    # Both inflations are of an error of 1 / n, which is what a plain mean of n scores has.
    freedom = layout.levels(layout.object) - 1
    plain_error = (1 / layout.counts(layout.object)).mean()
    in_explained = Study(layout, MEAN, Adjustment(term, freedom / meetings.trace / plain_error)).observed
    expected = (in_explained.signal + in_explained.relative)[0] @ variances
    variances[layout.identified.index(layout.object)] += effects.explained / meetings.trace - expected

    adjustment = Adjustment(term, meetings.trace_of_inverse / freedom / plain_error)
    return Levelled(adjustment, scores - of_levels, variances, effects.converged)


def _is_uneven(layout: Layout, term: Term, scores: np.ndarray, error: float) -> bool:
    """Whether the mean effect of the levels that an object met varies more than it would under a random deal."""
    luck = luck_of_the_draw(layout, term)
    if luck < NO_LUCK:
        return False
    meetings = _Meetings(layout, term)
    of_levels = meetings.effects(scores).of_levels
    spread = meetings.mean_met(of_levels).var()
    by_chance = luck * of_levels[meetings.levels].var()
    freedom = layout.levels(layout.object) - 1
    is_beyond_chance = spread > by_chance * chi2.isf(_CHANCE, freedom) / freedom
    return bool(is_beyond_chance and spread - by_chance > _MATERIAL * error)


def _require_comparisons(layout: Layout, term: Term) -> None:
    """Levelling needs the objects joined, and some scores left over to show the error."""
    n_effects = layout.levels(layout.object) + layout.levels(term) - 1
    if parts_of_objects(layout, term).max() > 1 or layout.size <= n_effects:
        met = " and ".join(name for name in layout.codes if name in term)
        raise InsufficientData(
            f"The {layout.target}s differ in the {met} that they met, and share too little to allow for it. "
            f"Give every {layout.target} some scores with the same {met}."
        )


def _components(layout: Layout, scores: np.ndarray, of_objects: np.ndarray, of_levels: np.ndarray) -> np.ndarray:
    """Each part of the scores is split among the terms that it can hold, so that none leaks into another's."""
    within_objects = [term for term in layout.effects if term <= layout.object]
    apart_from_objects = [term for term in layout.effects if not term & layout.object]
    return (
        henderson(layout, scores - of_objects - of_levels)
        + henderson(layout, of_objects, within_objects)
        + henderson(layout, of_levels, apart_from_objects)
    )
