"""`fit_predictor`: scores for cells, models and items that nobody has run.

One contest on held-out cells chooses the predictor for items that have responses, and another on held-out items chooses
the predictor for new ones. A third, on held-out models, only tests the first choice. Both winners are then fitted to
all the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import components, describe_parts
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import aligned, positions
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.text import TFIDF
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.lineages import relatives_of
from itemlake.measure.prediction import tables
from itemlake.measure.prediction.folds import REVEALED
from itemlake.measure.prediction.problem import Fitted, Problem
from itemlake.measure.prediction.selection import FOR_CELLS, FOR_ITEMS, PREDICTORS, Contest, contest, unmet_need
from itemlake.measure.prediction.setting import Setting, setting_of

# The scorecard's columns that the diagnostics repeat, for the predictors in use.
_HEADLINE_MEASURES = ("log_loss", "brier", "auc", "calibration_error", "gain")


@dataclass(frozen=True, eq=False, repr=False)
class Predictor(Result):
    # The predictors in use, for items with responses and for new items.
    kind: str
    new_item_kind: str
    scores: pd.DataFrame
    ranking: pd.DataFrame
    new_items: pd.DataFrame
    _setting: Setting
    _for_known: Fitted
    _for_new: Fitted
    _shown: ClassVar = {"predictor_scores": "scores"}

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The expected score of each row's model on its item. A new item is described in `items`, or on its rows."""
        responses = self._setting.problem.responses
        rows = positions(frame, "model", responses.models)
        if "item" not in frame:
            raise BadInput("The frame has no 'item' column.")
        names = frame["item"].astype(str).to_numpy()
        columns = pd.Index(responses.items).get_indexer(names)
        expected = self._for_known.matrix[rows, columns].astype(float)

        is_new = columns < 0
        if is_new.any():
            assert self._for_new.on_new is not None
            attributes = self._attributes(frame[is_new].set_axis(names[is_new]))
            on_new = self._for_new.on_new(self._setting.encoder.describe(attributes))
            expected[is_new] = on_new[rows[is_new], attributes.index.get_indexer(names[is_new])]
        return responses.scale.from_unit(expected)

    def _attributes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Of the items that index `rows`, once each. What an item's first row leaves out comes from `items`."""
        table = self._setting.table
        stated = rows[~rows.index.duplicated()].reindex(columns=table.columns).astype(object)
        attributes = stated.where(stated.notna(), table.reindex(stated.index))
        is_blank = attributes.isna().all(axis=1)
        if self._setting.encoder.blocks and is_blank.any():
            raise BadInput(f"The fit does not know the item {is_blank.idxmax()!r}, and its rows do not describe it.")
        return attributes

    def unseen(self) -> pd.DataFrame:
        """A prediction for every cell with no response, on the new items too."""
        problem = self._setting.problem
        n_models, n_items = problem.responses.shape
        names = np.concatenate([problem.responses.items, self.new_items["item"]])
        on_new_items = np.ones((n_models, len(self.new_items)), dtype=bool)
        rows, columns = np.nonzero(np.hstack([~problem.seen, on_new_items]))
        cells = pd.DataFrame({"model": problem.responses.models[rows], "item": names[columns]})
        return cells.assign(predicted=self.predict(cells), new_item=columns >= n_items)


