"""Whether Markov chains have mixed: split R-hat and the bulk effective sample size (Vehtari and others, 2021).

`chains` is (draws, chains, parameters).
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

# Chains that alternate can beat independent draws, but are not credited with more than this allows.
_LEAST_AUTOCORRELATION_TIME = 0.3


@dataclass(frozen=True)
class Mixing:
    """Each is of the worst parameter."""

    r_hat: float
    effective_draws: float


def mixing_of(chains: np.ndarray) -> Mixing:
    # A chain that drifts shows as two halves that disagree.
    halves = _normal_scores(np.concatenate(np.split(chains, 2), axis=1))
    length, n_halves, _ = halves.shape
    within = halves.var(0, ddof=1).mean(0)
    between = halves.mean(0).var(0, ddof=1)
    total = within * (length - 1) / length + between

    autocorrelation = 1 - (within - _autocovariance(halves)) / total
    effective_draws = length * n_halves / _autocorrelation_time(autocorrelation)
    return Mixing(r_hat=float(np.sqrt(total / within).max()), effective_draws=float(effective_draws.min()))


def _normal_scores(chains: np.ndarray) -> np.ndarray:
    """Each parameter's draws, replaced by the normal quantiles of their ranks over all the chains (Blom)."""
    pooled = chains.reshape(-1, chains.shape[2])
    ranks = pooled.argsort(0).argsort(0)
    quantiles = stats.norm.ppf((np.arange(1, len(pooled) + 1) - 3 / 8) / (len(pooled) + 1 / 4))
    return quantiles[ranks].reshape(chains.shape)


def _autocovariance(chains: np.ndarray) -> np.ndarray:
    """(lags, parameters), averaged over the chains. Padding to twice the length stops the FFT from wrapping round."""
    length = len(chains)
    power = np.abs(np.fft.rfft(chains - chains.mean(0), 2 * length, axis=0)) ** 2
    return np.fft.irfft(power.mean(1), axis=0)[:length] / length


def _autocorrelation_time(autocorrelation: np.ndarray) -> np.ndarray:
    """By Geyer's rule: sums of adjacent lags are made to fall, and are counted until they turn negative."""
    n_lags = len(autocorrelation) // 2 * 2
    pairs = autocorrelation[0:n_lags:2] + autocorrelation[1:n_lags:2]
    counted = np.minimum.accumulate(pairs, axis=0).clip(min=0)
    return np.maximum(2 * counted.sum(0) - 1, _LEAST_AUTOCORRELATION_TIME)
