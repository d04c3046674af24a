"""Calibration's intervals and ranks, tried on halves of the user's own data.

Two halves are calibrated apart and put on one scale. An interval is judged by whether the two estimates lie as close
as their errors allow. Halves of the items or subtasks try the abilities and the ranks, and halves of the lineages try
the items' parameters.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.calibration.analysis import calibrate
from itemlake.measure.calibration.result import Calibration
from itemlake.measure.core.claims import BacktestData, Claim, Record
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95
from itemlake.measure.core.splits import balanced_halves, folds_of_clusters
from itemlake.measure.core.thinning import thinned

ABILITY = Claim(
    "calibration", "ability_coverage", 0.95, 0.9, "Abilities agreed within their errors for {:.0%} of models"
)
RANK_RANGE = Claim("calibration", "rank_range_coverage", 0.95, 0.9, "A model's range of ranks held {:.0%} of the time")
BEHIND_LEADER = Claim(
    "calibration", "behind_leader_repeats", 0.95, 0.9, "Of the models told from the leader, {:.0%} were behind it again"
)
ITEM = Claim("calibration", "item_coverage", 0.95, 0.9, "Item parameters agreed within their errors {:.0%} of the time")
CLAIMS = (ABILITY, RANK_RANGE, BEHIND_LEADER, ITEM)

_OF_MODELS = (ABILITY, RANK_RANGE, BEHIND_LEADER)
_RUNS = 3
# A 3PL takes ten times as long as the other kinds, so it gets one run on fewer items.
_MOST_ITEMS_FOR_3PL = 600
_MOST_MODELS = 400
_MOST_ITEMS = 1500
_LEAST_MODELS = 5
_LEAST_ITEMS = 10
# Each half needs two, to show how subtasks differ.
_LEAST_SUBTASKS = 4
_LEAST_LINEAGES = 10


@dataclass(frozen=True)
class _Halves:
    """Two fits' tables of abilities, for the same models in the same order."""

    first: pd.DataFrame
    second: pd.DataFrame
    # On the items of each half: the scores, as (models, items).
    first_scores: np.ndarray
    second_scores: np.ndarray
    lineages: np.ndarray

    def swapped(self) -> "_Halves":
        return _Halves(self.second, self.first, self.second_scores, self.first_scores, self.lineages)


def backtest_calibration(data: BacktestData) -> list[Record]:
    """The kind of model is the one that `calibrate` chooses for these data."""
    random = np.random.default_rng(data.seed)
    data = thinned(data, _MOST_MODELS, _MOST_ITEMS, random)
    try:
        kind = _calibrated(data, data.responses, "auto").kind
    except InsufficientData:
        # The halves will be refused too, and their records say so.
        kind = "auto"
    if kind == "3pl":
        data = thinned(data, _MOST_MODELS, _MOST_ITEMS_FOR_3PL, random)
    return [
        *_of_models(data, kind, "random_items", random),
        *_of_models(data, kind, "other_subtasks", random),
        _of_items(data, kind, random),
    ]


def _runs_for(kind: str) -> int:
    return 1 if kind == "3pl" else _RUNS


