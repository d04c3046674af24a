"""Severity, noise and self-preference, against the quality that the judges agree on.

rating = mean + sensitivity × quality + self-preference × own + noise, where an answer's quality is normal.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.measure.judges.estimation import clustered_estimate, minimised
from itemlake.measure.judges.ratings import LEAST_SHARED, Ratings

# In standard deviations of the scores. A judge that always agrees has no less noise than this.
_LEAST_NOISE = 0.01


def consensus(
    ratings: Ratings, own: np.ndarray, reference: np.ndarray, device: torch.device
) -> tuple[pd.DataFrame, bool]:
    """`own` is answers × judges. Severity is measured from the mean of the `reference` judges."""
    seen, count = ratings.counts > 0, len(ratings.judges)
    compared = seen & (seen & ~own).sum(1, keepdims=True).astype(bool)
    tested = np.minimum((compared & own).sum(0), (seen & ~own).sum(0)) >= LEAST_SHARED
    centre, unit = np.nanmean(ratings.means), np.nanstd(ratings.means)
    scores, mask, favoured = (
        torch.as_tensor(one, dtype=torch.float64, device=device)
        for one in (np.nan_to_num(ratings.means - centre) / unit, seen, own[:, tested])
    )
    columns, sizes = torch.as_tensor(np.flatnonzero(tested), device=device), [count] * 3 + [int(tested.sum())] * 2

    def unpacked(values: Tensor) -> tuple[Tensor, ...]:
        means, loadings, log_noise, favour, merit = values.split(sizes)
        # Two judges cannot show which of them is the more sensitive.
        loadings = loadings if count > 2 else loadings.mean().expand(count)
        return means, loadings, (2 * log_noise).exp() + _LEAST_NOISE**2, favour, merit

    def log_likelihoods(values: Tensor) -> Tensor:
        means, loadings, noise, favour, merit = unpacked(values)
        # A judge's own answers may really be better, which all the judges would see.
        left = (scores - means - (favoured @ merit)[:, None] * loadings).index_add(
            1, columns, -favoured * favour
        ) * mask
        precision = 1 + mask @ (loadings**2 / noise)
        explained = (left @ (loadings / noise)) ** 2 / precision
        return (explained - left**2 @ (1 / noise) - precision.log() - mask @ noise.log()) / 2

    def penalty(values: Tensor) -> Tensor:
        _, loadings, log_noise, favour, merit = values.split(sizes)
        spreads = loadings - loadings.mean(), (log_noise + 0.7) / 1.5, favour / 3, merit / 3
        return torch.cat(spreads).square().sum() / 2

    start = torch.cat(
        [scores.new_full((size,), value) for size, value in zip(sizes, (0, 0.7, -0.5, 0, 0), strict=True)]
    )
    units = torch.cat([mask.sum(0)] * 3 + [favoured.sum(0)] * 2).rsqrt()
    found, converged = minimised(lambda values: penalty(values) - log_likelihoods(values).sum(), start, units)
    estimate = clustered_estimate(log_likelihoods, penalty, found, ratings.item, converged)

    # Where a judge rated each answer several times, the fit saw means, which are steadier than one rating.
    averaged = np.nanmean(1 - 1 / np.where(seen, ratings.counts, np.nan), axis=0)
    hidden = torch.as_tensor(np.nan_to_num(ratings.repeat_variance) * averaged / unit**2)
    shares = favoured.mean(0).cpu()

    def column(name: str, derive: Callable[..., Tensor]) -> dict[str, np.ndarray]:
        return estimate.of(name, lambda values: derive(*unpacked(values)))

    def severity(means: Tensor, loadings: Tensor, noise: Tensor, favour: Tensor, merit: Tensor) -> Tensor:
        typical = means + loadings * (shares @ merit)
        return unit * (typical[torch.as_tensor(reference)].mean() - typical)

    table = pd.DataFrame(
        column("severity", severity)
        | column("noise", lambda _, loadings, noise, *rest: unit * (noise + hidden).sqrt())
        | column("sensitivity", lambda _, loadings, *rest: loadings / loadings.mean())
        | column("reliability", lambda _, loadings, noise, *rest: loadings**2 / (loadings**2 + noise + hidden))
    )
    table["noise_low"] = table["noise_low"].clip(0)
    table[["reliability_low", "reliability_high"]] = table[["reliability_low", "reliability_high"]].clip(0, 1)
    names = [f"self_preference{end}" for end in ("", "_se", "_low", "_high")]
    favours = column(names[0], lambda *parts: unit * parts[3]) if tested.any() else {}
    table = table.join(pd.DataFrame(favours, index=np.flatnonzero(tested), columns=names, dtype=float))
    return table.assign(repeat_noise=np.sqrt(ratings.repeat_variance)), converged
