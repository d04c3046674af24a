"""Strategies tried on held-out models.

A form always looks good on the models that chose it. So the models are dealt into folds, whole lineages at a time. For
each fold the panel is refitted to the other folds, each strategy chooses its items afresh, and the held-out models'
full scores are predicted from those items alone. The errors thus include the choosing.

The same predictions give each strategy its blend and its margin. The yardstick is what one would do without any of
this: run random items and take their plain mean. Scores here run from 0 to 1.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, fields

import numpy as np
import pandas as pd
from scipy import stats

from itemlake.measure.core.ranks import rank_correlation
from itemlake.measure.core.splits import folds_of_clusters
from itemlake.measure.subsets.estimates import Estimates
from itemlake.measure.subsets.panel import Panel
from itemlake.measure.subsets.scoring import relative_error
from itemlake.measure.subsets.strategies import Strategy

PLAIN = "random, plain mean"
_FOLDS = 5
# A small panel is dealt again, in further rounds, until about this many models have been held out.
_ENOUGH_HELD_OUT = 200
_MOST_ROUNDS = 4
_PLAIN_DRAWS = 50
_LEADERS = 5


@dataclass(frozen=True)
class Accuracy:
    """How well one strategy's estimates match the full scores. The fields are named as the lake's columns are."""

    mean_error: float
    mean_error_se: float
    spearman: float
    kendall: float
    # The share of the five best models that the estimates also put in the top five.
    top_five: float
    # The 95% interval's half-width for a score of one half.
    margin: float


@dataclass(frozen=True)
class Comparison:
    # Indexed by strategy, with `PLAIN` last: the fields of `Blend` and of `Accuracy`, and error_ratio.
    table: pd.DataFrame
    # Whether every fold's panel did.
    converged: bool


@dataclass(frozen=True)
class _HeldOut:
    # By strategy. Each array is (rounds, models), since a round holds out every model once.
    estimates: Mapping[str, Estimates]
    # The strategies that draw samples.
    samplers: frozenset[str]
    converged: bool


def compare_strategies(
    panel: Panel, strategies: Mapping[str, Strategy], size: int, lineages: np.ndarray, seed: int
) -> Comparison:
    """`lineages` holds each model's code from 0. `error_ratio` is the mean error over that of the plain mean."""
    random = np.random.default_rng(seed)
    truth = panel.full_scores
    held_out = _predict_held_out(panel, strategies, size, lineages, random)

    rows = []
    for name, estimates in held_out.estimates.items():
        blend = estimates.best_blend(truth, is_sample=name in held_out.samplers)
        rows.append({"strategy": name, **asdict(blend), **asdict(_accuracy(estimates.blended(blend), truth))})
    plain = _accuracy(_plain_means(panel, size, random), truth)
    rows.append({"strategy": PLAIN, **asdict(plain)})

    table = pd.DataFrame(rows).set_index("strategy")
    # A form of all the items leaves the plain mean no error to compare with.
    table["error_ratio"] = table["mean_error"] / plain.mean_error if plain.mean_error > 1e-9 else np.nan
    # The newest column comes last, where it moves none that a program may count on.
    table["mean_share"] = table.pop("mean_share")
    return Comparison(table, held_out.converged)


def _predict_held_out(
    panel: Panel, strategies: Mapping[str, Strategy], size: int, lineages: np.ndarray, random: np.random.Generator
) -> _HeldOut:
    scores = panel.responses.matrix()
    n_models = len(scores)
    n_rounds = min(_MOST_ROUNDS, math.ceil(_ENOUGH_HELD_OUT / n_models))
    # By strategy: (the fields of `Estimates`, rounds, models).
    found = {name: np.zeros((len(fields(Estimates)), n_rounds, n_models)) for name in strategies}
    samplers = set()
    converged = True
    for round_number in range(n_rounds):
        folds = folds_of_clusters(lineages, _FOLDS, random)
        for fold in np.unique(folds):
            held = folds == fold
            others = panel.among(~held)
            converged = converged and others.fit.solution.converged
            for name, choose in strategies.items():
                selection = choose(others, size, random)
                estimates = Estimates.of(others, selection, scores[np.ix_(held, selection.columns)])
                found[name][:, round_number, held] = astuple(estimates)
                if selection.is_sample:
                    samplers.add(name)
    return _HeldOut({name: Estimates(*arrays) for name, arrays in found.items()}, frozenset(samplers), converged)


def _plain_means(panel: Panel, size: int, random: np.random.Generator) -> np.ndarray:
    """(draws, models). Nothing is learned from the models, so none need be held out."""
    means = []
    for _ in range(_PLAIN_DRAWS):
        columns = random.permutation(panel.responses.shape[1])[:size]
        means.append(panel.filled[:, columns].mean(1))
    return np.array(means)


def _accuracy(estimates: np.ndarray, truth: np.ndarray) -> Accuracy:
    """`estimates` is (rounds, models), and `truth` is (models,)."""
    errors = np.abs(estimates - truth)
    return Accuracy(
        mean_error=errors.mean(),
        # The rounds repeat the same models, so only the models count as independent.
        mean_error_se=errors.mean(0).std(ddof=1) / len(truth) ** 0.5,
        spearman=float(np.mean([rank_correlation(estimate, truth) for estimate in estimates])),
        kendall=float(np.mean([stats.kendalltau(estimate, truth).statistic for estimate in estimates])),
        top_five=float(np.mean([_shared_leaders(estimate, truth) for estimate in estimates])),
        margin=_margin(errors / relative_error(estimates)),
    )


def _shared_leaders(estimate: np.ndarray, truth: np.ndarray) -> float:
    return float(np.isin(_leaders(estimate), _leaders(truth)).mean())


def _leaders(scores: np.ndarray) -> np.ndarray:
    """Rounded, so that the last digits of the arithmetic do not decide a tie."""
    return np.argsort(-scores.round(9), kind="stable")[:_LEADERS]


def _margin(errors: np.ndarray) -> float:
    """What 95% of new models' errors stay under. `errors` is (rounds, models), as if every score were one half."""
    n_models = errors.shape[1]
    conformal = np.quantile(errors, min(1, 0.95 * (n_models + 1) / n_models))
    # The conformal quantile needs 19 models and is unsteady for long after, so Student's bound stands under it.
    student = stats.t.ppf(0.975, n_models) * np.sqrt((errors**2).mean())
    return max(conformal, student)
