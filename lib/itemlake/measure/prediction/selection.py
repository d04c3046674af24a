"""Scoring the predictors on held-out cells, models and items, and choosing among them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from itemlake.errors import InsufficientData
from itemlake.measure.prediction import averages, logistic, towers
from itemlake.measure.prediction.problem import Fitted, Problem
from itemlake.measure.prediction.scorecard import Scored, hidden_cells

# The simplest first.
PREDICTORS: dict[str, Callable[[Problem], Fitted]] = {
    "global-mean": averages.global_mean,
    "model-mean": averages.model_mean,
    "lookup": averages.lookup,
    "rasch": logistic.rasch,
    "lltm": logistic.lltm,
    "2pl": logistic.two_pl,
    "skills": logistic.skills,
    "soft-impute": averages.soft_impute,
    "factor": logistic.factor,
    "hybrid": logistic.hybrid,
    "amortised": logistic.amortised,
    "twin-tower": towers.twin_tower,
    "dense-tower": towers.dense_tower,
}
FOR_CELLS = ("2pl", "skills", "soft-impute", "factor", "hybrid", "amortised")
FOR_ITEMS = ("lookup", "lltm", "amortised", "twin-tower", "dense-tower")
_MEANS = ("global-mean", "model-mean")
BASELINES = {"cells": (*_MEANS, "rasch"), "models": (*_MEANS, "rasch"), "items": _MEANS}


@dataclass(frozen=True)
class Contest:
    scored: Scored
    # By predictor: the mean gap between its predictions for paraphrases, and the like.
    facts: dict[str, dict[str, float]]

    @property
    def baseline(self) -> str:
        return min(BASELINES[self.scored.holdout], key=lambda name: self.scored.losses(name).mean())

    @property
    def winner(self) -> str:
        """Of those that clearly beat the baseline, the simplest within one standard error of the best."""
        scored, baseline = self.scored, self.baseline
        sound = [name for name in scored.predictions if scored.beats(name, baseline)]
        best = min(sound or [baseline], key=lambda name: scored.losses(name).mean())
        gains = {name: scored.gain(best, name) for name in sound}
        return next((name for name, (gain, margin) in gains.items() if gain <= margin / 2), baseline)

    def rows(self, used: str) -> list[dict[str, Any]]:
        baselines, baseline = BASELINES[self.scored.holdout], self.baseline
        return [
            self.scored.row(name, None if name in baselines else baseline) | {"used": name == used} | self.facts[name]
            for name in self.scored.predictions
        ]


def why_unusable(problem: Problem, name: str) -> str | None:
    if name == "skills" and problem.skills.shape[1] < 2:
        return "two or more subtasks or tags, with three items each"
    if name == "lookup" and len(set(problem.items.subtasks)) < 2:
        return "items with subtasks"
    if name in FOR_ITEMS and name != "lookup" and not len(problem.groups):
        return "items with text or other attributes"
    return None


def contest(problem: Problem, holdout: str, entrants: Sequence[str], clusters: np.ndarray) -> Contest:
    """`clusters` numbers the models when they are held out, and otherwise the items."""
    names = [
        name for name in PREDICTORS if name in (*BASELINES[holdout], *entrants) and not why_unusable(problem, name)
    ]
    cells, predictions = [], defaultdict(list)
    facts: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in names}
    for hidden in hidden_cells(holdout, problem.seen, clusters, problem.seed):
        training = problem.without(hidden)
        cells.append(np.nonzero(hidden))
        for name in names:
            fitted = PREDICTORS[name](training)
            predicted = fitted.matrix
            if holdout == "items" and fitted.on_new is not None:
                predicted, originals = fitted.on_new(problem.items), problem.paraphrases.originals
                if (own := np.asarray(hidden.any(0))[originals]).any():
                    reworded = fitted.on_new(problem.paraphrases.described.take(own))
                    facts[name]["paraphrase_gap"].append(np.abs(reworded - predicted[:, originals[own]]).mean())
            predictions[name].append(predicted[hidden])
            for fact in fitted.facts.keys() & {"factors", "active_factors"}:
                facts[name]["factors"].append(fitted.facts[fact])
    if not cells:
        raise InsufficientData(f"There are too few {holdout} to hold any out.")
    rows, columns = (np.concatenate(side) for side in zip(*cells, strict=True))
    joined = {name: np.concatenate(parts) for name, parts in predictions.items()}
    scored = Scored(
        holdout,
        problem.responses.scores[rows, columns].astype(float),
        rows,
        clusters[rows if holdout == "models" else columns],
        joined,
    )
    return Contest(
        scored, {name: {fact: float(np.mean(values)) for fact, values in own.items()} for name, own in facts.items()}
    )
