"""Runs whose answers do not follow the items' difficulties, such as those that guess or were badly parsed.

A weak model passes few items, but they are the easy ones. A broken run passes easy and hard items alike. An item
response model can explain that only by bending the items, so two such runs can pass for a finding about a whole group.

Each run's scores y are therefore set against the ease e of its items among the other runs:

    following = Σ(y − ȳ)(e − ē) / Σ(p − p̄)(e − ē),    with p = σ(t + logit e), and t such that p̄ = ȳ.

The denominator is what an ordinary model with the same mean score would give on the same items. The ratio is thus near
1 for weak and strong models alike, and near 0 for a run at chance.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from itemlake.measure.core.cells import Cells
from itemlake.measure.core.responses import Responses

_LEAST_MODELS = 10
_LEAST_ITEMS = 20
# An item's ease is known only if this many other runs met it.
_LEAST_PEERS = 4
# A run is judged only if this share of the variance of its items' ease is more than noise.
_LEAST_RELIABILITY = 0.3
# Among items whose ease has a smaller SD, the order of difficulty for a weak model is not that for a strong one.
_LEAST_EASE_SD = 0.12
# An outlier follows the difficulties by less than this share of the median, even with so many standard errors added.
_MOST_FOLLOWING = 0.4
_ERRORS = 2.5
# It also lies this many robust SDs below the median.
_LEAST_DISTANCE = 3.0
# More than this share of the runs are a kind of model, and not a few exceptions.
_MOST_SHARE = 0.15
# A wider matrix is thinned, since further items would change nothing but the cost.
_MOST_ITEMS = 2000
_BLOCK_CELLS = 2**18
_NEAREST_TO_AN_END = 0.01
_MATCHING_STEPS = 6
_MOST_NAMED = 5


@dataclass(frozen=True)
class Outliers:
    # (models,), in the order of the responses.
    mask: np.ndarray
    # The oddest comes first.
    names: tuple[str, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        """What a result that set them aside should say: one sentence, or none."""
        if not self.names:
            return ()
        listed = ", ".join(self.names[:_MOST_NAMED])
        if len(self.names) > _MOST_NAMED:
            listed += f" and {len(self.names) - _MOST_NAMED} more"
        runs = "1 run was" if len(self.names) == 1 else f"{len(self.names)} runs were"
        return (f"{runs} set aside for doing little better on easy items than on hard ones, as in guessing: {listed}.",)


@dataclass(frozen=True)
class _Ease:
    """Sums over each item's runs, (items,), of a score less its run's mean.

    Taking off the run's mean keeps an item that only strong models met from looking easy.
    """

    counts: np.ndarray
    sums: np.ndarray
    # The sampling variance of the item's ease.
    noise: np.ndarray
    mean_score: float


def find_outliers(responses: Responses) -> Outliers:
    """None is found among under 10 models or 20 items, or where the items are all about as hard."""
    following, errors = _following(_thinned(responses))
    judged = ~np.isnan(following)
    mask = np.zeros(len(following), dtype=bool)
    if judged.sum() >= _LEAST_MODELS:
        typical = np.median(following[judged])
        spread = scipy.stats.median_abs_deviation(following[judged], scale="normal")
        is_flat = following + _ERRORS * errors < _MOST_FOLLOWING * typical
        mask = is_flat & (following < typical - _LEAST_DISTANCE * spread)
    if mask.sum() > _MOST_SHARE * judged.sum():
        mask[:] = False
    oddest_first = np.argsort(following[mask], kind="stable")
    return Outliers(mask, tuple(str(name) for name in responses.models[mask][oddest_first]))


def _thinned(responses: Responses) -> Responses:
    n_items = responses.shape[1]
    if responses.index is not None or n_items <= _MOST_ITEMS:
        return responses
    return responses.select(columns=np.arange(_MOST_ITEMS) * n_items // _MOST_ITEMS)


def _following(responses: Responses) -> tuple[np.ndarray, np.ndarray]:
    """Each run's ratio and its standard error, with NaN for a run that cannot be judged."""
    ease = _ease(responses)
    following = np.full(responses.shape[0], np.nan)
    errors = np.full(responses.shape[0], np.nan)
    for cells in responses.cells_in_blocks(_BLOCK_CELLS):
        known = ease.counts[cells.columns] > _LEAST_PEERS
        runs, rows = np.unique(cells.rows[known], return_inverse=True)
        of_these_runs = Cells(rows, cells.columns[known], cells.scores[known], None)
        # A run with one score throughout divides by zero, and is not judged.
        with np.errstate(divide="ignore", invalid="ignore"):
            following[runs], errors[runs] = _following_in(of_these_runs, responses.model_means[runs], ease)
    return following, errors


def _ease(responses: Responses) -> _Ease:
    n_items = responses.shape[1]
    sums = np.zeros(n_items)
    squares = np.zeros(n_items)
    for cells in responses.cells_in_blocks(_BLOCK_CELLS):
        centred = cells.scores - responses.model_means[cells.rows]
        sums += np.bincount(cells.columns, centred, n_items)
        squares += np.bincount(cells.columns, centred**2, n_items)
    counts = responses.margins.item_counts
    within_item = squares - sums**2 / np.maximum(counts, 1)
    mean_score = responses.margins.item_sums.sum() / max(counts.sum(), 1)
    return _Ease(counts, sums, within_item / np.maximum(counts - 1, 1) ** 2, mean_score)


def _following_in(cells: Cells, run_means: np.ndarray, items: _Ease) -> tuple[np.ndarray, np.ndarray]:
    """`_following` for one block of runs, whose rows are numbered from 0."""
    rows, columns, scores, _ = cells
    n_met = np.bincount(rows)

    def mean_of(values: np.ndarray) -> np.ndarray:
        return np.bincount(rows, values) / n_met

    among_others = (items.sums[columns] - scores + run_means[rows]) / (items.counts[columns] - 1)
    ease = np.clip(items.mean_score + among_others, _NEAREST_TO_AN_END, 1 - _NEAREST_TO_AN_END)
    centred = ease - mean_of(ease)[rows]
    ease_variance = mean_of(centred**2)
    reliability = 1 - mean_of(items.noise[columns]) / ease_variance

    mean_score = mean_of(scores)
    chance = _with_means(ease, rows, mean_score)
    expected = reliability * mean_of(chance * centred)

    # The error is that of a run at chance or of an ordinary one, whichever is larger.
    score_variance = mean_of((scores - mean_score[rows]) ** 2)
    if_ordinary = mean_of(chance * (1 - chance) * centred**2) / (mean_score * (1 - mean_score))
    variance = score_variance * np.maximum(ease_variance, if_ordinary) / n_met

    items_differ = (reliability >= _LEAST_RELIABILITY) & (reliability * ease_variance >= _LEAST_EASE_SD**2)
    is_judged = (n_met >= _LEAST_ITEMS) & items_differ & (expected > 0)
    expected = np.where(is_judged, expected, np.nan)
    return mean_of(scores * centred) / expected, np.sqrt(variance) / expected


def _with_means(chances: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Multiplies the odds in each row by one factor, so that the row's mean is about the one wanted."""
    n_met = np.bincount(rows)
    for _ in range(_MATCHING_STEPS):
        means = np.bincount(rows, chances) / n_met
        factors = wanted / (1 - wanted) * (1 - means) / means
        raised = chances * factors[rows]
        chances = raised / (raised + 1 - chances)
    return chances
