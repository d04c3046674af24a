"""Hamiltonian Monte Carlo for the Rasch posterior.

The posterior is nearly normal, and its curvature at the mode gives each parameter's standard error. Steps are taken in
those units, so nothing needs tuning and the warm-up is short. The chains run side by side: a `position` is
(chains, parameters), with the abilities first and then the difficulties.
"""

from dataclasses import dataclass

import numpy as np

from itemlake.measure.audit.coverage.mixing import Mixing, mixing_of
from itemlake.measure.audit.coverage.rasch import Mode, Rasch

_CHAINS = 4
_WARM_UP = 50
_DRAWS = 250
# These three are in standard errors. Chains start further apart than draws lie, so that R-hat can see them meet.
_START_SPREAD = 1.5
_LONGEST_STEP = 0.4
_PATH_LENGTH = 1.7
# Steps vary by this share either way, so that no path keeps coming back to its start.
_STEP_JITTER = 0.3
_DIVERGENT_ENERGY = 1000


@dataclass(frozen=True)
class Sample:
    # (draws, models) and (draws, items).
    theta: np.ndarray
    difficulty: np.ndarray
    mixing: Mixing
    divergences: int


@dataclass(frozen=True)
class _Dynamics:
    rasch: Rasch
    # Each parameter's standard error at the mode.
    units: np.ndarray

    def logits(self, position: np.ndarray) -> np.ndarray:
        """(chains, models, items)."""
        n_models = len(self.rasch.trials)
        return position[:, :n_models, None] - position[:, None, n_models:]

    def force(self, position: np.ndarray) -> np.ndarray:
        """The gradient of the log posterior, in `units`."""
        by_cell = self.rasch.gradient(self.logits(position))
        of_likelihood = np.concatenate([by_cell.sum(2), -by_cell.sum(1)], axis=1)
        return self.units * (of_likelihood - position)

    def energy(self, position: np.ndarray, momentum: np.ndarray) -> np.ndarray:
        """(chains,): the kinetic energy less the log posterior."""
        log_likelihood = self.rasch.log_likelihood(self.logits(position)).sum((1, 2))
        return ((position**2 + momentum**2) / 2).sum(1) - log_likelihood

    def leapfrog(
        self, position: np.ndarray, momentum: np.ndarray, step: float, n_steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The position and momentum at the end of a path. The first and last changes of momentum are half steps."""
        momentum = momentum + step / 2 * self.force(position)
        for _ in range(n_steps - 1):
            position = position + step * self.units * momentum
            momentum = momentum + step * self.force(position)
        position = position + step * self.units * momentum
        return position, momentum + step / 2 * self.force(position)


def sample_posterior(rasch: Rasch, mode: Mode, random: np.random.Generator) -> Sample:
    information = rasch.information(mode.logits)
    units = (np.concatenate([information.sum(1), information.sum(0)]) + 1) ** -0.5
    dynamics = _Dynamics(rasch, units)
    n_parameters = len(units)
    # The acceptance rate holds steady if the step shrinks as the fourth root of the dimension.
    typical_step = min(_LONGEST_STEP, 0.9 * n_parameters**-0.25)
    n_steps = round(_PATH_LENGTH / typical_step)

    position = np.concatenate([mode.theta, mode.difficulty])
    position = position + _START_SPREAD * units * random.normal(size=(_CHAINS, n_parameters))
    draws = []
    divergences = 0
    for iteration in range(_WARM_UP + _DRAWS):
        step = typical_step * random.uniform(1 - _STEP_JITTER, 1 + _STEP_JITTER)
        momentum = random.normal(size=position.shape)
        proposal, final_momentum = dynamics.leapfrog(position, momentum, step, n_steps)
        energy_error = dynamics.energy(proposal, final_momentum) - dynamics.energy(position, momentum)
        # Metropolis's rule: this holds with chance min(1, exp(−error)).
        accepted = energy_error < random.exponential(size=_CHAINS)
        position = _with_new_origin(np.where(accepted[:, None], proposal, position), random)
        if iteration >= _WARM_UP:
            draws.append(position)
            divergences += int(((energy_error >= _DIVERGENT_ENERGY) | np.isnan(energy_error)).sum())

    chains = np.array(draws)
    theta, difficulty = np.split(chains.reshape(-1, n_parameters), [len(mode.theta)], axis=1)
    return Sample(theta, difficulty, mixing_of(chains), divergences)


def _with_new_origin(position: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The likelihood ignores a common shift, so the parameters' mean is drawn exactly, from its prior."""
    n_chains, n_parameters = position.shape
    return position - position.mean(1, keepdims=True) + random.normal(size=(n_chains, 1)) / n_parameters**0.5
