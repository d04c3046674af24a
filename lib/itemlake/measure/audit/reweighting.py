"""How the ranking changes when subtasks are weighted otherwise than by their size.

A scheme gives each subtask a share w, and the shares sum to 1. A model's score under it is Σ w·m, over its subtask
means m, with the variance Σ w²·var(m). Every scheme is set beside the proportional one, in which each item counts once.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.ranks import rank_correlation, reversed_pairs
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95

_USUAL = "proportional"
_RANDOM_WEIGHTINGS = 1000
_REPLICATES = 200


@dataclass(frozen=True)
class Reweighting:
    # A row for each scheme.
    schemes: pd.DataFrame
    # A row for each scheme and model. A model that missed a subtask which the scheme counts has no score.
    scores: pd.DataFrame


@dataclass(frozen=True)
class _Subtasks:
    # The count of items, by subtask. Everything else is in this order.
    sizes: pd.Series
    columns: list[np.ndarray]
    # Each model's mean and that mean's variance: (models, subtasks).
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, subtasks: np.ndarray) -> "_Subtasks":
        grouped = pd.DataFrame(scores.T).groupby(subtasks)
        sizes = grouped.size()
        return cls(
            sizes=sizes,
            columns=[grouped.indices[name] for name in sizes.index],
            means=grouped.mean().to_numpy().T,
            variances=(grouped.var() / grouped.count()).to_numpy().T,
        )

    @property
    def met_all(self) -> np.ndarray:
        """A mask of the models that met every subtask."""
        return ~np.isnan(self.means).any(1)

    def score(self, shares: np.ndarray) -> np.ndarray:
        counted = shares > 0
        return self.means[:, counted] @ shares[counted]

    def standard_error(self, shares: np.ndarray) -> np.ndarray:
        counted = shares > 0
        return np.sqrt(self.variances[:, counted] @ shares[counted] ** 2)


def reweight(
    responses: Responses, subtasks: np.ndarray | None, weights: Mapping[str, float] | None, seed: int
) -> Reweighting:
    """Under proportional and equal weights, and under `weights` if they are given."""
    if subtasks is None:
        if weights:
            raise BadInput("Weights need items with two subtasks or more.")
        return Reweighting(pd.DataFrame(columns=["scheme"]), pd.DataFrame(columns=["scheme", "model"]))
    parts = _Subtasks.of(responses.scores, subtasks)
    schemes = _schemes(parts.sizes, weights)
    random = np.random.default_rng(seed)
    lead_shares = _lead_shares(parts, random)
    resampled = _resampled_scores(responses.scores, parts, schemes, random)

    usual = parts.score(schemes[_USUAL])
    summaries = []
    tables = []
    for name, shares in schemes.items():
        score = parts.score(shares)
        summary = {
            "scheme": name,
            "n_models": int(parts.met_all.sum()),
            # So many items of equal weight would give as steady a score.
            "effective_items": 1 / (shares**2 / parts.sizes).sum(),
            "mean_change": pd.Series(score - usual).abs().mean() * responses.scale.width,
            "rank_correlation": np.nan,
        }
        if parts.met_all.any():
            summary["rank_correlation"] = rank_correlation(score, usual)
            summary["low"], summary["high"] = _rank_correlation_interval(resampled[name], resampled[_USUAL])
        summary["reversed_pairs"] = reversed_pairs(usual, score)
        summaries.append(summary)
        tables.append(_score_table(responses, name, score, parts.standard_error(shares), lead_shares))
    return Reweighting(pd.DataFrame(summaries), pd.concat(tables, ignore_index=True))


def _schemes(sizes: pd.Series, weights: Mapping[str, float] | None) -> dict[str, np.ndarray]:
    schemes = {_USUAL: sizes.to_numpy() / sizes.sum(), "equal": np.full(len(sizes), 1 / len(sizes))}
    if weights:
        schemes["custom"] = _shares_of(weights, sizes.index)
    return schemes


def _shares_of(weights: Mapping[str, float], names: pd.Index) -> np.ndarray:
    given = pd.Series({str(name): weight for name, weight in weights.items()}, dtype=float)
    unknown = given.index.difference(names)
    if len(unknown):
        raise BadInput(f"The weights name {unknown[0]!r}, which is not a subtask. There are: {', '.join(names[:12])}.")
    if not ((given >= 0).all() and 0 < given.sum() < np.inf):
        raise BadInput("Weights should be 0 or more, and not all 0.")
    return (given.reindex(names, fill_value=0) / given.sum()).to_numpy()


def _lead_shares(parts: _Subtasks, random: np.random.Generator) -> np.ndarray:
    """(models,): how often each model comes first under shares drawn evenly from all that are possible."""
    shares = random.dirichlet(np.ones(len(parts.sizes)), _RANDOM_WEIGHTINGS)
    lead_shares = np.full(len(parts.means), np.nan)
    if parts.met_all.any():
        scores = parts.means[parts.met_all] @ shares.T
        leaders = scores.argsort(0)[-1]
        lead_shares[parts.met_all] = np.bincount(leaders, minlength=len(scores)) / _RANDOM_WEIGHTINGS
    return lead_shares


def _resampled_scores(
    scores: np.ndarray, parts: _Subtasks, schemes: Mapping[str, np.ndarray], random: np.random.Generator
) -> dict[str, np.ndarray]:
    """By scheme, (models, replicates). Items are resampled within subtasks, and all schemes see the same samples."""
    resampled = {name: np.zeros((len(scores), _REPLICATES)) for name in schemes}
    for subtask, columns in enumerate(parts.columns):
        means = _resampled_means(scores[:, columns], parts.means[:, subtask], random)
        for name, shares in schemes.items():
            if shares[subtask] > 0:
                resampled[name] += shares[subtask] * means
    return resampled


def _resampled_means(scores: np.ndarray, observed_means: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(models, replicates). A model that met none of a replicate's items keeps its observed mean."""
    n_items = scores.shape[1]
    times_drawn = random.multinomial(n_items, np.full(n_items, 1 / n_items), _REPLICATES).T.astype(np.float64)
    counts = ~np.isnan(scores) @ times_drawn
    sums = np.nan_to_num(scores) @ times_drawn
    return np.where(counts > 0, sums / np.maximum(counts, 1), observed_means[:, None])


def _rank_correlation_interval(resampled: np.ndarray, resampled_usual: np.ndarray) -> tuple[float, float]:
    by_replicate = pd.Series(
        [rank_correlation(scores, usual) for scores, usual in zip(resampled.T, resampled_usual.T, strict=True)]
    )
    return by_replicate.quantile(0.025), by_replicate.quantile(0.975)


def _score_table(
    responses: Responses, scheme: str, score: np.ndarray, error: np.ndarray, lead_shares: np.ndarray
) -> pd.DataFrame:
    low, high = responses.scale.interval(score - Z95 * error, score + Z95 * error)
    return pd.DataFrame(
        {
            "scheme": scheme,
            "model": responses.models,
            "score": responses.scale.from_unit(score),
            "low": low,
            "high": high,
            # Rounded, so that the order of a sum does not break a tie.
            "rank": pd.Series(score).round(12).rank(ascending=False, method="min").astype("Int64"),
            "lead_share": lead_shares,
        }
    )
