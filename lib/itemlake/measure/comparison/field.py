"""`compare_models`: all that holds of a benchmark however few models have run it."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import pandas as pd

from itemlake.measure.comparison.consensus import consensus_items
from itemlake.measure.comparison.paired_tests import paired_test
from itemlake.measure.comparison.profiles import subtask_profiles
from itemlake.measure.core.all_pairs import OnSharedItems
from itemlake.measure.core.intervals import score_intervals
from itemlake.measure.core.labels import aligned, items_in, subtasks_of
from itemlake.measure.core.responses import Responses, as_responses
from itemlake.measure.core.results import Diagnostics, Result
from itemlake.measure.core.standings import are_apart, standings_of_scores
from itemlake.measure.core.warnings import Warnings
from itemlake.wording import FEW_MODELS

_NEARLY_ALL = 0.98
_PAIR_COLUMNS = ["model_a", "model_b", "n_items", "difference", "low", "high", "p_value", "apart"]


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Result):
    """Scores are on the metric's own scale, and are ranked if the models met the same items.

    With over ten models, `pairs` and `subtasks` are empty.
    """

    scores: pd.DataFrame
    pairs: pd.DataFrame
    subtasks: pd.DataFrame
    items: pd.DataFrame
    _shown: ClassVar = {
        "model_scores": "scores",
        "model_differences": "pairs",
        "subtask_scores": "subtasks",
        "consensus_items": "items",
    }


def compare_models(data: pd.DataFrame | Responses, items: pd.DataFrame | None = None) -> ModelComparison:
    """Each model's score with its interval, every pair's difference, subtask profiles, and the items that all fail.

    `items` may give each item's `subtask` and `key`. The intervals are for more items like these.
    """
    responses = as_responses(data).with_scored_models()
    described = aligned(items_in(data, items), "item", responses.items)
    warnings = Warnings(responses.cautions)
    is_comparable = responses.margins.model_counts.min() >= _NEARLY_ALL * len(responses.items)
    if not is_comparable:
        warnings.add("The models met different items, so their plain scores are not comparable.")

    is_few = len(responses.models) <= FEW_MODELS
    return ModelComparison(
        Diagnostics(converged=True, n_models=len(responses.models), n_items=len(responses.items), warnings=warnings),
        scores=_scores(responses, is_comparable),
        pairs=pd.DataFrame(_pairs(responses) if is_few else [], columns=_PAIR_COLUMNS),
        subtasks=subtask_profiles(responses, subtasks_of(described) if is_few else None),
        items=consensus_items(responses, described),
    )


def _best_first(responses: Responses) -> np.ndarray:
    return np.argsort(-responses.model_means, kind="stable")


def _scores(responses: Responses, is_comparable: bool) -> pd.DataFrame:
    scale = responses.scale
    low, high = scale.interval(*score_intervals(responses))
    table = pd.DataFrame(
        {
            "model": responses.models,
            "n_items": responses.margins.model_counts.astype(int),
            "score": scale.from_unit(responses.model_means),
            "low": low,
            "high": high,
            "scale_width": scale.width,
        }
    )
    if is_comparable and len(table) > 1:
        table = table.join(standings_of_scores(responses))
    return table.iloc[_best_first(responses)].reset_index(drop=True)


def _pairs(responses: Responses) -> list[tuple[object, ...]]:
    """Of each pair, the model with the better mean is `model_b`. The verdicts are those of the leaderboard."""
    count = len(responses.models)
    scores = responses.scale.from_unit(responses.matrix().astype(float))
    apart = are_apart(OnSharedItems(responses), np.arange(count), count)
    rows = []
    for b, a in combinations(_best_first(responses), 2):
        pairs = pd.DataFrame({"a": scores[a], "b": scores[b], "cluster": np.arange(scores.shape[1])}).dropna()
        test = paired_test(pairs)
        found = test.inference
        names = responses.models[[a, b]]
        rows.append((*names, test.n_items, test.difference, found.low, found.high, found.p_value, apart[a, b]))
    return rows
