"""`correct_scores`: the scores that the humans would have given, from the judges' ratings and a few human labels."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from itemlake.errors import BadInput, InsufficientData
from itemlake.measure.core.paired import ALPHA, Estimates
from itemlake.measure.core.responses import scored
from itemlake.measure.core.results import Z95, Diagnostics, Result
from itemlake.measure.core.standings import standings_of_estimates
from itemlake.measure.core.tidy import some_names
from itemlake.measure.core.warnings import Warnings
from itemlake.measure.judges.powered import Powered, powered_means
from itemlake.measure.judges.ratings import Ratings, chosen_ratings, find_humans

_LEAST_LABELS = 5
_FEW_LABELS = 20
_MOST_MODELS = 1000
_MOST_PAIRED = 100
# Of the ratings' range.
_USUAL_WIDTH = 0.1
_UNLIKELY_SAMPLE = 0.001


@dataclass(frozen=True, eq=False, repr=False)
class CorrectedScores(Result):
    """`low` and `high` bound the humans' mean on these items. The `general` ends and ranks are for more like them."""

    scores: pd.DataFrame
    differences: pd.DataFrame
    _shown: ClassVar = {"corrected_scores": "scores"}


def correct_scores(
    ratings: pd.DataFrame, humans: Collection[str] | None = None, *, width: float | None = None
) -> CorrectedScores:
    """From columns model, item, judge and score. The humans must have labelled items that were chosen at random.

    `humans` names the judges to trust; by default, those called human, human-1 and so on. The others are averaged.
    `more_labels` says how many would narrow an interval to `width`, by default a tenth of the ratings' range.
    """
    if width is not None and not width > 0:
        raise BadInput("width should be above 0, in the units of the scores.")
    selection = chosen_ratings(ratings)
    rated = Ratings.from_frame(scored(selection.rows), ())
    is_human = find_humans(rated.judges, humans)
    if is_human.all() or not is_human.any():
        raise InsufficientData("Correcting scores needs ratings by both a human and another judge. Name the humans.")
    if len(rated.models) > _MOST_MODELS:
        raise InsufficientData(f"Correcting scores takes at most {_MOST_MODELS:,} models.")
    judged = _by_model_and_item(rated, ~is_human)
    labels = _by_model_and_item(rated, is_human)
    is_ready = (np.isfinite(labels) & np.isfinite(judged)).sum(1) >= _LEAST_LABELS
    if not is_ready.any():
        raise InsufficientData(f"No model has {_LEAST_LABELS} items that both a human and another judge rated.")

    extent = np.ptp(rated.score) or 1.0
    steps = np.diff(np.unique(labels[np.isfinite(labels)].round(9)))
    means = powered_means(judged[is_ready], labels[is_ready], steps.min(initial=extent))
    width = width or _USUAL_WIDTH * extent
    models = rated.models[is_ready]
    scores = _scores(models, means, width)

    warnings = Warnings(selection.notes)
    if not is_ready.all():
        warnings.add(f"Not corrected, with under {_LEAST_LABELS} labels: {some_names(rated.models[~is_ready])}.")
    if means.n_labels.min() < _FEW_LABELS:
        warnings.add(f"With under {_FEW_LABELS} labels for a model, its corrected interval is rough.")
    is_unlike = np.abs(means.imbalance) > -ndtri(_UNLIKELY_SAMPLE / 2 / len(models))
    if is_unlike.any():
        warnings.add(
            "The labelled items do not look like a random sample, since the judges rate them unlike the rest. The "
            f"corrected scores may be wrong for: {some_names(models[is_unlike])}."
        )
    diagnostics = Diagnostics(judge_weight=means.slope, label_worth=scores["label_worth"].median(), warnings=warnings)
    best_first = scores.sort_values(["rank", "model"])
    differences = _differences(models, means, best_first.index[:_MOST_PAIRED].to_numpy(), width)
    return CorrectedScores(diagnostics, best_first.reset_index(drop=True), differences)


def _by_model_and_item(rated: Ratings, judges: np.ndarray) -> np.ndarray:
    answers = pd.Series(rated.mean_of(judges)).groupby([rated.model, rated.item]).mean()
    return answers.unstack().to_numpy()


def _scores(models: np.ndarray, means: Powered, width: float) -> pd.DataFrame:
    freedom = means.n_labels - 1
    in_general = Estimates(means.corrected, means.in_general, freedom)
    table = pd.DataFrame(
        {
            "model": models,
            "judged": means.judged,
            "labels_only": means.labelled,
            "corrected": means.corrected,
            **_intervals(means.corrected, means.on_these.diagonal(), means.in_general.diagonal(), freedom),
            "n_items": means.n_items,
            "n_labels": means.n_labels,
            "label_worth": means.label_variance / means.residual.diagonal(),
            "width": width,
            "more_labels": _more_labels(means.residual.diagonal(), means.n_labels, means.n_items, width),
        }
    )
    return table.join(standings_of_estimates(models, [in_general]))


def _differences(models: np.ndarray, means: Powered, best_first: np.ndarray, width: float) -> pd.DataFrame:
    ahead, behind = best_first[np.array(np.triu_indices(len(best_first), 1))]

    def variances(covariance: np.ndarray) -> np.ndarray:
        return covariance[ahead, ahead] + covariance[behind, behind] - 2 * covariance[ahead, behind]

    difference = means.corrected[ahead] - means.corrected[behind]
    n_labels = np.minimum(means.n_labels[ahead], means.n_labels[behind])
    n_items = np.maximum(means.n_items[ahead], means.n_items[behind])
    return pd.DataFrame(
        {
            "model": models[ahead],
            "other": models[behind],
            "judged": means.judged[ahead] - means.judged[behind],
            "corrected": difference,
            **_intervals(difference, variances(means.on_these), variances(means.in_general), n_labels - 1),
            "more_labels": _more_labels(variances(means.residual), n_labels, n_items, width),
        }
    )


def _intervals(
    values: np.ndarray, on_these: np.ndarray, in_general: np.ndarray, freedom: np.ndarray
) -> dict[str, np.ndarray]:
    own, general = stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(np.clip([on_these, in_general], 0, None))
    general = np.maximum(general, own)
    return {
        "low": values - own,
        "high": values + own,
        "general_low": values - general,
        "general_high": values + general,
    }


def _more_labels(variance: np.ndarray, n_labels: np.ndarray, n_items: np.ndarray, width: float) -> np.ndarray:
    """It solves width = 2 t √(variance (1/n − 1/N)) for n, with the t of the answer that the normal gives."""

    def needed(quantile: np.ndarray | float) -> np.ndarray:
        return 1 / ((width / 2 / quantile) ** 2 / variance.clip(1e-12) + 1 / n_items)

    total = needed(stdtrit(np.maximum(needed(Z95), n_labels) - 1, 1 - ALPHA / 2))
    return np.maximum(np.ceil(total - 1e-9) - n_labels, 0).astype(np.int64)
