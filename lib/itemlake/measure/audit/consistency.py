"""Alpha for a benchmark and its subtasks, and whether its leaders can still be told apart."""

from typing import Any

import numpy as np
import pandas as pd

from itemlake.measure.core.consistency import coefficient_alpha
from itemlake.measure.irt import reports
from itemlake.measure.irt.fitting import Fit

RELIABLE = 0.7
_LEAST_LEADERS = 5


def subtask_table(scores: np.ndarray, subtasks: np.ndarray | None) -> pd.DataFrame:
    rows = [
        {
            "subtask": name,
            "n_items": len(columns),
            "pass_rate": np.nanmean(part := scores[:, columns]),
            **vars(coefficient_alpha(part)),
        }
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
