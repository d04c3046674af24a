"""Each judge's single ratings x against the mean y of the human ratings of the same answers.

    correlation = cov / √(var x · var y)      bias = mean x − mean y      concordance = 2·cov / (var x + var y + bias²)

Lin's concordance is 1 only if the judge gives the humans' very scores. Cohen's κ, F1 and Matthews' correlation compare
verdicts, where to pass is to lie above the scale's middle. The intervals come from a jackknife over items.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.judges.ratings import LEAST_SHARED, Ratings

_JACKKNIFE_GROUPS = 50
_LEAST_MODELS = 3
_NO_VARIANCE = 1e-12
_COLUMNS = [
    "judge",
    "n_answers",
    *(name + end for name in ("correlation", "concordance", "bias") for end in ("", "_low", "_high")),
    "mean_absolute_error",
    "model_spearman",
    *(name + end for name in ("kappa", "f1", "mcc") for end in ("", "_low", "_high")),
]


@dataclass(frozen=True)
class Agreement:
    table: pd.DataFrame
    # The judges who have no row because they share too few answers with the humans.
    left_out: list[str]


def agreement(ratings: Ratings, humans: np.ndarray, pass_mark: float) -> Agreement:
    """A human is set against the other humans, which shows what a judge could hope for."""
    rows = []
    left_out = []
    for judge, name in enumerate(ratings.judges):
        other_humans = humans & (np.arange(ratings.n_judges) != judge)
        if not other_humans.any():
            continue
        truth = ratings.mean_of(other_humans)[ratings.answer]
        used = (ratings.judge == judge) & ~np.isnan(truth)
        answers = ratings.answer[used]
        n_answers = len(np.unique(answers))
        if n_answers < LEAST_SHARED:
            left_out.append(name)
            continue
        scores = ratings.score[used]
        truth = truth[used]
        groups = np.unique(ratings.item[answers], return_inverse=True)[1] % _JACKKNIFE_GROUPS
        rows.append(
            {
                "judge": name,
                "n_answers": n_answers,
                **_measures(scores, truth, groups),
                **_measures_of_verdicts(scores > pass_mark, truth > pass_mark, groups),
                "mean_absolute_error": np.abs(scores - truth).mean(),
                "model_spearman": _order_of_models(scores, truth, ratings.model[answers]),
            }
        )
    return Agreement(pd.DataFrame(rows, columns=_COLUMNS), left_out)


def _order_of_models(scores: np.ndarray, truth: np.ndarray, models: np.ndarray) -> float:
    means = pd.DataFrame({"judged": scores, "truth": truth}).groupby(models).mean()
    if len(means) < _LEAST_MODELS:
        return np.nan
    return rank_correlation(means["judged"].to_numpy(), means["truth"].to_numpy())


def _measures(scores: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    # A shared centre changes no measure, and keeps the moments precise.
    x = scores - truth.mean()
    y = truth - truth.mean()

    mean_x = _jackknife_means(x, groups)
    mean_y = _jackknife_means(y, groups)
    variance_x = _unless_zero(_jackknife_means(x**2, groups) - mean_x**2)
    variance_y = _unless_zero(_jackknife_means(y**2, groups) - mean_y**2)
    covariance = _jackknife_means(x * y, groups) - mean_x * mean_y
    bias = mean_x - mean_y
    return (
        _with_interval("correlation", covariance / np.sqrt(variance_x * variance_y), bound=1)
        | _with_interval("concordance", 2 * covariance / (variance_x + variance_y + bias**2), bound=1)
        | _with_interval("bias", bias, bound=np.inf)
    )


def _measures_of_verdicts(passed: np.ndarray, good: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    pass_rate = _jackknife_means(passed, groups)
    good_rate = _jackknife_means(good, groups)
    both = _jackknife_means(passed & good, groups)
    covariance = both - pass_rate * good_rate
    disagreement_by_chance = _unless_zero(pass_rate + good_rate - 2 * pass_rate * good_rate)
    variances = _unless_zero(pass_rate * (1 - pass_rate) * good_rate * (1 - good_rate))
    f1 = _with_interval("f1", 2 * both / _unless_zero(pass_rate + good_rate), bound=1)
    return (
        _with_interval("kappa", 2 * covariance / disagreement_by_chance, bound=1)
        | {name: np.maximum(value, 0) for name, value in f1.items()}
        | _with_interval("mcc", covariance / np.sqrt(variances), bound=1)
    )


def _jackknife_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean of all the values, and then, if there are several groups, the mean without each."""
    sums = np.bincount(groups, values)
    counts = np.bincount(groups)
    overall = np.array([sums.sum() / counts.sum()])
    if len(counts) == 1:
        return overall
    return np.concatenate([overall, (sums.sum() - sums) / (counts.sum() - counts)])


def _unless_zero(variances: np.ndarray) -> np.ndarray:
    return np.where(variances > _NO_VARIANCE, variances, np.nan)


def _with_interval(name: str, values: np.ndarray, bound: float) -> dict[str, float]:
    """`values` is laid out as `_jackknife_means` are. The interval is kept within ± `bound`."""
    estimate = values[0]
    without_each = values[1:]
    margin = np.nan
    if len(without_each):
        freedom = len(without_each) - 1
        margin = stats.t.ppf(0.975, freedom) * np.sqrt(without_each.var() * freedom)
    return {
        name: estimate,
        f"{name}_low": np.maximum(estimate - margin, -bound),
        f"{name}_high": np.minimum(estimate + margin, bound),
    }
