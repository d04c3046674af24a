"""Signal detection: is a judge undiscerning, or merely lenient, and does a nuisance feature sway it?

P(rating above category k) = Φ(d(good − ½) − c_k − c₁x). The truth is the humans' mean, cut at the scale's middle.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import stats
from scipy.special import ndtri
from sklearn.metrics import roc_auc_score
from torch import Tensor

from itemlake.measure.core.results import Z95
from itemlake.measure.judges.estimation import Estimate, clustered_estimate, minimised
from itemlake.measure.judges.ratings import Ratings

_LEAST_EACH, _MOST_CATEGORIES, _BEYOND = 10, 10, 50.0


def detection(ratings: Ratings, humans: np.ndarray, middle: float, seed: int) -> dict[str, pd.DataFrame]:
    """Tables by judge, by judge and model, by judge and feature, and by rating."""
    truth, features = ratings.mean_of(humans), ratings.standard_features()
    tables: dict[str, list[pd.DataFrame]] = {"detection": [], "corrected": [], "effects": [], "calibrated": []}
    for at in np.flatnonzero(~humans):
        answers, scores = ratings.answer[ratings.judge == at], ratings.score[ratings.judge == at]
        labelled, good, items = ~np.isnan(truth[answers]), truth[answers] > middle + 1e-9, ratings.item[answers]
        if min(len(np.unique(answers[labelled & side])) for side in (good, ~good)) < _LEAST_EACH:
            continue
        passed = scores > middle + 1e-9
        rates = _Rates(passed, labelled & good, labelled & ~good, items)
        found = {
            "detection": pd.DataFrame([rates.summary()]),
            "corrected": rates.corrected(ratings.models[ratings.model[answers]]),
        }
        if len(features.columns) and np.ptp(scores[labelled]):
            x = features.iloc[answers].reset_index(drop=True)
            found["effects"], latent = _nuisance(scores, good, labelled, x, items, seed)
            each = pd.DataFrame({"model": ratings.models[ratings.model[answers]], "item": ratings.items[items]})
            found["calibrated"] = (
                each.assign(score=scores, calibrated=latent).groupby(list(each), as_index=False).mean()
            )
        for name, table in found.items():
            table.insert(0, "judge", ratings.judges[at])
            tables[name].append(table)
    return {
        name: pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["judge"])
        for name, parts in tables.items()
    }


class _Rates:
    """Hit and false-alarm rates. An error is a sum over items, each with its own pull on the estimate."""

    def __init__(self, passed: np.ndarray, good: np.ndarray, bad: np.ndarray, items: np.ndarray) -> None:
        self._passed, self._items, self._sides = passed, items, np.array([good, bad])
        self._rates = np.array([(passed[side].sum() + 0.5) / (side.sum() + 1) for side in (good, bad)])
        self._pulls = np.array([self._pull(side, rate) for side, rate in zip((good, bad), self._rates, strict=True)])
        self._floors = self._rates * (1 - self._rates) / [good.sum() + 1, bad.sum() + 1]

    def _pull(self, rows: np.ndarray, rate: float) -> np.ndarray:
        return np.bincount(self._items[rows], self._passed[rows] - rate, self._items.max() + 1) / rows.sum()

    def summary(self) -> dict[str, float]:
        z, found = ndtri(self._rates), {"hit_rate": self._rates[0], "false_alarm_rate": self._rates[1]}
        for name, signs in {"d_prime": np.array([1, -1]), "criterion": np.array([-0.5, -0.5])}.items():
            slopes = signs / stats.norm.pdf(z)
            margin = Z95 * np.sqrt(max(((slopes @ self._pulls) ** 2).sum(), slopes**2 @ self._floors))
            found |= {name: signs @ z, f"{name}_low": signs @ z - margin, f"{name}_high": signs @ z + margin}
        return found

    def corrected(self, models: np.ndarray) -> pd.DataFrame:
        """Rogan and Gladen's. It needs a judge who tells good from bad, and errs alike on every model."""
        (hit, false), rows, members = self._rates, [], pd.Series(models).groupby(models).indices
        gap = hit - false if self.summary()["d_prime_low"] > 0 and self._errs_alike(members.values()) else np.nan
        for model, own in members.items():
            raw = self._passed[own].mean()
            rate, pull = (
                (raw - false) / gap,
                np.bincount(self._items[own], self._passed[own] - raw, self._items.max() + 1),
            )
            margin = Z95 * np.linalg.norm(pull / len(own) - np.array([rate, 1 - rate]) @ self._pulls) / gap
            possible = rate - margin < 1 and rate + margin > 0
            rows.append(
                [model, raw, *np.clip([rate, rate - margin, rate + margin], 0, 1) * (1 if possible else np.nan)]
            )
        return pd.DataFrame(rows, columns=["model", "pass_rate", "corrected_rate", "low", "high"])

    def _errs_alike(self, members: Iterable[np.ndarray]) -> bool:
        expected = self._rates @ self._sides
        left, noise = (self._passed - expected) * self._sides.any(0), expected * (1 - expected)
        squares = [
            left[own].sum() ** 2 / max((np.bincount(self._items[own], left[own]) ** 2).sum(), noise[own].sum())
            for own in members
            if noise[own].any()
        ]
        return bool(len(squares) < 2 or stats.chi2.sf(sum(squares), len(squares) - 1) > 0.001)


