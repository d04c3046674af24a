"""How the ranking changes when subtasks are weighted otherwise than by their size."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from itemlake.errors import BadInput
from itemlake.measure.core.ranks import rank_correlation, reversed_pairs
from itemlake.measure.core.responses import Responses
from itemlake.measure.core.results import Z95

_DIRICHLET_DRAWS, _REPLICATES = 1000, 200


def reweighted(
    responses: Responses, subtasks: np.ndarray | None, weights: Mapping[str, float] | None, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each scheme beside the proportional one, and the scores under it of the models that met every subtask."""
    if subtasks is None:
        if weights:
            raise BadInput("Weights need items with two subtasks or more.")
        return pd.DataFrame(columns=["scheme"]), pd.DataFrame(columns=["scheme", "model"])
    grouped = pd.DataFrame(responses.scores.T).groupby(subtasks)
    sizes, random, scale = grouped.size(), np.random.default_rng(seed), responses.scale
    means, variances = grouped.mean().to_numpy().T, (grouped.var() / grouped.count()).to_numpy().T
    schemes = {"proportional": sizes.to_numpy() / sizes.sum(), "equal": np.full(len(sizes), 1 / len(sizes))}
    if weights:
        schemes["custom"] = _checked(weights, sizes.index)
    whole = ~np.isnan(means).any(1)
    leaders = (means[whole] @ random.dirichlet(np.ones(len(sizes)), _DIRICHLET_DRAWS).T).argsort(0)[-1:].ravel()
    lead_share = np.full(len(means), np.nan)
    lead_share[whole] = np.bincount(leaders, minlength=whole.sum()) / _DIRICHLET_DRAWS

    resampled = {name: np.zeros((len(means), _REPLICATES)) for name in schemes}
    for at, name in enumerate(sizes.index):
        part = responses.scores[:, grouped.indices[name]]
        counts = random.multinomial(part.shape[1], np.full(part.shape[1], 1 / part.shape[1]), _REPLICATES).T * 1.0
        met = ~np.isnan(part) @ counts
        mean = np.where(met > 0, np.nan_to_num(part) @ counts / np.maximum(met, 1), means[:, at, None])
        for scheme, shares in schemes.items():
            resampled[scheme] += shares[at] * mean if shares[at] else 0

    summaries, tables, usual = [], [], means @ schemes["proportional"]
    for scheme, shares in schemes.items():
        used = shares > 0
        score, se = means[:, used] @ shares[used], np.sqrt(variances[:, used] @ shares[used] ** 2)
        low, high = scale.interval(score - Z95 * se, score + Z95 * se)
        rank = pd.Series(score).rank(ascending=False, method="min").astype("Int64")
        columns = {"score": scale.from_unit(score), "low": low, "high": high, "rank": rank, "lead_share": lead_share}
        tables.append(pd.DataFrame({"scheme": scheme, "model": responses.models, **columns}))
        pairs = zip(resampled[scheme].T, resampled["proportional"].T, strict=True)
        ends = pd.Series([rank_correlation(*pair) for pair in pairs]).quantile([0.025, 0.975]) if whole.any() else None
        summaries.append(
            {
                "scheme": scheme,
                "n_models": int(whole.sum()),
                "effective_items": 1 / (shares**2 / sizes).sum(),
                "mean_change": pd.Series(score - usual).abs().mean() * scale.width,
                "rank_correlation": rank_correlation(score, usual) if whole.any() else np.nan,
                **({} if ends is None else {"low": ends.iloc[0], "high": ends.iloc[1]}),
                "reversed_pairs": reversed_pairs(usual, score),
            }
        )
    return pd.DataFrame(summaries), pd.concat(tables, ignore_index=True)


def _checked(weights: Mapping[str, float], names: pd.Index) -> np.ndarray:
    given = pd.Series({str(name): weight for name, weight in weights.items()}, dtype=float)
    if len(unknown := given.index.difference(names)):
        raise BadInput(f"The weights name {unknown[0]!r}, which is not a subtask. There are: {', '.join(names[:12])}.")
    if not ((given >= 0).all() and 0 < given.sum() < np.inf):
        raise BadInput("Weights should be 0 or more, and not all 0.")
    return (given.reindex(names, fill_value=0) / given.sum()).to_numpy()
