"""The LLTM by quadrature over each item's difficulty.

Where a few models pass many items unanimously, an item's likelihood is a step and not a bell. The Laplace
approximation then overstates the variance of difficulty several times over.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from itemlake.measure.core.responses import Responses
from itemlake.measure.prediction.descent import minimise
from itemlake.measure.prediction.laplace import Estimate

_REACH, _SPACING = 20.0, 0.25
_ABILITY_SD, _EFFECT_SD = 3.0, 10.0


def is_needed(responses: Responses) -> bool:
    margins = responses.margins
    unanimous = (margins.item_sums == 0) | (margins.item_sums == margins.item_counts)
    return bool(
        unanimous.mean() > 0.2 and np.median(margins.item_counts) < 100 and responses.shape[0] < responses.shape[1]
    )


class Marginal:
    """Items outnumber models here, so the abilities are well known and are fitted as fixed effects."""

    def __init__(self, responses: Responses, device: torch.device) -> None:
        self._right = torch.as_tensor(np.nan_to_num(responses.scores), dtype=torch.float64, device=device)
        self._wrong = torch.as_tensor(np.nan_to_num(1 - responses.scores), dtype=torch.float64, device=device)
        self._ease = torch.arange(-_REACH, _REACH, _SPACING).to(self._right)

    def _joint(self, abilities: Tensor, means: Tensor, sd: Tensor) -> Tensor:
        """Items by nodes: the log of likelihood times prior."""
        logits = (abilities - abilities.mean())[:, None] + self._ease
        prior = (-(((self._ease - means[:, None]) / sd) ** 2) / 2).log_softmax(1)
        return self._right.T @ logsigmoid(logits) + self._wrong.T @ logsigmoid(-logits) + prior

    def fit(self, columns: np.ndarray, start: Estimate | None) -> Estimate:
        design, (models, items) = self._right.new_tensor(columns), self._right.shape
        whitening = 3 * torch.linalg.cholesky(torch.linalg.inv(design.T @ design))
        origin = design.new_zeros(design.shape[1])
        if start is not None:
            origin[: len(start.effects)] = design.new_tensor(start.effects)

        def unpacked(point: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            scaled = point * items**-0.5
            sd = _SPACING + (scaled[0] + 0.7).clamp(max=2).exp()
            return 4 * scaled[1 : 1 + models], origin + whitening @ point[1 + models :], sd

        def loss(point: Tensor) -> Tensor:
            abilities, effects, sd = unpacked(point)
            penalty = ((abilities / _ABILITY_SD) ** 2).sum() + ((effects / _EFFECT_SD) ** 2).sum()
            return penalty / 2 - self._joint(abilities, design @ effects, sd).logsumexp(1).sum()

        point, converged = minimise(loss, design.new_zeros(1 + models + len(origin)), 2e-2)
        abilities, effects, sd = unpacked(point)
        joint, gaps = self._joint(abilities, design @ effects, sd), (self._ease - (design @ effects)[:, None]) / sd
        first, second = ((joint.softmax(1) * gaps**power).sum(1) for power in (1, 2))
        precisions, by_variance = (1 - second + first**2).clamp(min=0) / sd**2, (second - 1) / (2 * sd**2)
        by_effects = design * (first / sd)[:, None]
        information = design.T @ (design * precisions[:, None]) + torch.eye(len(origin)).to(design) / _EFFECT_SD**2
        # With most items at the ceiling, the variance and the mean are hard to tell apart.
        shared = torch.linalg.solve(information, by_effects.T @ by_variance)
        efficient = by_variance - by_effects @ shared
        covariance = torch.linalg.inv(information) + torch.outer(shared, shared) / (efficient**2).sum()
        noise = float(precisions.mean() / (precisions**2).mean()) / max(1, items - len(origin))
        arrays = [
            one.cpu().numpy()
            for one in (effects, covariance, torch.stack([abilities.std(), sd]), efficient / (efficient**2).sum())
        ]
        return Estimate(arrays[0], arrays[1], arrays[2], arrays[3], float(joint.logsumexp(1).sum()), noise, converged)