def _calibrated(data: BacktestData, part: Responses, kind: str, by_subtask: bool = False) -> Calibration:
    """The lineages are those of the whole, so that they are not inferred again for each part."""
    return calibrate(
        part.dense("A half", _LEAST_MODELS, _LEAST_ITEMS // 2),
        kind,
        clusters=pd.Series(data.subtasks, data.responses.items) if by_subtask else None,
        lineages=pd.Series(data.lineages, data.responses.models),
        seed=data.seed,
        device=data.device,
    )


def _of_models(data: BacktestData, kind: str, split: str, random: np.random.Generator) -> list[Record]:
    """Only the abilities' errors are meant for other subtasks. The ranks are for more items of the same ones."""
    by_subtask = split == "other_subtasks"
    claims = (ABILITY,) if by_subtask else _OF_MODELS
    units = np.arange(data.responses.shape[1])
    if by_subtask:
        if data.subtasks is None or len(set(data.subtasks)) < _LEAST_SUBTASKS:
            return [ABILITY.untested(split, f"This needs {_LEAST_SUBTASKS} subtasks.")]
        units = pd.factorize(data.subtasks)[0]
    runs = []
    for _ in range(_runs_for(kind)):
        try:
            runs.append(_halves(data, kind, folds_of_clusters(units, 2, random) == 0, by_subtask))
        except InsufficientData:
            continue
    if not runs:
        reason = f"This needs {_LEAST_MODELS} models and {_LEAST_ITEMS} items, with scores that differ."
        return [claim.untested(split, reason) for claim in claims]

    judges = {ABILITY: _abilities_agree, RANK_RANGE: _ranges_hold, BEHIND_LEADER: _behind_again}
    both_ways = runs + [run.swapped() for run in runs]
    records = []
    for claim in claims:
        outcomes = pd.concat([judges[claim](run) for run in both_ways])
        records.append(claim.of_shares(split, outcomes.to_numpy(dtype=bool), outcomes.index.to_numpy()))
    return records


def _halves(data: BacktestData, kind: str, in_first: np.ndarray, by_subtask: bool) -> _Halves:
    """Of the models that lie in the largest connected part of both halves."""
    parts = [data.responses.select(columns=kept) for kept in (in_first, ~in_first)]
    tables = [_calibrated(data, part, kind, by_subtask).abilities.set_index("model") for part in parts]
    first, second = (table[table["component"] == 1] for table in tables)
    rows = np.flatnonzero(pd.Index(data.responses.models).isin(first.index.intersection(second.index)))
    if len(rows) < _LEAST_MODELS or min(first["theta"].std(), second["theta"].std()) == 0:
        raise InsufficientData("Too few models are in both halves.")
    names = data.responses.models[rows]
    return _Halves(
        first.loc[names], second.loc[names], parts[0].scores[rows], parts[1].scores[rows], data.lineages[rows]
    )


# Each of the next three gives outcomes that are indexed by lineage.
def _abilities_agree(halves: _Halves) -> pd.Series:
    first = halves.first
    second = halves.second
    first_sd = first["theta"].std()
    second_sd = second["theta"].std()
    gaps = (first["theta"] - first["theta"].mean()) / first_sd - (second["theta"] - second["theta"].mean()) / second_sd
    allowed = Z95 * np.hypot(first["se"] / first_sd, second["se"] / second_sd)
    return (gaps.abs() <= allowed).set_axis(halves.lineages)


def _ranges_hold(halves: _Halves) -> pd.Series:
    """The other half's rank has an error of its own, so this is harder than holding the true rank."""
    holds = halves.second["rank"].between(halves.first["rank_low"], halves.first["rank_high"])
    return holds.set_axis(halves.lineages)


def _behind_again(halves: _Halves) -> pd.Series:
    """On the other half's items that it shares with the first half's leader, or else by ability."""
    leader = int(halves.first["rank"].to_numpy().argmin())
    gaps = pd.DataFrame(halves.second_scores[leader] - halves.second_scores).mean(axis=1)
    theta = halves.second["theta"].to_numpy()
    is_behind = gaps.fillna(pd.Series(theta[leader] - theta)) > 0
    return is_behind.set_axis(halves.lineages)[~halves.first["tied_with_leader"].to_numpy()]


def _of_items(data: BacktestData, kind: str, random: np.random.Generator) -> Record:
    split = "other_lineages"
    if data.lineages.max() + 1 < _LEAST_LINEAGES:
        return ITEM.untested(split, f"This needs {_LEAST_LINEAGES} unrelated models.")
    everyone = np.ones(len(data.lineages), dtype=bool)
    runs = []
    for _ in range(_runs_for(kind)):
        # The halves are balanced from the largest lineage down, so the order among equals is what varies.
        in_first = balanced_halves([everyone], data.lineages, random)
        try:
            fits = [_calibrated(data, data.responses.select(rows), kind) for rows in (in_first, ~in_first)]
            runs.append(_items_agree(*fits))
        except InsufficientData:
            continue
    if not runs:
        return ITEM.untested(split, "Two halves of the lineages could not be calibrated and linked.")
    outcomes = pd.concat(runs)
    return ITEM.of_shares(split, outcomes.to_numpy(dtype=bool), outcomes.index.to_numpy())


def _items_agree(first: Calibration, second: Calibration) -> pd.Series:
    """Indexed by item: an outcome for its difficulty and, unless that is fixed, for its discrimination."""
    known = first.items.set_index("item")
    linked = second.link(first).items.set_index("item")
    known, linked = known.align(linked, join="inner", axis=0)
    outcomes = []
    for name in ["difficulty"] if first.kind == "rasch" else ["difficulty", "discrimination"]:
        allowed = Z95 * np.hypot(known[f"{name}_se"], linked[f"{name}_se"])
        outcomes.append((known[name] - linked[name]).abs() <= allowed)
    return pd.concat(outcomes)
