"""`fit_predictor`: scores for cells, models and items that nobody has run."""

from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import rankdata

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.connectivity import components, describe_parts
from itemlake.measure.core.devices import falls_back_to_cpu
from itemlake.measure.core.labels import aligned, lineage_codes, positions
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.text import TFIDF
from itemlake.measure.prediction.problem import Fitted
from itemlake.measure.prediction.scorecard import Scored
from itemlake.measure.prediction.selection import FOR_CELLS, FOR_ITEMS, PREDICTORS, Contest, contest, why_unusable
from itemlake.measure.prediction.setting import Setting, setting_of

_SCORECARD = (
    *("holdout", "predictor", "used", "cells", "log_loss", "low", "high", "brier", "auc", "auc_within_model"),
    *("calibration_error", "baseline", "gain", "gain_low", "gain_high", "beats_baseline", "factors", "paraphrase_gap"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Predictor(Result):
    # The predictors in use, for items with responses and for new items.
    kind: str
    new_item_kind: str
    scores: pd.DataFrame
    ranking: pd.DataFrame
    new_items: pd.DataFrame
    _setting: Setting
    _known: Fitted
    _new: Fitted
    _shown: ClassVar = {"predictor_scores": "scores"}

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The expected score of each row's model on its item. A new item is described in `items`, or on its rows."""
        responses, table = self._setting.problem.responses, self._setting.table
        rows = positions(frame, "model", responses.models)
        if "item" not in frame:
            raise BadInput("The frame has no 'item' column.")
        names = frame["item"].astype(str).to_numpy()
        columns = pd.Index(responses.items).get_indexer(names)
        expected = self._known.matrix[rows, columns].astype(float)
        if (is_new := columns < 0).any():
            stated = frame[is_new].set_axis(names[is_new]).reindex(columns=table.columns)
            stated = stated[~stated.index.duplicated()].astype(object)
            described = stated.where(stated.notna(), table.reindex(stated.index))
            if self._setting.encoder.blocks and (blank := described.isna().all(axis=1)).any():
                raise BadInput(f"The fit does not know the item {blank.idxmax()!r}, and its rows do not describe it.")
            expected[is_new] = self._on_new(described)[rows[is_new], described.index.get_indexer(names[is_new])]
        return responses.scale.from_unit(expected)

    def _on_new(self, items: pd.DataFrame) -> np.ndarray:
        assert self._new.on_new is not None
        return self._new.on_new(self._setting.encoder.describe(items))

    def unseen(self) -> pd.DataFrame:
        """A prediction for every cell with no response, on the new items too."""
        problem = self._setting.problem
        names = np.concatenate([problem.responses.items, self.new_items["item"]])
        rows, columns = np.nonzero(np.pad(~problem.seen, ((0, 0), (0, len(self.new_items))), constant_values=True))
        cells = pd.DataFrame({"model": problem.responses.models[rows], "item": names[columns]})
        return cells.assign(predicted=self.predict(cells), new_item=columns >= problem.responses.shape[1])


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
    skill labels. The `lineage` column of `models` keeps near-copies in one fold.
    """
    if kind != "auto" and kind not in PREDICTORS:
        raise BadInput(f"kind={kind!r} is not known. Choose from auto, {', '.join(PREDICTORS)}.")
    setting = setting_of(data, items, skills, text_model, seed, device)
    problem, clusters, responses = setting.problem, setting.item_clusters, setting.problem.responses
    if need := why_unusable(problem, kind):
        raise InsufficientData(f"The {kind} predictor needs {need}.")
    for_cells, for_items = _entrants(kind, len(problem.paraphrases.originals) > 0)
    contests = {"cells": contest(problem, "cells", for_cells, clusters)}
    used, warnings = {"cells": contests["cells"].winner}, [*responses.cautions]
    contests["items"] = contest(problem, "items", for_items, clusters)
    used["items"] = contests["items"].winner
    for holdout in (holdout for holdout in used if kind in contests[holdout].scored.predictions):
        baseline = contests[holdout].baseline
        sound = kind == baseline or contests[holdout].scored.beats(kind, baseline)
        used[holdout] = kind if sound or force else baseline
        warnings += [
            f"On held-out {holdout}, {kind} does not beat {baseline}{'' if force else ', which is used instead'}."
        ] * (not sound)
    lineages = aligned(models, "model", responses.models).get("lineage")
    # With a single lineage, no model can be held out.
    with suppress(InsufficientData):
        contests["models"] = contest(
            problem, "models", ["2pl", used["cells"]], lineage_codes(responses.models, lineages)
        )
        used["models"], baseline = used["cells"], contests["models"].baseline
        if contests["models"].scored.beats(baseline, used["cells"]):
            warnings.append(f"For a model with only 20 responses, {baseline} predicts better than {used['cells']}.")

    fitted = {name: PREDICTORS[name](problem) for name in {used["cells"], used["items"]}}
    known, new = fitted[used["cells"]], fitted[used["items"]]
    if (parts := components(responses)[0]).max() > 1:
        warnings.append(describe_parts(responses.models, parts) + " Predictions across parts rest on the prior alone.")
    scores = pd.DataFrame(
        [row for holdout, one in contests.items() for row in one.rows(used[holdout])], columns=_SCORECARD
    )
    measures = {
        f"{row['holdout']}_{name}": row[name]
        for row in scores[scores["used"]].to_dict("records")
        for name in ("log_loss", "brier", "auc", "calibration_error", "gain")
    }
    diagnostics = Diagnostics(
        converged=all(one.facts.get("converged", True) for one in fitted.values()),
        kind=used["cells"],
        new_item_kind=used["items"],
        n_models=responses.shape[0],
        n_items=responses.shape[1],
        **measures,
        warnings=warnings,
    )
    new_items = _new_items(setting, new, contests["items"], used["items"])
    return Predictor(
        diagnostics,
        used["cells"],
        used["items"],
        scores,
        _ranking(responses, known.matrix, parts),
        new_items,
        setting,
        known,
        new,
    )


def _entrants(kind: str, has_paraphrases: bool) -> tuple[list[str], list[str]]:
    """A named kind has the contest that it is made for to itself. The dense tower is there to be compared with."""
    for_items = [name for name in FOR_ITEMS if name != "dense-tower" or has_paraphrases]
    if kind == "auto":
        return [*FOR_CELLS], for_items
    if kind in FOR_ITEMS:
        return ["2pl", *[kind] * (kind in FOR_CELLS)], [kind, *["dense-tower"] * (kind == "twin-tower")]
    return ["2pl", kind], ["lookup", "lltm"]


def _ranking(responses: Responses, matrix: np.ndarray, parts: np.ndarray) -> pd.DataFrame:
    """By the mean prediction over all the items. The interval takes a model's items to be a random draw of them."""
    counts, predicted = responses.margins.model_counts, matrix.mean(1, dtype=float)
    noise = (matrix * (1 - matrix)).mean(1)
    if not responses.is_binary:
        noise = noise * np.nanmean((responses.scores - matrix) ** 2) / noise.mean()
    margin = Z95 * np.sqrt(noise / np.maximum(counts, 1))
    low, high = responses.scale.interval((predicted - margin).clip(0), (predicted + margin).clip(max=1))
    table = pd.DataFrame(
        {
            "model": responses.models,
            "component": parts,
            "predicted_score": responses.scale.from_unit(predicted),
            "low": low,
            "high": high,
        }
    )
    ranks = pd.Series(-predicted).groupby(parts).transform(rankdata, "min").astype(int)
    return table.assign(
        rank=ranks, observed_score=responses.scale.from_unit(responses.model_means), n_items=counts.astype(int)
    )


def _new_items(setting: Setting, fitted: Fitted, held_out: Contest, name: str) -> pd.DataFrame:
    """Each one's mean score over the models. Its interval spans the errors made on the held-out items."""
    new, scale = setting.table[setting.problem.responses.shape[1] :], setting.problem.responses.scale
    new = new[new.notna().any(axis=1) | (not setting.encoder.blocks)]
    assert fitted.on_new is not None
    rates = fitted.on_new(setting.encoder.describe(new)).mean(0).clip(1e-4, 1 - 1e-4) if len(new) else np.zeros(0)
    low, high = scale.interval(*(expit(logit(rates) + error) for error in _item_errors(held_out.scored, name)))
    return pd.DataFrame({"item": new.index, "pass_rate": scale.from_unit(rates), "low": low, "high": high})


def _item_errors(scored: Scored, name: str) -> np.ndarray:
    counts = np.bincount(scored.clusters)
    seen, predicted = (
        logit((np.bincount(scored.clusters, values) + 0.5) / (counts + 1))[counts > 0]
        for values in (scored.scores, scored.predictions[name])
    )
    level = min(1.0, 0.975 * (1 + 1 / len(seen)))
    return np.quantile(seen - predicted, [1 - level, level])
