"""What drift can compare: the cohorts that are large enough, on the items that all of them met.

Everything that can lead to a refusal is counted from the observed cells, so a large, thin matrix is never laid out.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.core.outliers import find_outliers
from itemlake.measure.core.responses import MOST_DENSE_CELLS, Responses
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.drift.means import LEAST_MET, fair_means, subtask_means

# Two items go into the link, so fewer than four leave nothing to compare.
_LEAST_ITEMS = 4
# One score, or one subtask's mean, cannot tell an item's effect from the model's ability.
_LEAST_SCORES = 2
_COHORTS_LISTED = 4
_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Cohorts:
    # Models by items, or by subtasks.
    responses: Responses
    names: list[str]
    # Each model's place in `names`.
    codes: np.ndarray
    # Each model's row in the whole data, and its mean score on the items that every cohort met.
    rows: np.ndarray
    mean_scores: np.ndarray
    n_set_aside: int


def subtasks_to_compare(level: str, subtasks: pd.Series | None) -> np.ndarray | None:
    """Each item's subtask, or None to compare items. `auto` takes enough subtasks, unless each is a single item."""
    n_subtasks = 0 if subtasks is None else subtasks.nunique()
    if level == "subtask" and n_subtasks < _LEAST_ITEMS:
        raise InsufficientData(f"Drift by subtask needs {_LEAST_ITEMS} subtasks; the items name {n_subtasks}.")
    if subtasks is None or level == "item" or (level == "auto" and not _LEAST_ITEMS <= n_subtasks < len(subtasks)):
        return None
    return subtasks.astype("string").to_numpy(na_value=None)


def comparable_cohorts(
    responses: Responses, labels: np.ndarray, subtasks: np.ndarray | None, min_cohort: int, warnings: Warnings
) -> Cohorts:
    """`labels` names each model's cohort, or holds None."""
    outliers = find_outliers(responses)
    set_aside = outliers.mask & pd.notna(labels)
    notes = outliers.notes if set_aside.any() else ()
    warnings.extend(notes)
    labels = _of_large_cohorts(_only(labels, ~set_aside), min_cohort, notes, warnings)
    labels = _of_large_cohorts(
        _only(labels, _met_enough(responses, subtasks)), min_cohort, (_too_little_met(subtasks),), warnings
    )
    codes, names = pd.factorize(labels, sort=True)
    rows = np.flatnonzero(codes >= 0)

    common = _met_by_every_cohort(responses, codes, list(names), min_cohort, "items", warnings)
    compared = _as_matrix(responses, codes >= 0, common)
    mean_scores = fair_means(compared.scores)
    if subtasks is not None:
        compared = subtask_means(compared, subtasks[common])
        _warn_of_lost_subtasks(subtasks, common, warnings)
        met = _met_by_every_cohort(compared, codes[rows], list(names), min_cohort, "subtasks", warnings)
        compared = compared.select(columns=met)

    varied = _varies(compared.scores)
    if varied.sum() < _LEAST_ITEMS:
        raise InsufficientData(f"Drift needs {_LEAST_ITEMS} items or subtasks on which the models' scores differ.")
    kept = ~np.isnan(compared.scores[:, varied]).all(axis=1)
    return Cohorts(
        responses=compared.select(kept, varied),
        names=list(names),
        codes=codes[rows][kept],
        rows=rows[kept],
        mean_scores=mean_scores[kept],
        n_set_aside=int(set_aside.sum()),
    )


def _of_large_cohorts(labels: np.ndarray, min_cohort: int, reasons: tuple[str, ...], warnings: Warnings) -> np.ndarray:
    """The labels, with None for those of small cohorts. `reasons` say why some models were not counted."""
    sizes = pd.Series(labels).value_counts()
    is_large = sizes >= min_cohort
    if is_large.sum() < 2:
        largest = ", ".join(f"{name} {size}" for name, size in sizes.head(_COHORTS_LISTED).items())
        needs = f"Drift needs two cohorts of {min_cohort} models (the setting `min_cohort`)."
        raise InsufficientData(" ".join([needs, *reasons, f"The largest: {largest or 'none'}."]))
    if not is_large.all():
        warnings.add(f"Cohorts of under {min_cohort} models were left out (the setting `min_cohort`).")
    return _only(labels, pd.Series(labels).isin(sizes.index[is_large]).to_numpy())


