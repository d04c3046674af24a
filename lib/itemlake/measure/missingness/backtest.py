"""Adjusted scores, tried on complete models whose cells are hidden as they go missing in practice.

Half of the models lose half of their items. The subtasks' names are withheld, which is the harder case.
"""

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.claims import BacktestData, Claim, Record, met_nearly_all
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.splits import folds_of_clusters, folds_of_units
from itemlake.measure.core.thinning import thinned
from itemlake.measure.missingness.adjustment import adjusted_scores
from itemlake.measure.missingness.cross_fitting import cross_fit, fit_outcome
from itemlake.measure.missingness.features import describe

COVERAGE = Claim("missingness", "adjusted_coverage", 0.95, 0.9, "Adjusted scores' intervals covered {:.0%}", 10)
CLAIMS = (COVERAGE,)
SPLITS = ("scattered_gaps", "own_subtasks_skipped", "same_subtasks_skipped", "weaker_models_skip")

_MOST_MODELS = 140
_MOST_ITEMS = 500
_LEAST_MODELS = 10
_LEAST_ITEMS = 8
# With fewer lineages than this, each half of them skips in turn.
_MANY_LINEAGES = 50


def backtest_missingness(data: BacktestData) -> list[Record]:
    random = np.random.default_rng(data.seed)
    data = thinned(data, _MOST_MODELS, _MOST_ITEMS, random)
    records = []
    for split in SPLITS:
        try:
            trials = gap_trials(data, split, random)
        except InsufficientData as refusal:
            records.append(COVERAGE.untested(split, str(refusal)))
            continue
        records.append(COVERAGE.of_shares(split, trials["covered"].to_numpy(), trials["lineage"].to_numpy()))
    return records


def gap_trials(data: BacktestData, split: str, random: np.random.Generator, named: bool = False) -> pd.DataFrame:
    """A row for each model that lost cells: lineage, covered, and the error on a scale of 0 to 1."""
    scores = data.responses.scores.astype(np.float64)
    is_complete = met_nearly_all(scores)
    if is_complete.sum() < _LEAST_MODELS or scores.shape[1] < _LEAST_ITEMS:
        raise InsufficientData(f"This needs {_LEAST_MODELS} models that met nearly all of {_LEAST_ITEMS}+ items.")
    columns = ~np.isnan(scores[is_complete]).all(0)
    scores = scores[is_complete][:, columns]
    subtasks = None if data.subtasks is None else data.subtasks[columns]
    lineages = pd.factorize(data.lineages[is_complete])[0]
    truth = np.nanmean(scores, axis=1)
    items = pd.DataFrame({"subtask": subtasks} if named else {}, index=range(scores.shape[1]))

    in_half = folds_of_clusters(lineages, 2, random) == 0
    groups = [in_half] if lineages.max() >= _MANY_LINEAGES else [in_half, ~in_half]
    if split == "weaker_models_skip":
        groups = [truth < np.median(truth)]
    trials = []
    for skipping in groups:
        hidden = skipping[:, None] & _gaps(split, scores.shape, subtasks, random)
        found = _adjusted(np.where(hidden, np.nan, scores), items, data)
        trial = {
            "lineage": lineages,
            "covered": (found["low"] <= truth + 1e-9) & (truth <= found["high"] + 1e-9),
            "error": found["dr"] - truth,
        }
        trials.append(pd.DataFrame(trial)[skipping])
    return pd.concat(trials, ignore_index=True)


def _gaps(split: str, shape: tuple[int, ...], subtasks: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """(models, items): the cells that each model would lose."""
    n_models, n_items = shape
    if split == "scattered_gaps":
        return np.array([folds_of_units(n_items, 2, random) == 0 for _ in range(n_models)])
    if subtasks is None:
        raise InsufficientData("This needs items with two subtasks or more.")
    codes = pd.factorize(subtasks)[0]
    if split == "same_subtasks_skipped":
        return np.tile(folds_of_clusters(codes, 2, random) == 1, (n_models, 1))
    return np.array([folds_of_clusters(codes, 2, random) == 1 for _ in range(n_models)])


def _adjusted(scores: np.ndarray, items: pd.DataFrame, data: BacktestData) -> pd.DataFrame:
    """As `adjust_scores` gives them, without its verdict, which takes as long again."""
    if np.isnan(scores).all(0).any() or np.isnan(scores).all(1).any() or not np.isnan(scores).any():
        raise InsufficientData("This needs unrelated models, some to skip items and some to meet them.")
    responses = Responses.from_matrix(scores)
    device = resolve_device(data.device)
    whole = fit_outcome(responses, data.seed, device)
    no_attributes = describe(pd.DataFrame(index=range(len(scores))))
    held_out = cross_fit(whole, None, no_attributes, describe(items), device)
    return adjusted_scores(whole, whole.predict_matrix(), held_out, items, 0.0, np.zeros(len(scores)))
