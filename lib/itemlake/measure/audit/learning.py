"""What the reviewers' verdicts say of the items that they have not seen.

A drop or a rekey is a real fault, and a keep is none. The chance of a fault is a logistic function of the item's
suspicion, with a shift for each subtask, since faults cluster. Before any verdict it is close to the suspicion itself.
The verdicts may come from the top of the queue, since what chose them is what the model conditions on.

To count the faults left, each level of suspicion has a shift too, so that its count follows its own verdicts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from scipy.special import expit, logit

from itemlake.measure.core.editions import BY_RULE, KEEP
from itemlake.measure.core.significance import summing

# The priors' means and SDs: of the intercept, of the slope on the logit of suspicion, and of a subtask's shift.
_INTERCEPT = (0.0, 1.0)
_SLOPE = (0.6, 0.25)
_SUBTASK_SD = 0.7
_LEVEL_SD = 1.0
_NO_SHIFT = 1e-3
# Smaller suspicions than this differ by their last digits.
_LEAST_SUSPICION = 1e-4
_STEPS = 25
_DRAWS = 400
_LEVELS = (0.9, 0.5, 0.1, 0.01, 0.0)
_LEAST_VERDICTS = 5
LEVEL_COLUMNS = ["suspicion_from", "n_reviewed", "n_faults", "n_unreviewed", "faults_left", "low", "high"]


@dataclass(frozen=True)
class Learned:
    # For each row of the queue.
    fault_chance: np.ndarray
    # A row for each level of suspicion, the highest first.
    levels: pd.DataFrame


def learned(queue: pd.DataFrame, subtasks: pd.Series, verdicts: pd.DataFrame, seed: int) -> Learned | None:
    """`subtasks` and `verdicts` are indexed by item. None if no person's verdict has a suspicion to go with it.

    A verdict may bring the item's `suspicion` and `subtask`, as it must where an edition has changed the item.
    """
    given = verdicts.reindex(columns=["verdict", "reviewer", "suspicion", "subtask"])
    given = given[~given["reviewer"].astype(str).str.startswith(BY_RULE)]
    suspicion = pd.to_numeric(given["suspicion"], errors="coerce").combine_first(queue.set_index("item")["suspicion"])
    given = given.assign(suspicion=suspicion.reindex(given.index).clip(0, 1)).dropna(subset="suspicion")
    if given.empty:
        return None
    own_subtasks = subtasks.reindex(given.index).astype(object).where(lambda known: known.notna(), given["subtask"])
    codes = pd.factorize(np.concatenate([own_subtasks, subtasks.reindex(queue["item"])]), use_na_sentinel=False)[0]
    own_codes, queue_codes = np.split(codes, [len(given)])
    is_fault = (given["verdict"] != KEEP).to_numpy(dtype=float)
    # The subtasks with no verdict have a column too, so that their doubt reaches the count of faults left.
    reviewed = _design(given["suspicion"], own_codes, codes.max() + 1)
    queued = _design(queue["suspicion"], queue_codes, codes.max() + 1)
    fault_chance = expit(queued @ _posterior(reviewed, is_fault, level_sd=_NO_SHIFT)[0])

    random = np.random.default_rng(seed)
    centre, covariance = _posterior(reviewed, is_fault, _LEVEL_SD)
    draws = centre + random.standard_normal((_DRAWS, len(centre))) @ np.linalg.cholesky(covariance).T
    is_open = ~queue["item"].isin(verdicts.index).to_numpy()
    is_left = random.random((_DRAWS, is_open.sum())) < expit(draws @ queued[is_open].T)
    return Learned(fault_chance, _levels(given["suspicion"], is_fault, queue["suspicion"][is_open], is_left))


def _design(suspicion: pd.Series, subtasks: np.ndarray, n_subtasks: int) -> csr_array:
    """A row for each item: 1, the logit of its suspicion, and marks for its level and its subtask."""
    levels = (suspicion.to_numpy(dtype=float)[:, None] < _LEVELS).sum(1)
    line = csr_array(np.column_stack([np.ones(len(levels)), _logits(suspicion)]))
    return hstack([line, summing(levels, len(_LEVELS)).T, summing(subtasks, n_subtasks).T], format="csr")


def _logits(suspicion: pd.Series) -> np.ndarray:
    return logit(suspicion.to_numpy(dtype=float).clip(_LEAST_SUSPICION, 1 - _LEAST_SUSPICION))


def _posterior(design: csr_array, is_fault: np.ndarray, level_sd: float) -> tuple[np.ndarray, np.ndarray]:
    """Its mode and covariance, by Newton's method."""
    n_subtasks = design.shape[1] - 2 - len(_LEVELS)
    shifts = [level_sd] * len(_LEVELS) + [_SUBTASK_SD if n_subtasks > 1 else _NO_SHIFT] * n_subtasks
    expected = np.array([_INTERCEPT[0], _SLOPE[0], *[0.0] * len(shifts)])
    precision = np.array([_INTERCEPT[1], _SLOPE[1], *shifts]) ** -2.0
    centre = expected.copy()
    for _ in range(_STEPS):
        chance = expit(design @ centre)
        information = ((design.T * (chance * (1 - chance))) @ design).toarray() + np.diag(precision)
        step = np.linalg.solve(information, design.T @ (is_fault - chance) - precision * (centre - expected))
        centre += step / max(1, np.abs(step).max())
    return centre, np.linalg.inv(information)


def _levels(reviewed: pd.Series, is_fault: np.ndarray, unreviewed: pd.Series, is_left: np.ndarray) -> pd.DataFrame:
    """`is_left` is (draws, unreviewed items). A level with too few verdicts gets no figure."""
    rows = []
    for upper, lower in zip((np.inf, *_LEVELS), _LEVELS, strict=False):
        was_seen, is_waiting = (
            side.between(lower, upper, inclusive="left").to_numpy() for side in (reviewed, unreviewed)
        )
        counts = is_left[:, is_waiting].sum(1)
        is_known = was_seen.sum() >= _LEAST_VERDICTS or not is_waiting.any()
        left = [counts.mean(), *np.quantile(counts, [0.025, 0.975])] if is_known else [np.nan] * 3
        rows.append([lower, was_seen.sum(), int(is_fault[was_seen].sum()), is_waiting.sum(), *left])
    return pd.DataFrame(rows, columns=LEVEL_COLUMNS)
