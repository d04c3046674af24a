"""Does a reliability foretell how well the models' scores repeat?

The study is run on one half of the items alone. Its coefficient predicts the agreement between that half's scores and
those on a fresh half, which is then observed as 2·cov / (var₁ + var₂). Halves of the items are drawn within subtasks,
and test the coefficient with the subtasks fixed. Halves of the subtasks test the one that takes them as random.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import t

from itemlake.errors import InsufficientData
from itemlake.measure.core.claims import BacktestData, Claim, Record
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.significance import effective_count
from itemlake.measure.core.splits import folds_of_clusters
from itemlake.measure.reliability.intervals import TINY
from itemlake.measure.reliability.layout import MEAN
from itemlake.measure.reliability.measurement import Measurement, measure, read_scores

# `stated` and `tolerated` are set by each prediction.
AGREEMENT = Claim(
    "reliability", "reliability_agreement", np.nan, np.nan, "Scores on two halves agreed at {:.2f}", least_cases=15
)
CLAIMS = (AGREEMENT,)
_ITEMS = "random_items"
_SUBTASKS = "other_subtasks"
# The claim holds while the share of noise, 1 − agreement, is at most this many times that predicted, plus this much.
_NOISE_RATIO = 1.3
_NOISE_MARGIN = 0.01

_SPLITS = 4
_LEAST_MODELS = 8
_LEAST_ITEMS = 20
_LEAST_SUBTASKS = 4
_MOST_MODELS = 150
_MOST_CELLS = 40_000


@dataclass(frozen=True)
class _Table:
    # A row for each score, with codes for model, item and subtask.
    rows: pd.DataFrame
    # (items,) and (models,), in codes from 0.
    subtasks: np.ndarray
    lineages: np.ndarray


@dataclass(frozen=True)
class _Trial:
    """One split. The variances are the two halves' mean predictions, and `means` is (models, 2), NaN where unknown."""

    signal: float
    error: float
    means: np.ndarray


def backtest_reliability(data: BacktestData) -> list[Record]:
    n_models, n_items = data.responses.shape
    if n_models < _LEAST_MODELS or n_items < _LEAST_ITEMS:
        reason = f"Testing the reliability needs {_LEAST_MODELS} models and {_LEAST_ITEMS} items."
        return [AGREEMENT.untested(split, reason) for split in (_ITEMS, _SUBTASKS)]
    random = np.random.default_rng(data.seed)
    table = _thinned(data, random)
    return [_record(split, table, data.device, random) for split in (_ITEMS, _SUBTASKS)]


