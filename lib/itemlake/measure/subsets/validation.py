"""Strategies tried on held-out models. Each fold chooses its own items, so the errors include the choosing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.subsets.panel import Panel

PLAIN = "random, plain mean"
_FOLDS, _LEADERS, _PLAIN_DRAWS = 5, 5, 50
# Small panels are dealt again, until about this many models have been held out.
_ENOUGH_TRIALS = 200

Chooser = Callable[[Panel, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Estimator:
    linear_share: float
    # The 95% interval's half-width for a score of one half.
    margin: float

    def estimate(self, pair: np.ndarray) -> np.ndarray:
        return pair[0] + self.linear_share * (pair[1] - pair[0])

    def half_width(self, estimate: np.ndarray) -> np.ndarray:
        return self.margin * _spread(estimate)


def _spread(estimate: np.ndarray) -> np.ndarray:
    return 0.25 + 1.5 * np.sqrt((estimate * (1 - estimate)).clip(min=0))


def compare(panel: Panel, choosers: Mapping[str, Chooser], size: int, lineages: np.ndarray, seed: int) -> pd.DataFrame:
    """A row for each way of choosing, and one for the plain mean of random items."""
    random, scores = np.random.default_rng(seed), panel.fit.responses.matrix()
    truth, rounds = panel.filled.mean(1), min(4, -(-_ENOUGH_TRIALS // len(scores)))
    pairs = {name: np.zeros((2, rounds, len(scores))) for name in choosers}
    for number in range(rounds):
        folds = (random.permutation(lineages.max() + 1) % _FOLDS)[lineages]
        for fold in np.unique(folds):
            known, held = panel.among(folds != fold), folds == fold
            for name, choose in choosers.items():
                columns = choose(known, random)
                pairs[name][:, number, held] = known.estimates(columns, scores[held][:, columns])
    rows = []
    for name, pair in pairs.items():
        gap = pair[1] - pair[0]
        share = float(np.clip((gap * (truth - pair[0])).sum() / max((gap**2).sum(), 1e-12), 0, 1))
        estimates = Estimator(share, 0).estimate(pair)
        rows.append({"strategy": name, "linear_share": share, **_judged(estimates, truth)})
    forms = (random.permutation(scores.shape[1])[:size] for _ in range(_PLAIN_DRAWS))
    rows.append({"strategy": PLAIN, **_judged(np.array([panel.filled[:, one].mean(1) for one in forms]), truth)})
    table = pd.DataFrame(rows)
    plain = table["mean_error"].iloc[-1]
    return table.assign(error_ratio=table["mean_error"] / plain if plain > 1e-9 else np.nan)


def _judged(estimates: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    """`estimates` is rounds × models."""
    count, errors = len(truth), np.abs(estimates - truth)
    scaled, leaders = errors / _spread(estimates), np.argsort(-truth)[:_LEADERS]
    # The conformal quantile needs 19 models and is unsteady for long after, so Student's bound stands under it.
    conformal = np.quantile(scaled, min(1, 0.95 * (count + 1) / count))
    return {
        "mean_error": errors.mean(),
        "mean_error_se": errors.mean(0).std(ddof=1) / count**0.5,
        "spearman": np.mean([rank_correlation(one, truth) for one in estimates]),
        "kendall": np.mean([stats.kendalltau(one, truth).statistic for one in estimates]),
        "top_five": np.mean([np.isin(np.argsort(-one)[:_LEADERS], leaders).mean() for one in estimates]),
        "margin": max(conformal, stats.t.ppf(0.975, count) * np.sqrt((scaled**2).mean())),
    }
