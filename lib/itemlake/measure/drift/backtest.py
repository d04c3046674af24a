"""Drift's flags, tried on fake cohorts of the user's own models.

Whole lineages are dealt at random to two cohorts, so whatever is flagged between them is false. In one split the
stronger lineages tend to go to the second cohort, as newer models do. To show what a clean result is worth, some items
or a subtask are then made harder for one fake cohort, and the flags should find them.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.claims import BacktestData, Claim, Record
from itemlake.measure.core.fakes import PLANTED_SPLIT, PULL_OF_STRENGTH, Shift, dealt, leanings_by_strength
from itemlake.measure.core.labels import aligned
from itemlake.measure.core.thinning import thinned
from itemlake.measure.drift.analysis import Options, Plan, prepare
from itemlake.measure.drift.cohorts import subtasks_to_compare
from itemlake.measure.drift.units import units_of
from itemlake.measure.drift.verdicts import flags_of

FALSE_DRIFT = Claim(
    "drift", "false_drift", 0.05, 0.1, "Drift was flagged in {:.0%} of runs on fake cohorts, where there is none"
)
DRIFT_FOUND = Claim(
    "drift", "drift_found", 0.8, 0.5, "Of large shifts planted in a fake cohort, drift found {:.0%}", least_cases=6
)
CLAIMS = (FALSE_DRIFT, DRIFT_FOUND)

_NULL_RUNS = 40
# A cohort is dealt this many models or more, as drift needs by default, and whole lineages may leave it a little short.
_COHORT_SIZE = 30
_OPTIONS = Options(level="auto", min_cohort=20, permutations=19, fdr=0.05, seed=0)
_MOST_MODELS = 400
_MOST_ITEMS = 400
_MOST_ITEMS_IN_SUBTASKS = 2000
# In logits. They take about 38 and 23 points off a score of 50%.
_ITEM_SHIFT = 2.0
_SUBTASK_SHIFT = 1.0
_ITEM_RUNS = 2
_SUBTASK_RUNS = 8
_SHARE_PLANTED = 0.05


def backtest_drift(data: BacktestData) -> list[Record]:
    """The flags are those of `drift` at its defaults. Its permutations decide none, so they are not run."""
    random = np.random.default_rng(data.seed)
    if data.responses.shape[0] < 2 * _COHORT_SIZE:
        return _untested(f"Two fake cohorts need {2 * _COHORT_SIZE} models.")
    by_item = _subtasks(data) is None
    data = thinned(data, _MOST_MODELS, _MOST_ITEMS if by_item else _MOST_ITEMS_IN_SUBTASKS, random)
    try:
        plan = _prepared(data, dealt(data.lineages, 0.5, 0.0, random))
    except InsufficientData:
        return _untested(
            "Two fake cohorts could not be compared. That takes more unrelated models, which met the same items."
        )
    records = [_false_drift(plan, split, data.device or "cpu", random) for split in PULL_OF_STRENGTH]
    return [*records, _drift_found(data, plan, random)]


def _untested(reason: str) -> list[Record]:
    records = [FALSE_DRIFT.untested(split, reason) for split in PULL_OF_STRENGTH]
    return [*records, DRIFT_FOUND.untested(PLANTED_SPLIT, reason)]


def _subtasks(data: BacktestData) -> np.ndarray | None:
    return subtasks_to_compare(_OPTIONS.level, aligned(data.items, "item", data.responses.items).get("subtask"))


def _prepared(data: BacktestData, cohorts: np.ndarray) -> Plan:
    """Drift would use the same lineages, whether it was given them or inferred them from all the responses."""
    models = data.responses.models
    labels = pd.Series(cohorts, models)
    return prepare(data.responses, labels, data.items, None, pd.Series(data.lineages, models), _OPTIONS, data.device)


def _false_drift(plan: Plan, split: str, device: str, random: np.random.Generator) -> Record:
    """The pooled fit knows nothing of the cohorts, so one serves every deal. The cohorts' sizes vary."""
    study = plan.study
    leanings = leanings_by_strength(study.pooled_theta, study.lineages, split)
    least_share = min(_COHORT_SIZE / len(study.lineages), 0.5)
    any_flagged = []
    for share in random.uniform(least_share, 1 - least_share, _NULL_RUNS):
        fake = replace(study, cohorts=dealt(study.lineages, share, leanings, random))
        if np.bincount(fake.cohorts, minlength=2).min() >= _OPTIONS.min_cohort and units_of(fake).overlap:
            any_flagged.append(flags_of(fake, plan.fdr, device).any())
    return FALSE_DRIFT.of_shares(split, np.array(any_flagged), np.arange(len(any_flagged)))


def _drift_found(data: BacktestData, plan: Plan, random: np.random.Generator) -> Record:
    """A run shifts one subtask, or a twentieth of the items. They come from the half whose scores lie nearest 50%."""
    compared = plan.study.responses
    distances = np.abs(compared.margins.item_sums / compared.margins.item_counts - 0.5)
    middling = compared.items[distances <= np.median(distances)]
    subtasks = _subtasks(data)
    by_item = subtasks is None
    n_planted = int(np.ceil(_SHARE_PLANTED * compared.shape[1])) if by_item else 1
    n_runs = max(_ITEM_RUNS, -(-_SUBTASK_RUNS // n_planted))
    shift = Shift.of(data.responses, _ITEM_SHIFT if by_item else _SUBTASK_SHIFT)

    found: list[bool] = []
    for _ in range(n_runs):
        cohorts = dealt(data.lineages, 0.5, 0.0, random)
        planted = random.choice(middling, n_planted, replace=False)
        shifted = np.outer(cohorts, pd.Index(data.responses.items if by_item else subtasks).isin(planted))
        try:
            study = _prepared(replace(data, responses=shift.planted_in(shifted, random)), cohorts).study
        except InsufficientData:
            continue
        flagged = study.responses.items[flags_of(study, plan.fdr, data.device or "cpu")]
        found.extend(np.isin(planted, flagged))
    return DRIFT_FOUND.of_shares(PLANTED_SPLIT, np.array(found), np.arange(len(found)))
