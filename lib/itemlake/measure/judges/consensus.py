"""Severity, noise and self-preference, against the quality that the judges agree on.

    judge j's rating of an answer = mean_j + loading_j × quality + favour_j × [the answer is j's own] + noise_j

This is a one-factor model. Quality is normal with a variance of 1, which fixes the loadings' scale, and is integrated
out over whichever judges saw the answer. Its mean is 0, except that a judge's own answers may really be better: they
have a merit, which all the judges see, and which is thus told apart from that judge's favour.

The fit works on standardised ratings. Severity, noise and self-preference are given in the ratings' own units.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from itemlake.measure.judges.estimation import Estimate, fit_penalised
from itemlake.measure.judges.ratings import LEAST_SHARED, Ratings

# In standard deviations of the scores. A judge that always agrees has no less noise than this.
_LEAST_NOISE = 0.01
_FIRST_LOADING = 0.7
_FIRST_LOG_NOISE = -0.5
# The normal priors. A loading's has the mean loading as its centre, and an SD of 1.
_LOG_NOISE_CENTRE = -0.7
_LOG_NOISE_SD = 1.5
_FAVOUR_SD = 3.0

_FAVOUR_COLUMNS = ["self_preference", "self_preference_se", "self_preference_low", "self_preference_high"]


@dataclass(frozen=True)
class Consensus:
    # A row for each judge.
    table: pd.DataFrame
    # The judges who rated answers of their own, but too few of those or of others to test for self-preference.
    untested: np.ndarray
    converged: bool


@dataclass(frozen=True)
class _Parameters:
    # (judges,)
    means: Tensor
    loadings: Tensor
    noise_variances: Tensor
    # (judges tested for self-preference,)
    favours: Tensor
    merits: Tensor


def consensus(ratings: Ratings, own: np.ndarray, reference: np.ndarray, device: torch.device) -> Consensus:
    """`own` is a mask of (answers, judges). Severity is measured from the mean of the judges that `reference` marks."""
    seen = ratings.counts > 0
    seen_impartially = seen & ~own
    own_and_compared = seen & own & seen_impartially.any(1, keepdims=True)
    tested = (own_and_compared.sum(0) >= LEAST_SHARED) & (seen_impartially.sum(0) >= LEAST_SHARED)

    model = _FactorModel(ratings, own, tested, device)
    estimate = fit_penalised(model.log_likelihoods, model.penalty, model.start(), model.rough_errors(), ratings.item)
    table = _quality_table(ratings, model, estimate, reference).join(_favour_table(model, estimate, tested))
    return Consensus(
        table=table.assign(repeat_noise=np.sqrt(ratings.repeat_variance)),
        untested=ratings.judges[(seen & own).any(0) & ~tested],
        converged=estimate.converged,
    )


class _FactorModel:
    def __init__(self, ratings: Ratings, own: np.ndarray, tested: np.ndarray, device: torch.device) -> None:
        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(values, dtype=torch.float64, device=device)

        self.unit = np.nanstd(ratings.means)
        # These two are (answers, judges), with 0 where the judge did not rate the answer.
        self._scores = tensor(np.nan_to_num(ratings.means - np.nanmean(ratings.means)) / self.unit)
        self._seen = tensor(ratings.counts > 0)
        # (answers, tested judges)
        self.own = tensor(own[:, tested])
        self._tested = torch.as_tensor(np.flatnonzero(tested), device=device)
        self._n_judges = ratings.n_judges
        # The parts of a point: means, loadings, the logs of the noises' SDs, favours and merits.
        self._sizes = [self._n_judges] * 3 + [len(self._tested)] * 2

    def start(self) -> Tensor:
        values = np.repeat([0, _FIRST_LOADING, _FIRST_LOG_NOISE, 0, 0], self._sizes)
        return torch.as_tensor(values, device=self._scores.device)

    def rough_errors(self) -> Tensor:
        n_rated = self._seen.sum(0)
        n_own = self.own.sum(0)
        return torch.cat([n_rated, n_rated, n_rated, n_own, n_own]).rsqrt()

    def unpacked(self, point: Tensor) -> _Parameters:
        means, loadings, log_noises, favours, merits = point.split(self._sizes)
        if self._n_judges == 2:
            # Two judges cannot show which of them is the more sensitive.
            loadings = loadings.mean().expand(2)
        return _Parameters(means, loadings, (2 * log_noises).exp() + _LEAST_NOISE**2, favours, merits)

    def log_likelihoods(self, point: Tensor) -> Tensor:
        """(answers,), but for a constant.

        An answer's ratings have the covariance diag(noise) + loadings·loadings'. Its inverse and determinant follow
        from the precision of the answer's quality, so no matrix is formed.
        """
        parameters = self.unpacked(point)
        loadings = parameters.loadings
        noise = parameters.noise_variances
        merit = self.own @ parameters.merits
        residuals = self._scores - parameters.means - merit[:, None] * loadings
        residuals = residuals.index_add(1, self._tested, -self.own * parameters.favours) * self._seen

        quality_precision = 1 + self._seen @ (loadings**2 / noise)
        explained = (residuals @ (loadings / noise)) ** 2 / quality_precision
        distance = residuals**2 @ (1 / noise) - explained
        return (-distance - quality_precision.log() - self._seen @ noise.log()) / 2

    def penalty(self, point: Tensor) -> Tensor:
        _, loadings, log_noises, favours, merits = point.split(self._sizes)
        standardised = [
            loadings - loadings.mean(),
            (log_noises - _LOG_NOISE_CENTRE) / _LOG_NOISE_SD,
            favours / _FAVOUR_SD,
            merits / _FAVOUR_SD,
        ]
        return torch.cat(standardised).square().sum() / 2


def _quality_table(ratings: Ratings, model: _FactorModel, estimate: Estimate, reference: np.ndarray) -> pd.DataFrame:
    own_shares = model.own.mean(0).cpu()
    averaged_away = torch.as_tensor(_noise_averaged_away(ratings) / model.unit**2)

    def severity(point: Tensor) -> Tensor:
        parameters = model.unpacked(point)
        typical_rating = parameters.means + parameters.loadings * (own_shares @ parameters.merits)
        return model.unit * (typical_rating[torch.as_tensor(reference)].mean() - typical_rating)

    def noise(point: Tensor) -> Tensor:
        return model.unit * (model.unpacked(point).noise_variances + averaged_away).sqrt()

    def sensitivity(point: Tensor) -> Tensor:
        loadings = model.unpacked(point).loadings
        return loadings / loadings.mean()

    def reliability(point: Tensor) -> Tensor:
        parameters = model.unpacked(point)
        signal = parameters.loadings**2
        return signal / (signal + parameters.noise_variances + averaged_away)

    table = pd.DataFrame(
        estimate.columns("severity", severity)
        | estimate.columns("noise", noise)
        | estimate.columns("sensitivity", sensitivity)
        | estimate.columns("reliability", reliability)
    )
    table["noise_low"] = table["noise_low"].clip(0)
    table["reliability_low"] = table["reliability_low"].clip(0, 1)
    table["reliability_high"] = table["reliability_high"].clip(0, 1)
    return table


def _noise_averaged_away(ratings: Ratings) -> np.ndarray:
    """(judges,). Where a judge rated each answer several times, the fit saw means, which vary less than one rating."""
    counts = np.where(ratings.counts > 0, ratings.counts, np.nan)
    return np.nan_to_num(ratings.repeat_variance) * np.nanmean(1 - 1 / counts, axis=0)


def _favour_table(model: _FactorModel, estimate: Estimate, tested: np.ndarray) -> pd.DataFrame:
    """Rows for the tested judges alone, indexed by their places among all."""
    columns = {}
    if tested.any():
        columns = estimate.columns("self_preference", lambda point: model.unit * model.unpacked(point).favours)
    return pd.DataFrame(columns, index=np.flatnonzero(tested), columns=_FAVOUR_COLUMNS, dtype=float)
