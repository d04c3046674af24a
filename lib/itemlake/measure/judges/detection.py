"""Signal detection: is a judge undiscerning, or merely lenient, and does a nuisance feature sway it?

An answer is good if the humans' mean rating lies above the middle of the scale, and a judge passes it if its own rating
does. Each judge that is not human is taken alone: `rates` counts its passes, and `nuisance` models its ratings.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.measure.judges.nuisance import nuisance
from itemlake.measure.judges.rates import Rates
from itemlake.measure.judges.ratings import Ratings

# The fewest good answers, and bad ones, that a judge must have rated.
LEAST_EACH = 10


@dataclass(frozen=True)
class Detection:
    # Tables by judge, by judge and model, by judge and feature, and by judge, model and item.
    rates: pd.DataFrame
    corrected: pd.DataFrame
    effects: pd.DataFrame
    calibrated: pd.DataFrame
    # The judges with no rows at all, for want of good or of bad answers.
    too_few_labels: list[str]
    # The judges with no effects of the features, since they gave every labelled answer one rating.
    unvarying: list[str]
    converged: bool


def detection(ratings: Ratings, humans: np.ndarray, pass_mark: float, seed: int) -> Detection:
    human_means = ratings.mean_of(humans)
    features = ratings.standard_features()
    # Each maps a judge's name to its rows.
    rates = {}
    corrected = {}
    effects = {}
    calibrated = {}
    too_few_labels = []
    unvarying = []
    converged = True

    for judge in np.flatnonzero(~humans):
        name = ratings.judges[judge]
        answers = ratings.answer[ratings.judge == judge]
        scores = ratings.score[ratings.judge == judge]
        items = ratings.item[answers]
        labelled = ~np.isnan(human_means[answers])
        good = human_means[answers] > pass_mark
        bad = labelled & ~good
        if len(np.unique(answers[good])) < LEAST_EACH or len(np.unique(answers[bad])) < LEAST_EACH:
            too_few_labels.append(name)
            continue

        passes = Rates(scores > pass_mark, good, bad, items)
        rates[name] = pd.DataFrame([passes.summary()])
        corrected[name] = passes.corrected(ratings.models[ratings.model[answers]])

        if features.columns.empty:
            continue
        if np.ptp(scores[labelled]) == 0:
            unvarying.append(name)
            continue
        swayed = nuisance(scores, good, labelled, features.iloc[answers], items, seed)
        effects[name] = swayed.effects
        calibrated[name] = _by_model_and_item(ratings, answers, scores, swayed.calibrated)
        converged = converged and swayed.converged

    return Detection(
        rates=_stacked(rates),
        corrected=_stacked(corrected),
        effects=_stacked(effects),
        calibrated=_stacked(calibrated),
        too_few_labels=too_few_labels,
        unvarying=unvarying,
        converged=converged,
    )


def _by_model_and_item(
    ratings: Ratings, answers: np.ndarray, scores: np.ndarray, calibrated: np.ndarray
) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "model": ratings.models[ratings.model[answers]],
            "item": ratings.items[ratings.item[answers]],
            "score": scores,
            "calibrated": calibrated,
        }
    )
    return table.groupby(["model", "item"], as_index=False).mean()


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, whose first column names the judge."""
    if not tables:
        return pd.DataFrame(columns=["judge"])
    return pd.concat(tables, names=["judge"]).reset_index("judge").reset_index(drop=True)
