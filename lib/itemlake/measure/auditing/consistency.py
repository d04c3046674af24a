"""Alpha for a benchmark and its subtasks, and whether its leaders can still be told apart."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.irt import reports
from itemlake.measure.irt.fitting import Fit

RELIABLE = 0.7
_LEAST_LEADERS = 5


def alpha(scores: np.ndarray) -> dict[str, float]:
    """With Feldt's interval. With gaps, the mean covariance comes from the pairs of items that each model met."""
    seen, count = ~np.isnan(scores), scores.shape[1]
    met = seen.sum(1)
    centred = np.nan_to_num(scores - np.nanmean(scores, axis=0))
    squares, pairs = (centred**2).sum(1), (met * (met - 1)).sum()
    covariance = (centred.sum(1) ** 2 - squares).sum() / max(pairs, 1)
    total, models = squares.sum() / met.sum() + (count - 1) * covariance, int((met > 1).sum())
    if models < 3 or total <= 1e-12:
        return dict.fromkeys(("alpha", "alpha_low", "alpha_high"), np.nan)
    value = count * covariance / total
    low, high = 1 - (1 - value) * stats.f.ppf([0.975, 0.025], models - 1, (models - 1) * (met[met > 1].mean() - 1))
    return {"alpha": value, "alpha_low": low, "alpha_high": high}


def subtask_table(scores: np.ndarray, subtasks: np.ndarray | None) -> pd.DataFrame:
    rows = [
        {"subtask": name, "n_items": len(columns), "pass_rate": np.nanmean(part := scores[:, columns]), **alpha(part)}
        for name, columns in ({} if subtasks is None else pd.Series(subtasks).groupby(subtasks).indices).items()
    ]
    table = pd.DataFrame(rows, columns=["subtask", "n_items", "pass_rate", "alpha", "alpha_low", "alpha_high"])
    return table.assign(reliable=table["alpha"] >= RELIABLE)


def saturation(scores: np.ndarray, fitted: Fit) -> dict[str, Any]:
    """Among the top fifth of the models."""
    means = np.where(np.isnan(scores), fitted.predict_matrix(), scores).mean(1)
    leaders = np.argsort(-means, kind="stable")[: max(_LEAST_LEADERS, len(means) // 5)]
    top = scores[leaders][:, (~np.isnan(scores[leaders])).sum(0) > 1]
    facts = {"n_leaders": len(leaders), "headroom": 1 - means[leaders[0]]}
    curve = reports.information(fitted, None)
    at_leaders = np.interp(fitted.theta[leaders] * reports.unit(fitted), curve["theta"], curve["information"])
    facts["leaders_information"] = at_leaders.mean() / curve["information"].max()
    if top.shape[1] < 2:
        return facts
    # Items that all of them pass or fail add nothing to the error of a difference.
    noise = np.nanvar(top, axis=0, ddof=1).mean() / (~np.isnan(top)).sum(1).mean()
    spread = means[leaders].std(ddof=1)
    separation = spread / np.sqrt(max(noise - spread**2 / top.shape[1], 1e-12))
    return facts | {
        "passed_by_all_leaders": (np.nanmin(top, axis=0) == 1).mean(),
        "leaders_separation": separation,
        # Below this, under half of the variance among them is real.
        "saturated": bool(separation < np.sqrt(2)),
    }
