"""95% intervals for a mean of scores from 0 to 1, which keep some width at the ends of that scale."""

import numpy as np
from scipy.special import stdtrit

from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95

_CELLS_AT_ONCE = 2**22


def wilson_interval(rates: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = rates + Z95**2 / (2 * counts)
    half_width = Z95 * np.sqrt(rates * (1 - rates) / counts + (Z95 / (2 * counts)) ** 2)
    ends = np.array([centre - half_width, centre + half_width]) / (1 + Z95**2 / counts)
    # Rounding lets the interval of a rate of 0 or 1 end exactly there.
    low, high = ends.round(12).clip(0, 1)
    return low, high


def score_intervals(responses: Responses) -> tuple[np.ndarray, np.ndarray]:
    """Of each model's mean, on more items like those that it met.

    Fractional scores vary less than right/wrong ones, so they count as the larger number of those that would give
    the same error, allowing for its being estimated.
    """
    counts = responses.margins.model_counts
    means = responses.model_means
    squares = np.zeros(len(counts))
    for cells in responses.cells_in_blocks(_CELLS_AT_ONCE):
        squares += np.bincount(cells.rows, (cells.scores - means[cells.rows]) ** 2, len(counts))
    most_squares = counts * means * (1 - means)
    is_fractional = (squares < most_squares * (1 - 1e-9)) & (squares > 1e-12)
    freedom = np.maximum(counts - 1, 1)
    worth = freedom * most_squares / np.where(is_fractional, squares, 1) * (Z95 / stdtrit(freedom, 0.975)) ** 2
    return wilson_interval(means, np.where(is_fractional, worth, counts))
