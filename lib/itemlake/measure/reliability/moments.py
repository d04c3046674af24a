"""Henderson's first method, which on a balanced design is the analysis of variance, and its sampling law.

score = mean + Σ_t u_t, where the effects u_t of term t are independent, with mean 0 and variance σ²_t. Each term's sum
of squares has an expectation that is linear in the σ². Setting the sums equal to their expectations gives the
estimates, in the squared units of the scores.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from itemlake.measure.reliability.layout import MEAN, Layout, Term
from itemlake.measure.reliability.panel import Panel

_DRAWS = 2000


def henderson(layout: Layout, scores: np.ndarray, effects: Sequence[Term] | None = None) -> np.ndarray:
    """From (scores,), a variance for each identified term. Estimates may be negative.

    With `effects`, the scores are known to hold only those and the residual, and the other variances are 0.
    """
    terms = layout.identified if effects is None else [*effects, layout.residual]
    centred = scores - scores.mean()
    observed = np.array([_sum_of_squares(layout, term, centred) for term in terms])
    # Centring takes the grand mean's sum of squares out of each of the others.
    expected = np.array([_expected_squares(layout, term, terms) for term in terms])
    expected -= _expected_squares(layout, MEAN, terms)
    variances = np.zeros(len(layout.identified))
    places = [layout.identified.index(term) for term in terms]
    variances[places] = np.linalg.lstsq(expected / layout.size, observed / layout.size, rcond=None)[0]
    return variances


def _sum_of_squares(layout: Layout, term: Term, centred: np.ndarray) -> float:
    """Over the term's levels, the count of scores times their squared mean."""
    return (np.bincount(layout.groups(term), centred) ** 2 / layout.counts(term)).sum()


def _expected_squares(layout: Layout, term: Term, sources: Sequence[Term]) -> np.ndarray:
    """What a unit of each source's variance adds to this term's sum of squares."""
    return np.array([layout.counts(term) @ layout.concentration(term, source) for source in sources])


def freedom(layout: Layout) -> np.ndarray:
    """Each identified term's degrees of freedom: its levels, less what the mean and the terms inside it have used."""
    degrees: dict[Term, int] = {}
    for term in layout.identified:
        used = 1 + sum(count for simpler, count in degrees.items() if simpler < term)
        degrees[term] = max(1, layout.levels(term) - used)
    return np.array(list(degrees.values()))


def plausible_values(layout: Layout, variances: np.ndarray, panel: Panel) -> np.ndarray:
    """(draws, terms), by generalised pivots: each term's mean square is its expectation times a scaled chi-square.

    They are not clipped at zero, so that a sum of components keeps the right spread. The lower half of the objects'
    draws start from the mean square without those far out, so that no interval's lower end rests on a few objects.
    """
    carried = _mean_square_weights(layout)
    degrees = _effective_freedom(layout, panel)
    pivots = degrees / chdtri(degrees, _even_draws(len(degrees)))
    of_objects = pivots[:, layout.identified.index(layout.object)]
    of_objects[of_objects < np.median(of_objects)] *= panel.spread_without_far_out
    mean_squares = np.maximum(carried @ variances, 0)
    return np.linalg.solve(carried, (mean_squares * pivots).T).T


def sampling_covariance(layout: Layout, variances: np.ndarray) -> np.ndarray:
    """(terms, terms), of the estimates, if the mean squares are independent chi-squares."""
    carried = _mean_square_weights(layout)
    from_mean_squares = np.linalg.inv(carried)
    return from_mean_squares * (2 * (carried @ variances) ** 2 / freedom(layout)) @ from_mean_squares.T


def _effective_freedom(layout: Layout, panel: Panel) -> np.ndarray:
    """Relatives share their quirks, so every term that involves the objects has less freedom than its levels give."""
    shares = np.array([panel.independent_share if layout.object < term else 1.0 for term in layout.identified])
    shares[layout.identified.index(layout.object)] = panel.freedom_share
    return np.maximum(shares * freedom(layout), 1)


def _even_draws(n_terms: int) -> np.ndarray:
    """(draws, terms), uniform from 0 to 1. A fixed Latin hypercube stands in for an integral, and needs no seed."""
    midpoints = (np.arange(_DRAWS) + 0.5) / _DRAWS
    return np.random.default_rng(0).permuted(np.tile(midpoints[:, None], n_terms), axis=0)


def _mean_square_weights(layout: Layout) -> np.ndarray:
    """(terms, terms): what a term's mean square, per score of a level, carries of each term that contains it."""
    terms = layout.identified
    weights = np.zeros((len(terms), len(terms)))
    for row, term in enumerate(terms):
        for column, source in enumerate(terms):
            if term <= source:
                weights[row, column] = layout.concentration(term, source).mean()
    return weights