def _nuisance(
    scores: np.ndarray, good: np.ndarray, labelled: np.ndarray, x: pd.DataFrame, items: np.ndarray, seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """The features' effects, and each rating's latent score with them taken out."""
    values = np.unique(scores[labelled])
    if len(values) > _MOST_CATEGORIES:
        values = np.unique(np.quantile(scores[labelled], np.linspace(0, 1, _MOST_CATEGORIES + 1)[1:], method="lower"))
    categories, count = np.searchsorted(values, scores).clip(max=len(values) - 1), len(x.columns)
    design = np.column_stack([good - 0.5, -x, (good - 0.5)[:, None] * x.to_numpy()])

    def fitted(rows: np.ndarray, columns: int) -> Estimate:
        return _probit(categories[rows], len(values), design[rows, :columns], items[rows])

    main, varying = fitted(labelled, 1 + count), fitted(labelled, 1 + 2 * count)
    half, held_out = np.random.default_rng(seed).permutation(items.max() + 1)[items] % 2 == 1, np.zeros(len(scores))
    for side in (half, ~half):
        # With one item there is no other half to learn from.
        other = fitted(labelled & ~side, 1 + count) if (labelled & ~side).any() else main
        held_out[side] = _latent(other, categories[side], x.to_numpy()[side])
    table: dict[str, Any] = {"feature": x.columns, **main.of("criterion_shift", lambda at: at[1 : 1 + count])}
    table |= varying.of("sensitivity_shift", lambda at: at[1 + count : 1 + 2 * count])
    for name in ("criterion_shift", "sensitivity_shift"):
        table[f"{name}_p_value"] = 2 * stats.norm.sf(np.abs(table[name] / table.pop(f"{name}_se")))
    areas = {"auc_before": scores, "auc_after": held_out}
    table |= {name: roc_auc_score(good[labelled], one[labelled]) for name, one in areas.items()}
    return pd.DataFrame(table), _latent(main, categories, x.to_numpy())


def _cuts(raw: Tensor) -> Tensor:
    return torch.cat(
        [raw.new_full((1,), -_BEYOND), torch.cat([raw[:1], raw[1:].exp()]).cumsum(0), raw.new_full((1,), _BEYOND)]
    )


def _probit(categories: np.ndarray, count: int, design: np.ndarray, items: np.ndarray) -> Estimate:
    """The design's coefficients, then the first cut and the logs of the steps between cuts."""
    columns, chosen, width = torch.as_tensor(design), torch.as_tensor(categories), design.shape[1]

    def log_likelihoods(at: Tensor) -> Tensor:
        cuts, mean = _cuts(at[width:]), columns @ at[:width]
        return (torch.special.ndtr(cuts[chosen + 1] - mean) - torch.special.ndtr(cuts[chosen] - mean) + 1e-14).log()

    def penalty(at: Tensor) -> Tensor:
        return (at / 10).square().sum() / 2

    cuts = ndtri((np.bincount(categories, minlength=count) + 0.5).cumsum()[:-1] / (len(categories) + count / 2))
    start = torch.as_tensor(np.concatenate([np.zeros(width), cuts[:1], np.log(np.diff(cuts))]))
    units = torch.full_like(start, 2 * len(categories) ** -0.5)
    found, converged = minimised(lambda at: penalty(at) - log_likelihoods(at).sum(), start, units)
    return clustered_estimate(log_likelihoods, penalty, found, items, converged)


def _latent(fit: Estimate, categories: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The mean impression that gives this rating at these features, were good and bad answers equally common."""
    width = 1 + x.shape[1]
    cuts, spread = _cuts(torch.as_tensor(fit.values[width:])).numpy(), np.sqrt(1 + fit.values[0] ** 2 / 4)
    lower, upper = (((cuts[categories + side] + x @ fit.values[1:width]) / spread) for side in (0, 1))
    mass = stats.norm.cdf(upper) - stats.norm.cdf(lower)
    mean = (stats.norm.pdf(lower) - stats.norm.pdf(upper)) / np.maximum(mass, 1e-12)
    return spread * mean.clip(lower, upper)
