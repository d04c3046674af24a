"""Henderson's first method, which on a balanced design is the analysis of variance, and its sampling law."""

import numpy as np

from itemlake.measure.reliability.layout import MEAN, Layout

_DRAWS = 2000


def henderson(layout: Layout, scores: np.ndarray) -> np.ndarray:
    """For each identified term. Estimates may be negative."""
    centred, terms = scores - scores.mean(), layout.identified
    squares = [(np.bincount(layout.groups(one), centred) ** 2 / layout.counts(one)).sum() for one in terms]
    expected = np.array(
        [[layout.counts(one) @ layout.concentration(one, other) for other in terms] for one in (MEAN, *terms)]
    )
    return np.linalg.lstsq((expected[1:] - expected[0]) / layout.size, np.array(squares) / layout.size, rcond=None)[0]


def freedom(layout: Layout) -> np.ndarray:
    found: dict[frozenset[str], int] = {}
    for term in layout.identified:
        found[term] = max(1, layout.levels(term) - 1 - sum(own for other, own in found.items() if other < term))
    return np.array(list(found.values()))


def plausible_values(layout: Layout, variances: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draws × terms, by generalised pivots: each term's mean square is its expectation times a scaled chi-square.

    They are not clipped at zero, so that a sum of components keeps the right spread.
    """
    terms, counts = layout.identified, freedom(layout)
    carried = np.array(
        [[layout.concentration(one, other).mean() if one <= other else 0 for other in terms] for one in terms]
    )
    squares = np.maximum(carried @ variances, 0) * counts / random.chisquare(counts, (_DRAWS, len(terms)))
    return np.linalg.solve(carried, squares.T).T
