"""Henderson's first method, which on a balanced design is the analysis of variance, and its sampling law.

score = mean + Σ_t u_t, where the effects u_t of term t are independent, with mean 0 and variance σ²_t. Each term's sum
of squares has an expectation that is linear in the σ². Setting the sums equal to their expectations gives the
estimates, in the squared units of the scores.
"""

import numpy as np

from itemlake.measure.reliability.layout import MEAN, Layout, Term

_DRAWS = 2000


def henderson(layout: Layout, scores: np.ndarray) -> np.ndarray:
    """From (scores,), a variance for each identified term. Estimates may be negative."""
    centred = scores - scores.mean()
    observed = np.array([_sum_of_squares(layout, term, centred) for term in layout.identified])
    # Centring takes the grand mean's sum of squares out of each of the others.
    expected = np.array([_expected_squares(layout, term) for term in layout.identified])
    expected -= _expected_squares(layout, MEAN)
    return np.linalg.lstsq(expected / layout.size, observed / layout.size, rcond=None)[0]


def _sum_of_squares(layout: Layout, term: Term, centred: np.ndarray) -> float:
    """Over the term's levels, the count of scores times their squared mean."""
    return (np.bincount(layout.groups(term), centred) ** 2 / layout.counts(term)).sum()


def _expected_squares(layout: Layout, term: Term) -> np.ndarray:
    """What a unit of each identified term's variance adds to this term's sum of squares."""
    return np.array([layout.counts(term) @ layout.concentration(term, source) for source in layout.identified])


def freedom(layout: Layout) -> np.ndarray:
    """Each identified term's degrees of freedom: its levels, less what the mean and the terms inside it have used."""
    degrees: dict[Term, int] = {}
    for term in layout.identified:
        used = 1 + sum(count for simpler, count in degrees.items() if simpler < term)
        degrees[term] = max(1, layout.levels(term) - used)
    return np.array(list(degrees.values()))


def plausible_values(layout: Layout, variances: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(draws, terms), by generalised pivots: each term's mean square is its expectation times a scaled chi-square.

    They are not clipped at zero, so that a sum of components keeps the right spread.
    """
    carried = _mean_square_weights(layout)
    degrees = freedom(layout)
    mean_squares = np.maximum(carried @ variances, 0)
    expectations = mean_squares * degrees / random.chisquare(degrees, (_DRAWS, len(degrees)))
    return np.linalg.solve(carried, expectations.T).T


def _mean_square_weights(layout: Layout) -> np.ndarray:
    """(terms, terms): what a term's mean square, per score of a level, carries of each term that contains it."""
    terms = layout.identified
    weights = np.zeros((len(terms), len(terms)))
    for row, term in enumerate(terms):
        for column, source in enumerate(terms):
            if term <= source:
                weights[row, column] = layout.concentration(term, source).mean()
    return weights