def _only(labels: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return np.where(kept, labels, np.array(None))


def _met_enough(responses: Responses, subtasks: np.ndarray | None) -> np.ndarray:
    """Whether each model has enough scores, or enough subtasks of which it can have a mean."""
    if subtasks is None:
        return responses.margins.model_counts >= _LEAST_SCORES
    codes = pd.factorize(subtasks)[0]
    met = _counts(responses, np.arange(responses.shape[0]), codes)
    return (met >= LEAST_MET * np.bincount(codes[codes >= 0])).sum(axis=1) >= _LEAST_SCORES


def _too_little_met(subtasks: np.ndarray | None) -> str:
    if subtasks is None:
        return f"There are enough models, but only those with {_LEAST_SCORES} scores or more count."
    return (
        f"There are enough models, but the data are too sparse: a model counts only if it met {LEAST_MET:.0%} of the "
        f'items of {_LEAST_SCORES} subtasks. Run more items, or compare single items with the level "item".'
    )


def _counts(responses: Responses, of_model: np.ndarray, of_item: np.ndarray) -> np.ndarray:
    """The observed cells, as (groups of models, groups of items). Whatever is coded −1 is left out."""
    shape = (of_model.max() + 1, of_item.max() + 1)
    counts = np.zeros(shape, dtype=np.int32)
    for cells in responses.cells_in_blocks(_BLOCK_CELLS):
        rows = of_model[cells.rows]
        columns = of_item[cells.columns]
        counted = (rows >= 0) & (columns >= 0)
        np.add.at(counts, (rows[counted], columns[counted]), np.int32(1))
    return counts


def _met_by_every_cohort(
    responses: Responses, codes: np.ndarray, names: list[str], min_cohort: int, noun: str, warnings: Warnings
) -> np.ndarray:
    """A mask of the columns, which `noun` calls items or subtasks."""
    least_models = -(-min_cohort // 2)
    is_met = _counts(responses, codes, np.arange(responses.shape[1])) >= least_models
    common = np.asarray(is_met.all(axis=0))
    if common.sum() < _LEAST_ITEMS:
        fewest = is_met.sum(axis=1).argmin()
        raise InsufficientData(
            f"The cohorts met too few of the same {noun}. Drift needs {_LEAST_ITEMS} that {least_models} models of "
            f"each cohort met, and there are {common.sum()}. In {names[fewest]}, that many models met "
            f"{is_met[fewest].sum():,} of the {len(common):,}. Run {least_models} models of every cohort on the same "
            f"{noun}, and on as many of them as you can."
        )
    if not common.all():
        warnings.add(
            f"{noun.capitalize()} that too few models of some cohort met were left out "
            f"({(~common).sum():,} of {common.size:,})."
        )
    return common


def _warn_of_lost_subtasks(subtasks: np.ndarray, common: np.ndarray, warnings: Warnings) -> None:
    lost = sorted(set(subtasks) - set(subtasks[common]) - {None})
    if lost:
        warnings.add(f"Subtasks with no item that every cohort met were left out ({len(lost):,}, such as {lost[0]}).")


def _as_matrix(responses: Responses, models: np.ndarray, items: np.ndarray) -> Responses:
    """By masks. A list of cells is cut down before it is laid out. The chosen answers are left behind."""
    responses = replace(responses, answers=None)
    if responses.index is None:
        return responses.select(models, items)
    if models.sum() * items.sum() > MOST_DENSE_CELLS:
        raise InsufficientData(
            f"The data are too large and sparse: drift takes at most {MOST_DENSE_CELLS:,} cells, and there are "
            f"{models.sum():,} models times {items.sum():,} items. Give it a part of the items."
        )
    rows, columns = responses.index
    inside = responses.without(~(models[rows] & items[columns]))
    index = (models.cumsum()[inside.cells.rows] - 1, items.cumsum()[inside.cells.columns] - 1)
    return replace(inside, models=responses.models[models], items=responses.items[items], index=index).select()


def _varies(scores: np.ndarray) -> np.ndarray:
    """For each column. One on which all models score alike has no parameters. fmax and fmin pass over the gaps."""
    return np.fmax.reduce(scores) > np.fmin.reduce(scores)
