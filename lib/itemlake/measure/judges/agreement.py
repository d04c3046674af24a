"""Each judge against the mean of the human ratings."""

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.judges.ratings import LEAST_SHARED, Ratings

_GROUPS = 50
_MEASURES = ("correlation", "concordance", "bias")
_COLUMNS = ["judge", "n_answers", *(name + end for name in _MEASURES for end in ("", "_low", "_high"))]


def agreement(ratings: Ratings, humans: np.ndarray) -> pd.DataFrame:
    """Of single ratings. A human is set against the other humans, which shows what a judge could hope for."""
    rows = []
    for at, name in enumerate(ratings.judges):
        others = humans & (np.arange(len(humans)) != at)
        truth = ratings.mean_of(others)[ratings.answer]
        used = (ratings.judge == at) & ~np.isnan(truth)
        if len(np.unique(answers := ratings.answer[used])) < LEAST_SHARED:
            continue
        own, truth = ratings.score[used], truth[used]
        by_model = pd.DataFrame({"own": own, "truth": truth}).groupby(ratings.model[answers]).mean()
        row = {"judge": name, "n_answers": len(np.unique(answers)), **_measures(own, truth, ratings.item[answers])}
        spearman = rank_correlation(*by_model.to_numpy().T) if len(by_model) > 2 else np.nan
        rows.append(row | {"mean_absolute_error": np.abs(own - truth).mean(), "model_spearman": spearman})
    return pd.DataFrame(rows, columns=[*_COLUMNS, "mean_absolute_error", "model_spearman"])


def _measures(own: np.ndarray, truth: np.ndarray, items: np.ndarray) -> dict[str, float]:
    """With intervals from leaving out one group of items at a time."""
    groups = np.unique(items, return_inverse=True)[1] % _GROUPS
    own, truth = own - truth.mean(), truth - truth.mean()
    sums = np.array([np.bincount(groups, one) for one in (None, own, truth, own**2, truth**2, own * truth)])
    count, total = sums.shape[1], sums.sum(1, keepdims=True)
    samples = np.hstack([total, total - sums]) if count > 1 else total
    x, y, xx, yy, xy = samples[1:] / samples[0]
    covariance, spreads = xy - x * y, np.where([xx - x**2 > 1e-12, yy - y**2 > 1e-12], [xx - x**2, yy - y**2], np.nan)
    values = covariance / np.sqrt(spreads.prod(0)), 2 * covariance / (spreads.sum(0) + (x - y) ** 2), x - y
    found: dict[str, float] = {}
    for name, (value, *left_out) in zip(_MEASURES, values, strict=True):
        margin = stats.t.ppf(0.975, count - 1) * np.sqrt(np.var(left_out) * (count - 1)) if left_out else np.nan
        bound = np.inf if name == "bias" else 1
        found |= {
            name: value,
            f"{name}_low": np.maximum(value - margin, -bound),
            f"{name}_high": np.minimum(value + margin, bound),
        }
    return found
