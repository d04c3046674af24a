"""From correlations to sets of relatives, by average linkage.

Two sets may join if their members' correlations clear the bar on average, or if the two are so large that a looser
likeness matters. Among many models some sets are that alike by chance. So each join gets the number of joins as good
that independent models would give, and Benjamini and Hochberg's rule decides.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from scipy.special import gammaln, log_ndtr

from itemlake.measure.lineages.pairs import Bar, correlations
from itemlake.measure.lineages.residuals import Residuals, unit_rows

_FALSE_JOINS = 0.05
# Linkage is quadratic in memory, so a longer chain of alike models is cut into parts of this size.
_MOST_LINKED = 3000
_TINY = 1e-12


@dataclass(frozen=True)
class _Branch:
    rows: np.ndarray
    # (items,): the sum of its members' residuals, each of length 1.
    pattern: np.ndarray
    # The sum of the z-scores of its pairs.
    evidence: float = 0.0


@dataclass(frozen=True)
class _Join:
    rows: np.ndarray
    log_expected_by_chance: float


def sets_of_relatives(residuals: Residuals, chains: np.ndarray, bar: Bar) -> np.ndarray:
    """(models,): codes from 0."""
    joins = [join for rows in _parts(chains, residuals) for join in _joins(residuals, rows, bar)]
    ordered = np.sort([join.log_expected_by_chance for join in joins])
    passing = ordered[ordered <= np.log(_FALSE_JOINS * np.arange(1, len(joins) + 1))]
    most = passing.max(initial=-np.inf)
    sets = np.arange(len(chains))
    # A join comes after those inside it, and so overwrites them.
    for join in joins:
        if join.log_expected_by_chance <= most:
            sets[join.rows] = join.rows[0]
    return np.unique(sets, return_inverse=True)[1]


def _parts(chains: np.ndarray, residuals: Residuals) -> Iterator[np.ndarray]:
    waiting = [np.flatnonzero(chains == chain) for chain in np.flatnonzero(np.bincount(chains) > 1)]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= _MOST_LINKED:
            yield rows
        else:
            # Close relatives are about equally like any third model, so few of them are parted.
            values = residuals.values[rows]
            waiting.extend(np.array_split(rows[np.argsort(values @ values[0])], 2))


def _joins(residuals: Residuals, rows: np.ndarray, bar: Bar) -> Iterator[_Join]:
    """Those among `rows` that are close enough to matter, from the closest on."""
    part = residuals.of(rows)
    block, n_shared = correlations(part, part)
    likeness = squareform(block / bar.over(n_shared), checks=False)
    ceiling = likeness.max()
    tree = linkage(ceiling - likeness, "average")
    patterns = unit_rows(part.values)
    z = _z_scores(patterns, patterns)

    n_models = len(residuals.values)
    branches = {row: _Branch(np.array([row]), patterns[row]) for row in range(len(rows))}
    for node, (first, second, height, _) in enumerate(tree, start=len(rows)):
        left = branches.pop(int(first))
        right = branches.pop(int(second))
        across = np.ix_(left.rows, right.rows)
        evidence = left.evidence + right.evidence + z[across].sum()
        joined = _Branch(np.concatenate([left.rows, right.rows]), left.pattern + right.pattern, evidence)
        branches[node] = joined
        size = len(joined.rows)
        if ceiling - height >= 1 or block[across].mean() >= bar.for_a_set_of(size):
            # The set as a whole must be beyond chance, and so must the likeness of its two sides.
            whole = _log_expected(evidence / np.sqrt(size * (size - 1) / 2), size, n_models)
            sides = _log_expected(_z_scores(left.pattern, right.pattern), 2, n_models)
            yield _Join(rows[joined.rows], max(whole, sides))


def _z_scores(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each pair's sum of products over its standard error, which is taken from the products themselves.

    One lucky answer that two models share makes their correlation large, but not this.
    """
    sums = some @ others.T
    variances = some**2 @ (others**2).T - sums**2 / some.shape[-1]
    return sums / np.sqrt(np.maximum(variances, _TINY))


def _log_expected(z: float | np.ndarray, size: int, n_models: int) -> float:
    """Of the number of sets of `size` that would reach `z` among independent models."""
    log_sets = gammaln(n_models + 1) - gammaln(size + 1) - gammaln(n_models - size + 1)
    return float(log_sets + log_ndtr(-z))
