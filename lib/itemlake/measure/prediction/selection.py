"""A contest: the predictors are fitted to the same folds, scored on what was hidden, and one is chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from itemlake.errors import InsufficientData
from itemlake.measure.prediction import averages, logistic, towers
from itemlake.measure.prediction.folds import hidden_cells
from itemlake.measure.prediction.problem import Fitted, Problem
from itemlake.measure.prediction.scorecard import Scored
from itemlake.measure.prediction.soft_impute import soft_impute

# The simplest first.
PREDICTORS: dict[str, Callable[[Problem], Fitted]] = {
    "global-mean": averages.global_mean,
    "model-mean": averages.model_mean,
    "lookup": averages.lookup,
    "rasch": logistic.rasch,
    "lltm": logistic.lltm,
    "2pl": logistic.two_pl,
    "skills": logistic.skills,
    "soft-impute": soft_impute,
    "factor": logistic.factor,
    "hybrid": logistic.hybrid,
    "amortised": logistic.amortised,
    "twin-tower": towers.twin_tower,
    "dense-tower": towers.dense_tower,
}
FOR_CELLS = ("2pl", "skills", "soft-impute", "factor", "hybrid", "amortised")
FOR_ITEMS = ("lookup", "lltm", "amortised", "twin-tower", "dense-tower")
# By holdout. These enter every contest, and the best of them is the one to beat.
_BASELINES = {
    "cells": ("global-mean", "model-mean", "rasch"),
    "models": ("global-mean", "model-mean", "rasch"),
    "items": ("global-mean", "model-mean"),
}


@dataclass(frozen=True)
class Record:
    """What one predictor did, fold by fold."""

    predictions: list[np.ndarray] = field(default_factory=list)
    factors: list[float] = field(default_factory=list)
    paraphrase_gaps: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Contest:
    scored: Scored
    # By predictor, the simplest first.
    records: dict[str, Record]

    @property
    def baseline(self) -> str:
        return min(_BASELINES[self.scored.holdout], key=self.scored.mean_loss)

    @property
    def winner(self) -> str:
        """Of those that clearly beat the baseline, the simplest within one standard error of the best."""
        baseline = self.baseline
        sound = [name for name in self.records if self.scored.beats(name, baseline)]
        best = min(sound, key=self.scored.mean_loss, default=baseline)
        for name in sound:
            shortfall = self.scored.gain(best, over=name)
            standard_error = shortfall.margin / 2
            if shortfall.value <= standard_error:
                return name
        return baseline

    def table(self, used: str) -> pd.DataFrame:
        """A row for each predictor."""
        baselines = _BASELINES[self.scored.holdout]
        baseline = self.baseline
        rows = [self.scored.row(name, None if name in baselines else baseline) for name in self.records]
        return pd.DataFrame(rows).assign(
            used=[name == used for name in self.records],
            factors=[_mean(record.factors) for record in self.records.values()],
            paraphrase_gap=[_mean(record.paraphrase_gaps) for record in self.records.values()],
        )


def unmet_need(problem: Problem, name: str) -> str | None:
    """What the named predictor needs and these data lack, if anything."""
    if name == "skills" and problem.skills.shape[1] < 2:
        return "two or more subtasks or tags, with three items each"
    if name == "lookup" and len(set(problem.items.subtasks)) < 2:
        return "items with subtasks"
    if name in FOR_ITEMS and name != "lookup" and not len(problem.feature_blocks):
        return "items with text or other attributes"
    return None


def contest(problem: Problem, holdout: str, entrants: Sequence[str], clusters: np.ndarray) -> Contest:
    """`clusters` numbers the models when they are held out, and otherwise the items."""
    if holdout == "models" and clusters.max() == 0:
        raise InsufficientData("All the models are of one lineage, so none can be held out.")
    invited = (*_BASELINES[holdout], *entrants)
    records = {name: Record() for name in PREDICTORS if name in invited and not unmet_need(problem, name)}
    hidden_positions = []
    for hidden in hidden_cells(holdout, problem.seen, clusters, problem.seed):
        training = problem.without(hidden)
        hidden_positions.append(np.nonzero(hidden))
        for name, record in records.items():
            _score_fold(PREDICTORS[name](training), problem, holdout, hidden, record)
    if not hidden_positions:
        raise InsufficientData(f"There are too few {holdout} to hold any out.")

    rows, columns = np.concatenate(hidden_positions, axis=1)
    scored = Scored(
        holdout=holdout,
        scores=problem.responses.scores[rows, columns].astype(float),
        models=rows,
        clusters=clusters[rows if holdout == "models" else columns],
        predictions={name: np.concatenate(record.predictions) for name, record in records.items()},
    )
    return Contest(scored, records)


def _score_fold(fitted: Fitted, problem: Problem, holdout: str, hidden: np.ndarray, record: Record) -> None:
    """Adds to `record` what a predictor that did not see the `hidden` cells makes of them."""
    if fitted.factors is not None:
        record.factors.append(fitted.factors)
    if holdout != "items" or fitted.on_new is None:
        record.predictions.append(fitted.matrix[hidden])
        return

    # A held-out item is predicted as a new one would be, from its description alone.
    predicted = fitted.on_new(problem.items)
    record.predictions.append(predicted[hidden])
    paraphrases = problem.paraphrases
    of_hidden_item = np.asarray(hidden.any(0))[paraphrases.originals]
    if of_hidden_item.any():
        on_originals = predicted[:, paraphrases.originals[of_hidden_item]]
        on_rewordings = fitted.on_new(paraphrases.described.take(of_hidden_item))
        record.paraphrase_gaps.append(np.abs(on_rewordings - on_originals).mean())


def _mean(values: list[float]) -> float:
    return float(np.mean(values)) if values else np.nan