def _thinned(data: BacktestData, random: np.random.Generator) -> _Table:
    """Models are dealt from the lineages in turn, and items evenly from the subtasks."""
    models = np.sort(_in_turns(data.lineages, random)[:_MOST_MODELS])
    responses = data.responses.select(models)
    labels = np.zeros(responses.shape[1]) if data.subtasks is None else data.subtasks
    subtasks = np.unique(labels, return_inverse=True)[1]
    by_subtask = np.lexsort((random.random(len(subtasks)), subtasks))
    n_items = min(len(subtasks), int(_MOST_CELLS / (len(models) * responses.coverage)))
    items = by_subtask[np.arange(n_items) * len(subtasks) // n_items]

    subtasks = np.unique(subtasks[items], return_inverse=True)[1]
    cells = responses.select(columns=items).cells
    rows = {"model": cells.rows, "item": cells.columns, "subtask": subtasks[cells.columns], "score": cells.scores}
    return _Table(pd.DataFrame(rows), subtasks, np.unique(data.lineages[models], return_inverse=True)[1])


def _in_turns(groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random order in which every group has had its first member before any has its second."""
    shuffled = random.permutation(len(groups))
    turns = pd.Series(groups[shuffled]).groupby(groups[shuffled]).cumcount().to_numpy()
    return shuffled[np.argsort(turns, kind="stable")]


def _record(split: str, table: _Table, device: str | None, random: np.random.Generator) -> Record:
    n_subtasks = table.subtasks.max() + 1
    if split == _SUBTASKS and n_subtasks < _LEAST_SUBTASKS:
        return AGREEMENT.untested(split, f"Testing the reliability on other subtasks needs {_LEAST_SUBTASKS} of them.")
    try:
        trials = [_trial(split, table, device, random) for _ in range(_SPLITS)]
    except InsufficientData:
        return AGREEMENT.untested(split, "Half of the items support no reliability. The models need more in common.")

    means = np.stack([trial.means for trial in trials])
    known = ~np.isnan(means).any(axis=(0, 2))
    if known.sum() < _LEAST_MODELS or not np.ptp(means[:, known], axis=1).all():
        return AGREEMENT.untested(split, f"Under {_LEAST_MODELS} models have scores that differ on both halves.")
    signal = np.mean([trial.signal for trial in trials])
    predicted = float(signal / (signal + np.mean([trial.error for trial in trials]) + TINY))
    lineages = np.unique(table.lineages[known], return_inverse=True)[1]
    # All the models meet the same subtasks, so a few subtasks limit what any number of models can show.
    freedom = min(effective_count(lineages), np.inf if split == _ITEMS else _SPLITS * n_subtasks / 2) - 2
    observed, low, high = _agreement(means[:, known], max(freedom, 1))
    return _claim(predicted).judged(split, observed, low, high, int(lineages.max()) + 1)


def _trial(split: str, table: _Table, device: str | None, random: np.random.Generator) -> _Trial:
    if split == _SUBTASKS:
        halves = folds_of_clusters(table.subtasks, 2, random)
    else:
        halves = _halves_within(table.subtasks, random)
    signals = []
    errors = []
    means = np.full((len(table.lineages), 2), np.nan)
    for half in (0, 1):
        rows = table.rows[halves[table.rows["item"]] == half]
        if rows.empty:
            raise InsufficientData("A half has no scores.")
        models, measured = _measured(split, rows, table.lineages, device)
        found = measured.study.observed.errors(measured.linear.variances)
        signals.append(found.signal.item())
        errors.append(found.relative.item())
        means[models, half] = measured.panel.means
    return _Trial(float(np.mean(signals)), float(np.mean(errors)), means)


def _halves_within(subtasks: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each item's half, 0 or 1. A subtask's odd item gets −1, so that both halves have the same mix of subtasks."""
    order = np.lexsort((random.random(len(subtasks)), subtasks))
    sizes = np.bincount(subtasks)
    place = order.argsort() - (sizes.cumsum() - sizes)[subtasks]
    return np.where(place < sizes[subtasks] // 2 * 2, place % 2, -1)


def _measured(
    split: str, rows: pd.DataFrame, lineages: np.ndarray, device: str | None
) -> tuple[np.ndarray, Measurement]:
    """The models that the study kept, and what it found. The facets are those of the nightly run."""
    facets = ["item", "subtask"] if rows["subtask"].nunique() > 1 else ["item"]
    scores = read_scores(rows, "model", facets, {})
    fixed = frozenset(facets[1:]) if split == _ITEMS else MEAN
    measured = measure(scores, fixed, "auto", pd.Series(lineages), resolve_device(device))
    return scores.names.astype(np.int64), measured


def _agreement(means: np.ndarray, freedom: float) -> tuple[float, float, float]:
    """Of (splits, models, 2), with its 95% interval on Fisher's scale."""
    centred = means - means.mean(axis=1, keepdims=True)
    agreement = 2 * centred.prod(axis=2).sum() / (centred**2).sum()
    fisher = np.arctanh(np.clip(agreement, -1 + 1e-9, 1 - 1e-9))
    margin = t.isf(0.025, freedom) / np.sqrt(freedom)
    return (
        float(agreement),
        float(min(np.tanh(fisher - margin), agreement)),
        float(max(np.tanh(fisher + margin), agreement)),
    )


def _claim(predicted: float) -> Claim:
    return replace(
        AGREEMENT,
        stated=predicted,
        tolerated=1 - _NOISE_RATIO * (1 - predicted) - _NOISE_MARGIN,
        wording=f"Scores on two halves agreed at {{:.2f}}, where the reliability foretold {predicted:.2f}",
    )