@falls_back_to_cpu
def fit_predictor(
    data: pd.DataFrame | Responses,
    items: pd.DataFrame | None = None,
    models: pd.DataFrame | None = None,
    kind: str = "auto",
    *,
    force: bool = False,
    skills: str | None = None,
    text_model: str = TFIDF,
    seed: int = 0,
    device: str | None = None,
) -> Predictor:
    """A predictor that does not clearly beat its baseline gives way to it, unless it is named and `force` is set.

    Every column of `items` is a feature, and its rows with no responses are new items. `skills` names the column of
    skill labels. Relatives are kept in one fold, by the `lineage` column of `models` or else by inferred lineages.
    """
    if kind != "auto" and kind not in PREDICTORS:
        raise BadInput(f"kind={kind!r} is not known. Choose from auto, {', '.join(PREDICTORS)}.")
    setting = setting_of(data, items, skills, text_model, seed, device)
    problem = setting.problem
    responses = problem.responses
    need = unmet_need(problem, kind)
    if need:
        raise InsufficientData(f"The {kind} predictor needs {need}.")
    warnings = Warnings(responses.cautions)

    on_cells = contest(problem, "cells", _entrants_for_cells(kind), setting.item_clusters)
    on_items = contest(problem, "items", _entrants_for_items(kind, problem), setting.item_clusters)
    cell_kind = _chosen(on_cells, kind, force, warnings)
    item_kind = _chosen(on_items, kind, force, warnings)
    contest_tables = [on_cells.table(cell_kind), on_items.table(item_kind)]
    on_models = _tested_on_models(problem, models, cell_kind, warnings)
    if on_models is not None:
        contest_tables.append(on_models.table(cell_kind))
    scores = tables.scorecard(contest_tables)

    for_known = PREDICTORS[cell_kind](problem)
    for_new = for_known if item_kind == cell_kind else PREDICTORS[item_kind](problem)
    converged = for_known.converged and for_new.converged
    parts, _ = components(responses)
    if parts.max() > 1:
        warnings.add(describe_parts(responses.models, parts) + " Predictions across parts rest on the prior alone.")

    diagnostics = Diagnostics(
        converged=converged,
        kind=cell_kind,
        new_item_kind=item_kind,
        n_models=responses.shape[0],
        n_items=responses.shape[1],
        **_headline_measures(scores),
        warnings=warnings,
    )
    return Predictor(
        diagnostics=diagnostics,
        kind=cell_kind,
        new_item_kind=item_kind,
        scores=scores,
        ranking=tables.ranking(responses, for_known.matrix, parts),
        new_items=tables.new_items(setting, item_kind, for_new, on_items.scored),
        _setting=setting,
        _for_known=for_known,
        _for_new=for_new,
    )


def _entrants_for_cells(kind: str) -> Sequence[str]:
    if kind == "auto":
        return FOR_CELLS
    if kind in FOR_ITEMS and kind not in FOR_CELLS:
        return ["2pl"]
    return ["2pl", kind]


def _entrants_for_items(kind: str, problem: Problem) -> Sequence[str]:
    """The dense tower is there to be compared with the twin tower, above all for its stability under paraphrase."""
    if kind == "auto":
        has_paraphrases = len(problem.paraphrases.originals) > 0
        return [name for name in FOR_ITEMS if name != "dense-tower" or has_paraphrases]
    if kind == "twin-tower":
        return ["twin-tower", "dense-tower"]
    if kind in FOR_ITEMS:
        return [kind]
    return ["lookup", "lltm"]


def _chosen(held_out: Contest, kind: str, force: bool, warnings: Warnings) -> str:
    """A contest that the named `kind` did not enter goes to its winner."""
    if kind not in held_out.records:
        return held_out.winner
    baseline = held_out.baseline
    if kind == baseline or held_out.scored.beats(kind, baseline):
        return kind
    failure = f"On held-out {held_out.scored.holdout}, {kind} does not beat {baseline}"
    if force:
        warnings.add(f"{failure}.")
        return kind
    warnings.add(f"{failure}, which is used instead.")
    return baseline


def _tested_on_models(problem: Problem, models: pd.DataFrame | None, kind: str, warnings: Warnings) -> Contest | None:
    """How `kind` does on lineages of which it has seen few responses. None if the data cannot tell."""
    names = problem.responses.models
    relatives = relatives_of(problem.responses, aligned(models, "model", names).get("lineage"))
    try:
        held_out = contest(problem, "models", ["2pl", kind], relatives.codes)
    except InsufficientData as reason:
        warnings.add(f"The scorecard has no rows for held-out models. {reason}")
        return None
    baseline = held_out.baseline
    if held_out.scored.beats(baseline, kind):
        warnings.add(f"For a model with only {REVEALED} responses, {baseline} predicts better than {kind}.")
    return held_out


def _headline_measures(scores: pd.DataFrame) -> dict[str, float]:
    """With keys such as `cells_log_loss`."""
    measures = {}
    for row in scores[scores["used"]].to_dict("records"):
        for name in _HEADLINE_MEASURES:
            measures[f"{row['holdout']}_{name}"] = row[name]
    return measures
