"""Hamiltonian Monte Carlo for the Rasch posterior, with the usual checks of it."""

from typing import Any

import numpy as np
from scipy import stats

from itemlake.measure.audit.coverage.rasch import Counts

_CHAINS, _WARM_UP, _DRAWS = 4, 50, 250
_DIVERGENT_ENERGY = 1000


def sample(
    counts: Counts, theta: np.ndarray, difficulty: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, dict[str, Any]]:
    """Draws × (abilities, then difficulties), given the mode."""
    models, information = len(theta), counts.information(theta[:, None] - difficulty)
    scale = (np.concatenate([information.sum(1), information.sum(0)]) + 1) ** -0.5

    def logits(at: np.ndarray) -> np.ndarray:
        return at[:, :models, None] - at[:, None, models:]

    def force(at: np.ndarray) -> np.ndarray:
        pull = counts.pull(logits(at))
        return scale * (np.concatenate([pull.sum(2), -pull.sum(1)], axis=1) - at)

    def energy(at: np.ndarray, momentum: np.ndarray) -> np.ndarray:
        return ((at**2 + momentum**2) / 2).sum(1) - counts.log_likelihood(logits(at)).sum((1, 2))

    position = np.concatenate([theta, difficulty]) + 1.5 * scale * random.normal(size=(_CHAINS, len(scale)))
    typical_step, draws, divergences = min(0.4, 0.9 * len(scale) ** -0.25), [], 0
    for number in range(-_WARM_UP, _DRAWS):
        step, momentum = typical_step * random.uniform(0.7, 1.3), random.normal(size=position.shape)
        moved, moving = position, momentum + step / 2 * force(position)
        for leaps_left in reversed(range(round(1.7 / typical_step))):
            moved = moved + step * scale * moving
            moving = moving + (step if leaps_left else step / 2) * force(moved)
        error = energy(moved, moving) - energy(position, momentum)
        position = np.where((error < random.exponential(size=_CHAINS))[:, None], moved, position)
        # The likelihood ignores a common shift, so that direction is drawn exactly.
        position = position - position.mean(1, keepdims=True) + random.normal(size=(_CHAINS, 1)) / len(scale) ** 0.5
        if number >= 0:
            draws.append(position)
            divergences += int((~(error < _DIVERGENT_ENERGY)).sum())
    chains = np.array(draws)
    return chains.reshape(-1, len(scale)), {**_mixing(chains), "divergences": divergences}


def _mixing(chains: np.ndarray) -> dict[str, float]:
    """The worst split R-hat and bulk effective sample size, on normalised ranks (Vehtari and others, 2021)."""
    halves = np.concatenate(np.split(chains, 2), axis=1)
    length, count, _ = halves.shape
    ranks = halves.reshape(length * count, -1).argsort(0).argsort(0)
    normal = stats.norm.ppf((np.arange(len(ranks)) + 0.625) / (len(ranks) + 0.25))[ranks].reshape(halves.shape)
    within = normal.var(0, ddof=1).mean(0)
    total = within * (length - 1) / length + normal.mean(0).var(0, ddof=1)
    power = np.abs(np.fft.rfft(normal - normal.mean(0), 2 * length, axis=0)) ** 2
    correlation = 1 - (within - np.fft.irfft(power.mean(1), axis=0)[: length // 2 * 2] / length) / total
    pairs = np.minimum.accumulate(correlation[0::2] + correlation[1::2], axis=0).clip(min=0)
    sizes = length * count / np.maximum(2 * pairs.sum(0) - 1, 0.3)
    return {"r_hat": float(np.sqrt(total / within).max()), "effective_draws": float(sizes.min())}
