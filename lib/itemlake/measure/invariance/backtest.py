"""DIF flags, tried on fake groups of the user's own models.

Whole lineages are dealt at random to two groups, so whatever is flagged between them is false. To show what a clean
result is worth, some items are then made harder for one fake group, and the flags should find them.
"""

import numpy as np

from itemlake.errors import InsufficientData
from itemlake.measure.core.claims import BacktestData, Claim, Record
from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.fakes import PLANTED_SPLIT, PULL_OF_STRENGTH, Shift, dealt, leanings_by_strength
from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.thinning import thinned
from itemlake.measure.invariance.options import Options
from itemlake.measure.invariance.pairs import Refusal, pairs_of
from itemlake.measure.invariance.panel import Panel
from itemlake.measure.invariance.screening import flag_items

FALSE_FLAGS = Claim(
    "invariance", "false_flags", 0.05, 1.0, "Between fake groups, {:.1f} items a run were flagged falsely", 10
)
DIF_FOUND = Claim("invariance", "dif_found", 0.8, 0.5, "Of large shifts planted in a fake group, DIF found {:.0%}", 6)
CLAIMS = (FALSE_FLAGS, DIF_FOUND)

_OPTIONS = Options()
_NULL_RUNS = 10
_PLANTED_RUNS = 3
_MOST_MODELS = 500
_MOST_ITEMS = 600
_LEAST_ITEMS = 8
_LEAST_LINEAGES = 6
# In logits. It takes about 38 points off a score of 50%.
_SHIFT = 2.0
_SHARE_PLANTED = 0.05
_NEEDED = f"Two fake groups need {_OPTIONS.min_group} models each, in unrelated lineages, that met the same items."


def backtest_invariance(data: BacktestData) -> list[Record]:
    """The flags are those of `invariance` at its defaults."""
    random = np.random.default_rng(data.seed)
    data = thinned(data, _MOST_MODELS, _MOST_ITEMS, random)
    ordinary = ~find_outliers(data.responses).mask
    responses = data.responses.select(ordinary)
    lineages = np.unique(data.lineages[ordinary], return_inverse=True)[1]

    records = []
    for split in PULL_OF_STRENGTH:
        leanings = leanings_by_strength(responses.model_means, lineages, split)
        deals = [dealt(lineages, 0.5, leanings, random) for _ in range(_NULL_RUNS)]
        runs = [_flagged(responses, groups, lineages, data.device) for groups in deals]
        counts = np.array([len(flagged) for flagged in runs if flagged is not None])
        records.append(FALSE_FLAGS.of_counts(split, counts) if len(counts) else FALSE_FLAGS.untested(split, _NEEDED))
    return [*records, _planted_record(responses, lineages, data.device, random)]


def planted_items(responses: Responses, count: int, random: np.random.Generator) -> np.ndarray:
    """A mask of `count` of the third of the items whose mean scores lie nearest to a half."""
    distances = np.abs(responses.margins.item_sums / responses.margins.item_counts - 0.5)
    middling = np.argsort(distances, kind="stable")[: max(count, len(distances) // 3)]
    return np.isin(np.arange(len(distances)), random.choice(middling, count, replace=False))


def _planted_record(
    responses: Responses, lineages: np.ndarray, device: str | None, random: np.random.Generator
) -> Record:
    count = int(np.ceil(_SHARE_PLANTED * responses.shape[1]))
    shift = Shift.of(responses, _SHIFT)
    found: list[bool] = []
    for _ in range(_PLANTED_RUNS):
        groups = dealt(lineages, 0.5, 0.0, random)
        planted = planted_items(responses, count, random)
        flagged = _flagged(shift.planted_in(np.outer(groups, planted), random), groups, lineages, device)
        if flagged is not None:
            found.extend(np.isin(responses.items[planted], flagged))
    if not found:
        return DIF_FOUND.untested(PLANTED_SPLIT, _NEEDED)
    return DIF_FOUND.of_shares(PLANTED_SPLIT, np.array(found), np.arange(len(found)))


def _flagged(responses: Responses, groups: np.ndarray, lineages: np.ndarray, device: str | None) -> np.ndarray | None:
    """The flagged items, or None where `invariance` would refuse these groups."""
    if responses.shape[1] < _LEAST_ITEMS or lineages.max() + 1 < _LEAST_LINEAGES:
        return None
    nobody = np.zeros(len(groups), dtype=bool)
    try:
        (pair,) = pairs_of(responses, groups.astype(str).astype(object), "0", nobody, _OPTIONS.min_group)
    except InsufficientData:
        return None
    if isinstance(pair, Refusal):
        return None
    panel = Panel(responses, pair.is_focal, lineages).only(pair.tested, pair.items)
    return panel.responses.items[flag_items(panel, _OPTIONS, resolve_device(device)).flagged]
