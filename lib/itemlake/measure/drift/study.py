"""Fitting each cohort by itself, whether its members are the real ones or a shuffle.

An item's expected score is σ(a·θ + d), and a Beta item also has a log precision. Each cohort's abilities have mean 0
and SD 1 in its own fit, so the fits must be linked before they can be compared.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch

from itemlake.measure.core.devices import resolve_device
from itemlake.measure.core.responses import Responses
from itemlake.measure.drift.linking import Linked, Unlinked, link_each
from itemlake.measure.irt import em
from itemlake.measure.irt.batched import Refit, refit_together
from itemlake.measure.irt.fitting import Model
from itemlake.measure.irt.quadrature import Grid

# Of the slope, the intercept and the log precision. They are weak, and the same in every cohort: a prior estimated
# within each would shrink small cohorts more, and that would look like drift.
_PRIOR_SD = (1.0, 3.0, 0.75)
_LEAST_STARTING_SD = 0.2


@dataclass(frozen=True, eq=False)
class Study:
    """`cohorts`, `controls` and `lineages` hold a code for each model."""

    responses: Responses
    model: Model
    cohorts: np.ndarray
    # Labels are shuffled only between models with the same control, and a lineage's models move together.
    controls: np.ndarray
    lineages: np.ndarray
    # The fit of all cohorts together, from which each one starts: (items, parameters) and (models,).
    pooled_parameters: np.ndarray
    pooled_theta: np.ndarray
    grid: Grid
    seed: int

    @property
    def n_cohorts(self) -> int:
        return int(self.cohorts.max()) + 1

    def fit_cohort(self, cohort: int, device: str) -> Refit:
        return self.fit_each([self.cohorts == cohort], device)[0]

    def fit_each(self, memberships: list[np.ndarray], device: str) -> list[Refit]:
        """A fit for each mask of models, on its own scale."""
        pooled = torch.tensor(self.pooled_parameters)
        starts = []
        for members in memberships:
            sd, mean = self._rough_link(members)
            starts.append(em.rescaled(pooled, mean, sd))
        samples = [self.responses.select(members) for members in memberships]
        prior_variance = pooled.new_tensor(_PRIOR_SD[: pooled.shape[1]]) ** 2
        grid = replace(self.grid, device=resolve_device(device))
        return refit_together(self.model, samples, starts, prior_variance, grid)

    def link(self, fits: list[Refit]) -> Linked:
        return link_each([self.unlinked(fits)])[0]

    def linked_theta(self, fits: list[Refit], linked: Linked) -> np.ndarray:
        """Each model's ability in its own cohort's fit, on the common scale."""
        theta = np.empty(len(self.cohorts))
        for cohort, fit in enumerate(fits):
            scale, shift = linked.links[cohort]
            theta[self.cohorts == cohort] = scale * fit.theta + shift
        return theta

    def unlinked(self, fits: list[Refit]) -> Unlinked:
        """Only slopes and intercepts go into the link, since a precision does not depend on the scale of ability."""
        return Unlinked(
            parameters=np.stack([fit.parameters[:, :2] for fit in fits]),
            covariance=np.stack([fit.covariance[:, :2, :2] for fit in fits]),
            rough_links=np.array([self._rough_link(self.cohorts == cohort) for cohort in range(self.n_cohorts)]),
            sizes=np.bincount(self.cohorts),
        )

    def _rough_link(self, members: np.ndarray) -> tuple[float, float]:
        """The SD and the mean of these models' abilities in the pooled fit."""
        theta = self.pooled_theta[members]
        return max(float(theta.std()), _LEAST_STARTING_SD), float(theta.mean())
